"""Which file holds the pin sites, and which of its columns are the id, the place and the rate."""

from pipeline.project.drafting import words
from pipeline.project.drafting.columns import coordinate_columns, usable_columns
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.points import has_theme
from pipeline.project.drafting.rates import draft_rates, is_field_sheet, rate_columns
from pipeline.project.drafting.text import DraftText


def draft_pins(
    text: DraftText, datasets: list[FoundData]
) -> tuple[FoundData | None, list[FoundData]]:
    """Write [pins]. Return the pin sites, and all the datasets that must not become factors."""
    candidates = _possible_sites(datasets)
    about = "The erosion pin sites, one row for each site."
    text.start_section("pins", about, active=bool(candidates))
    if not candidates:
        _write_blank_form(text)
        return None, []
    pins = candidates[0]
    _write_source(text, candidates)
    text.ask_to_confirm(pins, text.unconfirmed(pins))
    field_sheets = list(filter(is_field_sheet, datasets))
    _write_id(text, pins, joins_readings=bool(field_sheets) and not rate_columns(pins))
    if pins.is_spreadsheet:
        _write_coordinates(text, pins)
    draft_rates(text, pins, field_sheets)
    text.comment("To leave out sites that lie off the DEM, instead of stopping:")
    text.set("outside", "skip", active=False)
    # As a factor, a rival could give away the rate.
    return pins, [*candidates, *field_sheets]


def _possible_sites(datasets: list[FoundData]) -> list[FoundData]:
    """Return every point dataset that could be the pin sites, the likeliest first."""
    points = [dataset for dataset in datasets if dataset.kind == "point"]
    points = [dataset for dataset in points if not words.RAIN(dataset.name)]
    # A field sheet with coordinates stands in for the sites only where nothing else can.
    points = [dataset for dataset in points if not is_field_sheet(dataset)] or points
    suggestive = [dataset for dataset in points if any(_signs_of_sites(dataset))]
    if not any(all(_signs_of_sites(dataset)) for dataset in suggestive):
        # With no plain table of pin rates, any points of no known theme could be it.
        suggestive += [
            dataset for dataset in points if dataset not in suggestive and not has_theme(dataset)
        ]
    return sorted(suggestive, key=_signs_of_sites, reverse=True)


def _signs_of_sites(points: FoundData) -> tuple[bool, bool]:
    """Tell whether points have a column of rates, and whether they are named as pin sites."""
    is_named = words.PINS(points.name) and not has_theme(points)
    return bool(rate_columns(points)), is_named or words.RATE(points.name)


def _write_source(text: DraftText, candidates: list[FoundData]) -> None:
    is_plain = len(candidates) == 1
    if not is_plain:
        text.todo(
            "path",
            "Which of these are the pin sites? The settings below them were drafted for "
            f"{candidates[0].label}: check them if you choose another.",
        )
    for candidate in candidates:
        for key, value in candidate.source.items():
            text.set(key, value, active=is_plain)


def _write_blank_form(text: DraftText) -> None:
    question = (
        "No table of pin sites with x and y columns was found. If you have one, switch on [pins] "
        'and these lines. If no pins are set yet, leave them: "rillmap plan" proposes sites.'
    )
    text.ask("path", question, ["pins.csv"])
    for key, value in {"crs": "EPSG:????", "x": "x", "y": "y", "value": "rate"}.items():
        text.set(key, value, active=False)


def _write_coordinates(text: DraftText, pins: FoundData) -> None:
    for axis, columns in zip("xy", coordinate_columns(pins.table), strict=True):
        if len(columns) == 1:
            text.set(axis, columns[0])
        else:
            text.ask(axis, f"Which column is {axis}, in the CRS above?", columns)


def _write_id(text: DraftText, pins: FoundData, joins_readings: bool) -> None:
    """Write the id. It is only a label, and so no real choice, unless it joins the readings."""
    columns = _id_columns(pins)
    if joins_readings and len(columns) != 1:
        question = "Which column has the site names that the readings use?"
        text.ask("id", question, columns or ["site"])
    elif columns:
        text.set("id", columns[0])


def _id_columns(pins: FoundData) -> list[str]:
    """Return the columns that are named as ids and differ in every row."""
    table = pins.table
    columns = usable_columns(table)
    # Names come first, because a field sheet refers to sites by name and not by row number.
    names = [column for column in columns if words.NAME(column)]
    numbers = [column for column in columns if words.ID(column) or words.PIN(column)]
    named = dict.fromkeys(names + numbers)
    return [column for column in named if len(set(table.text(column)) - {""}) == len(table)]
