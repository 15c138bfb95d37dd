"""A large array that a short digest stands for in the keys by which results are reused."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Fingerprinted:
    """An array, and a digest of all that decides its values."""

    values: np.ndarray
    digest: str
