"""The factors that gauges, soil samples and other points could give."""

from pipeline.project.drafting import words
from pipeline.project.drafting.columns import MOST_OPTIONS, is_named_as_rate, measurement_columns
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.proposals import MOST_FROM_A_FILE, Proposal
from pipeline.project.drafting.rain import coordinate_settings, own_records, separate_records


def propose_from_points(points: FoundData, tables: list[FoundData]) -> list[Proposal]:
    """Propose the points' own values, and any rain records of theirs among the `tables`."""
    return separate_records(points, tables) + _own_values(points)


def _own_values(points: FoundData) -> list[Proposal]:
    """Propose rain records as one factor, and any other points as a factor for each column."""
    columns = measurement_columns(points.table)
    columns = [column for column in columns if not (words.DATE(column) or words.DEM(column))]
    if not columns:
        return []
    if _may_hold_erosion(points, columns):
        question = f"{points.label} may hold erosion itself. Use only columns that do not."
    elif records := own_records(points, columns):
        return [records]
    else:
        question = _question_on_columns(points, columns)
    proposals: list[Proposal] = []
    for column in columns[:MOST_OPTIONS]:
        name = column
        if words.RAIN(points.name):
            name = "rainfall" if len(columns) == 1 else f"rainfall_{column}"
        settings = coordinate_settings(points) | {"value": column}
        active = not (question or words.ERROR(column))
        asked_once = "" if proposals else question
        proposals.append(Proposal(name, "idw", points, settings, active, asked_once))
    return proposals


def _may_hold_erosion(points: FoundData, columns: list[str]) -> bool:
    if words.PINS(points.name):
        return True
    if words.RAIN(points.name):
        return False
    return any(is_named_as_rate(name) or words.OUTCOME(name) for name in [points.name, *columns])


def _question_on_columns(points: FoundData, columns: list[str]) -> str:
    """Return what must be asked before the columns are interpolated, if anything."""
    is_rain = words.RAIN(points.name)
    if is_rain and any(map(words.DATE, points.table.columns)):
        return f"{points.label} has dates. Use it as it is only if each station has one row."
    if len(columns) > (1 if is_rain else MOST_FROM_A_FILE):
        return f"Which columns of {points.label} should be factors?"
    if is_rain and not words.RAIN_AMOUNT(columns[0]):
        return f"Is '{columns[0]}' of {points.label} the mean annual rain?"
    if not is_rain and not has_theme(points):
        return f"What was measured at {points.label}? Use it only if it is a cause of erosion."
    return ""


def has_theme(points: FoundData) -> bool:
    """Tell whether names say that the points are stations or soil samples."""
    if words.SOIL(points.name) or words.STATION(points.name):
        return True
    columns = measurement_columns(points.table)
    return any(words.RAIN(column) or words.TEXTURE(column) for column in columns)
