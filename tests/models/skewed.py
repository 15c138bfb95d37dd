"""Synthetic skewed rates whose true mean is known, for the tests and the accuracy benchmark."""

from dataclasses import dataclass

import numpy as np

# The columns are elevation, a class of ground, a distance that has no effect, x and y.
LEVELS = (None, ("a", "b", "c", "d"), None, None, None)
WIDTH_M = 10_000


@dataclass(frozen=True)
class SkewedRates:
    """Rates with lognormal noise, on a synthetic mountainside."""

    n_sites: int
    noise_sd: float  # of the logarithm
    # When true, rates follow the class and the place. Otherwise they grow with the elevation.
    patchy: bool = False
    # This share of the measurements is exactly zero.
    zeros: float = 0.0
    # Normal noise of this size is added, so that some sites gain soil.
    deposition_sd: float = 0.0
    # Each site gives this many rows, a few metres apart, which share most of its noise.
    pins_per_site: int = 1

    def survey(self, rng):
        """Return the rows to train on, and their measurements."""
        rows, measured, _ = self.sample(self.n_sites, rng)
        if self.pins_per_site > 1:
            rows = rows.repeat(self.pins_per_site, axis=0)
            rows[:, -2:] += rng.normal(0, 2, (len(rows), 2))
            measured = measured.repeat(self.pins_per_site) * rng.uniform(0.7, 1.3, len(rows))
        return rows, measured

    def sample(self, count, rng):
        """Return the rows of random places, a measurement at each, and each one's true mean."""
        east, north = rng.random((2, count))
        ridges = 0.5 + 0.5 * np.sin(7 * north + 3 * east)
        elevation = 200 + 3300 * (0.65 * east + 0.35 * ridges)
        ground = rng.integers(0, 4, count)
        distance = rng.lognormal(5, 1, count)
        if self.patchy:
            median = 2 * np.exp(ground / 2 + np.sin(6 * east) * np.cos(5 * north))
        else:
            median = 3 * np.exp((elevation - 1400) / 900)
        measured = median * rng.lognormal(0, self.noise_sd, count)
        measured *= rng.random(count) >= self.zeros
        measured += rng.normal(0, self.deposition_sd, count)
        true_mean = median * np.exp(self.noise_sd**2 / 2) * (1 - self.zeros)
        rows = np.column_stack([elevation, ground, distance, WIDTH_M * east, WIDTH_M * north])
        return rows, measured, true_mean


SKEWED_SETS = {
    "synthetic_sd_1.5_300_sites": SkewedRates(300, noise_sd=1.5),
    "synthetic_sd_1.5": SkewedRates(55, noise_sd=1.5),
    "synthetic_sd_1": SkewedRates(55, noise_sd=1.0),
    "synthetic_patchy": SkewedRates(55, noise_sd=0.7, patchy=True),
    "synthetic_zeros": SkewedRates(55, noise_sd=0.7, zeros=0.4),
    "synthetic_deposition": SkewedRates(55, noise_sd=0.7, deposition_sd=5),
    "synthetic_3_pins_a_site": SkewedRates(25, noise_sd=1.0, pins_per_site=3),
}
