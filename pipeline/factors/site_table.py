"""The site table: every factor's value at every pin site."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from pipeline.core.errors import InputError, Problems, counted
from pipeline.core.limits import FEWEST_SITES
from pipeline.factors.base import Factor, labels_by_value
from pipeline.factors.places import Places
from pipeline.field.pins import Pins, PinSource
from pipeline.field.spots import spots
from pipeline.formats.crs import crs_label
from pipeline.terrain.area import Area


@dataclass(frozen=True)
class Column:
    name: str
    unit: str
    levels: tuple[str, ...] | None  # those that some site has
    mapped: bool
    classes: tuple[str, ...] | None = None  # of a number in classes

    @property
    def labels(self) -> tuple[str, ...] | None:
        return labels_by_value(self.levels, self.classes)


@dataclass(frozen=True)
class Sites:
    """In order of position, so that no result depends on the order of the user's rows."""

    ids: np.ndarray
    xy: np.ndarray  # in the grid's CRS
    measured: np.ndarray
    unit: str
    columns: tuple[Column, ...]
    values: np.ndarray  # a category as its index in the column's levels
    unvisited: np.ndarray  # the values that a map would have there if nobody had been
    spot: np.ndarray  # the same number for repeat measurements at one place
    file_order: np.ndarray

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def evidence(self) -> tuple[object, ...]:
        """All that a fit can depend on. Ids, names and the order of the user's rows are not."""
        kinds = [(column.levels, column.mapped) for column in self.columns]
        return self.xy, self.measured, self.values, self.unvisited, kinds

    @property
    def local_xy(self) -> np.ndarray:
        return np.column_stack(self.localised(*self.xy.T))

    def localised(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From the first site, since float32 cannot hold whole map coordinates."""
        return (x - self.xy[0, 0]).astype(np.float32), (y - self.xy[0, 1]).astype(np.float32)

    def with_columns(self, chosen: Sequence[bool]) -> "Sites":
        columns, values = tuple(compress(self.columns, chosen)), self.values[:, chosen]
        return replace(self, columns=columns, values=values, unvisited=self.unvisited[:, chosen])

    def shown(self, name: str) -> np.ndarray:
        """A factor's values, with categories as their labels."""
        index = self.names.index(name)
        levels, values = self.columns[index].levels, self.values[:, index]
        return values if levels is None else np.array(levels, object)[values.astype(int)]


def usable_pins(pins: Pins, source: PinSource, area: Area, notes: list[str]) -> Pins:
    """The sites that have a measurement and lie on the DEM."""
    blank = np.isnan(pins.measured)
    if blank.any():
        notes.append(
            f"{pins.table.name}: left out {counted(blank.sum(), 'site')} with no measurement: "
            f"{pins.named(blank)}."
        )
        pins = pins.take(~blank)
    off = np.array([np.isnan(site.heights[0, 0]) for site in _places(pins, area)], bool)
    if off.any():
        found = f"{pins.named(off)} {_how_far_off(pins.take(off), area)}"
        if source.outside == "error" or off.all():
            raise InputError(
                f"{pins.table.name}: {found}. Check pins.crs (now {crs_label(pins.crs)}), or set "
                'pins.outside = "skip" to leave such sites out.'
            )
        notes.append(f"{pins.table.name}: left out {counted(off.sum(), 'site')}: {found}.")
    return pins.take(~off)


def _how_far_off(pins: Pins, area: Area) -> str:
    west, south, east, north = area.dem_grid.bounds
    dx, dy = pins.x - pins.x.clip(west, east), pins.y - pins.y.clip(south, north)
    metres, name = np.hypot(dx, dy).max() * area.grid.unit_m, area.dem.raster.name
    verb, up_to = ("lies", "") if len(dx) == 1 else ("lie", "up to ")
    if metres == 0:
        return f"{verb} on empty cells of {name}"
    far = f"{metres:,.0f} m" if metres < 1000 else f"{metres / 1000:,.1f} km"
    return f"{verb} {up_to}{far} outside {name}"


def _places(pins: Pins, area: Area) -> list[Places]:
    return [Places.site(area, x, y) for x, y in zip(pins.x, pins.y, strict=True)]


def join_sites(
    pins: Pins, source: PinSource, factors: Mapping[str, Factor], area: Area, notes: list[str]
) -> Sites:
    places = _places(pins, area)
    values = np.column_stack([factor.at_sites(places) for factor in factors.values()])
    _report_missing(pins, source, factors, values, notes)
    xy = np.column_stack([pins.x, pins.y])
    order = np.lexsort((*values.T, pins.measured, *xy.round(2).T))
    order = order[~np.isnan(values[order]).any(axis=1)]
    spot = spots(xy[order] * area.grid.unit_m)
    _check_enough(pins.table.name, pins.measured[order], spot)
    named = zip(factors.items(), values[order].T, strict=True)
    columns, coded = zip(*(_column(*item, column) for item, column in named), strict=True)
    unvisited = [
        column if factor.unvisited is None else factor.unvisited[order]
        for factor, column in zip(factors.values(), coded, strict=True)
    ]
    return Sites(
        ids=pins.ids[order],
        xy=xy[order],
        measured=pins.measured[order],
        unit=source.unit,
        columns=columns,
        values=np.column_stack(coded),
        unvisited=np.column_stack(unvisited),
        spot=spot,
        file_order=np.argsort(order),
    )


def _report_missing(
    pins: Pins,
    source: PinSource,
    factors: Mapping[str, Factor],
    values: np.ndarray,
    notes: list[str],
) -> None:
    problems = Problems()
    for (name, factor), missing in zip(factors.items(), np.isnan(values).T, strict=True):
        if not missing.any():
            continue
        found = f"{factor.source}: has no {name} for {pins.named(missing)}"
        if factor.at is None or source.outside == "skip":
            notes.append(f"{found}; left out.")
        else:
            problems.add(f'{found}. Fill the gap, or set pins.outside = "skip".')
    problems.raise_any()


def _column(name: str, factor: Factor, values: np.ndarray) -> tuple[Column, np.ndarray]:
    if factor.levels is None:
        return Column(name, factor.unit, None, factor.at is not None, factor.classes), values
    present, codes = np.unique(values.astype(int), return_inverse=True)
    levels = tuple(factor.levels[index] for index in present)
    return Column(name, factor.unit, levels, factor.at is not None), codes.astype(float)


def _check_enough(name: str, measured: np.ndarray, spot: np.ndarray) -> None:
    spots = len(np.unique(spot))
    if spots < FEWEST_SITES:
        raise InputError(
            f"{name}: too few sites. It has usable measurements at {counted(spots, 'place')}, and "
            f"training and testing a model needs at least {FEWEST_SITES}."
        )
    if np.ptp(measured) == 0:
        raise InputError(f"{name}: every site measured {measured[0]:g}. Check pins.value.")
