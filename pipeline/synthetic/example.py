"""Make every layer of the synthetic example, and write it as the files that a user would bring."""

from importlib.resources import files
from pathlib import Path

import geopandas as gpd
import pyogrio
import rasterio
from rasterio.windows import Window

from pipeline.synthetic import areas, lines, samples
from pipeline.synthetic.drainage import drainage_network
from pipeline.synthetic.readings import pin_readings
from pipeline.synthetic.region import CRS, region_grid
from pipeline.synthetic.sites import pin_sites
from pipeline.synthetic.terrain import SyntheticTerrain

SHAPEFILE_PARTS = ("shp", "shx", "dbf", "prj", "cpg")
FILES = [
    "dem.tif",
    "watershed.gpkg",
    "sub_watersheds.gpkg",
    "geology.gpkg",
    "works.gpkg",
    "gauges.gpkg",
    "soil_samples.gpkg",
    *(f"roads.{part}" for part in SHAPEFILE_PARTS),
    *(f"rivers.{part}" for part in SHAPEFILE_PARTS),
    "pins.csv",
    "pin_readings.csv",
    "README.txt",
    "project.toml",
]
FIXED_DATE = "2011-10-10"  # It stands in for today's, so that every run writes the same bytes.


def write_example(folder: Path, cell: float) -> None:
    """Write all of `FILES` into a folder, with DEM cells of `cell` metres."""
    network = drainage_network()
    terrain = SyntheticTerrain(network)
    sub_watersheds = areas.sub_watersheds(terrain)
    watershed = areas.watershed(sub_watersheds)
    boundary = watershed.geometry[0]
    geology = areas.geology()
    roads = lines.roads(terrain)
    rivers = lines.rivers(network)
    vertex_spacing_m = min(max(cell, 10), 30)
    layers = {
        "watershed.gpkg": watershed,
        "sub_watersheds.gpkg": sub_watersheds,
        "geology.gpkg": geology,
        "works.gpkg": areas.works(sub_watersheds, roads),
        "gauges.gpkg": samples.gauges(boundary),
        "soil_samples.gpkg": samples.soil_samples(boundary),
        "roads.shp": lines.line_layer(roads, "road", vertex_spacing_m),
        "rivers.shp": lines.line_layer(rivers, "river", 2 * vertex_spacing_m),
    }
    for name, layer in layers.items():
        _write_layer(folder / name, layer)

    sites = pin_sites(terrain, roads, geology)
    sites.to_csv(folder / "pins.csv", index=False, lineterminator="\n")
    pin_readings(sites).to_csv(folder / "pin_readings.csv", index=False, lineterminator="\n")
    _write_dem(folder / "dem.tif", terrain, cell)

    x, y = network.xy[network.outlet]
    readme = _template("README.txt").format(cell=cell, x=x, y=y, area_km2=boundary.area / 1e6)
    (folder / "README.txt").write_bytes(readme.encode())
    (folder / "project.toml").write_bytes(_template("project.toml").encode())


def _template(name: str) -> str:
    return files("pipeline.synthetic").joinpath(name).read_text(encoding="utf-8")


def _write_layer(path: Path, layer: gpd.GeoDataFrame) -> None:
    if path.suffix == ".shp":
        layer.to_file(path, engine="pyogrio", DBF_DATE_LAST_UPDATE=FIXED_DATE)
        return
    previous_date = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": f"{FIXED_DATE}T00:00:00.000Z"})
    try:
        # Older versions of QGIS warn of any later GeoPackage version.
        layer.to_file(path, engine="pyogrio", VERSION="1.2", DESCRIPTION="Synthetic example data")
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": previous_date})


def _write_dem(path: Path, terrain: SyntheticTerrain, cell: float) -> None:
    grid = region_grid(cell)
    precision_m = 0.5 if cell >= 20 else 1 / 16  # Binary fractions compress well.
    profile = {
        "driver": "GTiff",
        "width": grid.width,
        "height": grid.height,
        "count": 1,
        "dtype": "float32",
        "crs": CRS,
        "transform": grid.transform,
        "nodata": -9999,
        "tiled": True,
        "compress": "deflate",
        "predictor": 3,
        "zlevel": 3,
    }
    with rasterio.open(path, "w", **profile) as dem:
        dem.units = ["m"]
        dem.descriptions = ["Synthetic elevation"]
        for tile in grid.tiles(512):
            heights = (terrain.heights_on(tile) / precision_m).round() * precision_m
            window = Window(tile.col, tile.row, tile.width, tile.height)
            dem.write(heights.astype("float32"), 1, window=window)
