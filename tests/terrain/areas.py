"""Small DEMs, opened and scanned as a run does."""

from pipeline.core.runner import Runner
from pipeline.formats.sources import Source
from pipeline.terrain.area import read_area
from pipeline.terrain.dem import DemSource, GridSettings
from pipeline.terrain.scan import scan_dem


def scanned(path, boundary=None, cell_size=None, **settings):
    boundary = boundary and Source(path=boundary, crs=settings.pop("boundary_crs", None))
    grid = GridSettings(cell_size=cell_size)
    area, _ = read_area(DemSource(path=path, **settings), boundary, grid, [])
    with Runner(1) as runner:
        scan_dem(area, runner)
    return area
