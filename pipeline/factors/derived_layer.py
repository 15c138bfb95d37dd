"""A layer that was worked out from the inputs, to be written with the results."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DerivedLayer:
    path: str  # within the output folder
    title: str
    geometry: np.ndarray
    columns: dict[str, np.ndarray]
