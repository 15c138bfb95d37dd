"""What if: each scenario's change from the present, give or take, in each zone and in all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeline.core.titles import in_words
from pipeline.factors.site_table import Column, Sites
from pipeline.maps.sampling import SampledCells
from pipeline.maps.scenario_maps import MOST_UNSEEN, ScenarioSums, ScenarioTotals, scenario_path
from pipeline.maps.zones import ZoneSums
from pipeline.planning.ranges import RateErrors
from pipeline.planning.sentences import span
from pipeline.planning.tonnes import Tonnage
from pipeline.planning.totals import Means, means_table, stratum_means
from pipeline.store.record import ScenarioSummary

# The columns of a table of means, as they are called in a table of changes.
CHANGE_COLUMNS = {
    "mean_rate": "change",
    "mean_low": "change_low",
    "mean_high": "change_high",
    "tonnes_yr": "tonnes_change",
    "tonnes_period": "tonnes_change",
    "tonnes_low": "tonnes_change_low",
    "tonnes_high": "tonnes_change_high",
}
PRESENT_CHANGE = {"change": 0.0, "change_low": 0.0, "change_high": 0.0}
PRESENT_TONNES_CHANGE = {"tonnes_change": 0.0, "tonnes_change_low": 0.0, "tonnes_change_high": 0.0}


@dataclass(frozen=True)
class Answers:
    """What the scenarios come to."""

    totals: pd.DataFrame  # a row for the present, and then one for each
    zones: pd.DataFrame | None  # None where there are no scenarios
    summaries: list[ScenarioSummary]
    changes: list[Means]  # of each scenario's zones


@dataclass(frozen=True)
class Present:
    """The watershed as it is, against which a scenario is measured in the same possible worlds."""

    sites: Sites
    zones: ZoneSums
    means: Means  # of the zones
    errors: RateErrors
    tonnage: Tonnage | None
    floor: float  # No rate is lower.

    def what_if(self, scenarios: list[ScenarioTotals], totals: pd.DataFrame) -> Answers:
        """`totals` is the present's own row."""
        present = totals.assign(**PRESENT_CHANGE)
        if scenarios and self.tonnage:
            present = present.assign(**PRESENT_TONNES_CHANGE)
        rows = [present]
        by_zone = []
        summaries = []
        changes = []
        for scenario in scenarios:
            sums = scenario.sums.take(self.zones.numbers)
            change = self._change(scenario, sums)
            changes.append(change)
            zones = self._table(scenario, sums, self.means, change)
            zones.insert(1, "zone", self.zones.labels)
            by_zone.append(zones)

            whole = sums.together()
            row = self._table(scenario, whole, self.means.together(), change.together())
            rows.append(row)
            summaries.append(_summary(scenario, whole, row.iloc[0]))
        return Answers(_stacked(rows), _stacked(by_zone) if by_zone else None, summaries, changes)

    def _change(self, scenario: ScenarioTotals, sums: ScenarioSums) -> Means:
        """Return the change in each zone's means. Only its changed cells add any doubt."""
        cells = self.zones.cells
        rate = sums.rate_change / cells
        draws = np.tile(rate, (len(self.means.draws), 1))
        changed = sums.cells > 0
        if changed.any():
            errors = paired_errors(self.errors, scenario.before, scenario.after)
            share_changed = sums.cells[changed] / cells[changed]
            draws[:, changed] += share_changed * stratum_means(scenario.before, errors)
        return Means(
            area_km2=self.means.area_km2,
            rate=rate,
            draws=np.maximum(draws, self.floor - self.means.draws),
            share_applicable=(sums.applicable_after - sums.applicable_before) / cells,
        )

    def _table(
        self, scenario: ScenarioTotals, sums: ScenarioSums, present: Means, change: Means
    ) -> pd.DataFrame:
        """Return a row for each area, with blanks and a reason where the sites cannot say."""
        after = present.changed_by(change)
        about_the_land = ["area_km2", "share_applicable"]
        changes = means_table(change, self.tonnage).drop(columns=about_the_land)
        table = means_table(after, self.tonnage).join(changes.rename(columns=CHANGE_COLUMNS))
        table.loc[sums.is_untested, table.columns.drop(about_the_land)] = np.nan

        cell_km2 = self.means.area_km2.sum() / self.zones.cells.sum()
        table.insert(0, "scenario", scenario.name)
        table["changed_km2"] = sums.cells * cell_km2
        if scenario.has_rusle:
            table["rusle_change"] = sums.rusle_change * cell_km2 / present.area_km2
        table["note"] = [self._note(scenario.columns, sums, row) for row in table.index]
        return table

    def _note(self, columns: list[Column], sums: ScenarioSums, row: int) -> str:
        if not sums.is_untested[row]:
            return ""
        shares = sums.share_unseen[row]
        if shares.max() <= MOST_UNSEEN:
            share = sums.share_made_unlike[row]
            return f"cannot say: it makes {share:.0%} of the land that it changes unlike any site"
        column = columns[shares.argmax()]
        name = in_words(column.name)
        where = f"on {shares.max():.0%} of the land where it changes"
        if column.labels:
            return f"cannot say: {name} now has a class that no site has {where}"
        at_sites = self.sites.values_of(column.name)
        seen = f"{span(at_sites.min(), at_sites.max())} {column.unit}".strip()
        return f"cannot say: {name} is beyond the sites' range ({seen}) {where}"


def paired_errors(errors: RateErrors, before: SampledCells, after: SampledCells) -> np.ndarray:
    """Return each cell's true change less its mapped change, with a row for each draw."""
    # Consecutive cells are drawn jointly, so each cell's two states go side by side.
    pairs = before.take(np.arange(len(before)).repeat(2))
    pairs.values[1::2] = after.values
    pairs.rate[1::2] = after.rate
    drawn = errors.draw(pairs)
    return drawn[:, 1::2] - drawn[:, ::2]


def _summary(scenario: ScenarioTotals, whole: ScenarioSums, row: pd.Series) -> ScenarioSummary:
    known = row.dropna()

    def ends(name: str) -> tuple[float, float] | None:
        return (known[f"{name}_low"], known[f"{name}_high"]) if f"{name}_low" in known else None

    return ScenarioSummary(
        name=scenario.name,
        raster=scenario_path(scenario.name),
        changed_km2=row["changed_km2"],
        share_applicable=(whole.applicable_after / whole.cells.clip(1)).item(),
        change=known.get("change"),
        change_range=ends("change"),
        tonnes_change=known.get("tonnes_change"),
        tonnes_range=ends("tonnes_change"),
        rusle_change=known.get("rusle_change"),
        note=row["note"],
    )


def _stacked(tables: list[pd.DataFrame]) -> pd.DataFrame:
    """Return the tables one below another, with the long notes in the last column."""
    table = pd.concat(tables, ignore_index=True)
    return table[sorted(table, key=lambda name: name == "note")]
