from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import mannwhitneyu, wilcoxon

from pipeline.core.runner import Runner
from pipeline.evaluation.significance import rank_sum_p, signed_rank_p
from pipeline.evaluation.spatial import spatial_folds
from pipeline.evaluation.study import run_study
from pipeline.evaluation.validation import cautions
from pipeline.models import MODELS
from tests.builders import read_table


def study(shed):
    inputs = shed.load()
    with Runner() as runner:
        return run_study(inputs, runner)


def test_p_values_equal_rs():
    for case in pd.read_csv(Path(__file__).with_name("p_values.csv")).itertuples():
        a, b = (np.array(text.split(), float) for text in (case.a, case.b))
        assert signed_rank_p(np.array([a - b]))[0] == pytest.approx(case.signed_rank, rel=1e-9)
        assert rank_sum_p(a, b[:-1]) == pytest.approx(case.rank_sum, rel=1e-9)
    assert np.isnan(signed_rank_p(np.zeros((1, 9))))


def test_a_shuffled_target_with_duplicated_sites_has_no_skill(shed):
    shed.with_every_kind().use(*MODELS)
    shed.pins["rate"] = np.random.default_rng(0).permutation(shed.pins["rate"])
    # A level for each pair of spots: encoding it outside the folds would give the target away.
    shed.pins["cover"] = [f"c{n // 2}" for n in range(30)]
    shed.pins = pd.concat([shed.pins] * 3)
    found = study(shed)
    assert found.tables["validation"]["nse"].max() < 0.1
    assert (
        found.tables["metrics"].query("set == 'test' and grouping == 'average'")["nse"].max() < 0.1
    )
    assert found.tables["metrics"].query("set == 'train' and model == 'rf'")["nse"].min() > 0.7
    assert found.findings.cautions[0].text.startswith("No model beats the baselines")


def test_the_factors_behind_the_target_are_found(shed):
    found = study(shed.with_every_kind())
    assert found.findings.cautions == []
    assert set(found.tables["importance"]["factor"][:2]) == {"elevation", "cover"}


def test_the_baselines_and_spread_meet_their_closed_forms(shed):
    shed.pins = shed.pins[:10]  # Ten folds of ten sites leave one out.
    rate, xy = shed.pins["rate"].to_numpy(), shed.pins[["x", "y"]]
    weight = (cdist(xy, xy) + np.diag([np.inf] * 10)) ** -2
    expected = {"mean": (rate.sum() - rate) / 9, "idw": weight @ rate / weight.sum(axis=1)}
    table = study(shed).tables["validation"].query("scheme == 'repeated'").set_index("model")
    for name, predicted in expected.items():
        row, error = table.loc[name], np.abs(predicted - rate)
        assert (row["rmse"], row["mae"]) == pytest.approx((np.mean(error**2) ** 0.5, error.mean()))
        assert row["bias"] == pytest.approx(np.mean(predicted - rate), abs=1e-6)
        assert row["nse"] == pytest.approx(1 - np.mean(error**2) / rate.var())
        assert row["mae_high"] - row["mae_low"] == pytest.approx(
            3.29 * error.std() / 10**0.5, rel=0.12
        )


def test_the_equation_gives_the_least_squares_fit(shed):
    shed.settings["factors"] = {
        "z": {"kind": "elevation"},
        "cover": {"kind": "survey", "value": "cover"},
    }
    shed.settings["models"]["encoding"] = "codes"
    tables = study(shed).tables
    sites, equation = tables["sites"], tables["regression"]
    assert list(equation["level_number"][2:]) == [1, 2, 3]
    rows = np.column_stack([np.ones(30), sites["z"], np.resize([1, 2, 3], 30)])
    expected = np.linalg.lstsq(rows, sites["measured"])[0]
    assert list(equation["coefficient"][:3]) == pytest.approx(expected)


def test_spatial_folds_imitate_the_maps_distances():
    rng = np.random.default_rng(0)
    cells = rng.uniform(0, 1000, (2000, 2))
    clustered = (rng.uniform(0, 1000, (12, 1, 2)) + rng.normal(0, 5, (12, 5, 2))).reshape(-1, 2)
    for xy in (clustered, rng.uniform(0, 1000, (60, 2))):
        folds = spatial_folds(xy, np.arange(60), cells)
        assert (sum(fold.test for fold in folds) == 1).all()
        gaps = np.concatenate([cdist(xy[f.test], xy[~f.test]).min(axis=1) for f in folds])
        assert np.median(gaps) == pytest.approx(np.median(cdist(cells, xy).min(axis=1)), rel=0.35)


@pytest.mark.parametrize(
    ("near", "wins", "far", "said"),
    [
        (1, 0.99, 1, None),
        (1, 0.99, 3, "Away from"),
        (1.9, 0.7, 1, "than chance"),
        (2.1, 0.3, 1, "sites). These"),
    ],
)
def test_cautions(near, wins, far, said):
    rows = [(s, m, e, 0) for s in ("repeated", "spatial") for m, e in (("mean", 2.5), ("idw", 2))]
    rows += [
        ("repeated", "rf", near, wins),
        ("spatial", "rf", far, 0.5),
        ("repeated", "map", 1.5, 1),
    ]
    table = pd.DataFrame(rows, columns=["scheme", "model", "rmse", "wins"])
    assert cautions(table.assign(nse=-0.02), ["rf"])[0].text.startswith("No model beats")
    found = cautions(table.assign(nse=0.3), ["rf"])
    assert [said in caution.text for caution in found] == [True] * bool(said)


def test_the_written_tests_and_means_follow_from_the_written_sites(example):
    rows = read_table(example, "predictions").query(
        "sampling == 'stratified' and grouping == '2' and set == 'test'"
    )
    error = rows.assign(e=(rows["predicted"] - rows["observed"]).abs()).pivot(
        index="site", columns="model"
    )["e"]
    tests = read_table(example, "wilcoxon").set_index(
        ["sampling", "grouping", "set", "model_a", "model_b"]
    )
    expected = wilcoxon(error["rf"], error["svm"], alternative="less").pvalue
    assert tests.loc[("stratified", "2", "test", "rf", "svm"), "p_value"] == pytest.approx(expected)
    sites = read_table(example, "sites")
    means = read_table(example, "categories").query("factor == 'slope_type'")
    expected = sites.groupby("slope_type")["measured"].agg(["count", "mean"])
    assert means[["count", "mean"]].to_numpy() == pytest.approx(expected.to_numpy())
    pairs = read_table(example, "mann_whitney")
    a, b = (
        sites["measured"][sites["sub_watershed"] == pairs[side][0]]
        for side in ("level_a", "level_b")
    )
    assert (len(pairs), pairs["p_value"][0]) == (
        10,
        pytest.approx(mannwhitneyu(a, b).pvalue, abs=0.02),
    )


def test_a_run_stratifies_by_the_named_factor(example):
    strata = read_table(example, "sites").set_index("site")["sub_watershed"]
    rows = read_table(example, "predictions").query("sampling == 'stratified' and model == 'rf'")
    for _, grouping in rows.query("set == 'train'").groupby("grouping"):
        counts = strata[grouping["site"]].value_counts()
        assert (counts - 0.7 * strata.value_counts()).abs().max() < 1


def test_permutation_importance_is_not_fooled_by_a_factor_that_the_forest_memorised(shed):
    shed.pins["rate"] = np.random.default_rng(0).normal(6, 2, 30)
    importance = study(shed).tables["importance"].set_index("factor")
    assert importance["node_purity"].idxmax() == "elevation"
    assert importance["permutation"]["elevation"] < 0.15
