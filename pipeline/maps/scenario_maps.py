"""A scenario's map, and its change from the present summed and sampled by zone."""

from dataclasses import dataclass, replace

import numpy as np

from pipeline.core.names import file_stem
from pipeline.core.titles import title_of
from pipeline.factors.base import Factor
from pipeline.factors.places import Places
from pipeline.factors.site_table import Column
from pipeline.inputs.scenarios import Scenario
from pipeline.maps.cell_model import CellModel
from pipeline.maps.drawing import Drawing, Drawn, MapFile, values_of
from pipeline.maps.sampling import SampledCells, choose_cells, describe_cells, thinned
from pipeline.maps.scenario_model import ScenarioModel
from pipeline.maps.zones import sample_size, zone_labels, zone_numbers
from pipeline.store.cache import Arrays

WHAT_IF_GROUP = "What if"
MOST_UNSEEN = 0.2  # of the cells that a scenario changes. With more, it gets no answer.
# A change varies less from cell to cell than a rate does, so a smaller sample stands for it.
SAMPLE_DIVISOR = 3


def scenario_path(name: str) -> str:
    return f"maps/scenario_{file_stem(name)}.tif"


@dataclass(frozen=True)
class ScenarioSums:
    """Sums over the cells that a scenario changes. Each array has a row for each zone."""

    cells: np.ndarray
    rate_change: np.ndarray
    rusle_change: np.ndarray
    applicable_before: np.ndarray
    applicable_after: np.ndarray
    made_unlike: np.ndarray  # the cells that were like the sites, and no longer are
    # These two have a column for each changed factor.
    changed_by_factor: np.ndarray
    unseen_by_factor: np.ndarray

    def take(self, zones: np.ndarray) -> ScenarioSums:
        return ScenarioSums(**{name: sums[zones] for name, sums in vars(self).items()})

    def together(self) -> ScenarioSums:
        """The same for all the zones as one."""
        return ScenarioSums(
            **{name: sums.sum(0, keepdims=True) for name, sums in vars(self).items()}
        )

    @property
    def share_unseen(self) -> np.ndarray:
        """For each factor, the share of its changes that the sites do not reach."""
        return self.unseen_by_factor / self.changed_by_factor.clip(1)

    @property
    def share_made_unlike(self) -> np.ndarray:
        return self.made_unlike / self.cells.clip(1)

    @property
    def is_untested(self) -> np.ndarray:
        """Whether each zone's change leaves what the sites have seen."""
        return np.maximum(self.share_unseen.max(axis=1), self.share_made_unlike) > MOST_UNSEEN


@dataclass(frozen=True)
class ScenarioTotals:
    name: str
    columns: list[Column]  # that it changes
    has_rusle: bool
    sums: ScenarioSums  # by the zones' numbers
    # These are the same changed cells, with each zone's number as its stratum.
    before: SampledCells
    after: SampledCells


def with_warnings(files: list[MapFile], scenarios: list[ScenarioTotals]) -> list[MapFile]:
    """Return the maps, with a warning in the title of each scenario that gets no answer."""
    untested = {
        scenario_path(scenario.name)
        for scenario in scenarios
        if scenario.sums.together().is_untested.item()
    }
    return [
        replace(file, title=f"Untested: {file.title}") if file.path in untested else file
        for file in files
    ]


@dataclass(frozen=True)
class ScenarioMap(Drawing):
    name: str
    model: ScenarioModel
    zones: Factor | None
    rusle: tuple[Factor, Factor] | None  # before and after, where it changes

    @classmethod
    def of(
        cls, scenario: Scenario, present: CellModel, zones: Factor | None, rusle: Factor | None
    ) -> ScenarioMap:
        both = (rusle, scenario.rusle) if rusle and scenario.rusle else None
        return cls(scenario.name, ScenarioModel.of(present, scenario), zones, both)

    @property
    def files(self) -> list[MapFile]:
        unit = self.model.present.predictor.sites.unit
        return [
            MapFile(scenario_path(self.name), title_of(self.name), WHAT_IF_GROUP, "erosion", unit)
        ]

    @property
    def totals_file(self) -> str:
        return f"model/scenario_{file_stem(self.name)}.npz"

    @property
    def _sample_size(self) -> int:
        return sample_size(self.zones) // SAMPLE_DIVISOR

    def draw(self, places: Places) -> Drawn:
        before = self.model.present.forecast(places)
        after = self.model.forecast(places)
        changed = self.model.changes(places).changed.any(axis=0)
        strata = np.where(changed, zone_numbers(self.zones, places), -1)
        sample = choose_cells(places.cells, strata, self._sample_size)
        cells = sample.pop("cell")
        sample |= describe_cells(self.model.present, places, cells, before.rate)
        sample["values_after"] = self.model.changed.rows(places, cells)
        sample["rate_after"] = after.rate.ravel()[cells]
        return Drawn([after.rate], vars(self._sums(places, strata)), sample)

    def thinned(self, samples: Arrays) -> Arrays:
        return thinned(samples, self._sample_size)

    def totals(self, arrays: Arrays) -> ScenarioTotals:
        sums = ScenarioSums(**{name: arrays[name] for name in ScenarioSums.__dataclass_fields__})
        before = SampledCells.of(arrays)
        after = replace(before, values=arrays["values_after"], rate=arrays["rate_after"])
        has_rusle = self.rusle is not None
        return ScenarioTotals(self.name, self.model.columns, has_rusle, sums, before, after)

    def _sums(self, places: Places, strata: np.ndarray) -> ScenarioSums:
        cells = np.flatnonzero(strata >= 0)
        zone = strata.ravel()[cells].astype(np.intp)
        count = len(zone_labels(self.zones))

        def total(layer: np.ndarray) -> np.ndarray:
            return np.bincount(zone, np.nan_to_num(layer.ravel()[cells]), count).astype(float)

        before = self.model.present.forecast(places)
        after = self.model.forecast(places)
        marks = self.model.changes(places)
        rusle_change = np.zeros(count)
        if self.rusle and len(cells):
            rusle_before, rusle_after = (values_of(factor, places) for factor in self.rusle)
            rusle_change = total(rusle_after - rusle_before)
        return ScenarioSums(
            cells=np.bincount(zone, minlength=count),
            rate_change=total(after.rate - before.rate),
            rusle_change=rusle_change,
            applicable_before=total(before.applicable),
            applicable_after=total(after.applicable),
            made_unlike=total(before.applicable > after.applicable),
            changed_by_factor=np.column_stack([total(layer) for layer in marks.changed]),
            unseen_by_factor=np.column_stack([total(layer) for layer in marks.unseen]),
        )
