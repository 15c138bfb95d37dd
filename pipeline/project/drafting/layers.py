"""The factors that lines, polygons and rasters could give."""

from dataclasses import replace

from pipeline.formats.table_files import Table
from pipeline.project.drafting import words
from pipeline.project.drafting.boundary import is_water
from pipeline.project.drafting.columns import MOST_OPTIONS, class_count, is_quantity, usable_columns
from pipeline.project.drafting.datasets import MOST_FEATURES, FoundData
from pipeline.project.drafting.proposals import MOST_FROM_A_FILE, Proposal

MOST_CLASSES = 60


def propose_distance(features: FoundData) -> Proposal:
    """Propose the distance to some features. Only roads and water are switched on unasked."""
    name = features.name
    if words.ROAD(name):
        target = "road"
    elif words.RIVER(name):
        target = "river"
    else:
        target = name
    proposal = Proposal(f"distance_to_{target}", "distance", features)
    if words.ROAD(name) or words.RIVER(name) or words.WATER(name):
        question = _doubt(features)
        return replace(proposal, active=not question, question=question)
    if words.CONTOUR(name) or words.BOUNDARY(name) or words.WATERSHED(name):
        return replace(proposal, active=False)
    return replace(proposal, active=False, question=_is_it_a_cause(features))


def propose_from_polygons(polygons: FoundData) -> list[Proposal]:
    """Propose the distance to water, or else the polygons' columns of classes."""
    if is_water(polygons):
        return [propose_distance(polygons)]
    columns = _class_columns(polygons.table)
    if words.SUB_WATERSHED(polygons.name) or words.WATERSHED(polygons.name):
        return _sub_watersheds(polygons, columns)
    columns = columns or _key_columns(polygons.table)
    proposals = [_attribute(polygons, column, columns) for column in columns]
    if not proposals or words.OFFICIAL(polygons.name):
        return [replace(proposal, active=False) for proposal in proposals]
    question = _doubt(polygons)
    if not question and not any(proposal.active for proposal in proposals):
        question = f"Which column of {polygons.label}, if any, should be a factor?"
    if question:
        proposals = [replace(proposal, active=False) for proposal in proposals]
        proposals[0] = replace(proposals[0], question=question)
    return proposals


def _class_columns(table: Table) -> list[str]:
    """Return the columns that have classes, those of words before those of codes."""
    # Where only the first features were read, the rest may hold the other classes.
    fewest = 1 if len(table) == MOST_FEATURES else 2
    columns = [column for column in usable_columns(table) if class_count(table, column) >= fewest]
    columns.sort(key=lambda column: is_quantity(table, column))
    return columns[:MOST_OPTIONS]


def _key_columns(table: Table) -> list[str]:
    """Return the ids that are of classes and not of polygons, such as a soil map's `mukey`."""
    keys = []
    for column in filter(words.ID, usable_columns(table)):
        count = _value_count(table, column)
        if count > 1 and (words.KEY(column) or count < len(table)):
            keys.append(column)
    return keys


def _value_count(table: Table, column: str) -> int:
    return len(set(table.text(column)) - {""})


def _attribute(polygons: FoundData, column: str, columns: list[str]) -> Proposal:
    """Propose one of the `columns` of some polygons."""
    table = polygons.table
    is_alone = len(columns) == 1
    name = polygons.name if is_alone else column
    is_numbers = is_quantity(table, column)
    if is_numbers and words.QUANTITY(column) and not words.CODES(column):
        return Proposal(name, "polygons", polygons, {"value": column, "categorical": False})
    holds_classes = not is_numbers or words.CLASSES(column) or is_alone
    is_among_first = columns.index(column) < MOST_FROM_A_FILE
    has_few_classes = _value_count(table, column) <= MOST_CLASSES
    may_be_erosion = words.RATE(column) or words.OUTCOME(column)
    active = holds_classes and is_among_first and has_few_classes and not may_be_erosion
    return Proposal(name, "polygons", polygons, {"value": column}, active)


def _sub_watersheds(polygons: FoundData, class_columns: list[str]) -> list[Proposal]:
    """Propose each polygon as a class, by its name or else by its number."""
    table = polygons.table
    names = [column for column in class_columns if words.NAME(column)]
    numbers = [column for column in usable_columns(table) if words.ID(column) and len(table) > 1]
    # Columns with as many values as each other, such as a name in two languages, are no choice.
    column_by_count: dict[int, str] = {}
    for column in names or class_columns or numbers:
        column_by_count.setdefault(_value_count(table, column), column)
    active = len(table) <= MOST_CLASSES
    return [
        Proposal("sub_watershed", "polygons", polygons, {"value": column}, active)
        for column in column_by_count.values()
    ]


def propose_raster(raster: FoundData) -> Proposal:
    """Propose a raster. It is switched on only where its name and its type of cell agree."""
    name = raster.name
    is_amount = (words.QUANTITY(name) or words.RAIN(name)) and not words.CODES(name)
    categorical = raster.whole_numbers and not is_amount
    proposal = Proposal(name, "raster", raster, {"categorical": categorical})
    if words.PICTURE(name) or words.DEM(name):
        return replace(proposal, active=False)
    if doubt := _doubt(raster):
        question = doubt
    elif words.DERIVED(name) and not is_amount:
        question = _is_it_a_cause(raster)
    elif "band" in raster.unconfirmed:
        proposal = replace(proposal, settings=proposal.settings | {"band": 1})
        question = f"{raster.label} has several bands. Which one, if any, is a factor?"
    elif is_amount or (categorical and words.CLASSES(name)):
        return proposal
    else:
        question = f"Does {raster.label} hold class codes (categorical = true) or amounts (false)?"
        if not words.CLASSES(name):
            question += " Leave it out if it measures or predicts erosion."
    return replace(proposal, active=False, question=question)


def _doubt(dataset: FoundData) -> str:
    """Return a question if the name suggests an effect of erosion, or what does not yet exist."""
    if words.RATE(dataset.name) or words.OUTCOME(dataset.name):
        return _is_it_a_cause(dataset)
    if words.PLANNED(dataset.name):
        return f"Was what {dataset.label} shows there while the pins were read? Use it only if so."
    return ""


def _is_it_a_cause(dataset: FoundData) -> str:
    return f"Is {dataset.label} a cause of erosion? Leave it out if it measures erosion."
