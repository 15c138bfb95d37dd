"""The decision tree, in the user's own words."""

import textwrap
from typing import TYPE_CHECKING

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.core.errors import counted
from pipeline.export.canvas import FAINT, WIDTH, add_axes, new_figure
from pipeline.export.styles import Ramp

if TYPE_CHECKING:
    from pipeline.models.tree import Node

LEVEL_INCHES = 0.95


def tree_chart(root: "Node", rates: Ramp) -> Figure:
    leaves, depth = _size(root)
    width, height = max(WIDTH, 0.8 * leaves), LEVEL_INCHES * depth + 1.0
    figure = new_figure(height, width)
    axes = add_axes(figure, 0.2, 0, width - 0.4, height)
    margin = 0.5 / LEVEL_INCHES
    axes.set(xlim=(0, leaves), ylim=(depth + margin, -margin))
    axes.set_axis_off()
    _draw(axes, root, 0, 0, rates)
    return figure


def _size(node: "Node") -> tuple[int, int]:
    """Leaves, and levels of questions."""
    if node.left is None or node.right is None:
        return 1, 0
    (left, left_depth), (right, right_depth) = _size(node.left), _size(node.right)
    return left + right, 1 + max(left_depth, right_depth)


def _draw(axes: Axes, node: "Node", first: int, depth: int, rates: Ramp) -> float:
    """Draw a branch whose leaves start at column `first`; return where its own box is."""
    box = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": FAINT, "lw": 0.8}
    if node.left is None or node.right is None:
        x, text = (
            first + 0.5,
            f"{float(f'{node.mean:.3g}'):g} {rates.unit}\n{counted(node.count, 'site')}",
        )
        box |= {"ec": rates.colour_at(node.mean), "lw": 2.5}
    else:
        left = _draw(axes, node.left, first, depth + 1, rates)
        right = _draw(axes, node.right, first + _size(node.left)[0], depth + 1, rates)
        x, text = (left + right) / 2, textwrap.fill(f"{node.question}?", 24, max_lines=4)
        axes.plot([left, left, right, right], [depth + 1, depth, depth, depth + 1], c=FAINT, lw=0.8)
        for side, answer in ((left, "yes"), (right, "no")):
            axes.text(side, depth + 0.52, f" {answer}", color="#666666", va="center")
    axes.text(x, depth, text, ha="center", va="center", bbox=box)
    return x
