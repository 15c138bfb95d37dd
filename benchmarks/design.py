"""How much choosing sites as `rillmap plan` does cuts the map's error, on real sets.

Each draw splits a set's points at random into candidates and test points. The Gaussian process is
trained on the candidates that the design chooses, and on as many random ones, and both maps are
scored at the same test points. The design sees the test points' factors, but never a measurement.
A second table has how many routed streams the test for valley floors finds without routing.
"""

import argparse

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.accuracy import AVERAGED, Draw, predict, subset
from benchmarks.same_work import load
from benchmarks.timing import DATA, heading, need_data, row
from pipeline.core.errors import Problems
from pipeline.core.runner import Runner
from pipeline.factors.places import Places
from pipeline.inputs.loading import terrain_of
from pipeline.maps.site_sample import is_valley_floor
from pipeline.models.gp.prior import prior_covariance
from pipeline.planning.new_sites import FEWEST_CANDIDATES, TARGETS, greedy_design
from pipeline.project.settings import Project

TEST_SHARE = 1 / 3
DEMS = ("dems/bigtujunga.tif", "nc-wake/elev_ned_30m.tif", "ebergoetzen/dem_25m.tif")


def designed(sites, candidates, targets, count):
    """Return the rows of the candidates that a plan would choose."""
    rows = np.column_stack([sites.values, sites.xy])[np.concatenate([candidates, targets])]
    levels = tuple(column.levels for column in sites.columns)
    covariance, noise = prior_covariance(rows, rows[:0], levels)
    chosen, _ = greedy_design(covariance, noise, len(candidates), count)
    return candidates[chosen]


def rmse(sites, train_rows, test_rows, seed):
    test = subset(sites, test_rows)
    draw = Draw(seed, subset(sites, train_rows), test, test.measured, test.xy)
    return np.sqrt(np.mean((predict("gp", draw) - test.measured) ** 2))


def log_ratios(sites, count, n_draws):
    """Return, for each draw, the log of the RMSE over that of `count` random sites.

    The first column is for designed sites, and the second for a third more random ones.
    """
    _, distinct = np.unique(sites.spot, return_index=True)
    ratios = []
    for seed in range(n_draws):
        shuffled = np.random.default_rng(seed).permutation(distinct)
        test_rows, candidates = np.split(shuffled, [int(TEST_SHARE * len(shuffled))])
        test_rows = test_rows[:TARGETS]
        candidates = candidates[:FEWEST_CANDIDATES]
        at_random = rmse(sites, candidates[:count], test_rows, seed)
        by_design = rmse(sites, designed(sites, candidates, test_rows, count), test_rows, seed)
        with_more = rmse(sites, candidates[: count * 4 // 3], test_rows, seed)
        ratios.append([by_design / at_random, with_more / at_random])
    return np.log(ratios)


def show(name, means, errors):
    changes = zip(np.expm1(means), np.exp(means) * errors, strict=True)
    row(name, *(f"{change:+.1%} ± {error:.1%}" for change, error in changes))


def show_valleys(runner):
    heading("valley floors", "share of stream cells", "share of all cells")
    for name in DEMS:
        project = Project.model_validate({"dem": name}, context={"folder": DATA})
        terrain = terrain_of(project, runner, Problems())
        grid = terrain.area.grid
        places = Places(terrain.area, grid)
        is_floor = is_valley_floor(places, np.arange(grid.height), np.arange(grid.width))
        is_stream = terrain.drainage.routing.area_m2 >= project.hydrology.stream_area_km2 * 1e6
        row(name, f"{is_floor[is_stream].mean():.0%}", f"{is_floor[places.wanted].mean():.0%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=55, help="sites in a network")
    parser.add_argument("--draws", type=int, default=100)
    chosen = parser.parse_args()
    need_data()
    heading("RMSE against random sites", "designed", "a third more random sites")
    means = []
    errors = []
    with Runner() as runner, threadpool_limits(1):
        for name in AVERAGED:
            sites = load(DATA / name / "project.toml", runner).sites
            ratios = log_ratios(sites, chosen.count, chosen.draws)
            means.append(ratios.mean(axis=0))
            errors.append(ratios.std(axis=0, ddof=1) / np.sqrt(chosen.draws))
            show(name, means[-1], errors[-1])
        show("geometric mean", np.mean(means, axis=0), np.linalg.norm(errors, axis=0) / len(errors))
        show_valleys(runner)


if __name__ == "__main__":
    main()
