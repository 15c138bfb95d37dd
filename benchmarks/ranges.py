"""How often the 90% ranges hold a known truth: the whole area's mean, each zone's, and a change.

The rates are synthetic, on real terrain. The zones are ninths of the map, and the change is that
of the cropland when it is turned to forest. Width is that of the whole area's range, as a share of
the sites' plain t-interval, whose own coverage stands beside it.
"""

import argparse
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

from benchmarks.landscapes import (
    CROPS,
    DEMS,
    DESIGNS,
    FOREST,
    SIDE,
    TRUTHS,
    Landscape,
    read_terrain,
)
from benchmarks.timing import heading, row
from pipeline.core.runner import Runner
from pipeline.maps.sampling import SampledCells
from pipeline.models import MODELS
from pipeline.models.trained.predictor import Predictor, recipes_of
from pipeline.models.trained.recipe import Recipe
from pipeline.planning.ranges import RateErrors, interval

# The method was tuned on the other terrains, with seeds below the first of these.
TERRAINS = ("tujunga", "ecuador", "wake")
FIRST_SEED = 20_000
ZONES = 9
CELLS_IN_ZONE = 42
CHANGED_CELLS = 64
TRIALS = 300


def zone_of_cells():
    rows, columns = np.divmod(np.arange(SIDE**2), SIDE)
    return 3 * (3 * rows // SIDE) + 3 * columns // SIDE


def mapped(predictor, land):
    """Return every cell of the landscape, with the map's rate."""
    xy = land.terrain.xy
    values = land.values
    local_xy = np.column_stack(predictor.sites.localised(*xy.T))
    rate = predictor.map_model().forecast(values, local_xy).rate
    return SampledCells(zone_of_cells(), values, xy, rate)


def holds(draws, truth):
    low, high = interval(draws)
    return np.mean((low <= truth) & (truth <= high))


def change_draws(errors, present, changed, cells, rng):
    """Return draws of the mean change over some cells, from a sample of them in pairs."""
    sample = rng.choice(cells, CHANGED_CELLS)
    pairs = {}
    for name, before in vars(present.take(sample)).items():
        pairs[name] = before.repeat(2, axis=0)
        pairs[name][1::2] = getattr(changed, name)[sample]
    drawn = errors.draw(SampledCells(**pairs))
    as_mapped = np.mean(changed.rate[cells] - present.rate[cells])
    return as_mapped + np.mean(drawn[:, 1::2] - drawn[:, ::2], axis=1)


def trial(terrain, truth, design, recipe, n_sites):
    """Measure one random landscape at some sites, map it, and score the ranges."""
    rng = np.random.default_rng([recipe.seed, *f"{truth} {design}".encode()])
    land = Landscape.random(terrain, rng)
    rates, measure = TRUTHS[truth](terrain, rng)
    true_rate = rates(land)
    visited = DESIGNS[design](land, rng, n_sites)
    sites = land.sites(visited, measure(true_rate[visited]))
    models = {each.model: each.fit(sites) for each in recipes_of(recipe)}
    predictor = Predictor(recipe, sites, models, interval=None, applicability=None)

    cells = mapped(predictor, land)
    by_zone = np.argsort(cells.stratum, kind="stable").reshape(ZONES, -1)
    sample = cells.take(rng.permuted(by_zone, axis=1)[:, :CELLS_IN_ZONE].ravel())
    errors = RateErrors(predictor, anchors=sample.take(slice(None, None, 2)))
    zone_errors = errors.draw(sample).reshape(-1, ZONES, CELLS_IN_ZONE).mean(axis=2)
    zone_draws = cells.rate[by_zone].mean(axis=1) + zone_errors
    whole_draws = zone_draws.mean(axis=1)
    low, high = stats.ttest_1samp(sites.measured, 0).confidence_interval(0.9)
    scores = {
        "whole area": holds(whole_draws, true_rate.mean()),
        "zones": holds(zone_draws, true_rate[by_zone].mean(axis=1)),
        "change": np.nan,
        "t-interval": float(low <= true_rate.mean() <= high),
        "width": np.ptp(interval(whole_draws)) / (high - low),
    }
    # A run gives no change for a class that no site has.
    if {CROPS, FOREST} <= set(land.cover[visited]):
        crops = np.flatnonzero(land.cover == CROPS)
        forested = land.afforested()
        draws = change_draws(errors, cells, mapped(predictor, forested), crops, rng)
        scores["change"] = holds(draws, np.mean(rates(forested)[crops] - true_rate[crops]))
    return scores


def show_ranges(n_trials=TRIALS, model="gp", n_sites=55, names=TERRAINS):
    """Print a table with a row for each truth and each layout of sites."""
    with Runner() as runner, threadpool_limits(1):
        terrains = [read_terrain(name, runner) for name in names]
        heading("90% ranges", "whole area", "zones", "change", "t-interval", "width")
        for design, truth in product(DESIGNS, TRUTHS):
            trials = []
            for number in range(n_trials):
                recipe = Recipe(model, "target", FIRST_SEED + number)
                terrain = terrains[number % len(terrains)]
                trials.append(trial(terrain, truth, design, recipe, n_sites))
            scores = pd.DataFrame(trials)
            width = scores.pop("width").median()
            row(f"{truth}, {design}", *(f"{share:.1%}" for share in scores.mean()), f"{width:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=TRIALS, help="for each row")
    parser.add_argument("--model", choices=MODELS, default="gp", help="draws the map")
    parser.add_argument("--sites", type=int, default=55)
    parser.add_argument("--terrains", nargs="+", choices=DEMS, default=TERRAINS)
    chosen = parser.parse_args()
    show_ranges(chosen.trials, chosen.model, chosen.sites, chosen.terrains)


if __name__ == "__main__":
    main()
