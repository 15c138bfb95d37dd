"""The figure of the watershed's rate through time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure

from pipeline.export.canvas import INK, SERIES, Sketch, add_axes, legend_below, new_figure


def period_sketches(periods: pd.DataFrame | None, unit: str) -> Iterator[Sketch]:
    """Yield the figure, if a field sheet has more than one interval between surveys."""
    if periods is not None and len(periods) > 1:
        yield Sketch("periods", period_chart, (periods, unit))


def period_chart(periods: pd.DataFrame, unit: str) -> Figure:
    """Draw each interval's rate as a step, so that the area under it is the soil that was lost."""
    figure = new_figure(3.2)
    rates = add_axes(figure, 0.7, 0.15, 6.6, 1.95)
    sites = add_axes(figure, 0.7, 2.25, 6.6, 0.42, sharex=rates)
    ends = periods[["start", "end"]].to_numpy("datetime64[D]")
    edges = np.unique(ends)
    # A time that no pin saw has no row, and is left blank.
    steps = periods.set_index(ends[:, 0]).reindex(edges[:-1])
    colour = SERIES[0]

    band = rates.stairs(
        steps["high"], edges, baseline=steps["low"], fill=True, color=colour, alpha=0.22, lw=0
    )
    band.set_label("90% range")
    band.sticky_edges.y.clear()
    line = rates.stairs(steps["mean_rate"], edges, baseline=None, color=colour, lw=1.3)
    line.set_label("Mean of the sites")
    overall = np.average(periods["mean_rate"], weights=np.diff(ends).ravel().astype(float))
    level = rates.axhline(overall, color=SERIES[1], lw=0.8, ls="--", label="Whole period")
    rates.axhline(0, color=INK, lw=0.5)
    rates.set(ylabel=f"Rate, {unit}", xlim=(edges[0], edges[-1]))
    rates.tick_params(labelbottom=False)

    sites.stairs(steps["sites"], edges, fill=True, color="#c4c4c4")
    sites.set(ylabel="Sites", yticks=[0, periods["sites"].max()])
    locator = AutoDateLocator(minticks=3)
    sites.xaxis.set_major_locator(locator)
    sites.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    legend_below(figure, [line, band, level])
    return figure
