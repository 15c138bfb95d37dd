"""A layer that was worked out from the inputs, to be written with the results."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class DerivedLayer:
    """Features in the grid's CRS, with their columns and the file that they go to."""

    path: str  # within the output folder
    title: str
    geometry: np.ndarray
    columns: dict[str, np.ndarray]
    is_input: bool = False  # Of the user's own features, only the part on the map is written.
