"""The share of the loss against the share of the land that is treated."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from pipeline.export.canvas import FAINT, SERIES, add_axes, new_figure


def priority_chart(curve: pd.DataFrame, share_of_area: float, share_held: float) -> Figure:
    """Draw what the land is ranked by: its export where that is known, and else its loss."""
    column = "share_of_loss"
    quantity = "Share of the soil lost on it"
    if "share_of_export" in curve:
        column = "share_of_export"
        quantity = "Share of what reaches the streams"
    figure = new_figure(3.0)
    axes = add_axes(figure, 1.9, 0.2, 4.0, 2.3)
    axes.plot([0, 1], [0, 1], "--", color=FAINT, lw=0.8, label="Land taken at random")
    axes.plot(
        curve["share_of_area"],
        curve[column],
        color=SERIES[0],
        label="The land in order of priority",
    )
    axes.plot(share_of_area, share_held, "o", color=SERIES[1], label="The priority land")
    axes.set(xlim=(0, 1), xlabel="Share of the land treated", ylabel=quantity)
    axes.set_ylim(bottom=0)
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(loc="lower right")
    return figure
