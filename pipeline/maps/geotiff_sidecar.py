"""The .aux.xml beside a map. GDAL and ArcGIS look there for what a GeoTIFF cannot hold."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement

from pipeline.maps.palettes import red_green_blue

# The columns of the attribute table, with GDAL's codes for the type and the usage of each.
INTEGER, TEXT = 0, 2
FIELDS = {
    "Value": (INTEGER, 5),
    "Class": (TEXT, 2),
    "Red": (INTEGER, 6),
    "Green": (INTEGER, 7),
    "Blue": (INTEGER, 8),
}


def write_sidecar(
    map_path: Path, crs_wkt: str | None, classes: Sequence[str], colours: Sequence[str]
) -> None:
    """Write a CRS and the names of the classes 1, 2 and so on, if there is either."""
    dataset = Element("PAMDataset")
    if crs_wkt:
        SubElement(dataset, "SRS").text = crs_wkt
    if classes:
        labels = [re.sub(r"[\x00-\x1f]", " ", label) for label in classes]  # XML bars these.
        band = SubElement(dataset, "PAMRasterBand", band="1")
        names = SubElement(band, "CategoryNames")
        for label in ("", *labels):
            SubElement(names, "Category").text = label
        band.append(_attribute_table(labels, colours))
    if len(dataset):
        ElementTree(dataset).write(f"{map_path}.aux.xml", encoding="utf-8")


def _attribute_table(labels: Sequence[str], colours: Sequence[str]) -> Element:
    table = Element("GDALRasterAttributeTable", tableType="thematic")
    for index, (name, (field_type, usage)) in enumerate(FIELDS.items()):
        field = SubElement(table, "FieldDefn", index=str(index))
        SubElement(field, "Name").text = name
        SubElement(field, "Type").text = str(field_type)
        SubElement(field, "Usage").text = str(usage)
    for index, (label, colour) in enumerate(zip(labels, colours, strict=True)):
        row = SubElement(table, "Row", index=str(index))
        for cell in (index + 1, label, *red_green_blue(colour)):
            SubElement(row, "F").text = str(cell)
    return table
