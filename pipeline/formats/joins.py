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
    """Returns, for each place, its position among the ids `recorded` in the file `name`, or -1."""
    join_key = _choose_join_key(ids, recorded)
    position_of = {join_key(text): at for at, text in enumerate(recorded) if text}
    positions = np.array([position_of.get(join_key(text), -1) for text in ids], int)
    is_joined = positions >= 0
    if not is_joined.any():
        raise InputError(
            f"{name}: none of its ids ({listed(recorded, 3)}) is in {places.name} "
            f"({listed(ids, 3)}). Check {places.key}.id."
        )
    uses = Counter(positions[is_joined])
    if repeated := [recorded[at] for at, count in uses.items() if count > 1]:
        raise InputError(
            f"{places.name}: more than one row has the id {listed(repeated)}, so the records in "
            f"{name} cannot be placed. Give each id one row."
        )
    if unplaced := np.delete(recorded, positions[is_joined]).tolist():
        notes.append(
            f"{name}: left out, with no location in {places.name}: {listed(unplaced, 30)}."
        )
    if not is_joined.all():
        notes.append(f"{name}: has nothing for {listed(ids[~is_joined], 30)} of {places.name}.")
    return positions


def _choose_join_key(*sides: np.ndarray) -> Callable[[str], str]:
    """Excel turns 001 into 1, so leading zeros count only where they tell two ids apart."""
    for ids in sides:
        if len(set(map(_unpadded, ids))) < len(set(map(label_key, ids))):
            return label_key
    return _unpadded


def _unpadded(text: str) -> str:
    return re.sub(r"^0+(?=[0-9]+$)", "", label_key(text))
