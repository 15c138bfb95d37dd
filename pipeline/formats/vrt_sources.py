"""Where a VRT's sources lie, since GDAL fills the gaps between them with zeros."""

from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from pipeline.formats.raster_addresses import open_dataset

DEEPEST = 30  # VRTs within VRTs. GDAL itself refuses to read one that contains itself.


class Rectangle(NamedTuple):
    col: float
    row: float
    width: float
    height: float


def covered_rectangles(dataset: Any, band: int, depth: int = 0) -> tuple[Rectangle, ...]:
    """Return the parts of a band that a source supplies, or nothing if there can be no gap."""
    if dataset.driver != "VRT" or depth > DEEPEST:
        return ()
    vrt = ElementTree.fromstring(dataset.tags(ns="xml:VRT")["xml:VRT"])
    whole = Rectangle(0, 0, dataset.width, dataset.height)
    rectangles = []
    for source in vrt.iterfind(f"VRTRasterBand[{band}]/*[SourceFilename]"):
        if not source.tag.endswith("Source"):
            continue
        taken = _rectangle(source.find("SrcRect")) or whole
        place = _rectangle(source.find("DstRect")) or whole
        parts = _nested_rectangles(source, dataset.name, depth)
        rectangles += [_placed(part, taken, place) for part in parts] or [place]
    return () if whole in rectangles else tuple(rectangles)


def _rectangle(element: ElementTree.Element | None) -> Rectangle | None:
    if element is None:
        return None
    return Rectangle(*(float(element.attrib[name]) for name in ("xOff", "yOff", "xSize", "ySize")))


def _nested_rectangles(source: Any, outer: str, depth: int) -> tuple[Rectangle, ...]:
    """Return the covered parts of a source that is itself a VRT, in its own cells."""
    file = source.find("SourceFilename")
    band = source.findtext("SourceBand", "1")
    if not file.text.lower().endswith(".vrt") or not band.isdigit():
        return ()
    address = file.text
    if file.get("relativeToVRT") == "1":
        # A path would lose the double slash of an address within an archive.
        address = outer.removesuffix(Path(outer).name) + address
    with open_dataset(address) as inner:
        return covered_rectangles(inner, int(band), depth + 1)


def _placed(part: Rectangle, taken: Rectangle, place: Rectangle) -> Rectangle:
    """Return where a part of a source lies, once the `taken` window is stretched over `place`."""
    left = max(part.col, taken.col)
    top = max(part.row, taken.row)
    right = min(part.col + part.width, taken.col + taken.width)
    bottom = min(part.row + part.height, taken.row + taken.height)
    across = place.width / taken.width
    down = place.height / taken.height
    return Rectangle(
        col=place.col + (left - taken.col) * across,
        row=place.row + (top - taken.row) * down,
        width=max(right - left, 0) * across,
        height=max(bottom - top, 0) * down,
    )
