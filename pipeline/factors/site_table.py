"""The site table: every factor's value at every pin site."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from pipeline.core.period import Period
from pipeline.core.titles import title_of
from pipeline.factors.base import labels_by_value


@dataclass(frozen=True)
class Column:
    """How one factor is held in the site table."""

    name: str
    unit: str
    levels: tuple[str, ...] | None  # of a category: those that some site has
    mapped: bool  # whether it is known away from the sites too
    classes: tuple[str, ...] | None = None  # of a number in classes
    shares: tuple[float, ...] | None = None  # of the land, for each level of a survey category

    @property
    def title(self) -> str:
        """The name as readers see it, with the unit."""
        return title_of(self.name, self.unit)

    @property
    def labels(self) -> tuple[str, ...] | None:
        """The label of each value from 0, or None for a plain quantity."""
        return labels_by_value(self.levels, self.classes)


@dataclass(frozen=True)
class Sites:
    """The measured rate and the factors' values, with one row for each site.

    The rows are in order of position, so that no result depends on the order of the user's rows.
    """

    ids: np.ndarray
    xy: np.ndarray  # in the grid's CRS
    measured: np.ndarray
    unit: str
    columns: tuple[Column, ...]
    values: np.ndarray  # a category as its index in the column's levels
    # What the map would hold there, had nobody been. A class that no site has follows the last.
    unvisited: np.ndarray
    spot: np.ndarray  # the same number for repeat measurements at one place
    file_order: np.ndarray  # the indices that put the rows back in the user's order
    error: np.ndarray | None = None  # the standard error of `measured`, where it is known
    period: Period | None = None  # that the rates stand for, where it is known

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def names(self) -> list[str]:
        """The factors' names, in the order of the columns."""
        return [column.name for column in self.columns]

    @property
    def evidence(self) -> tuple[object, ...]:
        """All that a fit can depend on. Ids, names and the order of the user's rows are not."""
        kinds = [(column.levels, column.mapped) for column in self.columns]
        return self.xy, self.measured, self.error, self.values, self.unvisited, self.spot, kinds

    @property
    def local_xy(self) -> np.ndarray:
        """The sites' own places, measured from the first site."""
        return np.column_stack(self.localised(*self.xy.T))

    def localised(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return places measured from the first site, since float32 cannot hold map coordinates."""
        first_x, first_y = self.xy[0]
        return (x - first_x).astype(np.float32), (y - first_y).astype(np.float32)

    def with_columns(self, chosen: Sequence[bool]) -> Sites:
        """Return the same sites with only the chosen factors."""
        return replace(
            self,
            columns=tuple(compress(self.columns, chosen)),
            values=self.values[:, chosen],
            unvisited=self.unvisited[:, chosen],
        )

    def values_of(self, name: str) -> np.ndarray:
        """Return one factor's value at each site."""
        return self.values[:, self.names.index(name)]

    def shown(self, name: str) -> np.ndarray:
        """Return a factor's values, with categories as their labels."""
        index = self.names.index(name)
        levels = self.columns[index].levels
        values = self.values[:, index]
        if levels is None:
            return values
        return np.array(levels, object)[values.astype(int)]
