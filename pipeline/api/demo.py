"""Write the synthetic example watershed and its project file."""

import os
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import geopandas as gpd
import pyogrio
import rasterio
from rasterio.windows import Window

from pipeline.core.errors import InputError, listed
from pipeline.synthetic import areas, lines, samples
from pipeline.synthetic.drainage import drainage
from pipeline.synthetic.readings import pin_readings
from pipeline.synthetic.region import CRS, region_grid
from pipeline.synthetic.sites import sites
from pipeline.synthetic.terrain import Terrain

FINEST_M, COARSEST_M = 2, 200
FILES = [
    "dem.tif",
    *(f"{n}.gpkg" for n in ("watershed", "sub_watersheds", "geology", "gauges", "soil_samples")),
    *(f"{n}.{part}" for n in ("roads", "rivers") for part in ("shp", "shx", "dbf", "prj", "cpg")),
    "pins.csv",
    "pin_readings.csv",
    "README.txt",
    "project.toml",
]
STAMP = "2011-10-10"  # In place of today's date, so that every run writes the same bytes.


def demo(folder: str | Path, cell: float = 30) -> Path:
    """Write the synthetic example with DEM cells of `cell` metres; return its project file.

    Every cell size shows the same landscape, layers and rates. No file is ever overwritten.
    """
    folder = Path(folder)
    if not FINEST_M <= cell <= COARSEST_M:
        raise InputError(
            f"--cell: {cell:g} m is no cell size for the synthetic example. "
            f"Give {FINEST_M} to {COARSEST_M} m; 10 is the full size."
        )
    if taken := [name for name in FILES if os.path.lexists(folder / name)]:
        raise InputError(
            f"{folder}: already holds {listed(taken, 4)}, which the synthetic example would "
            "overwrite. Give a new or empty folder."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # An interrupted run must leave nothing that would block the next one.
        with TemporaryDirectory(prefix=".demo-", dir=folder) as draft:
            _write_example(Path(draft), cell)
            for name in FILES:
                (Path(draft) / name).rename(folder / name)
    except OSError as error:
        raise InputError(
            f"{folder}: cannot write there ({error.strerror or error}). Give another folder."
        ) from error
    return folder / "project.toml"


def _write_example(folder: Path, cell: float) -> None:
    network = drainage()
    terrain = Terrain(network)
    parts, geology, roads = areas.sub_watersheds(terrain), areas.geology(), lines.roads(terrain)
    watershed = areas.watershed(parts)
    boundary = watershed.geometry[0]
    spacing_m = min(max(cell, 10), 30)
    layers = {
        "watershed.gpkg": watershed,
        "sub_watersheds.gpkg": parts,
        "geology.gpkg": geology,
        "gauges.gpkg": samples.gauges(boundary),
        "soil_samples.gpkg": samples.soil_samples(boundary),
        "roads.shp": lines.line_layer(roads, "road", spacing_m),
        "rivers.shp": lines.line_layer(lines.rivers(network), "river", 2 * spacing_m),
    }
    for name, layer in layers.items():
        _write_layer(folder / name, layer)
    pins = sites(terrain, roads, geology)
    pins.to_csv(folder / "pins.csv", index=False, lineterminator="\n")
    pin_readings(pins).to_csv(folder / "pin_readings.csv", index=False, lineterminator="\n")
    _write_dem(folder / "dem.tif", terrain, cell)
    x, y = network.xy[network.outlet]
    readme = _text("README.txt").format(cell=cell, x=x, y=y, area_km2=boundary.area / 1e6)
    (folder / "README.txt").write_bytes(readme.encode())
    (folder / "project.toml").write_bytes(_text("project.toml").encode())


def _text(name: str) -> str:
    return files("pipeline.synthetic").joinpath(name).read_text(encoding="utf-8")


def _write_layer(path: Path, layer: gpd.GeoDataFrame) -> None:
    if path.suffix == ".shp":
        layer.to_file(path, engine="pyogrio", DBF_DATE_LAST_UPDATE=STAMP)
        return
    before = pyogrio.get_gdal_config_option("OGR_CURRENT_DATE")
    pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": f"{STAMP}T00:00:00.000Z"})
    try:
        # Older versions of QGIS warn of any later GeoPackage version.
        layer.to_file(path, engine="pyogrio", VERSION="1.2", DESCRIPTION="Synthetic example data")
    finally:
        pyogrio.set_gdal_config_options({"OGR_CURRENT_DATE": before})


def _write_dem(path: Path, terrain: Terrain, cell: float) -> None:
    grid = region_grid(cell)
    step_m = 0.5 if cell >= 20 else 1 / 16  # Binary fractions compress well.
    shape = {"width": grid.width, "height": grid.height, "count": 1, "dtype": "float32"}
    place = {"crs": CRS, "transform": grid.transform, "nodata": -9999}
    layout = {"tiled": True, "compress": "deflate", "predictor": 3, "zlevel": 3}
    with rasterio.open(path, "w", driver="GTiff", **shape, **place, **layout) as dem:
        dem.units, dem.descriptions = ["m"], ["Synthetic elevation"]
        for tile in grid.tiles(512):
            heights = (terrain.heights_on(tile) / step_m).round() * step_m
            window = Window(tile.col, tile.row, tile.width, tile.height)
            dem.write(heights.astype("float32"), 1, window=window)
