"""Train on a few dozen random points and score at the rest, on real sets and synthetic skewed ones.

RMSE is a share of the papers' forest's. On synthetic sets it is measured against the true mean
rate. Bias is the error of the map's mean, as a share of the truth, with its standard error.
Coverage is that of the map's 90% interval. The last table is that of `benchmarks.ranges`.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.stats import gmean, linregress
from threadpoolctl import threadpool_limits

from benchmarks import plain_script
from benchmarks.ranges import TRIALS, show_ranges
from benchmarks.same_work import load
from benchmarks.timing import DATA, heading, need_data, row
from pipeline.core.kernels.idw import Surfaces
from pipeline.core.runner import Runner
from pipeline.evaluation.spatial import spatial_folds
from pipeline.evaluation.splits import SCHEMES, repeated_folds
from pipeline.evaluation.trials import try_models
from pipeline.factors.site_table import Column, Sites
from pipeline.models import MODELS
from pipeline.models.trained.interval import Interval
from pipeline.models.trained.map_model import MapModel
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import uncached
from tests.models.skewed import LEVELS, SKEWED_SETS

# Each real set is trained on this many points. Taiwan has only about 30 spots.
REAL_SETS = {"meuse": 55, "ebergoetzen": 55, "switzerland": 55, "idaho": 55, "taiwan": 20}
# The geometric mean is of the real sets that are as large as the papers'.
AVERAGED = [name for name, n_sites in REAL_SETS.items() if n_sites == 55]
MOST_TESTED = 500
# Every RMSE is divided by this one's: `rf` with its categories numbered.
REFERENCE = "papers_forest"


@dataclass(frozen=True)
class Draw:
    """One random choice of training sites, and the points at which its map is scored."""

    seed: int
    train: Sites
    test: Sites
    truth: np.ndarray  # at the test points
    cells: np.ndarray  # x and y of a sample of the map


def real_draws(name, n_draws, runner):
    """Each place counts once, so no test point repeats a training one."""
    need_data()
    inputs = load(DATA / name / "project.toml", runner)
    cells = inputs.scan.sample_points()
    _, distinct = np.unique(inputs.sites.spot, return_index=True)
    for seed in range(n_draws):
        rows = np.random.default_rng(seed).permutation(distinct)
        train_rows, test_rows = np.split(rows, [REAL_SETS[name]])
        test = subset(inputs.sites, test_rows[:MOST_TESTED])
        yield Draw(seed, subset(inputs.sites, train_rows), test, test.measured, cells)


def subset(sites, rows):
    names = ("ids", "xy", "measured", "values", "unvisited")
    parts = {name: getattr(sites, name)[rows] for name in names}
    if sites.error is not None:
        parts["error"] = sites.error[rows]
    return replace(sites, spot=np.arange(len(rows)), file_order=np.arange(len(rows)), **parts)


def synthetic_draws(name, n_draws):
    rates = SKEWED_SETS[name]
    for seed in range(n_draws):
        rng = np.random.default_rng(seed)
        train = as_sites(*rates.survey(rng))
        rows, measured, true_mean = rates.sample(MOST_TESTED, rng)
        test = as_sites(rows, measured)
        yield Draw(seed, train, test, true_mean, test.xy)


def as_sites(rows, measured):
    """Return synthetic rows as a site table, in which rows with the same factors are one spot."""
    values, xy = np.split(rows, [-2], axis=1)
    factors = zip(("elevation", "ground", "distance"), LEVELS, strict=False)
    numbers = np.arange(len(rows))
    _, spot = np.unique(values, axis=0, return_inverse=True)
    return Sites(
        ids=numbers,
        xy=xy,
        measured=measured,
        unit="mm/yr",
        columns=tuple(Column(name, "", levels, mapped=True) for name, levels in factors),
        values=values,
        unvisited=values,
        spot=spot,
        file_order=numbers,
    )


def forecast(model, draw):
    local_xy = np.column_stack(draw.train.localised(*draw.test.xy.T))
    return model.forecast(draw.test.values, local_xy)


def plain_mean(draw):
    return np.full(len(draw.test), draw.train.measured.mean())


def inverse_distance(draw):
    (predicted,) = Surfaces.of(*draw.train.xy.T, draw.train.measured).at_points(*draw.test.xy.T)
    return predicted


def scikit_learn_forest(draw):
    encoder = Recipe("linear", "codes", draw.seed).fit(draw.train).encoder_
    forest = plain_script.forest(1).set_params(n_estimators=150, random_state=draw.seed)
    forest.fit(encoder.transform(draw.train.values), draw.train.measured)
    return forest.predict(encoder.transform(draw.test.values))


RIVALS = {"mean": plain_mean, "idw": inverse_distance, "sklearn_forest": scikit_learn_forest}
COMPARED = [*RIVALS, "kriging", "boosting", "gp"]


def predict(name, draw):
    """Return what the named model's map, or the rival's, has at the test points."""
    if name in RIVALS:
        return RIVALS[name](draw)
    if name == REFERENCE:
        recipe = Recipe("rf", "codes", draw.seed)
    else:
        recipe = Recipe(name, "target", draw.seed)
    return forecast(MapModel.fit(recipe, draw.train), draw).rate


def errors(name, draws):
    """Return the RMSE, the bias and the bias's standard error.

    The mean of random sites is unbiased, and its luck is partly the map's too. Regressing that luck
    out (a control variate) leaves the same expected bias, which far fewer draws can measure.
    """
    rmse = []
    excess = []
    luck = []
    for draw in draws:
        predicted = predict(name, draw)
        rmse.append(np.sqrt(np.mean((predicted - draw.truth) ** 2)))
        excess.append(predicted.mean() - draw.truth.mean())
        luck.append(draw.train.measured.mean() - draw.truth.mean())
    line = linregress(luck, excess)
    true_mean = np.mean([draw.truth.mean() for draw in draws])
    return np.mean(rmse), line.intercept / true_mean, line.intercept_stderr / true_mean


def coverage(name, draw, runner):
    """The interval is calibrated as in a run, on the training points and the map's cells alone."""
    train = draw.train
    measured = draw.test.measured
    recipe = Recipe(name, "target", draw.seed)
    splits = repeated_folds(train.spot, draw.seed) + spatial_folds(train.xy, train.spot, draw.cells)
    trials = try_models(train, [recipe], splits, name, runner, uncached)[name]
    held_out = [trials.held_out(splits, scheme) for scheme in SCHEMES]
    interval = Interval.calibrate(train.measured, *held_out, np.ones(len(train), bool))
    model = MapModel.fit(recipe, train)
    found = forecast(model, draw)
    distance, _ = KDTree(train.xy).query(draw.test.xy)
    low, high = interval.bounds(found.rate, found.spread, distance, model.floor)
    return np.mean((low <= measured) & (measured <= high))


def show(title, by_set, style=""):
    """Print a table with a row for each set and a column for each model."""
    table = pd.DataFrame(by_set).T
    heading(title, *table)
    for name, values in table.iterrows():
        row(name, *(format(value, style) for value in values))


def options():
    sets = [*REAL_SETS, *SKEWED_SETS]
    models = [*RIVALS, *MODELS]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", nargs="+", choices=sets, default=sets)
    parser.add_argument("--models", nargs="+", choices=models, default=COMPARED)
    parser.add_argument("--draws", type=int, default=30, help="for RMSE and bias")
    parser.add_argument("--interval-draws", type=int, default=0, help="for coverage")
    parser.add_argument("--range-trials", type=int, default=TRIALS, help="for totals; 0 skips them")
    return parser.parse_args()


def main():
    chosen = options()
    relative_rmse = {name: {} for name in chosen.sets}
    biases = {name: {} for name in chosen.sets}
    coverages = {name: {} for name in chosen.sets}
    with Runner() as runner, threadpool_limits(1):
        for name in chosen.sets:
            if name in REAL_SETS:
                draws = list(real_draws(name, chosen.draws, runner))
            else:
                draws = list(synthetic_draws(name, chosen.draws))
            reference_rmse, *_ = errors(REFERENCE, draws)
            for model in chosen.models:
                rmse, bias, standard_error = errors(model, draws)
                relative_rmse[name][model] = rmse / reference_rmse
                biases[name][model] = f"{bias:+z.1%} ± {standard_error:.1%}"
                if model in MODELS and chosen.interval_draws:
                    held = [
                        coverage(model, draw, runner) for draw in draws[: chosen.interval_draws]
                    ]
                    coverages[name][model] = np.mean(held)
    if set(AVERAGED) <= set(chosen.sets):
        averages = pd.DataFrame(relative_rmse)[AVERAGED].apply(gmean, axis=1)
        relative_rmse["geometric mean, real sets of 55 sites"] = averages.to_dict()
    show("RMSE", relative_rmse, ".3f")
    show("bias", biases)
    if any(coverages.values()):
        show("coverage", coverages, ".1%")
    if chosen.range_trials:
        show_ranges(chosen.range_trials)


if __name__ == "__main__":
    main()
