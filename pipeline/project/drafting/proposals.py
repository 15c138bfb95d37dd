"""The factors that a dataset could give."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.field.rain import RAIN, date_columns, period_columns
from pipeline.formats.headers import matching
from pipeline.project.drafting import words
from pipeline.project.drafting.boundary import is_water
from pipeline.project.drafting.columns import (
    MOST_OPTIONS,
    class_count,
    coordinate_columns,
    is_quantity,
    measurement_columns,
    usable_columns,
)
from pipeline.project.drafting.datasets import MOST_FEATURES, FoundData

MOST_CLASSES = 60
MOST_FROM_A_FILE = 6


@dataclass(frozen=True)
class Proposal:
    """A factor for the draft. It is commented out unless `active`; a `question` is a TODO."""

    name: str
    kind: str
    dataset: FoundData
    settings: dict[str, Any] = field(default_factory=dict)  # Other than the kind and the source.
    active: bool = True
    question: str = ""

    def all_settings(self) -> dict[str, Any]:
        """Return the factor as the project file has it."""
        source = {} if self.kind == "survey" else self.dataset.source
        return {"kind": self.kind} | source | self.settings


def propose_factors(dataset: FoundData) -> list[Proposal]:
    """Return the factors that a dataset other than the pin sites could give."""
    match dataset.kind:
        case "line":
            return [_distance(dataset)]
        case "point":
            return _interpolated(dataset)
        case "polygon" if is_water(dataset):
            return [_distance(dataset)]
        case "polygon":
            return _polygon_attributes(dataset)
        case "raster":
            return [_raster(dataset)]
    return []


def propose_survey_factors(pins: FoundData) -> list[Proposal]:
    """Return the factors that the columns of the pin sites could give."""
    table = pins.table
    measurements = measurement_columns(table)
    proposals = []
    for column in usable_columns(table):
        if words.RATE(column) or words.ERROR(column):
            continue
        if column in measurements:
            active = False
        elif 2 <= class_count(table, column) <= len(table) / 3:
            active = words.CLASSES(column) and all(table.text(column))
        else:
            continue
        proposals.append(Proposal(column, "survey", pins, {"value": column}, active))
    return proposals


def _distance(features: FoundData) -> Proposal:
    name = features.name
    if words.ROAD(name):
        return Proposal("distance_to_road", "distance", features)
    if words.RIVER(name):
        return Proposal("distance_to_river", "distance", features)
    is_outline = words.CONTOUR(name) or words.BOUNDARY(name) or words.WATERSHED(name)
    return Proposal(f"distance_to_{name}", "distance", features, active=not is_outline)


def _interpolated(points: FoundData) -> list[Proposal]:
    """Propose rain records as one factor, and any other points as a factor for each column."""
    columns = measurement_columns(points.table)
    columns = [column for column in columns if not (words.DATE(column) or words.DEM(column))]
    if not columns:
        return []
    if _may_hold_erosion(points, columns):
        question = f"{points.label} may hold erosion itself. Use only columns that do not."
    elif records := _rain_records(points, columns):
        return [records]
    else:
        question = _question_on_columns(points, columns)
    proposals: list[Proposal] = []
    for column in columns[:MOST_OPTIONS]:
        name = column
        if words.RAIN(points.name):
            name = "rainfall" if len(columns) == 1 else f"rainfall_{column}"
        settings = _coordinate_settings(points) | {"value": column}
        active = not (question or words.ERROR(column))
        asked_once = "" if proposals else question
        proposals.append(Proposal(name, "idw", points, settings, active, asked_once))
    return proposals


def _may_hold_erosion(points: FoundData, columns: list[str]) -> bool:
    if words.PINS(points.name):
        return True
    return not words.RAIN(points.name) and any(map(words.RATE, [points.name, *columns]))


def _question_on_columns(points: FoundData, columns: list[str]) -> str:
    """Return what must be asked before the columns are interpolated, if anything."""
    is_rain = words.RAIN(points.name)
    if is_rain and any(map(words.DATE, points.table.columns)):
        return f"{points.label} has dates. Use it as it is only if each station has one row."
    if len(columns) > (1 if is_rain else MOST_FROM_A_FILE):
        return f"Which columns of {points.label} should be factors?"
    return ""


def _coordinate_settings(points: FoundData) -> dict[str, Any]:
    """Return the `x` and `y` settings of a table that has one column for each."""
    x_columns, y_columns = coordinate_columns(points.table)
    if points.is_spreadsheet and len(x_columns) == len(y_columns) == 1:
        return {"x": x_columns[0], "y": y_columns[0]}
    return {}


def _rain_records(points: FoundData, columns: list[str]) -> Proposal | None:
    """Propose the mean annual total, if the points are rain records in any layout."""
    if not points.is_spreadsheet:
        return None
    table = points.table
    settings = _coordinate_settings(points)
    is_rain = words.RAIN(points.name)
    dates = date_columns(table, None)
    periods = period_columns(table, dates)
    if periods and is_rain:
        return Proposal("rainfall", "idw", points, settings)
    if len(periods) >= 12:
        question = f"Does {points.label} hold rain? If so, this gives its mean annual total."
        return Proposal("rainfall", "idw", points, settings, active=False, question=question)
    if periods or not dates or not _has_repeated_places(points):
        return None
    amounts = [table.columns[position] for position in matching(table, RAIN)]
    if len(amounts) == 1 and (is_rain or words.RAIN(amounts[0])):
        return Proposal("rainfall", "idw", points, settings)
    if len(columns) == 1 and is_rain:  # A run would not find this column unaided.
        settings["value"] = columns[0]
        settings["date"] = [table.columns[position] for position in dates]
        return Proposal("rainfall", "idw", points, settings)
    return None


def _has_repeated_places(points: FoundData) -> bool:
    table = points.table
    x_columns, y_columns = coordinate_columns(table)
    places = set(zip(table.text(x_columns[0]), table.text(y_columns[0]), strict=True))
    return len(places) < len(table)


def _polygon_attributes(polygons: FoundData) -> list[Proposal]:
    table = polygons.table
    # Where only the first features were read, the rest may hold the other classes.
    fewest = 1 if len(table) == MOST_FEATURES else 2
    counts = {column: class_count(table, column) for column in usable_columns(table)}
    columns = [column for column, count in counts.items() if count >= fewest]
    columns.sort(key=lambda column: is_quantity(table, column))  # Words come before codes.
    columns = columns[:MOST_OPTIONS]
    if words.SUB_WATERSHED(polygons.name) or words.WATERSHED(polygons.name):
        return _sub_watersheds(polygons, columns)
    is_unfit = words.RATE(polygons.name) or words.OFFICIAL(polygons.name)
    proposals = []
    for index, column in enumerate(columns):
        holds_classes = not is_quantity(table, column) or words.CLASSES(column) or len(columns) == 1
        within_limits = counts[column] <= MOST_CLASSES and index < MOST_FROM_A_FILE
        active = holds_classes and within_limits and not (is_unfit or words.RATE(column))
        name = polygons.name if len(columns) == 1 else column
        proposals.append(Proposal(name, "polygons", polygons, {"value": column}, active))
    return proposals


def _sub_watersheds(polygons: FoundData, class_columns: list[str]) -> list[Proposal]:
    """Propose each polygon as a class, by its name or else by its number."""
    table = polygons.table
    names = [column for column in class_columns if words.NAME(column)]
    numbers = [column for column in usable_columns(table) if words.ID(column) and len(table) > 1]
    numbers.sort(key=lambda column: not words.NAME(column))
    columns = names or class_columns or numbers
    if not columns:
        return []
    active = len(table) <= MOST_CLASSES
    return [Proposal("sub_watershed", "polygons", polygons, {"value": columns[0]}, active)]


def _raster(raster: FoundData) -> Proposal:
    name = raster.name
    is_amount = words.QUANTITY(name) or words.RAIN(name)
    categorical = raster.whole_numbers and not is_amount
    question = ""
    if words.RATE(name) or (words.DERIVED(name) and not is_amount):
        question = f"Is {raster.label} a cause of erosion? Leave it out if it measures erosion."
    elif not is_amount and categorical != words.CLASSES(name) and not words.PICTURE(name):
        question = f"Does {raster.label} hold class codes (categorical = true) or amounts (false)?"
    is_unfit = words.PICTURE(name) or words.DEM(name) or "band" in raster.unconfirmed
    active = not (question or is_unfit)
    return Proposal(name, "raster", raster, {"categorical": categorical}, active, question)
