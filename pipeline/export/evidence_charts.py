"""The figures of the effects and of the residuals. Lengths are in inches."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pipeline.core.titles import class_title, in_words, title_of
from pipeline.evaluation.effects import Effect
from pipeline.evaluation.residuals import Residuals
from pipeline.export.canvas import FAINT, INK, SERIES, add_axes, new_figure, shortened
from pipeline.export.map_charts import scale_bar
from pipeline.export.styles import RAMPS, Outline

MOST_PANELS = 8
PANELS_ACROSS = 4
PANEL_WIDTH = 1.55
PANEL_HEIGHT = 1.2
PANEL_STEP_ACROSS = 1.72
PANEL_STEP_DOWN = 2.1
BAND_OPACITY = 0.2
UNSUPPORTED = "#707070"


def effects_chart(effects: list[Effect], unit: str) -> Figure:
    """Draw a panel for each effect, all on one scale. Those that could be chance are grey."""
    figure = new_figure(PANEL_STEP_DOWN * math.ceil(len(effects) / PANELS_ACROSS) + 0.1)
    low = min(effect.low.min() for effect in effects)
    high = max(effect.high.max() for effect in effects)
    margin = 0.05 * (high - low) or 1
    for index, effect in enumerate(effects):
        row, column = divmod(index, PANELS_ACROSS)
        left = 0.6 + column * PANEL_STEP_ACROSS
        axes = add_axes(figure, left, 0.3 + row * PANEL_STEP_DOWN, PANEL_WIDTH, PANEL_HEIGHT)
        axes.set_ylim(low - margin, high + margin)
        axes.set_title(shortened(title_of(effect.column.name), 22), y=1)
        axes.yaxis.set_major_locator(MaxNLocator(4))
        axes.tick_params(labelsize=7, labelleft=column == 0)
        if column == 0:
            axes.set_ylabel(f"Rate, {unit}")
        draw = _class_effects if effect.column.labels else _curve
        draw(axes, effect, SERIES[0] if effect.is_supported else UNSUPPORTED)
    return figure


def _curve(axes: Axes, effect: Effect, colour: str) -> None:
    axes.fill_between(effect.values, effect.low, effect.high, fc=colour, alpha=BAND_OPACITY)
    axes.plot(effect.values, effect.rate, "o-", color=colour, lw=1.2, ms=2)
    axes.xaxis.set_major_locator(MaxNLocator(3))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:z,.6g}"))
    lines = [effect.column.unit]
    if effect.tied_to:
        lines.append(shortened(f"with {', '.join(map(in_words, effect.tied_to))}", 30))
    axes.set_xlabel("\n".join(lines).strip(), size=7, labelpad=2)


def _class_effects(axes: Axes, effect: Effect, colour: str) -> None:
    positions = range(len(effect.values))
    axes.vlines(positions, effect.low, effect.high, color=colour, lw=1)
    axes.plot(positions, effect.rate, "o", color=colour, ms=3.5)
    axes.set_xlim(-0.6, len(positions) - 0.4)
    labels = [shortened(class_title(str(label)), 12) for label in effect.shown_values]
    if len(labels) * max(map(len, labels)) <= 18:
        axes.set_xticks(positions, labels)
    elif len(labels) <= 9:
        axes.set_xticks(positions, labels, rotation=45, ha="right", rotation_mode="anchor")
    else:
        axes.set_xticks(positions, labels, rotation=90, size=5.5)


def residuals_chart(
    residuals: Residuals,
    variogram: pd.DataFrame,
    outline: list[np.ndarray],
    unit: str,
    unit_m: float,
) -> Figure:
    """Draw the residuals where they lie, and their variogram. `outline` is a list of rings."""
    figure = new_figure(3.75)
    _residual_map(figure, residuals, outline, unit, unit_m)
    axes = add_axes(figure, 4.3, 0.3, 3.0, 2.9)
    axes.set_title("Variogram of the residuals", y=1)
    km = variogram["distance_m"] / 1000
    chance = "90% of their shuffles"
    axes.fill_between(km, variogram["low"], variogram["high"], color=FAINT, alpha=0.3, label=chance)
    axes.plot(
        km,
        variogram["semivariance"],
        "o-",
        color=SERIES[0],
        ms=3.5,
        label="Residuals where they lie",
    )
    axes.set_xlim(left=0)
    axes.set_ylim(0, 1.1 * axes.get_ylim()[1])
    axes.locator_params(nbins=6)
    axes.set_xlabel("Distance between sites, km")
    axes.set_ylabel(f"Semivariance, ({unit})²")
    axes.legend(loc="lower right")
    return figure


def _residual_map(
    figure: Figure, residuals: Residuals, outline: list[np.ndarray], unit: str, unit_m: float
) -> None:
    axes = add_axes(figure, 0.2, 0.3, 3.3, 2.7)
    axes.set_title("Residuals at unseen sites", y=1)
    axes.set_axis_off()
    axes.add_collection(LineCollection(outline, colors=Outline.colour, lw=0.5))
    sizes = np.abs(residuals.values)
    # A few wild sites must not leave all the rest white.
    reach = np.quantile(sizes, 0.95) or 1
    largest_last = np.argsort(sizes)
    x, y = residuals.xy[largest_last].T
    dots = axes.scatter(
        x,
        y,
        s=np.clip(1500 / len(x), 4, 28),
        c=residuals.values[largest_last],
        cmap=LinearSegmentedColormap.from_list("", RAMPS["difference"].split()),
        vmin=-reach,
        vmax=reach,
        edgecolors=INK,
        linewidths=0.3,
        zorder=3,
    )
    axes.set_aspect("equal", adjustable="datalim")
    axes.apply_aspect()
    west, east = axes.get_xlim()
    scale_bar(axes, (east - west) * unit_m)
    key = add_axes(figure, 0.6, 3.27, 2.5, 0.08)
    figure.colorbar(dots, cax=key, orientation="horizontal", extend="both")
    key.tick_params(labelsize=7)
    key.set_xlabel(f"Measured less predicted, {unit}", size=7, labelpad=1)
