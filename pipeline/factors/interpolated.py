"""The values of an inverse-distance factor, and the sharing of weights between such factors."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.kernels.idw import Surfaces
from pipeline.factors.base import Factor
from pipeline.factors.places import Places


@dataclass(frozen=True)
class Interpolated:
    """Gives one of several surfaces, which a tile computes together."""

    surfaces: Surfaces
    index: int = 0

    def __call__(self, places: Places) -> np.ndarray:
        def interpolate() -> np.ndarray:
            return self.surfaces.at(places.xs, places.ys, places.wanted)

        return places.once(id(self.surfaces), interpolate)[self.index]


def sharing_weights(factors: Mapping[str, Factor]) -> dict[str, Factor]:
    """Return the same factors, with those on the same points joined, to be weighed only once."""
    groups: dict[tuple[object, ...], dict[str, Surfaces]] = defaultdict(dict)
    for name, factor in factors.items():
        if isinstance(factor.at, Interpolated):
            own = factor.at.surfaces
            weights = (own.x.tobytes(), own.y.tobytes(), own.power, own.neighbours)
            groups[weights][name] = own

    shared = dict(factors)
    for group in groups.values():
        members = list(group.values())
        joined = replace(members[0], values=np.vstack([member.values for member in members]))
        for index, name in enumerate(group):
            shared[name] = replace(factors[name], at=Interpolated(joined, index))
    return shared
