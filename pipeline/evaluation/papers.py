"""The papers' tables: predictions and scores for each 70/30 grouping."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from pipeline.evaluation.metrics import scores
from pipeline.evaluation.significance import signed_rank_p
from pipeline.evaluation.trials import Trials
from pipeline.factors.site_table import Sites

SAMPLINGS = ("simple", "stratified")


def _sets(trials: Trials) -> Iterator[tuple[dict[str, object], int, np.ndarray]]:
    """Each grouping's training and test set: its labels, its split's index and its sites."""
    for index, split in enumerate(trials.splits):
        if split.scheme in SAMPLINGS:
            for name, members in (("train", ~split.test), ("test", split.test)):
                yield (
                    {"sampling": split.scheme, "grouping": split.number, "set": name},
                    index,
                    members,
                )


def prediction_table(sites: Sites, trials: Trials) -> pd.DataFrame:
    parts = []
    for labels, index, members in _sets(trials):
        rows = sites.file_order[members[sites.file_order]]
        for model, predicted in trials.predicted.items():
            values = {"observed": sites.measured[rows], "predicted": predicted[index, rows]}
            parts.append(
                pd.DataFrame({**labels, "model": model, "site": sites.ids[rows], **values})
            )
    table = pd.concat(parts, ignore_index=True)
    return table[["sampling", "grouping", "model", "site", "set", "observed", "predicted"]]


def metric_table(sites: Sites, trials: Trials) -> pd.DataFrame:
    each = pd.DataFrame(
        {**labels, "model": model, **scores(sites.measured[members], predicted[index, members])}
        for labels, index, members in _sets(trials)
        for model, predicted in trials.predicted.items()
    )
    keys = ["sampling", "model", "set"]
    average = each.drop(columns="grouping").groupby(keys, sort=False).mean().reset_index()
    table = pd.concat([each, average.assign(grouping="average")])
    table = table.sort_values("sampling", kind="stable", ignore_index=True)
    first = ["sampling", "grouping", "model", "set"]
    return table[first + [column for column in table if column not in first]]


def wilcoxon_table(sites: Sites, trials: Trials) -> pd.DataFrame:
    """For each ordered pair of models: is the first one's absolute error smaller?"""
    rows = []
    for labels, index, members in _sets(trials):
        errors = {
            model: np.abs(predicted[index] - sites.measured)[members]
            for model, predicted in trials.predicted.items()
        }
        pairs = list(permutations(errors, 2))
        differences = np.reshape([errors[a] - errors[b] for a, b in pairs], (-1, members.sum()))
        for pair, p_value in zip(pairs, signed_rank_p(differences), strict=True):
            rows.append((*labels.values(), *pair, p_value))
    columns = ["sampling", "grouping", "set", "model_a", "model_b", "p_value"]
    return pd.DataFrame(rows, columns=columns)
