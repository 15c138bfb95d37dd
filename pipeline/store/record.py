"""The schema of run.json: where a result came from, what was found, and which files hold it.

This file loads no heavy library, so that a rerun with nothing to do ends at once.
"""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, model_validator

from pipeline.core.errors import InputError
from pipeline.core.period import Period
from pipeline.store.digests import Digests
from pipeline.store.schema import FORMAT, Schema, as_json

RECORD_FILE = "run.json"
# What a caution is about: the map's whole pattern, how much soil is lost, where to act first, or
# how far to trust the rest.
Subject = Literal["map", "total", "priority", "trust"]


class Request(Schema):
    """What was asked for, apart from the content of the inputs."""

    project: str
    project_sha256: str | None
    dem: str | None
    z_unit: str | None
    code_sha256: str
    # A project that is a dict has these two. `project` is then a name for it in the working folder.
    frames: dict[str, str] = Field(default_factory=dict)  # digests, by their stand-ins for a path
    tables: dict[str, Any] | None = Field(None, exclude=True, repr=False)


class Provenance(Schema):
    """Where a result came from."""

    request: Request
    settings: dict[str, Any]  # as they were used
    # Format 1 has neither of these two.
    project_settings: dict[str, Any] | None = None  # before `--dem` or `apply` changed any
    stated_settings: dict[str, Any] | None = None  # the same, without the defaults
    inputs: dict[str, Digests]  # for each path in the settings, the files that it stands for
    versions: dict[str, str]

    @property
    def input_files(self) -> list[Path]:
        return [Path(file) for digests in self.inputs.values() for file in digests]


class GridEntry(Schema):
    crs: str
    unit_m: float
    origin_x: float
    origin_y: float
    cell_x: float
    cell_y: float
    width: int
    height: int
    col: int
    row: int


class InputEntry(Schema):
    """What was understood of one input."""

    key: str
    file: str
    crs: str
    count: str
    values: str
    cover: float | None


class RasterEntry(Schema):
    path: str
    title: str
    group: str
    palette: str
    unit: str
    classes: tuple[str, ...] | None


class Scores(Schema):
    """Errors at sites that a model never saw."""

    rmse: float
    mae: float
    nse: float


def is_same_score(first: float, second: float) -> bool:
    """Whether two scores differ by less than any table would show."""
    return math.isclose(first, second, rel_tol=1e-4)


class MapScores(Scores):
    coverage: float  # the share of those sites that lie inside the 90% interval


class Caution(Schema):
    """Something that could change a decision. It is shown beside the answer that it is about."""

    about: Subject
    text: str

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, stored: Any) -> Any:
        """Format 1 holds only the text, and showed it above the whole map."""
        return {"about": "map", "text": stored} if isinstance(stored, str) else stored


class Skill(Schema):
    """How the map's model did in each cross-validation. It goes wherever the model is applied."""

    repeated: MapScores
    spatial: MapScores
    cautions: list[Caution]

    @property
    def is_shown(self) -> bool:
        """Whether the map was shown to tell fast ground from slow."""
        return all(caution.about != "map" for caution in self.cautions)


class Driver(Schema):
    """A factor that matters, with the rate and the class where rates are lowest and highest."""

    factor: str
    lowest: tuple[float, str]
    highest: tuple[float, str]
    tied_to: list[str] = Field(default_factory=list)  # factors that cannot be told apart from it


class Clustering(Schema):
    """Whether neighbouring sites' residuals are more alike than chance would make them."""

    morans_i: float
    p_value: float
    clustered: bool


class Findings(Schema):
    """What the comparison of the models showed."""

    sites: int
    measured: tuple[float, float, float]  # least, mean and greatest
    best: str
    scores: dict[str, Scores]  # under repeated cross-validation, the best first
    cautions: list[Caution]
    drivers: list[Driver] = Field(default_factory=list)
    clustering: Clustering | None = None

    def distinct_scores(self, map_model: str) -> dict[str, Scores]:
        """The scores, without the map's own where they only repeat those of its model."""
        scores = dict(self.scores)
        if is_same_score(scores["map"].rmse, scores[map_model].rmse):
            del scores["map"]
        return scores


class PrioritySummary(Schema):
    """The land to act on first."""

    patches: int
    area_km2: float
    share_of_area: float
    share_of_loss: float | None
    share_of_export: float | None = None  # with [sediment], by which it is then chosen
    share_applicable: float


class ScenarioSummary(Schema):
    """A scenario's change from the present. It has no numbers where the sites cannot say."""

    name: str
    raster: str
    changed_km2: float
    share_applicable: float  # of the changed land
    change: float | None  # of the watershed's mean rate
    change_range: tuple[float, float] | None
    tonnes_change: float | None
    tonnes_range: tuple[float, float] | None
    rusle_change: float | None
    note: str  # why the sites cannot say


class ExportSummary(Schema):
    """Tonnes that reach the streams, in a year or in the pins' shorter period."""

    tonnes: float | None  # None where the survey shares are unknown
    low: float
    high: float


class SedimentSummary(Schema):
    """What reaches the streams."""

    export: ExportSummary
    delivery_ratio: float | None  # of the whole loss; None where there is none
    rusle_export_t_yr: float | None
    ic0: float  # as it was used
    weirs_fitted: int
    unexplained: dict[str, float]  # by weir, the share of a yield that the slopes cannot supply
    changes: dict[str, ExportSummary]  # by scenario, where the sites can say


class MapSummary(Schema):
    """What the report and the terminal say of the erosion map."""

    model: str
    skill: Skill
    cautions: list[Caution]
    surveyed: list[str]  # factors that are known only at the sites
    assumed: dict[str, dict[str, float]]  # for each survey category, its levels' shares
    area_km2: float
    empty_km2: dict[str, float]  # by cause
    zones: str | None
    mean_rate: float
    mean_bounds: tuple[float, float]  # the means of the low and the high map
    rusle_mean: float | None
    share_applicable: float
    tonnes_yr: float | None
    # Mean rates if all slopes had one survey level, by title. [scenarios] are in `what_if`.
    scenarios: dict[str, float]
    period: Period | None = None  # that the rates stand for, where a field sheet gave them
    priority: PrioritySummary | None = None
    zones_raster: str | None = None
    mean_range: tuple[float, float] | None = None  # 90%, like every range
    tonnes_range: tuple[float, float] | None = None
    tonnes_period: float | None = None  # in place of `tonnes_yr`, for a period under a year
    what_if: list[ScenarioSummary] = Field(default_factory=list)
    sediment: SedimentSummary | None = None

    @property
    def tonnes(self) -> float | None:
        """Of a year, or of a shorter period."""
        return self.tonnes_period if self.tonnes_yr is None else self.tonnes_yr


class BaseRecord(Schema):
    """What the result of any command says."""

    title: str
    warnings: list[str]


class RunRecord(Provenance, BaseRecord):
    """The result of `run` or `apply`."""

    unit: str
    dem_cells_sha256: str
    grid: GridEntry
    understood: list[InputEntry]
    routed: bool
    findings: Findings | None = None  # None where an earlier model was applied
    map: MapSummary
    rasters: list[RasterEntry]
    factor_titles: dict[str, str] = Field(default_factory=dict)  # with their units, by name


class PlanRecord(Provenance, BaseRecord):
    """The result of `plan`."""

    proposed: int
    placed: int  # the pin sites that were there already
    left_out: dict[str, float]  # the share of the land that each rule bars


class ComparedRun(Schema):
    name: str
    dem: str
    cell_m: float
    model: str
    area_km2: float
    rmse: float


class ComparisonRecord(BaseRecord):
    """The result of `compare`. Changes are the second run minus the first."""

    unit: str
    settings: dict[str, Any]
    versions: dict[str, str]
    runs: list[ComparedRun]
    differences: list[str]  # between the two runs' settings and inputs
    area_km2: float
    cell_m: float
    mean_change: float
    typical_change: float  # up or down, of the cells that changed
    time_of_tonnes: str = "a year"
    verdict: str = ""
    sentences: list[str] = Field(default_factory=list)
    cautions: list[str] = Field(default_factory=list)  # shown before the sentences


class Step(Schema):
    """Work that a rerun can reuse, if all that it was computed from gives the same key."""

    key: str
    statistics: list[tuple[Any, ...]] = Field(default_factory=list)  # of each map that it drew


class Rerun(Schema):
    changed: list[str]
    reused: list[str]
    redone: list[str]


class Manifest(Schema):
    """The files of a result, and how they replaced the last one's."""

    command: str
    seconds: dict[str, float]
    rerun: Rerun
    kept: list[str]  # notes on the user's own files
    steps: dict[str, Step]  # by the first file that each wrote
    files: Digests


RECORDS: dict[str, type[BaseRecord]] = {
    "run": RunRecord,
    "apply": RunRecord,
    "plan": PlanRecord,
    "compare": ComparisonRecord,
}


@dataclass(frozen=True)
class RecordFile[Record: BaseRecord]:
    """All of run.json, in which the record's and the manifest's keys stand side by side."""

    record: Record
    manifest: Manifest

    def as_text(self) -> str:
        content = {"format": FORMAT} | self.record.model_dump() | self.manifest.model_dump()
        return as_json(content, indent=1)


def read_record(folder: Path) -> RecordFile[Any] | None:
    """Read a run.json of any released format. None where the folder holds no result."""
    try:
        content = json.loads((folder / RECORD_FILE).read_text(encoding="utf-8"))
        if content["format"] > FORMAT:
            raise InputError(f"{folder}: was written by a newer rillmap. Upgrade to open it.")
        manifest = Manifest.model_validate(content)
        return RecordFile(RECORDS[manifest.command].model_validate(content), manifest)
    except OSError, ValueError, KeyError, TypeError:
        return None
