import numpy as np
import pytest

from pipeline.core.runner import Runner
from pipeline.evaluation.effects import effect_table, find_effects, name_drivers
from pipeline.evaluation.ties import tied_columns
from pipeline.factors.site_table import Column, Sites
from pipeline.models.trained.predictor import Predictor, recipes_of
from pipeline.models.trained.recipe import Recipe
from pipeline.store.cache import uncached
from pipeline.store.record import read_record

COVERS = ("bare", "forest", "grass")
COVER_EFFECTS = np.array([1.5, -1.5, 0])


def sites_of(factors, measured, rng):
    count = len(measured)
    columns = tuple(
        Column(name, "", COVERS if name == "cover" else None, mapped=name != "cover")
        for name in factors
    )
    values = np.column_stack(list(factors.values())).astype(np.float32)
    order = np.arange(count)
    xy = rng.uniform(0, 10_000, (count, 2))
    return Sites(order, xy, measured, "mm/yr", columns, values, values, order, order)


def curve(values):
    return 3 * np.sin(3 * values - 1)


def known_truth(seed, count=55, idle=4):
    rng = np.random.default_rng(seed)
    factors = {f"idle_{number}": rng.random(count) for number in range(idle)}
    factors |= {"strong": rng.random(count), "cover": rng.integers(3, size=count)}
    truth = 10 + 1.5 * curve(factors["strong"]) + COVER_EFFECTS[factors["cover"]]
    return sites_of(factors, truth + rng.normal(0, 1, count), rng), truth


def effects_of(sites, model="gp"):
    recipe = Recipe(model, "target", 0)
    models = {each.model: each.fit(sites) for each in recipes_of(recipe)}
    with Runner() as runner:
        return find_effects(Predictor(recipe, sites, models, None, None), runner, uncached)


def true_effect(effect, sites, truth):
    def part(values):
        if effect.column.name == "cover":
            return COVER_EFFECTS[values.astype(int)]
        return 1.5 * curve(values)

    own = sites.values[:, sites.names.index(effect.column.name)]
    return np.mean(truth - part(own)) + part(effect.values)


def test_over_many_draws_real_factors_are_named_and_bands_hold_the_truth():
    idle_named = 0
    held = []
    for seed in range(30):
        sites, truth = known_truth(seed)
        effects = effects_of(sites)
        named = [driver.factor for driver in name_drivers(effects)]
        assert named[:2] == ["strong", "cover"]
        idle_named += len(named) - 2
        for effect in effects[:2]:
            expected = true_effect(effect, sites, truth)
            held += list((effect.low <= expected) & (expected <= effect.high))
    assert idle_named <= 2
    assert 0.85 < np.mean(held) < 0.97


@pytest.mark.parametrize("model", ["rf", "linear", "tree"])
def test_the_curve_is_the_maps_own_models(model):
    sites, _ = known_truth(0)
    effects = effects_of(sites, model)
    assert name_drivers(effects)[0].factor == "strong"
    fitted = Recipe(model, "target", 0).fit(sites)
    table = effect_table(effects)
    for row in table.query("factor == 'strong'").itertuples():
        values = sites.values.copy()
        values[:, sites.names.index("strong")] = row.value
        assert row.rate == pytest.approx(fitted.predict(values).mean(), rel=1e-4)
        assert row.low <= row.rate <= row.high
    assert tuple(table.query("factor == 'cover'")["value"]) == COVERS


def test_the_parts_of_a_whole_move_together_and_are_named_once():
    rng = np.random.default_rng(0)
    sand, silt, clay = 100 * rng.dirichlet([4, 4, 4], 80).T
    factors = {"sand": sand, "silt": silt, "clay": clay, "idle": rng.random(80)}
    sites = sites_of(factors, 5 + 0.2 * clay + rng.normal(0, 0.5, 80), rng)
    assert tied_columns(sites) == {0: [1, 2], 1: [0, 2], 2: [0, 1], 3: []}
    effects = effects_of(sites)
    (driver,) = name_drivers(effects)
    assert (driver.factor, driver.tied_to) == ("clay", ["sand", "silt"])
    slope, _ = np.polyfit(effects[0].values, effects[0].rate, 1)
    assert slope == pytest.approx(0.2, rel=0.12)


def test_a_constant_rate_or_factor_has_no_effect():
    rng = np.random.default_rng(0)
    sites = sites_of({"same": np.ones(20), "idle": rng.random(20)}, np.full(20, 3.0), rng)
    effects = effects_of(sites)
    assert name_drivers(effects) == []
    table = effect_table(effects)
    assert set(table["factor"]) == {"idle"}
    assert np.allclose(table[["rate", "low", "high"]], 3)


def test_a_run_names_its_drivers_and_gives_the_maps_residuals(shed):
    shed.with_every_kind().run()
    findings = read_record(shed.out).record.findings
    assert {driver.factor for driver in findings.drivers} == {"elevation", "cover"}
    cover = shed.table("effects").query("factor == 'cover'").set_index("value")
    assert cover["rate"].idxmax() == "bare"
    # A positive residual is a map that is too low, which is a negative bias.
    scores = shed.table("validation").query("scheme == 'repeated' and model == 'map'")
    assert shed.table("sites")["residual"].mean() == pytest.approx(-scores["bias"].item())
