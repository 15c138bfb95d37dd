"""Where to act first: the fastest eroding land, as patches that are large enough to treat.

With [sediment], it is the land that delivers most to the streams.
"""

from bisect import bisect_left
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial import KDTree

from pipeline.formats.outlines import outlines
from pipeline.maps.plots import SAMPLE_STEP, Plots
from pipeline.maps.sampling import SampledCells
from pipeline.maps.sediment.ratio import soil_lost
from pipeline.planning.ranges import RateErrors
from pipeline.planning.sediment.exports import Exporter
from pipeline.planning.tonnes import Tonnage
from pipeline.planning.totals import Means, means_table, stratum_means

SMALLEST_PATCH_M2 = 10_000
FULL_PLOT = 0.9  # A plot with rates in less of it than this lies on the boundary or a mask.
NARROWEST = 3  # plots across any part of a patch, or a gap in one
# So many cells stand for all the patches in their ranges, and for one at the most and the least.
SAMPLED_CELLS = 800
MOST_IN_PATCH = 48
FEWEST_IN_PATCH = 2


@dataclass(frozen=True)
class PriorityLand:
    table: pd.DataFrame  # a row for each patch, the best first
    geometry: np.ndarray
    curve: pd.DataFrame  # the share of the loss on the fastest eroding share of the land
    share_of_area: float
    share_of_loss: float | None  # None where no soil is lost
    share_of_export: float | None  # None without [sediment]


def priority_land(
    plots: Plots,
    share: float,
    errors: RateErrors,
    tonnage: Tonnage | None,
    exporter: Exporter | None,
) -> PriorityLand | None:
    """None where the share is 0, or the land that loses soil has no room for a patch."""
    sums = plots.rate_sum if plots.export_sum is None else plots.export_sum
    score = _smoothed(sums, plots.cells)
    patches = _ranked(_choose_patches(plots, score, share), sums, plots.cells)
    count = int(patches.max())
    if not count or not len(plots.sample):
        return None
    cells = _by_patch(patches, plots.cells)
    rate_sum = _by_patch(patches, plots.rate_sum)
    rate = rate_sum / cells
    sample = _patch_sample(plots, patches)
    draws = rate + stratum_means(sample, errors.draw(sample))
    cell_km2 = plots.grid.cell_area_m2 / plots.cells_in_plot / 1e6
    applicable = _by_patch(patches, plots.applicable) / cells
    means = Means(cells * cell_km2, rate, draws, applicable)
    table = means_table(means, tonnage)
    share_of_export = None
    if exporter:
        assert plots.loss_sum is not None
        export_sum = _by_patch(patches, sums)
        loss = _by_patch(patches, plots.loss_sum) / cells
        exports = exporter.exports(means, loss, export_sum / cells, whole=False)
        table = table.join(exporter.table(exports))
        share_of_export = export_sum.sum() / sums.sum() if sums.any() else None
    table.insert(0, "rank", np.arange(1, count + 1))
    shapes = outlines(patches, plots.grid)
    lost = _soil_lost(plots)
    return PriorityLand(
        table=table,
        geometry=np.array([shapes[rank] for rank in table["rank"]], object),
        curve=_loss_curve(plots, score),
        share_of_area=cells.sum() / plots.cells.sum(),
        share_of_loss=lost[patches > 0].sum() / lost.sum() if lost.any() else None,
        share_of_export=share_of_export,
    )


def _soil_lost(plots: Plots) -> np.ndarray:
    """Leave out the plots that gain soil. A share of the net loss could be over 100%."""
    return soil_lost(plots.rate_sum)


def _smoothed(sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The mean around each plot, since works treat a stretch of slope and not a cell."""
    around = ndimage.gaussian_filter(cells, 1).clip(1e-9)
    return ndimage.gaussian_filter(sums, 1) / around


def _choose_patches(plots: Plots, score: np.ndarray, share: float) -> np.ndarray:
    """Number the patches that the highest scores make, once tidied, to cover the share."""
    usable = (plots.cells >= FULL_PLOT * plots.cells_in_plot) & (score > 0)
    order = np.argsort(np.where(usable, -score, np.inf), axis=None, kind="stable")
    place = np.empty(score.shape, int)
    place.flat[order] = np.arange(order.size)
    wanted_cells = share * plots.cells.sum()
    smallest = max(SMALLEST_PATCH_M2 / plots.grid.cell_area_m2, SAMPLE_STEP**2)
    smallest = min(smallest, wanted_cells / plots.cells_in_plot / 2)

    def patches_of(count: int) -> np.ndarray:
        return _tidied(place < count, usable, smallest)

    def cells_covered(count: int) -> float:
        return plots.cells[patches_of(count) > 0].sum()

    # A thousandth of the usable land is as fine a step as is worth the time.
    counts = np.linspace(0, np.count_nonzero(usable), 1001).round().astype(int)
    enough = min(bisect_left(counts, wanted_cells, key=cells_covered), len(counts) - 1)
    return patches_of(counts[enough])


def _tidied(chosen: np.ndarray, usable: np.ndarray, smallest: float) -> np.ndarray:
    """Close narrow gaps, drop narrow strips and small patches, and number what is left."""
    closed = _eroded(_dilated(chosen)) & usable
    patches, _ = ndimage.label(_dilated(_eroded(closed)) & usable)
    is_large = np.bincount(patches.ravel()) >= smallest
    return np.where(is_large[patches], patches, 0)


def _dilated(chosen: np.ndarray) -> np.ndarray:
    return ndimage.maximum_filter(chosen, NARROWEST)


def _eroded(chosen: np.ndarray) -> np.ndarray:
    return ndimage.minimum_filter(chosen, NARROWEST)


def _by_patch(patches: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The sum over each patch, from number 1."""
    return np.bincount(patches.ravel(), values.ravel())[1:]


def _ranked(patches: np.ndarray, sums: np.ndarray, cells: np.ndarray) -> np.ndarray:
    """The patches numbered again from 1, in falling order of their mean."""
    patch_cells = _by_patch(patches, cells)
    present = np.flatnonzero(patch_cells)
    mean = _by_patch(patches, sums)[present] / patch_cells[present]
    rank = np.zeros(len(patch_cells) + 1, np.int32)
    rank[1 + present[np.argsort(-mean, kind="stable")]] = np.arange(1, len(present) + 1)
    return rank[patches]


def _patch_sample(plots: Plots, patches: np.ndarray) -> SampledCells:
    """Cells spread over each patch: the sampled ones that are nearest to some of its plots."""
    size = np.clip(SAMPLED_CELLS // patches.max(), FEWEST_IN_PATCH, MOST_IN_PATCH)
    members = np.flatnonzero(patches)
    members = members[np.argsort(patches.ravel()[members], kind="stable")]
    counts = np.bincount(patches.ravel()[members])[1:, None]
    starts = counts.cumsum(axis=0) - counts
    chosen = members[starts + (counts * (np.arange(size) + 0.5) / size).astype(int)].ravel()
    sampled_places = np.column_stack(np.unravel_index(plots.sample.stratum, patches.shape))
    chosen_places = np.column_stack(np.unravel_index(chosen, patches.shape))
    _, nearest = KDTree(sampled_places).query(chosen_places)
    return replace(plots.sample.take(nearest), stratum=patches.ravel()[chosen])


def _loss_curve(plots: Plots, score: np.ndarray) -> pd.DataFrame:
    mapped = plots.cells > 0
    order = np.argsort(-score[mapped], kind="stable")
    area = np.append(0, plots.cells[mapped][order].cumsum())
    shares = np.linspace(0, 1, 101)
    curve = {"share_of_area": shares}
    sums_by_share = {"share_of_loss": _soil_lost(plots), "share_of_export": plots.export_sum}
    for name, sums in sums_by_share.items():
        if sums is not None:
            held = np.append(0, sums[mapped][order].cumsum())
            total = held[-1] if held[-1] > 0 else np.nan
            curve[name] = np.interp(shares, area / area[-1], held / total)
    return pd.DataFrame(curve)
