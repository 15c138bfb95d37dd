"""The export's columns in the tables of the watershed, the zones and the scenarios."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pipeline.maps.sediment.delivery import SedimentTotals
from pipeline.maps.sediment.drawings import ExportSums
from pipeline.maps.zones import ZoneSums
from pipeline.planning.scenarios import Answers
from pipeline.planning.sediment.exports import Exporter, Exports
from pipeline.planning.totals import Means

RUSLE_COLUMN = "rusle_export_t_yr"  # RUSLE's loss is a year's, whatever the pins' period.


@dataclass(frozen=True)
class ExportTables:
    """Adds the export to tables that have the loss."""

    exporter: Exporter
    sediment: SedimentTotals
    zones: ZoneSums
    means: Means  # of the zones at present
    tonnes_a_cell: float  # in a year, at a rate of one

    def for_zones(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table of the zones, with their export."""
        columns = self._columns(self.sediment.present, self.means, together=False)
        return table.join(columns.set_axis(self.zones.labels), on="zone")

    def for_answers(self, answers: Answers) -> Answers:
        """Return the watershed's table and that of the scenarios' zones, with their export."""
        totals = [self._changed(self.sediment.present, self.means, together=True)]
        by_zone = []
        for sums, change in zip(self.sediment.scenarios, answers.changes, strict=True):
            means = self.means.changed_by(change)
            totals.append(self._changed(sums, means, together=True))
            by_zone.append(self._changed(sums, means, together=False))
        if answers.zones is None:
            present = self._columns(self.sediment.present, self.means, together=True)
            return replace(answers, totals=answers.totals.join(present))
        zones = _joined(answers.zones, by_zone)
        return replace(answers, totals=_joined(answers.totals, totals), zones=zones)

    def _exports(self, sums: ExportSums, means: Means, together: bool) -> Exports:
        cells = _added(self.zones.cells, together)
        loss = _added(sums.loss[self.zones.numbers], together) / cells
        export = _added(sums.export[self.zones.numbers], together) / cells
        areas = means.together() if together else means
        return self.exporter.exports(areas, loss, export, whole=len(cells) == 1)

    def _columns(self, sums: ExportSums, means: Means, together: bool) -> pd.DataFrame:
        columns = self.exporter.table(self._exports(sums, means, together))
        if sums.rusle_export is not None:
            rusle_export = _added(sums.rusle_export[self.zones.numbers], together)
            columns[RUSLE_COLUMN] = rusle_export * self.tonnes_a_cell
        return columns

    def _changed(self, sums: ExportSums, means: Means, together: bool) -> pd.DataFrame:
        before = self._exports(self.sediment.present, self.means, together)
        change = self.exporter.change_table(before, self._exports(sums, means, together))
        return self._columns(sums, means, together).join(change)


def _added(by_zone: np.ndarray, together: bool) -> np.ndarray:
    return by_zone.sum(keepdims=True) if together else by_zone


def _joined(table: pd.DataFrame, parts: list[pd.DataFrame]) -> pd.DataFrame:
    """Put the columns before the notes. Where the sites cannot say, only RUSLE's are kept."""
    columns = pd.concat(parts, ignore_index=True)
    cannot_say = table["mean_rate"].isna()
    columns.loc[cannot_say, columns.columns != RUSLE_COLUMN] = np.nan
    return table.drop(columns="note").join(columns).join(table["note"])
