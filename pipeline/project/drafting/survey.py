"""The factors that the columns of the pin sites could give."""

from pipeline.formats.labels import fold_labels
from pipeline.project.drafting import words
from pipeline.project.drafting.columns import (
    class_count,
    coordinate_columns,
    is_named_as_rate,
    measurement_columns,
    usable_columns,
)
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.proposals import Proposal

FEWEST_SITES_A_CLASS = 3  # On average.


def propose_survey_factors(pins: FoundData) -> list[Proposal]:
    """Propose every column that may be a cause. Only plain categories are switched on."""
    table = pins.table
    measurements = measurement_columns(table)
    x_columns, y_columns = coordinate_columns(table)
    proposals = []
    for column in usable_columns(table):
        if column in x_columns + y_columns or is_named_as_rate(column) or words.ERROR(column):
            continue
        settings = {"value": column}
        if column in measurements:
            proposals.append(Proposal(column, "survey", pins, settings, active=False))
        elif 2 <= class_count(table, column) <= len(table) / FEWEST_SITES_A_CLASS:
            labels = table.labels(column)
            _, classes = fold_labels(labels)
            active = words.CLASSES(column) and not words.OUTCOME(column) and all(labels)
            proposals.append(Proposal(column, "survey", pins, settings, active, classes=classes))
    return proposals
