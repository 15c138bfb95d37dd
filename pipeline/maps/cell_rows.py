"""A tile's cells as rows of the site table, in the order in which models predict them fastest."""

from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.site_table import Column
from pipeline.formats.labels import label_key

BLOCK = 8  # cells along the side of a block, and blocks along the side of a patch
PATCH = BLOCK * BLOCK


def cell_rows(
    columns: tuple[Column, ...],
    factors: Mapping[str, Factor],
    layers: Mapping[str, np.ndarray],
    cells: np.ndarray,
) -> np.ndarray:
    """A row for each of the `cells`, which index the factors' flat `layers`.

    Classes are matched by label, and a new one follows the last. Survey columns are 0.
    """
    rows = np.zeros((len(cells), len(columns)), np.float32, order="F")
    for column, values in zip(columns, rows.T, strict=True):
        if not column.mapped:
            continue
        layers[column.name].take(cells, out=values, mode="clip")
        if column.levels:
            site_levels = _renumbering(factors[column.name].levels, column.levels)
            site_levels.take(values.astype(np.intp), out=values, mode="clip")
    return rows


@lru_cache
def _renumbering(found: tuple[str, ...], known: tuple[str, ...]) -> np.ndarray:
    index = {label_key(label): number for number, label in enumerate(known)}
    return np.array([index.get(label_key(label), len(known)) for label in found], np.float32)


def block_order(chosen: np.ndarray) -> np.ndarray:
    """The chosen cells by patch and by block within it, since forests are quick on alike rows."""
    order = _all_in_blocks(*chosen.shape)
    return order[chosen.ravel().take(order)]


@lru_cache(4)
def _all_in_blocks(height: int, width: int) -> np.ndarray:
    cells = np.arange(height * width).reshape(height, width)
    padded = np.pad(cells, ((0, -height % PATCH), (0, -width % PATCH)), constant_values=-1)
    # The axes are the patch, the block and the cell, first down and then across.
    nested = padded.reshape(-1, BLOCK, BLOCK, padded.shape[1] // PATCH, BLOCK, BLOCK)
    order = nested.transpose(0, 3, 1, 4, 2, 5).ravel()
    return order[order >= 0]
