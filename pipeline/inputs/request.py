"""From what a command was asked to the checked inputs, and the record of where they came from."""

import math
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pyproj

from pipeline.core.errors import InputError, Problems
from pipeline.core.runner import Runner
from pipeline.field.pins import is_mm_a_year
from pipeline.formats.crs import crs_label
from pipeline.formats.raster import open_raster
from pipeline.inputs.loading import Inputs, load_inputs
from pipeline.project.reading import read_project
from pipeline.project.settings import Project
from pipeline.store.model_file import StoredModel
from pipeline.store.record import Record, provenance
from pipeline.terrain.dem import GridSettings, choose_grid
from pipeline.terrain.drainage import HydrologySettings
from pipeline.terrain.new_dem import new_dem


def read_inputs(
    request: Record, runner: Runner, stored: StoredModel | None = None
) -> tuple[Inputs, Record]:
    problems, notes = Problems(), list[str]()
    project = read_project(Path(request["project"]), problems)
    if request["dem"]:
        dem = new_dem(Path(request["dem"]), request["z_unit"], project.dem, notes)
        project = project.model_copy(update={"dem": dem, "hydrology": _outlet_kept(project)})
    if stored:
        project = _as_trained(project, stored, problems, notes)
    sources = provenance(project)
    inputs = load_inputs(project, problems, runner, stored.predictor.sites if stored else None)
    inputs.notes[:0] = notes
    if stored:
        _check_as_trained(inputs, stored)
    return inputs, {
        "title": project.heading,
        "unit": inputs.sites.unit,
        "request": request,
        **sources,
        "dem_cells_sha256": inputs.scan.digest,
        "grid": asdict(inputs.area.grid),
        "understood": [asdict(summary) for summary in inputs.summaries],
        "routed": bool(inputs.derived),
        "warnings": inputs.notes,
        "seconds": runner.seconds,
    }


def _outlet_kept(project: Project) -> HydrologySettings:
    """An outlet without a CRS is in that of the project's own DEM, whatever DEM replaces it."""
    settings = project.hydrology
    if not settings.outlet or settings.crs:
        return settings
    try:
        return settings.model_copy(update={"crs": _name(open_raster(project.dem, "dem").crs)})
    except InputError:
        raise InputError("hydrology.outlet: set hydrology.crs to use it with --dem.") from None


def _name(crs: pyproj.CRS) -> str:
    return crs_label(crs) if crs_label(crs).startswith("EPSG:") else crs.to_wkt()


def _as_trained(
    project: Project, stored: StoredModel, problems: Problems, notes: list[str]
) -> Project:
    """The project on cells like the training ones, with its pins only if the model needs them."""
    needed = [column.name for column in stored.predictor.sites.columns if column.mapped]
    for name in needed:
        found, trained = project.factors.get(name), stored.factors[name]
        if found is None or project.definition_of(name) != trained:
            keys = ", ".join(f"{key} = {value!r}" for key, value in trained.items())
            problems.add(f"factors.{name}: the model needs this factor, with {keys}.")
    unit = stored.predictor.sites.unit
    if project.maps.bulk_density and not is_mm_a_year(unit):
        problems.add(f"maps.bulk_density: needs rates in mm/yr, but the model's are in '{unit}'.")
    factors = {n: f for n, f in project.factors.items() if n in needed or not f.pins_column}
    from_sites = any(factor.pins_column for factor in factors.values())
    changes = {"factors": factors, "pins": project.pins if from_sites else None}
    return project.model_copy(update=changes | {"grid": _trained_grid(project, stored, notes)})


def _trained_grid(project: Project, stored: StoredModel, notes: list[str]) -> GridSettings:
    """The sites' CRS, since location is an input; their cell size, since slope depends on it."""
    crs, size = pyproj.CRS(stored.crs), math.sqrt(math.prod(stored.cell_m))
    name = _name(crs)
    if project.grid.crs not in (None, name):
        notes.append(f"grid.crs: the maps are in {crs_label(crs)}, which the model was trained in.")
    grid = GridSettings(crs=name, cell_size=project.grid.cell_size or size)
    if stored.cell_m[0] != stored.cell_m[1] and not project.grid.cell_size:
        own = GridSettings(crs=name)
        if np.allclose(choose_grid(open_raster(project.dem, "dem"), own).cell_m, stored.cell_m):
            return own
    return grid


def _check_as_trained(inputs: Inputs, stored: StoredModel) -> None:
    for column in filter(lambda column: column.mapped, stored.predictor.sites.columns):
        factor, known = inputs.factors[column.name], f"factors.{column.name}: the model knows it"
        if bool(factor.levels) != bool(column.levels):
            kind = "a category" if column.levels else "a quantity"
            raise InputError(f"{known} as {kind}. Set categorical.")
        if factor.unit and column.unit and factor.unit != column.unit:
            raise InputError(f"{known} in {column.unit}, not {factor.unit}. Convert it.")
    size, area = math.sqrt(math.prod(stored.cell_m)), inputs.area
    if not math.isclose(math.sqrt(area.grid.cell_area_m2), size, rel_tol=0.01):
        inputs.notes.append(
            f"grid.cell_size: the model was trained on cells of {size:.4g} m. Slopes on other "
            "cells differ from those that it learned from."
        )
    if area.dem.cells_spanned < 0.6:
        inputs.notes.append(
            f"{area.dem.raster.name}: is coarser than the DEM that the model was trained on. "
            "Resampling cannot bring back the steep slopes that it smooths over."
        )
    stored.verify(inputs.notes)
