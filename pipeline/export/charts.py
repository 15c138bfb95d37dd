"""The figures that compare the models. Lengths are in inches."""

import math
import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from pipeline.evaluation.baselines import BASELINES
from pipeline.evaluation.metrics import regression_line
from pipeline.export.canvas import FAINT, INK, SERIES, add_axes, legend_below, new_figure, shortened
from pipeline.models import model_title

PANELS_ACROSS = 4
PANEL_SIDE = 1.45
PANEL_STEP_ACROSS = 1.74
PANEL_STEP_DOWN = 2.0
ROW_HEIGHT = 0.19  # In a chart with a row for each model or factor.
TRAINING_DOTS = "#c4c4c4"
CROWDED_DOTS = 1000  # In one panel.


def predicted_observed(predictions: pd.DataFrame, unit: str) -> Figure:
    """Draw one sampling: a panel for each model, with the 1:1 line and each regression line."""
    models = list(predictions.groupby("model", sort=False, observed=True))
    panel_count = len(models) + 1  # The legend takes the last one.
    figure = new_figure(PANEL_STEP_DOWN * math.ceil(panel_count / PANELS_ACROSS) + 0.2)
    low, high = predictions["observed"].agg(["min", "max"])
    margin = 0.15 * (high - low)
    limits = np.array([low - margin, high + margin])
    ticks = MaxNLocator(4).tick_values(*limits)
    ticks = [tick for tick in ticks if low - margin <= tick <= high + margin]
    for index, (model, rows) in enumerate(models):
        axes = _panel(figure, index, top_margin=0.3)
        axes.set(xlim=limits, ylim=limits, xticks=ticks, yticks=ticks)
        axes.set_title(model_title(str(model)), y=1)
        axes.plot(limits, limits, color=INK, lw=0.7)
        _scatter(axes, rows, limits)
        if index % PANELS_ACROSS == 0:
            axes.set_ylabel(f"Predicted, {unit}")
        else:
            axes.tick_params(labelleft=False)
        is_lowest_in_column = index + PANELS_ACROSS >= len(models)
        if is_lowest_in_column:
            axes.set_xlabel(f"Observed, {unit}", labelpad=2)
    _scatter_legend(_panel(figure, len(models), top_margin=0.4), predictions)
    return figure


def _panel(figure: Figure, index: int, top_margin: float) -> Axes:
    row, column = divmod(index, PANELS_ACROSS)
    left = 0.6 + column * PANEL_STEP_ACROSS
    top = top_margin + row * PANEL_STEP_DOWN
    return add_axes(figure, left, top, PANEL_SIDE, PANEL_SIDE)


def _scatter(axes: Axes, rows: pd.DataFrame, limits: np.ndarray) -> None:
    """Draw the sites and the regression line of each training set and each test set."""
    is_crowded = len(rows) >= CROWDED_DOTS
    size = 0.9 if is_crowded else 2.6
    for (subset, grouping), sites in rows.groupby(["set", "grouping"], sort=False, observed=True):
        if subset == "test":
            dot_colour = line_colour = SERIES[(grouping - 1) % len(SERIES)]
            dashes = "-"
            zorder = 3
        else:
            dot_colour = TRAINING_DOTS
            line_colour = FAINT
            dashes = "--"
            zorder = 1
        observed = sites["observed"].to_numpy()
        predicted = sites["predicted"].to_numpy()
        slope, intercept = regression_line(observed, predicted)
        line = intercept + slope * limits
        axes.plot(limits, line, dashes, c=line_colour, lw=0.8, zorder=zorder + 1)
        # A prediction off the chart is drawn on its edge, not hidden.
        shown = predicted.clip(*limits)
        (dots,) = axes.plot(observed, shown, "o", ms=size, mew=0, c=dot_colour, zorder=zorder)
        # As shapes in an SVG, a crowd of dots would take seconds and megabytes.
        dots.set(clip_on=False, rasterized=is_crowded)


def _scatter_legend(axes: Axes, predictions: pd.DataFrame) -> None:
    handles = [
        Line2D([], [], color=INK, lw=0.7, label="1:1 line"),
        _dotted_line(FAINT, "Training", "--"),
    ]
    for grouping in predictions["grouping"].unique()[: len(SERIES)]:
        handles.append(_dotted_line(SERIES[grouping - 1], f"Test, grouping {grouping}", "-"))
    axes.set_axis_off()
    axes.legend(handles=handles, loc="center", title="Sites and regression lines")


def _dotted_line(colour: str, label: str, dashes: str) -> Line2D:
    return Line2D([], [], color=colour, ls=dashes, lw=0.9, marker="o", ms=2.5, label=label)


def radar(averages: pd.DataFrame, unit: str) -> Figure:
    """Draw the average RMSE and MAE of each model. Nearer the centre is better."""
    figure = new_figure(3.5)
    rim = averages["rmse"].max() * 1.08
    rings = [ring for ring in MaxNLocator(4).tick_values(0, rim) if 0 < ring < rim]
    for index, (subset, title) in enumerate({"train": "Training", "test": "Test"}.items()):
        axes = add_axes(figure, 0.8 + 3.7 * index, 0.7, 2.2, 2.2, projection="polar")
        axes.set(theta_offset=np.pi / 2, theta_direction=-1, ylim=(0, rim), yticks=rings)
        _radar_panel(axes, averages[averages["set"] == subset], unit)
        axes.set_title(title, y=1.22)
    legend_below(figure, list(axes.lines))
    return figure


def _radar_panel(axes: Axes, rows: pd.DataFrame, unit: str) -> None:
    # The first model comes again at the end, which closes each line.
    angles = np.linspace(0, 2 * np.pi, len(rows) + 1)
    names = [textwrap.fill(model_title(name), 10) for name in rows["model"]]
    axes.set_xticks(angles[:-1], names)
    axes.tick_params("x", pad=13)
    axes.tick_params("y", labelcolor="#666666", labelsize=7)
    axes.spines["polar"].set_color(FAINT)
    for colour, score in zip(SERIES, ("rmse", "mae"), strict=False):
        values = np.append(rows[score], rows[score].iloc[0])
        label = f"{score.upper()}, {unit}"
        axes.plot(angles, values, "o-", ms=3, lw=1.1, color=colour, label=label)


def _ranked_figure(labels: list[str], panel_count: int) -> tuple[Figure, list[Axes]]:
    """Return a figure of panels side by side, which share a row for each label, top first."""
    figure = new_figure(ROW_HEIGHT * len(labels) + 0.95)
    width = 5.4 / panel_count
    height = ROW_HEIGHT * len(labels) + 0.15
    panels = []
    for index in range(panel_count):
        axes = add_axes(figure, 1.95 + index * width, 0.3, width - 0.3, height)
        axes.set(ylim=(len(labels) - 0.4, -0.6), yticks=[])
        axes.locator_params("x", nbins=5)
        panels.append(axes)
    panels[0].set_yticks(range(len(labels)), [shortened(label, 28) for label in labels])
    return figure, panels


def bars(labels: list[str], panels: dict[tuple[str, str], np.ndarray]) -> Figure:
    """Draw a bar for each label, in a panel for each (title, axis label) of `panels`."""
    figure, all_axes = _ranked_figure(labels, len(panels))
    for axes, (title, axis_label) in zip(all_axes, panels, strict=True):
        values = np.nan_to_num(panels[title, axis_label])
        axes.barh(range(len(labels)), values, 0.7, color=SERIES[0])
        axes.set_title(title, y=1)
        axes.set_xlabel(axis_label)
        # Written out, since a factor such as "1e6" in the corner is easily missed.
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:z,.12g}"))
        axes.locator_params("x", nbins=3)
    return figure


def validation(table: pd.DataFrame, unit: str) -> Figure:
    """Draw each model's RMSE with its range, beside that of the better baseline."""
    repeated = table[table["scheme"] == "repeated"]
    models = list(repeated.sort_values("rmse")["model"])
    figure, all_axes = _ranked_figure([model_title(name) for name in models], 2)
    # A model far worse than guessing, as RUSLE often is, must not squash the rest.
    highest = table.groupby("model")["rmse_high"].max()
    left = 0.9 * table["rmse_low"].min()
    right = min(1.05 * highest.max(), 1.6 * highest["mean"])
    titles = {"repeated": "Repeated cross-validation", "spatial": "Spatial cross-validation"}
    for axes, (scheme, title) in zip(all_axes, titles.items(), strict=True):
        rows = table[table["scheme"] == scheme].set_index("model").loc[models]
        _rmse_ranges(axes, rows, right)
        axes.set_xlim(left, right)
        axes.set_title(title, y=1)
        axes.set_xlabel(f"RMSE, {unit}")
    return figure


def _rmse_ranges(axes: Axes, rows: pd.DataFrame, right: float) -> None:
    """Draw a dot and a range for each model. An RMSE beyond `right` is written at that edge."""
    positions = range(len(rows))
    colours = [FAINT if model in BASELINES else SERIES[0] for model in rows.index]
    axes.hlines(positions, rows["rmse_low"], rows["rmse_high"], colors=colours, lw=1.2)
    axes.scatter(rows["rmse"], positions, 16, colours)
    for position, rmse in enumerate(rows["rmse"]):
        if rmse > right:
            axes.text(right, position, f"{rmse:.3g} →", ha="right", va="bottom")
    best_baseline = rows["rmse"][list(BASELINES)].min()
    axes.axvline(best_baseline, color=FAINT, lw=0.7, ls="--")
