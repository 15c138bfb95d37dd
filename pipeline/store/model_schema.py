"""The schema of model/model.json, and the way to it from each earlier format."""

from typing import Any

from pipeline.core.period import Period
from pipeline.store.record import Skill
from pipeline.store.schema import Schema
from pipeline.terrain.hydrology_settings import Flow


class FactorEntry(Schema):
    """A column of the site table, and how the factor was defined."""

    name: str
    definition: dict[str, Any]
    unit: str
    mapped: bool
    levels: tuple[str, ...] | None
    classes: tuple[str, ...] | None
    shares: tuple[float, ...] | None = None
    values: list[float]  # a category as its index in `levels`
    unvisited: list[float]  # what a map would have at each site if nobody had been there


class SitesEntry(Schema):
    """Each list has one item for each site."""

    ids: list[str]
    x: list[float]
    y: list[float]
    measured: list[float]
    spot: list[int]
    file_order: list[int]
    error: list[float] | None = None  # the standard error of `measured`


class IntervalEntry(Schema):
    below: float
    above: float
    near_distance: float
    far_distance: float
    widening: float
    least_spread: float


class ApplicabilityEntry(Schema):
    scales: list[float]
    mean_distance: float
    threshold: float


class FitEntry(Schema):
    """All that was learnt, but for the models' arrays, which are in model.npz."""

    state_formats: dict[str, int]  # for each model, the layout of its arrays
    interval: IntervalEntry
    applicability: ApplicabilityEntry


class ModelEntry(Schema):
    model: str
    encoding: str
    seed: int
    settings: dict[str, dict[str, Any]] = {}  # noqa: RUF012 (pydantic copies defaults)
    unit: str
    crs: str
    cell_m: tuple[float, float]
    flow: Flow = "d8"  # Format 1 knew no other.
    sites_above_sea: bool
    sites: SitesEntry
    period: Period | None = None
    factors: list[FactorEntry]
    skill: Skill
    check_predictions: list[float]
    fit: FitEntry | None


def from_format_1(content: dict[str, Any]) -> ModelEntry:
    """Format 1 holds the sites and settings but no fitted state, so it is trained again."""
    predictor = content["predictor"]
    sites = predictor["sites"]
    factors = [
        FactorEntry(
            **column,
            definition=content["factors"][column["name"]],
            values=[row[index] for row in sites["values"]],
            unvisited=[row[index] for row in sites["unvisited"]],
        )
        for index, column in enumerate(sites["columns"])
    ]
    x, y = zip(*sites["xy"], strict=True)
    return ModelEntry(
        **predictor["recipe"],
        unit=sites["unit"],
        crs=content["crs"],
        cell_m=content["cell_m"],
        sites_above_sea=predictor["applicability"]["only_above_sea"],
        sites=SitesEntry.model_validate(sites | {"x": x, "y": y}),
        factors=factors,
        skill=predictor["skill"],
        check_predictions=content["checks"],
        fit=None,
    )
