"""Where no pin site can be proposed, and why."""

from collections.abc import Mapping

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.distance import DistanceTo
from pipeline.maps.site_sample import CLEARANCE_M, SiteSample
from pipeline.project.settings import NewSiteSettings


def find_obstacles(
    sample: SiteSample, factors: Mapping[str, Factor], settings: NewSiteSettings, has_sea: bool
) -> dict[str, np.ndarray]:
    """Return the cells that each rule leaves out, by words that follow "the land is"."""
    obstacles = {
        "at or below sea level": has_sea & (sample.lowest_nearby <= 0),
        "on an edge of the map": sample.on_edge,
        "in a stream or on a valley floor": sample.in_stream,
        f"steeper than {settings.steepest:g}% (new_sites.steepest)": (
            sample.slopes > settings.steepest
        ),
    }
    for name, values in sample.factors.items():
        if isinstance(factors[name].at, DistanceTo):
            obstacles[f"where {name} is under {CLEARANCE_M} m"] = values < CLEARANCE_M
    if settings.near:
        too_far = f"where {settings.near} is over {settings.within:g} m (new_sites.within)"
        obstacles[too_far] = sample.factors[settings.near] > settings.within
    return obstacles
