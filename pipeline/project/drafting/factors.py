"""Writes the [factors] of the draft. Doubtful ones are commented out."""

from dataclasses import replace

from pipeline.core.names import distinct_stems, file_stem
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.layers import propose_distance, propose_from_polygons, propose_raster
from pipeline.project.drafting.points import propose_from_points
from pipeline.project.drafting.proposals import Proposal
from pipeline.project.drafting.survey import propose_survey_factors
from pipeline.project.drafting.text import DraftText, toml_key
from pipeline.project.reading import RESERVED

# The name and kind of each factor that the DEM gives.
TERRAIN = {
    "elevation": "elevation",
    "slope_class": "slope_class",
    "slope_direction": "aspect_class",
}
# The other kinds, in the order in which they are written.
HEADINGS = {
    "distance": "Distance to the nearest feature.",
    "idw": "Interpolated between points.",
    "polygons": "An attribute of the polygon underfoot.",
    "raster": "Other rasters.",
    "survey": "Columns of the pins table, known only at the sites. Never use one that comes from "
    "the measured rate (its error, its class, another unit): the models would only seem good.",
}
# A project wants one factor of each of these names, so two that could have it are a choice.
ROLES = {
    "distance_to_road": "the roads",
    "distance_to_river": "the rivers",
    "rainfall": "the rain",
    "sub_watershed": "the sub-watersheds",
}


def draft_factors(
    text: DraftText, datasets: list[FoundData], pins: FoundData | None
) -> list[FoundData]:
    """Write [factors] and [validation], and return the datasets that gave a factor."""
    proposals = _proposals(datasets)
    for role in ROLES:
        proposals = _asking_between_rivals(proposals, role)
    if pins:
        proposals += propose_survey_factors(pins)
    proposals.sort(key=lambda proposal: list(HEADINGS).index(proposal.kind))
    named = dict(zip(_factor_names(proposals), proposals, strict=True))

    about = "What may drive erosion. The names on the left are yours to change."
    text.start_section("factors", about)
    text.comment("From the DEM.")
    for name, kind in TERRAIN.items():
        text.set(name, {"kind": kind})
    unwritten_headings = dict(HEADINGS)
    for name, proposal in named.items():
        text.comment(unwritten_headings.pop(proposal.kind, ""))
        _write_factor(text, toml_key(name), proposal)

    if "sub_watershed" in named and named["sub_watershed"].active:
        about = "Also test the models on sites drawn from every sub-watershed."
        text.start_section("validation", about)
        text.set("stratify_by", "sub_watershed")
    records = [proposal.records for proposal in proposals if proposal.records]
    return [proposal.dataset for proposal in proposals] + records


def _proposals(datasets: list[FoundData]) -> list[Proposal]:
    tables = [dataset for dataset in datasets if dataset.kind == "table"]
    proposals = []
    for dataset in datasets:
        match dataset.kind:
            case "line":
                proposals.append(propose_distance(dataset))
            case "point":
                proposals += propose_from_points(dataset, tables)
            case "polygon":
                proposals += propose_from_polygons(dataset)
            case "raster":
                proposals.append(propose_raster(dataset))
    return proposals


def _asking_between_rivals(proposals: list[Proposal], role: str) -> list[Proposal]:
    """Where several active proposals have one role, switch them off and ask which is meant."""
    rivals = [proposal for proposal in proposals if proposal.name == role and proposal.active]
    if len(rivals) < 2:
        return proposals
    question = f"Which of these {len(rivals)} gives {ROLES[role]}? Choose one, or more if need be."
    first, *others = [replace(rival, active=False) for rival in rivals]
    unrivalled = [proposal for proposal in proposals if proposal not in rivals]
    return [*unrivalled, replace(first, question=question), *others]


def _factor_names(proposals: list[Proposal]) -> list[str]:
    """Return a name for each proposal that a project accepts and no other factor has."""
    wanted = []
    for proposal in proposals:
        name = file_stem(proposal.name).strip("_").lower() or "factor"
        wanted.append(f"factor_{name}" if RESERVED.fullmatch(name) else name)
    return distinct_stems([*TERRAIN, *wanted])[len(TERRAIN) :]


def _write_factor(text: DraftText, key: str, proposal: Proposal) -> None:
    if proposal.question:
        text.todo(key, proposal.question)
    settings = proposal.all_settings()
    if proposal.classes:
        _write_survey_category(text, key, proposal)
    elif proposal.kind == "survey" or not proposal.active:
        # Whoever switches it on is told by the run of any setting that it still lacks.
        text.set(key, settings, proposal.active)
    else:
        needless = "encoding" if proposal.kind == "distance" else "z_unit"
        text.set_source(key, settings, proposal.dataset, needless)


def _write_survey_category(text: DraftText, key: str, proposal: Proposal) -> None:
    """Write a category with its `shares` left at 0, since the sites' own shares would mislead."""
    for name, value in proposal.all_settings().items():
        text.set(f"{key}.{name}", value, proposal.active)
    if proposal.active:
        text.comment(
            "Sites are no sample of the land. For one figure in tonnes, give each class's share "
            "of the watershed, adding up to 1:"
        )
    text.set(f"{key}.shares", dict.fromkeys(proposal.classes, 0.0), active=False)
