"""A run's sediment delivery: its doubt, the table of its weirs, and its summary."""

import numpy as np
import pandas as pd

from pipeline.inputs.loading import Inputs
from pipeline.inputs.weirs import NO_WEIR
from pipeline.maps.mapping import Maps
from pipeline.maps.sediment.calibration import WeirCalibration
from pipeline.maps.sediment.delivery import Gauged, SedimentTotals
from pipeline.maps.sediment.drawings import DELIVERY_RATIO
from pipeline.planning.ranges import DRAWS, RateErrors
from pipeline.planning.sediment.doubt import calibrated_doubt, uncalibrated_doubt
from pipeline.planning.sediment.exports import Exporter
from pipeline.planning.sediment.tables import RUSLE_COLUMN
from pipeline.planning.tonnes import Tonnage
from pipeline.planning.totals import stratum_means
from pipeline.store.record import ExportSummary, SedimentSummary


def exporter_of(inputs: Inputs, maps: Maps, errors: RateErrors, tonnage: Tonnage) -> Exporter:
    """Return the source of every range of the export."""
    sediment = maps.sediment
    assert inputs.sediment is not None and sediment is not None
    # The second number keeps these draws apart from those of the rates.
    rng = np.random.default_rng([inputs.project.validation.seed, 1])
    loss = sediment.present.loss.sum()
    gauged = sediment.gauged
    if gauged and gauged.calibration.is_explained.any():
        tonnes = inputs.tonnes_a_cell
        loss_errors = _catchment_errors(gauged, errors) * tonnes
        doubt = calibrated_doubt(gauged.calibration, loss_errors, loss * tonnes, rng)
    else:
        doubt = uncalibrated_doubt(sediment.curve.k, inputs.sediment.cover_is_assumed, DRAWS, rng)
    mean_ratio = maps.rasters.statistics[DELIVERY_RATIO].mean
    return Exporter(sediment.curve.most, mean_ratio, doubt, tonnage)


def _mean_ratio(sediment: SedimentTotals) -> float | None:
    loss = sediment.present.loss.sum()
    return sediment.present.export.sum() / loss if loss else None


def _catchment_errors(gauged: Gauged, errors: RateErrors) -> np.ndarray:
    """Return the true less the mapped sum of the rates above each weir, a row for each draw."""
    land = gauged.land
    weirs = gauged.calibration.weirs
    by_zone = np.zeros((DRAWS, 1 + len(weirs.names)))
    mean_errors = stratum_means(land.sample, errors.draw(land.sample))
    by_zone[:, land.sums.numbers] = mean_errors * land.sums.cells
    return by_zone[:, 1:] @ weirs.drains_to.T


def _unexplained_shares(calibration: WeirCalibration) -> np.ndarray:
    return np.maximum(1 - calibration.supply / calibration.weirs.tonnes_yr, 0)


def weir_table(sediment: SedimentTotals, tonnage: Tonnage) -> pd.DataFrame | None:
    """Return a row for each weir, or None where there is none."""
    if sediment.gauged is None:
        return None
    calibration = sediment.gauged.calibration
    weirs = calibration.weirs
    unseen = calibration.unseen_export()
    table = pd.DataFrame(
        {
            "weir": weirs.names,
            "drains_to": ["" if below == NO_WEIR else weirs.names[below] for below in weirs.below],
            "area_km2": weirs.area_km2,
            "observed_t_yr": weirs.tonnes_yr,
            "supply_t_yr": calibration.supply,
            "export_t_yr": calibration.export(sediment.curve),
            "unseen_t_yr": unseen,
            "unseen_ratio": unseen / weirs.tonnes_yr,
            "unexplained_share": _unexplained_shares(calibration),
        }
    )
    if not tonnage.has_figure:
        table[["supply_t_yr", "export_t_yr", "unseen_t_yr"]] = np.nan
    return table


def summarise_sediment(
    sediment: SedimentTotals, exporter: Exporter, totals: pd.DataFrame
) -> SedimentSummary:
    """`totals` has the export already, in a row for the present and one for each scenario."""
    present, *scenarios = (row.dropna() for _, row in totals.iterrows())
    weirs_fitted = 0
    unexplained = {}
    if sediment.gauged:
        calibration = sediment.gauged.calibration
        weirs_fitted = int(calibration.is_explained.sum())
        shares = _unexplained_shares(calibration)
        for weir in np.flatnonzero(~calibration.is_explained):
            unexplained[calibration.weirs.names[weir]] = shares[weir]
    return SedimentSummary(
        export=_export(present, exporter.column("export"), "export"),
        delivery_ratio=_mean_ratio(sediment),
        rusle_export_t_yr=present.get(RUSLE_COLUMN),
        ic0=sediment.curve.ic0,
        weirs_fitted=weirs_fitted,
        unexplained=unexplained,
        changes={
            row["scenario"]: _export(row, "export_change", "export_change")
            for row in scenarios
            if "export_change_low" in row
        },
    )


def _export(row: pd.Series, figure: str, ends: str) -> ExportSummary:
    return ExportSummary(tonnes=row.get(figure), low=row[f"{ends}_low"], high=row[f"{ends}_high"])
