"""Block means, and nearest-cell or bilinear values of an array between its cells."""

import math

import numpy as np

from pipeline.core.compiled import inner, kernel

NODE_SPACING = 16  # Positions are given at every 16th cell, the nodes, and interpolated between.
SNAP = 2.0**20  # Positions are rounded to about a millionth of a cell.

# The methods of sampling. The last two differ only beside an edge or a hole, where BILINEAR stays
# within the range of the cells around it and EXTRAPOLATED continues their slope.
NEAREST, BILINEAR, EXTRAPOLATED = range(3)


@kernel
def block_means(fine: np.ndarray, side: int, out: np.ndarray) -> None:
    """Fill `out` with the mean of each square block in which at least half the cells are known."""
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            total = 0.0
            count = 0
            for row in range(i * side, (i + 1) * side):
                for col in range(j * side, (j + 1) * side):
                    if not math.isnan(fine[row, col]):
                        total += fine[row, col]
                        count += 1
            out[i, j] = total / count if 2 * count >= side * side else np.nan


@kernel
def sample(
    source: np.ndarray,
    source_corner: tuple[int, int],
    node_rows: np.ndarray,
    node_cols: np.ndarray,
    out_corner: tuple[int, int],
    method: int,
    out: np.ndarray,
) -> None:
    """Fill the cells of `out` that fall on `source`, and leave the others as they are.

    `node_rows` and `node_cols` say where each node lies in a larger array, whose cell centres
    are at whole numbers. `source` is the part of it that begins at `source_corner`.
    `out_corner` is the row and column of the first cell of `out`, counted from the first node.
    """
    source_top, source_left = source_corner
    out_top, out_left = out_corner
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            row = _between_nodes(node_rows, out_top + i, out_left + j) - source_top
            col = _between_nodes(node_cols, out_top + i, out_left + j) - source_left
            if -0.5 <= row < source.shape[0] and -0.5 <= col < source.shape[1]:
                out[i, j] = _value_between(source, row, col, method)


@kernel
def sample_at(
    source: np.ndarray,
    source_corner: tuple[int, int],
    rows: np.ndarray,
    cols: np.ndarray,
    method: int,
    out: np.ndarray,
) -> None:
    """Do as `sample` does, given the position of every cell of `out`."""
    source_top, source_left = source_corner
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            row = rows[i, j] - source_top
            col = cols[i, j] - source_left
            if -0.5 <= row < source.shape[0] and -0.5 <= col < source.shape[1]:
                out[i, j] = _value_between(source, row, col, method)


@inner
def _value_between(source: np.ndarray, row: float, col: float, method: int) -> float:
    nearest_row = int(row + 0.5)
    nearest_col = int(col + 0.5)
    if method == NEAREST:
        return _value(source, nearest_row, nearest_col)
    return _bilinear(source, nearest_row, nearest_col, row - nearest_row, col - nearest_col, method)


@inner
def _between_nodes(nodes: np.ndarray, i: int, j: int) -> float:
    """Interpolate the position of cell (i, j) from the four nodes around it."""
    row = i // NODE_SPACING
    col = j // NODE_SPACING
    down = i % NODE_SPACING / NODE_SPACING
    across = j % NODE_SPACING / NODE_SPACING
    upper = nodes[row, col] + across * (nodes[row, col + 1] - nodes[row, col])
    lower = nodes[row + 1, col] + across * (nodes[row + 1, col + 1] - nodes[row + 1, col])
    # Snapped, so that a centre that falls on a centre takes exactly its value.
    return np.rint((upper + down * (lower - upper)) * SNAP) / SNAP


@inner
def _value(source: np.ndarray, row: int, col: int) -> float:
    """Return a cell's value, or NaN beyond the array."""
    if 0 <= row < source.shape[0] and 0 <= col < source.shape[1]:
        return source[row, col]
    return np.nan


@inner
def _bilinear(
    source: np.ndarray, row: int, col: int, down: float, across: float, method: int
) -> float:
    """Interpolate about a cell. Missing neighbours continue its slope, so a plane stays a plane."""
    row_step = 1 if down > 0 else -1
    col_step = 1 if across > 0 else -1
    here = _value(source, row, col)
    beside = _value(source, row, col + col_step)
    below = _value(source, row + row_step, col)
    diagonal = _value(source, row + row_step, col + col_step)
    is_complete = not math.isnan(beside + below + diagonal)
    rise_across = beside - here if is_complete else _rise(source, row, col, 0, col_step)
    rise_down = below - here if is_complete else _rise(source, row, col, row_step, 0)
    cross_term = diagonal - here - rise_across - rise_down
    u = abs(across)
    v = abs(down)
    plane = here + u * rise_across + v * rise_down
    value = plane + (0.0 if math.isnan(cross_term) else u * v * cross_term)
    if is_complete or method == EXTRAPOLATED or math.isnan(here):
        return value
    low = here
    high = here
    for neighbour in (beside, below, diagonal):
        low = neighbour if neighbour < low else low
        high = neighbour if neighbour > high else high
    return min(max(value, low), high)


@inner
def _rise(source: np.ndarray, row: int, col: int, row_step: int, col_step: int) -> float:
    """Return the change over one step from a cell, or else over the nearest parallel step."""
    rise = _value(source, row + row_step, col + col_step) - _value(source, row, col)
    if not math.isnan(rise):
        return rise
    # Look behind the cell, then in the lines to either side of it.
    for side in (0, -1, 1):
        for back in (0, 1):
            start_row = row + side * col_step - back * row_step
            start_col = col + side * row_step - back * col_step
            end = _value(source, start_row + row_step, start_col + col_step)
            rise = end - _value(source, start_row, start_col)
            if not math.isnan(rise):
                return rise
    return 0.0
