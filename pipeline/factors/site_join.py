"""Joins the pins and the factors into the site table, leaving out sites that cannot be used."""

from collections.abc import Mapping

import numpy as np

from pipeline.core.errors import InputError, Problems, counted
from pipeline.core.limits import FEWEST_SITES
from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.factors.site_table import Column, Sites
from pipeline.field.pins import Pins, PinSource
from pipeline.field.spots import spots
from pipeline.formats.crs import crs_label
from pipeline.terrain.area import Area


def usable_pins(pins: Pins, source: PinSource, area: Area, notes: list[str]) -> Pins:
    """Return the sites that have a measurement and lie on the DEM."""
    name = pins.table.name
    blank = np.isnan(pins.measured)
    if blank.any():
        notes.append(
            f"{name}: left out {counted(blank.sum(), 'site')} with no measurement: "
            f"{pins.named(blank)}."
        )
        pins = pins.take(~blank)

    off_dem = np.isnan([site.heights.item() for site in places_of(pins, area)])
    if off_dem.any():
        found = f"{pins.named(off_dem)} {_how_far_off(pins.take(off_dem), area)}"
        if source.outside == "error" or off_dem.all():
            raise InputError(
                f"{name}: {found}. Check pins.crs (now {crs_label(pins.crs)}), or set "
                'pins.outside = "skip" to leave such sites out.'
            )
        notes.append(f"{name}: left out {counted(off_dem.sum(), 'site')}: {found}.")
    return pins.take(~off_dem)


def _how_far_off(pins: Pins, area: Area) -> str:
    """Say where sites without a height are, as in 'lie up to 1.8 km outside dem.tif'."""
    west, south, east, north = area.dem_grid.bounds
    beyond_x = pins.x - pins.x.clip(west, east)
    beyond_y = pins.y - pins.y.clip(south, north)
    metres = np.hypot(beyond_x, beyond_y).max() * area.grid.unit_m
    dem = area.dem.raster.name
    several = len(pins.ids) > 1
    verb = "lie" if several else "lies"
    if metres == 0:
        return f"{verb} on empty cells of {dem}"
    distance = f"{metres:,.0f} m" if metres < 1000 else f"{metres / 1000:,.1f} km"
    if several:
        distance = f"up to {distance}"
    return f"{verb} {distance} outside {dem}"


def places_of(pins: Pins, area: Area) -> list[Places]:
    """Return the place of each pin site."""
    return [Places.site(area, x, y) for x, y in zip(pins.x, pins.y, strict=True)]


def join_sites(
    pins: Pins, source: PinSource, factors: Mapping[str, Factor], area: Area, notes: list[str]
) -> Sites:
    """Return the table of the sites that have a value of every factor."""
    places = places_of(pins, area)
    found = {name: factor.at_sites(places) for name, factor in factors.items()}
    _report_missing(pins, source, factors, found, notes)

    xy = np.column_stack([pins.x, pins.y])
    rows = _complete_rows_by_position(xy, pins.measured, np.column_stack(list(found.values())))
    spot = spots(xy[rows] * area.grid.unit_m, min(area.grid.cell_m))
    _check_enough(pins.table.name, pins.measured[rows], spot)

    columns = []
    values = []
    unvisited = []
    for name, factor in factors.items():
        at_sites = found[name][rows]
        on_map = at_sites if factor.unvisited is None else factor.unvisited[rows]
        levels = None
        if factor.levels:
            present = np.unique(at_sites)
            levels = tuple(factor.levels[int(index)] for index in present)
            at_sites = _renumbered(at_sites, present)
            on_map = _renumbered(on_map, present)
        columns.append(Column(name, factor.unit, levels, factor.at is not None, factor.classes))
        values.append(at_sites)
        unvisited.append(on_map)
    return Sites(
        ids=pins.ids[rows],
        xy=xy[rows],
        measured=pins.measured[rows],
        unit=pins.unit,
        columns=tuple(columns),
        values=np.column_stack(values),
        unvisited=np.column_stack(unvisited),
        spot=spot,
        file_order=np.argsort(rows),
        error=None if pins.error is None else pins.error[rows],
        period=pins.period,
    )


def _complete_rows_by_position(
    xy: np.ndarray, measured: np.ndarray, values: np.ndarray
) -> np.ndarray:
    """Return the indices of the rows without gaps, sorted by y, x, the rate and the factors."""
    x, y = xy.round(2).T
    order = np.lexsort((*values.T, measured, x, y))
    complete = ~np.isnan(values).any(axis=1)
    return order[complete[order]]


def _report_missing(
    pins: Pins,
    source: PinSource,
    factors: Mapping[str, Factor],
    values: Mapping[str, np.ndarray],
    notes: list[str],
) -> None:
    """Note the sites with a blank survey value. A gap in a mapped factor stops, unless skipped."""
    problems = Problems()
    for name, factor in factors.items():
        missing = np.isnan(values[name])
        if not missing.any():
            continue
        found = f"{factor.source}: has no {name} for {pins.named(missing)}"
        if factor.at is None or source.outside == "skip":
            notes.append(f"{found}; left out.")
        else:
            problems.add(f'{found}. Fill the gap, or set pins.outside = "skip".')
    problems.raise_any()


def _renumbered(levels: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return each level's position among those `present`. Any other follows the last."""
    return np.where(
        np.isin(levels, present), np.searchsorted(present, levels), len(present)
    ).astype(float)


def _check_enough(name: str, measured: np.ndarray, spot: np.ndarray) -> None:
    count = len(np.unique(spot))
    if count < FEWEST_SITES:
        grouped = " Sites within a cell's width, or in one tight group, are one place."
        raise InputError(
            f"{name}: too few sites. It has usable measurements at {counted(count, 'place')}, and "
            f"training and testing a model needs at least {FEWEST_SITES}."
            f"{grouped if count < len(spot) else ''}"
        )
    if np.ptp(measured) == 0:
        raise InputError(f"{name}: every site measured {measured[0]:g}. Check pins.value.")
