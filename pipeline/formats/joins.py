"""Joining records to the table of their locations, by id."""

import re
from collections import Counter
from collections.abc import Callable

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table


def join_ids(
    places: Table, ids: np.ndarray, name: str, recorded: np.ndarray, notes: list[str]
) -> np.ndarray:
    """For each place, its position among the ids `recorded` in the file `name`, or -1."""
    key = _join_key(ids, recorded)
    index = {key(text): at for at, text in enumerate(recorded) if text}
    found = np.array([index.get(key(text), -1) for text in ids], int)
    if (found < 0).all():
        raise InputError(
            f"{name}: none of its ids ({listed(recorded, 3)}) is in {places.name} "
            f"({listed(ids, 3)}). Check {places.key}.id."
        )
    if twice := [recorded[at] for at, count in Counter(found).items() if count > 1 and at >= 0]:
        raise InputError(
            f"{places.name}: more than one row has the id {listed(twice)}, so the records in "
            f"{name} cannot be placed. Give each id one row."
        )
    if unplaced := np.delete(recorded, found[found >= 0]).tolist():
        notes.append(
            f"{name}: left out, with no location in {places.name}: {listed(unplaced, 30)}."
        )
    if (found < 0).any():
        notes.append(f"{name}: has nothing for {listed(ids[found < 0], 30)} of {places.name}.")
    return found


def _join_key(*sides: np.ndarray) -> Callable[[str], str]:
    """Excel turns 001 into 1, so leading zeros count only where they tell two ids apart."""
    clash = any(len(set(map(_unpadded, ids))) < len(set(map(label_key, ids))) for ids in sides)
    return label_key if clash else _unpadded


def _unpadded(text: str) -> str:
    return re.sub(r"^0+(?=[0-9]+$)", "", label_key(text))
