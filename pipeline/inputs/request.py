"""The first stage: from what a command was asked to checked inputs."""

from dataclasses import dataclass, replace
from pathlib import Path

from pipeline.core.errors import InputError, Problems
from pipeline.core.runner import Runner
from pipeline.formats.raster import open_raster
from pipeline.inputs.as_trained import check_as_trained, crs_setting, project_as_trained
from pipeline.inputs.land import Land, load_land
from pipeline.inputs.loading import Inputs, load_inputs
from pipeline.project.reading import read_dict, read_project
from pipeline.project.settings import Project
from pipeline.store.model_file import TrainingSet
from pipeline.store.provenance import provenance_of
from pipeline.store.record import Provenance, Request
from pipeline.terrain.drainage import FindRouting
from pipeline.terrain.new_dem import new_dem


@dataclass(frozen=True)
class Reading:
    """The inputs, where they came from, and what the user should know of them."""

    inputs: Inputs
    provenance: Provenance
    notes: tuple[str, ...]

    def with_notes(self, notes: list[str]) -> Reading:
        return replace(self, notes=(*self.notes, *notes))


def read_inputs(
    request: Request,
    runner: Runner,
    training: TrainingSet | None = None,
    find_routing: FindRouting | None = None,
) -> Reading:
    """With the `training` of an earlier model, the inputs are read as that model needs them."""
    problems = Problems()
    notes: list[str] = []
    written = _project_of(request, problems)
    project = _with_dem(written, request, notes)
    if training:
        project = project_as_trained(project, training, problems, notes)
    provenance = provenance_of(request, written, project)
    inputs = load_inputs(
        project, problems, runner, training.sites if training else None, find_routing
    )
    notes += inputs.notes
    if training:
        notes += check_as_trained(inputs, training)
    return Reading(inputs, provenance, tuple(notes))


def read_land(request: Request, runner: Runner) -> tuple[Land, Provenance]:
    """Read what a plan needs, for which the project needs no pins."""
    problems = Problems()
    notes: list[str] = []
    written = _project_of(request, problems)
    project = _with_dem(written, request, notes)
    provenance = provenance_of(request, written, project)
    land = load_land(project, problems, runner)
    return replace(land, notes=notes + land.notes), provenance


def lacks_pins(request: Request) -> bool:
    """Whether the project has no [pins] at all."""
    return _project_of(request, Problems()).lacks("pins")


def _project_of(request: Request, problems: Problems) -> Project:
    path = Path(request.project)
    if request.tables is None:
        return read_project(path, problems)
    return read_dict(request.tables, path.parent, problems)


def _with_dem(project: Project, request: Request, notes: list[str]) -> Project:
    """Return the project with the DEM of `--dem`, if that was given."""
    if not request.dem:
        return project
    dem = new_dem(Path(request.dem), request.z_unit, project.dem, notes)
    hydrology = project.hydrology
    # An outlet without a CRS is in that of the project's own DEM, whatever DEM replaces it.
    if hydrology.outlet and not hydrology.crs:
        try:
            crs = open_raster(project.dem, "dem").crs
        except InputError:
            raise InputError("hydrology.outlet: set hydrology.crs to use it with --dem.") from None
        hydrology = hydrology.model_copy(update={"crs": crs_setting(crs)})
    return project.model_copy(update={"dem": dem, "hydrology": hydrology})
