"""The synthetic polygon layers: catchments, geology and planned works."""

from itertools import pairwise

import geopandas as gpd
import numpy as np
import shapely
from rasterio.features import shapes, sieve

from pipeline.synthetic.region import CENTRE, CRS, EXTENT, warped
from pipeline.synthetic.terrain import SyntheticTerrain

SUB_WATERSHEDS = ["Alder", "Birch", "Cedar", "Maple", "Willow"]  # From the outlet upwards.
# The bands run from north-west to south-east. Folding brings a rock to the surface more than once.
BANDS = [
    ("sandstone", "Miocene"),
    ("shale", "Miocene"),
    ("sandstone", "Miocene"),
    ("shale", "Oligocene"),
    ("argillite", "Oligocene"),
    ("sandstone", "Oligocene"),
    ("argillite", "Oligocene"),
    ("slate", "Eocene"),
    ("quartzite", "Eocene"),
    ("slate", "Eocene"),
]
# Each contact between two bands lies this far from the region's centre, across the strike.
CONTACTS_KM = [-40, -16, -12, -8.5, -4.5, -0.5, 2, 6, 10, 14, 40]
STRIKE = np.array([0.8, 0.6])
ACROSS_STRIKE = np.array([0.6, -0.8])
WORKS_REACH_M = 200  # from a road


def sub_watersheds(terrain: SyntheticTerrain) -> gpd.GeoDataFrame:
    """Return the five parts of the watershed, with smooth edges and no gaps between them."""
    basins = sieve(terrain.basins, 1000)
    outlines = {}
    for shape, number in shapes(basins, basins > 0, transform=terrain.grid.transform):
        outlines[number] = shapely.geometry.shape(shape)
    polygons = [outlines[number] for number in sorted(outlines)]
    # Every cell corner is a vertex, so that neighbours share their edges exactly.
    stepped = shapely.segmentize(polygons, 30.001)
    geometry = shapely.coverage_simplify(shapely.set_precision(stepped, 1), 40)
    return gpd.GeoDataFrame({"name": SUB_WATERSHEDS}, geometry=geometry, crs=CRS)


def watershed(parts: gpd.GeoDataFrame) -> gpd.GeoDataFrame:
    """Return the union of the sub-watersheds."""
    columns = {"name": ["Synthetic example watershed"]}
    return gpd.GeoDataFrame(columns, geometry=[parts.union_all()], crs=CRS)


def works(parts: gpd.GeoDataFrame, roads: np.ndarray) -> gpd.GeoDataFrame:
    """Return the roadsides of the lowest sub-watershed, which a scenario remediates."""
    roadsides = shapely.union_all(shapely.buffer(shapely.simplify(roads, 30), WORKS_REACH_M, 3))
    planned = roadsides.intersection(parts.geometry[0].buffer(-5, join_style="mitre"))
    return gpd.GeoDataFrame(geometry=shapely.get_parts(shapely.set_precision(planned, 1)), crs=CRS)


def geology() -> gpd.GeoDataFrame:
    """Return bands of rock that strike north-east, bent into folds."""
    points = np.concatenate([_contact(offset_km) for offset_km in CONTACTS_KM])
    points = warped(points, seed=40, size_m=3500, shift_m=700)
    points = warped(points, seed=42, size_m=600, shift_m=110)
    contacts = np.split(points.round(1), len(CONTACTS_KM))
    bands = []
    for near, far in pairwise(contacts):
        ring = np.concatenate([near, far[::-1]])
        bands.append(shapely.Polygon(ring))
    geometry = shapely.intersection(bands, EXTENT)
    return gpd.GeoDataFrame(BANDS, columns=["lithology", "epoch"], geometry=geometry, crs=CRS)


def _contact(offset_km: float) -> np.ndarray:
    """Return the points of a wavy line along the strike."""
    along = np.arange(-32_000, 32_000, 120.0)[:, None]
    across = 1000 * offset_km + 1300 * np.sin(along / 2300 + offset_km / 7)
    return CENTRE + along * STRIKE + across * ACROSS_STRIKE
