"""The area in each severity class."""

import numpy as np
import pandas as pd

from pipeline.maps.severity import ClassCounts
from pipeline.maps.zones import WHOLE_AREA, ZoneSums


def severity_table(
    counts: ClassCounts, labels: tuple[str, ...], zones: ZoneSums | None, cell_area_m2: float
) -> pd.DataFrame:
    """For the whole watershed and then each zone, the area as mapped and as expected.

    A map of means is smoother than the ground, so it has too little of the extreme classes.
    """
    names = list(WHOLE_AREA)
    mapped = counts.mapped.sum(axis=0)
    expected = counts.expected.sum(axis=0)
    if zones:
        # A zone of the user's may have the name of the whole.
        names += [f"{label} (zone)" if label in WHOLE_AREA else label for label in zones.labels]
        mapped = np.append(mapped, counts.mapped[zones.numbers])
        expected = np.append(expected, counts.expected[zones.numbers])
    cell_km2 = cell_area_m2 / 1e6
    return pd.DataFrame(
        {
            "zone": np.repeat(names, len(labels)),
            "class": np.tile(labels, len(names)),
            "area_km2": mapped * cell_km2,
            "expected_km2": expected * cell_km2,
        }
    )
