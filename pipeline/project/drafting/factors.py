"""Writes the [factors] of the draft. Doubtful ones are commented out."""

from pipeline.core.names import distinct_stems, file_stem
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.proposals import Proposal, propose_factors, propose_survey_factors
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


def draft_factors(
    text: DraftText, datasets: list[FoundData], pins: FoundData | None
) -> list[FoundData]:
    """Write [factors] and [validation], and return the datasets that gave a factor."""
    proposals = []
    for dataset in datasets:
        proposals += propose_factors(dataset)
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
    return [proposal.dataset for proposal in proposals]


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
    is_rain_records = proposal.kind == "idw" and "value" not in settings
    if is_rain_records or (proposal.active and proposal.kind != "survey"):
        needless = "encoding" if proposal.kind == "distance" else "z_unit"
        text.set_source(key, settings, proposal.dataset, needless, proposal.active)
    else:
        text.set(key, settings, proposal.active)
