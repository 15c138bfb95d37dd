"""Holds a project to the factors and cells that an earlier model was trained on."""

import math

import numpy as np
import pyproj

from pipeline.core.errors import InputError, Problems
from pipeline.formats.crs import crs_label
from pipeline.formats.raster import open_raster
from pipeline.inputs.loading import Inputs
from pipeline.project.settings import Project
from pipeline.store.model_file import TrainingSet
from pipeline.terrain.dem import GridSettings, choose_grid
from pipeline.terrain.hydrology_settings import HydrologySettings


def crs_setting(crs: pyproj.CRS) -> str:
    """The CRS as a project file would name it."""
    code = crs.to_epsg(min_confidence=100)
    return f"EPSG:{code}" if code else crs.to_wkt()


def project_as_trained(
    project: Project, training: TrainingSet, problems: Problems, notes: list[str]
) -> Project:
    """The project on cells like the training ones, with its pins only if the model needs them."""
    needed = [column.name for column in training.sites.columns if column.mapped]
    for name in needed:
        definition = training.definitions[name]
        if name not in project.factors or project.definition_of(name) != definition:
            keys = ", ".join(f"{key} = {value!r}" for key, value in definition.items())
            problems.add(f"factors.{name}: the model needs this factor, with {keys}.")
    factors = {
        name: factor
        for name, factor in project.factors.items()
        if name in needed or not factor.needs_pins
    }
    needs_pins = any(factor.needs_pins for factor in factors.values())
    changes = {
        "factors": factors,
        "pins": project.pins if needs_pins else None,
        "grid": _trained_grid(project, training, notes),
        "hydrology": _trained_hydrology(project.hydrology, training, notes),
    }
    return project.model_copy(update=changes)


def _trained_hydrology(
    hydrology: HydrologySettings, training: TrainingSet, notes: list[str]
) -> HydrologySettings:
    """The flow that the model was trained with, as flow area, wetness and LS depend on it."""
    if "flow" in hydrology.model_fields_set and hydrology.flow != training.flow:
        notes.append(f'hydrology.flow: is "{training.flow}" here, as when the model was trained.')
    return hydrology.model_copy(update={"flow": training.flow})


def _trained_grid(project: Project, training: TrainingSet, notes: list[str]) -> GridSettings:
    """The sites' CRS, as location is an input, and their cell size, as slope depends on it."""
    crs = pyproj.CRS(training.crs)
    name = crs_setting(crs)
    if project.grid.crs not in (None, name):
        notes.append(f"grid.crs: the maps are in {crs_label(crs)}, which the model was trained in.")
    if project.grid.cell_size:
        return GridSettings(crs=name, cell_size=project.grid.cell_size)
    width, height = training.cell_m
    if width != height:  # No setting gives oblong cells, but the DEM may have them.
        own_cells = GridSettings(crs=name)
        own_grid = choose_grid(open_raster(project.dem, "dem"), own_cells)
        if np.allclose(own_grid.cell_m, training.cell_m):
            return own_cells
    return GridSettings(crs=name, cell_size=math.sqrt(width * height))


def check_as_trained(inputs: Inputs, training: TrainingSet) -> list[str]:
    """Refuse factors of another kind or unit than the model's, and give notes on the cells."""
    for column in training.sites.columns:
        if not column.mapped:
            continue
        factor = inputs.factors[column.name]
        known = f"factors.{column.name}: the model knows it"
        if bool(factor.levels) != bool(column.levels):
            kind = "a category" if column.levels else "a quantity"
            raise InputError(f"{known} as {kind}. Set categorical.")
        if factor.unit and column.unit and factor.unit != column.unit:
            raise InputError(f"{known} in {column.unit}, not {factor.unit}. Convert it.")
    notes = []
    area = inputs.area
    size = math.sqrt(math.prod(training.cell_m))
    if not math.isclose(math.sqrt(area.grid.cell_area_m2), size, rel_tol=0.01):
        notes.append(
            f"grid.cell_size: the model was trained on cells of {size:.4g} m. Slopes on other "
            "cells differ from those that it learned from."
        )
    if area.dem.cells_spanned < 0.6:
        notes.append(
            f"{area.dem.raster.name}: is coarser than the DEM that the model was trained on. "
            "Resampling cannot bring back the steep slopes that it smooths over."
        )
    return notes
