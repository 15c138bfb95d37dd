"""Fits ic0 to the yields that were observed at weirs."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import brentq

from pipeline.inputs.weirs import Weirs
from pipeline.maps.sediment.drawings import INDEX_VALUES
from pipeline.maps.sediment.ratio import Logistic

REACH = 100  # This many k from any index, the ratio is nothing or the most.


@dataclass(frozen=True)
class WeirCalibration:
    """The weirs beside the loss in their catchments. Each array has a row for each weir."""

    weirs: Weirs
    loss_by_index: np.ndarray  # t/yr in the whole catchment, at each of INDEX_VALUES
    given: Logistic  # as the project has it

    @property
    def loss(self) -> np.ndarray:
        """The tonnes a year that the catchment's slopes lose."""
        return self.loss_by_index.sum(axis=1)

    @property
    def supply(self) -> np.ndarray:
        """The most that any ic0 could deliver."""
        return self.given.most * self.loss

    @property
    def is_explained(self) -> np.ndarray:
        """Whether the slopes can supply the yield. If not, the weir is left out of every fit."""
        return self.weirs.tonnes_yr < self.supply

    def lowest(self, among: np.ndarray) -> np.ndarray:
        """Mark those of some weirs that have none of the others below, so no land counts twice."""
        return among & (self.weirs.drains_to[among].sum(axis=0) == 1)

    def export(self, curve: Logistic) -> np.ndarray:
        """Return the tonnes a year that reach each weir."""
        return self.loss_by_index @ curve(INDEX_VALUES)

    def fitted(self, among: np.ndarray) -> Logistic:
        """Return the curve that delivers what these weirs caught, or with none, the given one."""
        if not among.any():
            return self.given
        lowest = self.lowest(among)
        observed = self.weirs.tonnes_yr[lowest].sum()
        loss = self.loss_by_index[lowest].sum(axis=0)

        def excess(ic0: float) -> float:
            return loss @ replace(self.given, ic0=ic0)(INDEX_VALUES) - observed

        reach = REACH * self.given.k
        ic0 = brentq(excess, INDEX_VALUES[0] - reach, INDEX_VALUES[-1] + reach)
        return replace(self.given, ic0=float(ic0))

    def unseen_export(self) -> np.ndarray:
        """Return each weir's export by a fit to the others, or NaN where there is no such fit."""
        unseen = np.full(len(self.loss), np.nan)
        for weir in range(len(unseen)):
            others = self.is_explained
            others[weir] = False
            if others.any():
                unseen[weir] = self.export(self.fitted(others))[weir]
        return unseen
