"""The exact distance, in scaled factors, from each of many places to its nearest site."""

import numpy as np

from pipeline.core.compiled import inner, kernel

BATCH = 64  # places that are measured at once, in vector instructions
# Bounds are lowered by this factor, so that rounding can never rule out the nearest site.
SLACK = np.float32(0.999)


def squared_distances(
    sites: np.ndarray, places: np.ndarray, scales: np.ndarray, is_category: np.ndarray
) -> np.ndarray:
    """Return the squared distance from each row of `places` to the nearest row of `sites`.

    A quantity is multiplied by its scale. A category stands for its dummies, each times its scale.
    """
    # Any two classes differ in two dummies, however far apart their numbers are.
    caps = np.where(is_category, 2 * scales**2, np.inf)
    gains = np.where(is_category, 2 * scales, scales)
    out = np.empty(len(places), np.float32)
    _nearest(
        np.ascontiguousarray(sites.T, np.float32),
        np.ascontiguousarray(places.T, np.float32),
        gains.astype(np.float32),
        caps.astype(np.float32),
        np.empty((len(scales) + 2, BATCH), np.float32),
        np.empty(len(sites), np.float32),
        out,
    )
    return out


@kernel
def _nearest(
    sites: np.ndarray,
    places: np.ndarray,
    gains: np.ndarray,
    caps: np.ndarray,
    scratch: np.ndarray,
    bounds: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out`. `sites` and `places` have a row for each factor; `bounds` is a scratch array.

    Neighbouring places are alike, so most sites are too far from all of a batch to be measured.
    """
    squared = scratch[0]
    nearest = scratch[1]
    batch = scratch[2:]
    for start in range(0, len(out), BATCH):
        count = min(BATCH, len(out) - start)
        for factor in range(len(gains)):
            values = places[factor, start:]
            for place in range(count):
                batch[factor, place] = values[place]
            for place in range(count, BATCH):
                batch[factor, place] = values[0]
        _lower_bounds(sites, batch, gains, caps, bounds)
        likeliest = 0
        for site in range(len(bounds)):
            if bounds[site] < bounds[likeliest]:
                likeliest = site
        for place in range(BATCH):
            nearest[place] = np.inf
        _measure(sites, likeliest, batch, gains, caps, squared, nearest)
        furthest = _greatest(nearest)
        for site in range(len(bounds)):
            if SLACK * bounds[site] < furthest and site != likeliest:
                _measure(sites, site, batch, gains, caps, squared, nearest)
                furthest = _greatest(nearest)
        for place in range(count):
            out[start + place] = nearest[place]


@inner
def _lower_bounds(
    sites: np.ndarray, batch: np.ndarray, gains: np.ndarray, caps: np.ndarray, bounds: np.ndarray
) -> None:
    """Write each site's squared distance from the box that holds the batch."""
    for site in range(len(bounds)):
        bounds[site] = 0
    for factor in range(len(gains)):
        low = batch[factor, 0]
        high = low
        for place in range(BATCH):
            low = min(low, batch[factor, place])
            high = max(high, batch[factor, place])
        gain = gains[factor]
        cap = caps[factor]
        for site in range(len(bounds)):
            value = sites[factor, site]
            in_box = value if value > low else low
            in_box = in_box if in_box < high else high
            step = (in_box - value) * gain
            bounds[site] += step * step if step * step < cap else cap


@inner
def _measure(
    sites: np.ndarray,
    site: int,
    batch: np.ndarray,
    gains: np.ndarray,
    caps: np.ndarray,
    squared: np.ndarray,
    nearest: np.ndarray,
) -> None:
    """Lower `nearest` wherever one site is nearer. `squared` is a scratch array."""
    for place in range(BATCH):
        squared[place] = 0
    for factor in range(len(gains)):
        value = sites[factor, site]
        gain = gains[factor]
        cap = caps[factor]
        for place in range(BATCH):
            step = (batch[factor, place] - value) * gain
            squared[place] += step * step if step * step < cap else cap
    for place in range(BATCH):
        nearest[place] = squared[place] if squared[place] < nearest[place] else nearest[place]


@inner
def _greatest(values: np.ndarray) -> np.float32:
    greatest = values[0]
    for place in range(BATCH):
        greatest = values[place] if values[place] > greatest else greatest
    return greatest
