"""The export of some areas, as mapped and as it may truly be."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from pipeline.planning.ranges import interval
from pipeline.planning.sediment.doubt import RatioDoubt
from pipeline.planning.tonnes import Tonnage
from pipeline.planning.totals import Means


@dataclass(frozen=True)
class Exports:
    """Mean rates over some areas, in the unit of the map."""

    area_km2: np.ndarray
    loss: np.ndarray  # leaving out where soil is laid down
    export: np.ndarray
    draws: np.ndarray  # of the export: a row for each possible world, and a column for each area


@dataclass(frozen=True)
class Exporter:
    """Joins the doubt about the ratio to that about the loss, and puts the result in tonnes."""

    most: float
    mean_ratio: float  # It stands in for that of an area that is mapped to lose nothing.
    doubt: RatioDoubt
    tonnage: Tonnage

    def exports(self, means: Means, loss: np.ndarray, export: np.ndarray, whole: bool) -> Exports:
        """`whole` says whether the one area is the whole watershed."""
        ratio = np.divide(
            export, loss, out=np.full(len(loss), self.mean_ratio, float), where=loss > 0
        )
        shifts = self.doubt.whole if whole else self.doubt.part
        true_ratio = self.most * expit(logit(np.minimum(ratio / self.most, 1)) + shifts)
        # Only an error on the land that loses soil changes the loss, which is never under the net.
        laid_down = np.maximum(loss - means.rate, 0)
        losing = np.divide(loss, loss + laid_down, out=np.zeros(len(loss)), where=loss > 0)
        true_loss = np.maximum(loss + losing * (means.draws - means.rate), means.draws).clip(0)
        return Exports(means.area_km2, loss, export, true_loss * true_ratio)

    def column(self, name: str) -> str:
        """Return the name of a column of tonnes, which says what time they are of."""
        return f"{name}_t_yr" if self.tonnage.is_annual else f"{name}_t_period"

    def table(self, exports: Exports) -> pd.DataFrame:
        """Return a row for each area, with what leaves it and what stays."""
        area_km2 = exports.area_km2
        figure, low, high = self._tonnes(exports.export, exports.draws, area_km2)
        retained = self.tonnage.figure(exports.loss - exports.export, area_km2)
        return pd.DataFrame(
            {
                self.column("export"): figure,
                "export_low": low,
                "export_high": high,
                self.column("retained"): retained,
            }
        )

    def change_table(self, before: Exports, after: Exports) -> pd.DataFrame:
        """Return each area's change, whose range leaves out the doubt that the two share."""
        change = after.export - before.export
        figure, low, high = self._tonnes(change, after.draws - before.draws, before.area_km2)
        return pd.DataFrame(
            {"export_change": figure, "export_change_low": low, "export_change_high": high}
        )

    def _tonnes(
        self, rate: np.ndarray, draws: np.ndarray, area_km2: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the figure, where there is one, and the ends of a range that holds it."""
        low, high = interval(draws)
        return (
            self.tonnage.figure(rate, area_km2),
            self.tonnage.tonnes(np.minimum(low, rate), area_km2),
            self.tonnage.tonnes(np.maximum(high, rate), area_km2),
        )
