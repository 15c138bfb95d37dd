"""Proposed sites as GPX 1.1 waypoints, for a GPS receiver or a phone."""

from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from pipeline.planning.new_sites import NewSites

NAMESPACE = "http://www.topografix.com/GPX/1/1"


def write_gpx(path: Path, sites: NewSites) -> None:
    """Write a waypoint for each site, best first. The schema fixes the order of its elements."""
    document = Element("gpx", xmlns=NAMESPACE, version="1.1", creator="rillmap")
    for site, height in zip(sites.table.to_dict("records"), sites.heights, strict=True):
        place = {"lat": f"{site['latitude']:.7f}", "lon": f"{site['longitude']:.7f}"}
        waypoint = SubElement(document, "wpt", place)
        SubElement(waypoint, "ele").text = f"{height:.1f}"
        SubElement(waypoint, "name").text = site["name"]
        SubElement(waypoint, "desc").text = f"Proposed erosion pin site, rank {site['rank']}"
    indent(document)
    ElementTree(document).write(path, encoding="UTF-8", xml_declaration=True)
