"""Subtractive clustering (Chiu 1994), with MATLAB's defaults."""

import numpy as np
from scipy.spatial.distance import cdist

RADIUS = 0.5
# A new centre lowers the potential of the points within this many radii.
SQUASH = 1.25
# Beside the first centre's potential, a point above ACCEPT is a centre and one below REJECT is not.
ACCEPT = 0.5
REJECT = 0.15
CHUNK_ROWS = 256


def cluster_centres(points: np.ndarray, most: int, radius: float = RADIUS) -> list[int]:
    """Return the rows that are centres, strongest first, of points scaled to [0, 1]."""
    chunks = np.split(points, range(CHUNK_ROWS, len(points), CHUNK_ROWS))
    potential = np.concatenate([nearness(chunk, points, radius).sum(axis=1) for chunk in chunks])
    first_potential = potential.max()
    centres: list[int] = []
    while len(centres) < most and potential.max() > REJECT * first_potential:
        row = int(potential.argmax())
        point = points[[row]]
        strength = potential[row] / first_potential
        # A middling candidate counts only if it is far enough from the centres so far.
        if strength > ACCEPT or cdist(point, points[centres]).min() / radius + strength >= 1:
            centres.append(row)
            potential -= potential[row] * nearness(point, points, SQUASH * radius).ravel()
        potential[row] = 0
    return centres


def nearness(these: np.ndarray, those: np.ndarray, radius: float) -> np.ndarray:
    """Return what each of `those` points adds to the potential of each of `these`."""
    return np.exp(cdist(these, those, "sqeuclidean") * (-4 / radius**2))
