"""Categories as numbers, one column for each factor."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from pipeline.models.checks import check_choice

# For each column, this holds None for a number, or the labels of a category.
Levels = tuple[tuple[str, ...] | None, ...]


@dataclass(frozen=True, eq=False)
class Encoder:
    """`numbers[column][level]` stands for that level. Only categories have an entry.

    One more number, after the last level's, stands for any class that no site has.
    """

    numbers: dict[int, np.ndarray]

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, levels: Levels | None, encoding: str) -> Self:
        """Number each level by its sites' mean ("target") or by its label's rank ("codes")."""
        check_choice("encoding", encoding, ("target", "codes"))
        numbers = {}
        for column, labels in category_labels(levels).items():
            if encoding == "target":
                level_of_row = level_indices(X, column, len(labels))
                numbers[column] = level_means(level_of_row, y, len(labels) + 1)
            else:
                numbers[column] = sorted_codes(labels)
        return cls(numbers)

    def transform(self, X: np.ndarray, dtype: DTypeLike = np.float64) -> np.ndarray:
        """Return a column-major copy of X with each level's index replaced by its number."""
        encoded = np.array(X, dtype=dtype, order="F")
        for column, numbers in self.numbers.items():
            encoded[:, column] = numbers.take(level_indices(X, column, len(numbers)))
        return encoded

    def state(self) -> dict[str, np.ndarray]:
        """Return an array for each category, named by its column."""
        return {f"level_numbers_{column}": numbers for column, numbers in self.numbers.items()}

    @classmethod
    def restore(cls, state: Mapping[str, np.ndarray], levels: Levels | None) -> Self:
        """Return the encoder whose `state` this is."""
        return cls({column: state[f"level_numbers_{column}"] for column in category_labels(levels)})


def category_labels(levels: Levels | None) -> dict[int, tuple[str, ...]]:
    """Return the labels of each category, by its column."""
    return {column: labels for column, labels in enumerate(levels or ()) if labels is not None}


def level_indices(X: np.ndarray, column: int, n_levels: int) -> np.ndarray:
    """Return a category's column as integers, refusing any that is no level's index."""
    values = X[:, column]
    if values.min() < 0 or values.max() >= n_levels:
        raise ValueError(f"column {column} must hold level indices from 0 to {n_levels - 1}")
    return values.astype(np.intp)


def level_means(level_of_row: np.ndarray, y: np.ndarray, n_levels: int) -> np.ndarray:
    """Return each level's mean, drawn toward the overall mean as if an average site had joined it.

    This is `TargetEncoder(smooth=1)`. Its "auto" would trust a level of one site completely.
    """
    mean = y.mean()
    counts = np.bincount(level_of_row, minlength=n_levels)
    excess = np.bincount(level_of_row, weights=y - mean, minlength=n_levels)
    return mean + excess / (counts + 1)


def sorted_codes(labels: tuple[str, ...]) -> np.ndarray:
    """Return 1, 2, ... in the labels' sorted order, followed by the middle of those."""
    ranks = np.argsort(np.argsort(labels, kind="stable"))
    middle = (len(labels) + 1) / 2
    return np.append(ranks + 1.0, middle)
