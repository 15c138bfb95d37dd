"""Only what the plain script does, on rillmap's stages: five models, three splits and 17 maps.

python -m benchmarks.same_work DEMO_FOLDER OUT_FOLDER
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from pipeline.core.errors import Problems
from pipeline.core.runner import Runner
from pipeline.evaluation.papers import metric_table
from pipeline.evaluation.splits import groupings
from pipeline.evaluation.trials import Trials, try_models
from pipeline.export.tables import write_table
from pipeline.inputs.loading import load_inputs
from pipeline.maps.cell_rows import block_order, cell_rows
from pipeline.maps.drawing import Drawing, Drawn, MapFile, values_of
from pipeline.maps.factor_maps import factor_maps
from pipeline.maps.idw_maps import IdwMaps
from pipeline.maps.tiles import draw_maps
from pipeline.models.trained.recipe import Recipe
from pipeline.project.reading import read_project
from pipeline.store.cache import uncached
from pipeline.store.folder import open_output
from pipeline.store.record import BaseRecord


def load(project, runner):
    problems = Problems()
    return load_inputs(read_project(project, problems), problems, runner)


def tile_rows(columns, factors, places):
    """A tile's wanted cells, and their rows for a model."""
    cells = block_order(places.wanted)
    layers = {c.name: np.ravel(values_of(factors[c.name], places)) for c in columns if c.mapped}
    return cells, cell_rows(columns, factors, layers, cells)


@dataclass
class ForestMap(Drawing):
    forest: object
    columns: tuple
    factors: dict
    files = (MapFile("maps/erosion.tif", "Forest", "", "erosion"),)

    def draw(self, places):
        cells, rows = tile_rows(self.columns, self.factors, places)
        rates = np.full(places.cells.shape, np.nan, np.float32)
        rates.ravel()[cells] = self.forest.predict(rows)
        return Drawn([rates])


def main(folder, out):
    with Runner() as runner, threadpool_limits(1), open_output(out, "run", []) as results:
        inputs = load(folder / "project.toml", runner)
        sites = inputs.sites
        strata = sites.values[:, sites.names.index("sub_watershed")]
        splits = groupings("stratified", sites.spot, strata, 3, 0.7, 0)
        recipes = [Recipe(name, "codes", 0) for name in ("tree", "rf", "linear", "ann", "svm")]
        tried = try_models(sites, recipes, splits, "", runner, uncached)
        trials = Trials(splits, {name: found.predicted for name, found in tried.items()})
        write_table(results.new("tables/metrics.csv"), metric_table(sites, trials))
        mapped = sites.with_columns([column.mapped for column in sites.columns])
        forest = ForestMap(recipes[1].fit(mapped), mapped.columns, inputs.factors)
        idw = IdwMaps.of(sites, {name: trials.predicted[name][-1] for name in ("rf", "ann")})
        drawings = [forest, idw, *factor_maps(inputs.factors)]
        draw_maps(inputs.area, drawings, None, results, runner)
        results.commit(BaseRecord(title="", warnings=[]), {})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
