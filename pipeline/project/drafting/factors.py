"""The factors that each remaining file can give. Doubtful ones are offered, commented out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pipeline.core.names import distinct_stems, file_stem
from pipeline.field.rain import RAIN, date_columns, period_columns
from pipeline.formats.headers import matching
from pipeline.formats.labels import fold_labels
from pipeline.formats.table_files import is_table
from pipeline.project.drafting import words
from pipeline.project.drafting.contents import MOST_FEATURES, Item, axes, columns, is_quantity
from pipeline.project.drafting.ground import is_water
from pipeline.project.drafting.pins import MOST_OPTIONS, measures
from pipeline.project.drafting.text import Text, toml_key
from pipeline.project.reading import RESERVED

MOST_CLASSES = 60
MOST_FROM_A_FILE = 6
TERRAIN = {"elevation": "elevation", "slope_class": "slope_class"}
TERRAIN |= {"slope_direction": "aspect_class"}
HEADINGS = {
    "distance": "Distance to the nearest feature.",
    "idw": "Interpolated between points.",
    "polygons": "An attribute of the polygon underfoot.",
    "raster": "Other rasters.",
    "survey": "Columns of the pins table, known only at the sites. Never use one that comes from "
    "the measured rate (its error, its class, another unit): the models would only seem good.",
}


@dataclass(frozen=True)
class Offer:
    name: str
    item: Item
    keys: dict[str, Any]
    active: bool = True
    question: str = ""


def draft_factors(text: Text, items: list[Item], pins: Item | None) -> list[Item]:
    """Writes [factors] and [validation], and returns the items that gave a factor."""
    offers = [offer for item in items for offer in _OFFERS[item.kind](item)]
    offers += _survey(pins) if pins else []
    offers.sort(key=lambda offer: list(HEADINGS).index(offer.keys["kind"]))
    wanted = [file_stem(offer.name).strip("_").lower() or "factor" for offer in offers]
    wanted = [f"factor_{name}" if RESERVED.fullmatch(name) else name for name in wanted]
    names = distinct_stems([*TERRAIN, *wanted])[len(TERRAIN) :]
    text.start("factors", "What may drive erosion. The names on the left are yours to change.")
    text.comment("From the DEM.")
    for name, kind in TERRAIN.items():
        text.set(name, {"kind": kind})
    headings = dict(HEADINGS)
    for name, offer in zip(names, offers, strict=True):
        text.comment(headings.pop(offer.keys["kind"], ""))
        _write(text, toml_key(name), offer)
    if "sub_watershed" in names and offers[names.index("sub_watershed")].active:
        text.start("validation", "Also test the models on sites drawn from every sub-watershed.")
        text.set("stratify_by", "sub_watershed")
    return [offer.item for offer in offers]


def _write(text: Text, key: str, offer: Offer) -> None:
    kind = offer.keys["kind"]
    if offer.question:
        text.todo(key, offer.question)
    records = kind == "idw" and "value" not in offer.keys
    if records or (offer.active and kind != "survey"):
        needless = "encoding" if kind == "distance" else "z_unit"
        text.source(key, offer.keys, offer.item, needless, offer.active)
    else:
        text.set(key, offer.keys, offer.active)


def _keys(kind: str, item: Item, **more: Any) -> dict[str, Any]:
    return {"kind": kind} | item.keys | more


def _distance(item: Item) -> Iterator[Offer]:
    to = "road" if words.ROAD(item.name) else "river" if words.RIVER(item.name) else item.name
    outline = words.CONTOUR(item.name) or words.BOUNDARY(item.name) or words.WATERSHED(item.name)
    active = to != item.name or not outline
    yield Offer(f"distance_to_{to}", item, _keys("distance", item), active)


def _idw(item: Item) -> Iterator[Offer]:
    xs, ys = axes(item.table)
    place = {"x": xs[0], "y": ys[0]} if is_table(item.keys["path"]) and len(xs + ys) == 2 else {}
    found = [c for c in measures(item) if not (words.DATE(c) or words.DEM(c))]
    if not found:
        return
    rain = words.RAIN(item.name)
    dated = any(map(words.DATE, item.table.columns))
    question = ""
    if words.PINS(item.name) or (not rain and any(map(words.RATE, [item.name, *found]))):
        question = f"{item.label} may hold erosion itself. Use only columns that do not."
    elif records := _records(item, place, found):
        yield records
        return
    elif rain and dated:
        question = f"{item.label} has dates. Use it as it is only if each station has one row."
    elif len(found) > (1 if rain else MOST_FROM_A_FILE):
        question = f"Which columns of {item.label} should be factors?"
    for index, column in enumerate(found[:MOST_OPTIONS]):
        name = column if not rain else "rainfall" if len(found) == 1 else f"rainfall_{column}"
        keys = _keys("idw", item, **place, value=column)
        active = not (question or words.ERROR(column))
        yield Offer(name, item, keys, active, "" if index else question)


def _records(item: Item, place: dict[str, str], found: list[str]) -> Offer | None:
    """Rain records make one factor, the mean annual total, whichever way they are laid out."""
    table, keys = item.table, _keys("idw", item, **place)
    if not is_table(item.keys["path"]):
        return None
    dated = date_columns(table, None)
    periods = period_columns(table, dated)
    if periods and words.RAIN(item.name):
        return Offer("rainfall", item, keys)
    if len(periods) >= 12:
        question = f"Does {item.label} hold rain? If so, this gives its mean annual total."
        return Offer("rainfall", item, keys, False, question)
    places = set(zip(*(table.text(names[0]) for names in axes(table)), strict=True))
    if periods or not dated or len(places) == len(table):
        return None
    plain = [table.columns[at] for at in matching(table, RAIN)]
    if len(plain) == 1 and any(map(words.RAIN, [item.name, *plain])):
        return Offer("rainfall", item, keys)
    if len(found) == 1 and words.RAIN(item.name):  # A run would not find this column unaided.
        dates = [table.columns[at] for at in dated]
        return Offer("rainfall", item, keys | {"value": found[0], "date": dates})
    return None


def _classes(item: Item, column: str) -> int:
    """How many classes a column has; 0 for ids, sizes, dates, notes and fractions."""
    texts = item.table.text(column)
    if any(named(column) for named in (words.ID, words.SIZE, words.DATE, words.NOTE)):
        return 0
    if is_quantity(item.table, column) and any("." in text for text in texts):
        return 0
    return len(fold_labels(texts)[1])


def _polygons(item: Item) -> Iterator[Offer]:
    if is_water(item):
        yield from _distance(item)
        return
    table = item.table
    fewest = 1 if len(table) == MOST_FEATURES else 2  # Only the first features were read.
    counts = {c: count for c in columns(table) if (count := _classes(item, c)) >= fewest}
    found = sorted(counts, key=lambda column: is_quantity(table, column))[:MOST_OPTIONS]
    if words.SUB_WATERSHED(item.name) or words.WATERSHED(item.name):
        # Here each polygon is a class, so its number will do where it has no name.
        found = found or [c for c in columns(table) if words.ID(c) and len(table) > 1]
        for column in sorted(found, key=lambda column: not words.NAME(column))[:1]:
            keys = _keys("polygons", item, value=column)
            yield Offer("sub_watershed", item, keys, len(table) <= MOST_CLASSES)
        return
    for index, column in enumerate(found):
        coded = not is_quantity(table, column) or words.CLASSES(column) or len(found) == 1
        unfit = words.RATE(column) or words.RATE(item.name) or words.OFFICIAL(item.name)
        active = coded and not unfit and counts[column] <= MOST_CLASSES and index < MOST_FROM_A_FILE
        name = item.name if len(found) == 1 else column
        yield Offer(name, item, _keys("polygons", item, value=column), active)


def _raster(item: Item) -> Iterator[Offer]:
    name, question = item.name, ""
    quantity = words.QUANTITY(name) or words.RAIN(name)
    classes = not quantity and item.whole_numbers
    if words.RATE(name) or (words.DERIVED(name) and not quantity):
        question = f"Is {item.label} a cause of erosion? Leave it out if it measures erosion."
    elif not quantity and classes != words.CLASSES(name) and not words.PICTURE(name):
        question = f"Does {item.label} hold class codes (categorical = true) or amounts (false)?"
    active = not (question or words.PICTURE(name) or words.DEM(name) or "band" in item.lacks)
    yield Offer(name, item, _keys("raster", item, categorical=classes), active, question)


def _survey(pins: Item) -> Iterator[Offer]:
    numbers, table = measures(pins), pins.table
    for column in columns(table):
        keys = {"kind": "survey", "value": column}
        if words.RATE(column) or words.ERROR(column):
            continue
        if column in numbers:
            yield Offer(column, pins, keys, active=False)
        elif 2 <= _classes(pins, column) <= len(table) / 3:
            yield Offer(column, pins, keys, words.CLASSES(column) and all(table.text(column)))


_OFFERS = {
    "line": _distance,
    "point": _idw,
    "polygon": _polygons,
    "raster": _raster,
    "table": lambda item: iter(()),
}
