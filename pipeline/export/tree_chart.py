"""The decision tree, in the user's own words."""

import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeline.core.errors import counted
from pipeline.core.rounding import significant
from pipeline.export.canvas import FAINT, WIDTH, add_axes, new_figure
from pipeline.export.styles import Ramp
lazy from pipeline.models.tree import Node

LEVEL_INCHES = 0.95
LEAF_INCHES = 0.8
BOX = {"boxstyle": "round,pad=0.4", "fc": "white", "ec": FAINT, "lw": 0.8}


def tree_chart(root: Node, rates: Ramp) -> Figure:
    """Draw the tree from the top down, with each leaf edged in the colour of its rate."""
    leaves = _leaf_count(root)
    depth = _depth(root)
    width = max(WIDTH, LEAF_INCHES * leaves)
    height = LEVEL_INCHES * depth + 1.0
    figure = new_figure(height, width)
    axes = add_axes(figure, 0.2, 0, width - 0.4, height)
    # Across the axes, each leaf has a column of width 1. Down them, each level is 1 high.
    margin = 0.5 / LEVEL_INCHES
    axes.set(xlim=(0, leaves), ylim=(depth + margin, -margin))
    axes.set_axis_off()
    _draw_branch(axes, root, 0, 0, rates)
    return figure


def _leaf_count(node: Node) -> int:
    if node.left is None or node.right is None:
        return 1
    return _leaf_count(node.left) + _leaf_count(node.right)


def _depth(node: Node) -> int:
    """Return the most questions on the way from this node to a leaf."""
    if node.left is None or node.right is None:
        return 0
    return 1 + max(_depth(node.left), _depth(node.right))


def _draw_branch(axes: Axes, node: Node, first_column: int, level: int, rates: Ramp) -> float:
    """Draw a node and all below it, and return the x of its own box."""
    if node.left is None or node.right is None:
        x = first_column + 0.5
        _draw_leaf(axes, node, x, level, rates)
        return x
    below = level + 1
    left = _draw_branch(axes, node.left, first_column, below, rates)
    right = _draw_branch(axes, node.right, first_column + _leaf_count(node.left), below, rates)
    axes.plot([left, left, right, right], [below, level, level, below], c=FAINT, lw=0.8)
    axes.text(left, level + 0.52, " yes", color="#666666", va="center")
    axes.text(right, level + 0.52, " no", color="#666666", va="center")
    x = (left + right) / 2
    question = textwrap.fill(f"{node.question}?", 24, max_lines=4)
    axes.text(x, level, question, ha="center", va="center", bbox=BOX)
    return x


def _draw_leaf(axes: Axes, leaf: Node, x: float, level: int, rates: Ramp) -> None:
    rounded = significant(leaf.mean, 3)
    text = f"{rounded:g} {rates.unit}\n{counted(leaf.count, 'site')}"
    box = BOX | {"ec": rates.colour_at(leaf.mean), "lw": 2.5}
    axes.text(x, level, text, ha="center", va="center", bbox=box)
