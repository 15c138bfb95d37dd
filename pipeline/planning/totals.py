"""How much soil is lost, by zone."""

import pandas as pd

from pipeline.maps.zones import ZoneSums

HECTARES_A_KM2 = 100


def zone_table(sums: ZoneSums, cell_area_m2: float, tonnes_a_hectare: float | None) -> pd.DataFrame:
    """From the sums of the rate and of applicability. The fastest eroding zone comes first."""
    table = pd.DataFrame(
        {
            "zone": sums.labels,
            "area_km2": sums.cells * cell_area_m2 / 1e6,
            "mean_rate": sums.first / sums.cells,
            "share_applicable": sums.second / sums.cells,
        }
    )
    if tonnes_a_hectare:
        table["t_ha_yr"] = table["mean_rate"] * tonnes_a_hectare
        table["tonnes_yr"] = table["t_ha_yr"] * table["area_km2"] * HECTARES_A_KM2
    return table.sort_values("mean_rate", ascending=False, ignore_index=True)
