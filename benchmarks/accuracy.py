"""Train on 55 points and score at the rest, 20 times on each of four real sets.

RMSE is a share of the papers' forest's. Coverage is that of the map's 90% interval.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from benchmarks import plain_script
from benchmarks.same_work import load
from benchmarks.timing import DATA, heading, need_data, row
from pipeline.core.kernels.idw import Surfaces
from pipeline.core.runner import Runner
from pipeline.evaluation.spatial import spatial_folds
from pipeline.evaluation.splits import SCHEMES, repeated_folds
from pipeline.evaluation.trials import try_models, uncached
from pipeline.models import MODELS
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.map_model import MapModel
from pipeline.models.trained.recipe import Recipe

SETS = ("meuse", "ebergoetzen", "switzerland", "idaho")
DRAWS, TRAIN, MOST_TESTED = 20, 55, 500


def draw(sites, seed):
    """Training and test sites. Each place counts once, so no test point repeats a training one."""
    rows = np.random.default_rng(seed).permutation(np.unique(sites.spot, return_index=True)[1])
    return subset(sites, rows[:TRAIN]), subset(sites, rows[TRAIN : TRAIN + MOST_TESTED])


def subset(sites, rows):
    parts = {
        name: getattr(sites, name)[rows]
        for name in ("ids", "xy", "measured", "values", "unvisited")
    }
    return replace(sites, spot=np.arange(len(rows)), file_order=np.arange(len(rows)), **parts)


def forecast(recipe, train, test):
    model = MapModel.fit(recipe, train)
    return model, model.forecast(test.values, np.column_stack(train.localised(*test.xy.T)))


def errors(train, test, seed):
    model, forest = forecast(Recipe("rf", "codes", seed), train, test)
    coded = [model.model.encoder_.transform(part.values) for part in (train, test)]
    stock = plain_script.forest(1).set_params(n_estimators=150, random_state=seed)
    predicted = {
        "forest": forest.rate,
        "mean only": train.measured.mean(),
        "IDW": Surfaces.of(*train.xy.T, train.measured).at_points(*test.xy.T)[0],
        "scikit-learn's forest": stock.fit(coded[0], train.measured).predict(coded[1]),
        "gp": forecast(Recipe("gp", "target", seed), train, test)[1].rate,
    }
    return {name: np.mean((p - test.measured) ** 2) ** 0.5 for name, p in predicted.items()}


def coverages(train, test, cells, seed, runner):
    """Calibrated as a run does it, on the 55 points and the map's cells alone."""
    splits = repeated_folds(train.spot, seed) + spatial_folds(train.xy, train.spot, cells)
    gap, found = KDTree(train.xy).query(test.xy)[0], {}
    for name in MODELS:
        recipe = Recipe(name, "target", seed)
        trials = try_models(train, [recipe], splits, name, runner, uncached)[name]
        held = (trials.held_out(splits, scheme) for scheme in SCHEMES)
        interval = Interval.calibrate(train.measured, *held, np.ones(TRAIN, bool))
        model, (rate, spread, _) = forecast(recipe, train, test)
        low, high = interval.bounds(rate, spread, gap, model.floor)
        found[name] = np.mean((low <= test.measured) & (test.measured <= high))
    return found


def show(table, style):
    heading("", *table)
    for name, values in table.iterrows():
        row(name, *(format(value, style) for value in values))


def main():
    need_data()
    relative, covered = {}, {}
    with Runner() as runner, threadpool_limits(1):
        for name in SETS:
            inputs = load(DATA / name / "project.toml", runner)
            draws, cells = (
                [draw(inputs.sites, s) for s in range(DRAWS)],
                inputs.scan.sample_points(),
            )
            rmse = pd.DataFrame([errors(*pair, seed) for seed, pair in enumerate(draws)]).mean()
            relative[name] = rmse.drop("forest") / rmse["forest"]
            found = [coverages(*pair, cells, seed, runner) for seed, pair in enumerate(draws)]
            covered[name] = pd.DataFrame(found).mean()
    table = pd.DataFrame(relative).T
    table.loc["geometric mean"] = gmean(table)
    show(table, ".3f")
    show(pd.DataFrame(covered).T, ".1%")


if __name__ == "__main__":
    main()
