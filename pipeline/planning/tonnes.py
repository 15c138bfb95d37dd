"""From a rate over an area to tonnes of soil."""

from dataclasses import dataclass

import numpy as np

from pipeline.factors.site_table import Sites
from pipeline.models.trained.map_model import unknown_shares

HECTARES_A_KM2 = 100


@dataclass(frozen=True)
class Tonnage:
    """Tonnes are those of a year, unless the pins were read over less: then of that period."""

    a_hectare: float  # in one unit of the rates
    is_annual: bool
    # The sites are no sample of the land, so their survey shares give a range but no figure.
    has_figure: bool

    @classmethod
    def of(cls, sites: Sites, tonnes_a_hectare: float | None) -> Tonnage | None:
        """None where the rates cannot be turned into tonnes."""
        if tonnes_a_hectare is None:
            return None
        has_figure = not unknown_shares(sites.columns)
        if sites.period and not sites.period.is_annual:
            return cls(tonnes_a_hectare * sites.period.years, False, has_figure)
        return cls(tonnes_a_hectare, True, has_figure)

    @property
    def column(self) -> str:
        return "tonnes_yr" if self.is_annual else "tonnes_period"

    def tonnes(self, rate: np.ndarray, area_km2: np.ndarray) -> np.ndarray:
        return rate * self.a_hectare * area_km2 * HECTARES_A_KM2

    def figure(self, rate: np.ndarray, area_km2: np.ndarray) -> np.ndarray:
        """The tonnes where a single figure can be given, and else NaN."""
        return self.tonnes(rate, area_km2) * (1 if self.has_figure else np.nan)
