"""The papers' tables: predictions and scores for each 70/30 grouping."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from pipeline.evaluation.metrics import scores
from pipeline.evaluation.significance import signed_rank_p
from pipeline.evaluation.trials import Trials
from pipeline.factors.site_table import Sites

SAMPLINGS = ("simple", "stratified")


@dataclass(frozen=True)
class _Subset:
    """The training set or the test set of one grouping."""

    labels: dict[str, object]  # Its "sampling", "grouping" and "set" in the tables.
    members: np.ndarray  # Whether each site belongs to it.
    predicted: dict[str, np.ndarray]  # By model, at all the sites.


def _subsets(trials: Trials) -> Iterator[_Subset]:
    for index, split in enumerate(trials.splits):
        if split.scheme not in SAMPLINGS:
            continue
        predicted = {model: values[index] for model, values in trials.predicted.items()}
        labels: dict[str, object] = {"sampling": split.scheme, "grouping": split.number}
        yield _Subset(labels | {"set": "train"}, ~split.test, predicted)
        yield _Subset(labels | {"set": "test"}, split.test, predicted)


def prediction_table(sites: Sites, trials: Trials) -> pd.DataFrame:
    """Return each model's prediction at each site, in each grouping."""
    parts = []
    for subset in _subsets(trials):
        rows = sites.file_order[subset.members[sites.file_order]]
        for model, predicted in subset.predicted.items():
            columns = {
                **subset.labels,
                "model": model,
                "site": sites.ids[rows],
                "observed": sites.measured[rows],
                "predicted": predicted[rows],
            }
            parts.append(pd.DataFrame(columns))
    table = pd.concat(parts, ignore_index=True)
    return table[["sampling", "grouping", "model", "site", "set", "observed", "predicted"]]


def metric_table(sites: Sites, trials: Trials) -> pd.DataFrame:
    """Return each model's scores in each grouping, and their averages over the groupings."""
    rows = []
    for subset in _subsets(trials):
        observed = sites.measured[subset.members]
        for model, predicted in subset.predicted.items():
            found = scores(observed, predicted[subset.members])
            rows.append({**subset.labels, "model": model, **found})
    by_grouping = pd.DataFrame(rows)
    groups = by_grouping.drop(columns="grouping").groupby(["sampling", "model", "set"], sort=False)
    averages = groups.mean().reset_index().assign(grouping="average")
    table = pd.concat([by_grouping, averages])
    table = table.sort_values("sampling", kind="stable", ignore_index=True)
    labels = ["sampling", "grouping", "model", "set"]
    return table[labels + [column for column in table if column not in labels]]


def wilcoxon_table(sites: Sites, trials: Trials) -> pd.DataFrame:
    """Test, for each ordered pair of models, whether the first one's absolute error is smaller."""
    rows = []
    for subset in _subsets(trials):
        errors = {
            model: np.abs(predicted - sites.measured)[subset.members]
            for model, predicted in subset.predicted.items()
        }
        pairs = list(permutations(errors, 2))
        differences = [errors[first] - errors[second] for first, second in pairs]
        # The reshaping gives an array with no rows where there is only one model.
        p_values = signed_rank_p(np.reshape(differences, (-1, subset.members.sum())))
        for (first, second), p_value in zip(pairs, p_values, strict=True):
            rows.append((*subset.labels.values(), first, second, p_value))
    columns = ["sampling", "grouping", "set", "model_a", "model_b", "p_value"]
    return pd.DataFrame(rows, columns=columns)
