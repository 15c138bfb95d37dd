"""Multiple flow: a cell's water is shared among its lower neighbours by drop over distance.

On a flat it is shared among the neighbours that are a step nearer the way out, as if each lay
lower by the same amount.
"""

from dataclasses import dataclass

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.terrain.directions import index_steps, step_lengths

# For each set of receivers, the direction of the first. `bits &= bits - 1` then drops that one.
_FIRST = np.array([(bits & -bits).bit_length() - 1 for bits in range(256)]).astype(np.uint8)
_Network = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]


@dataclass(frozen=True)
class MultipleFlow:
    """The shares of flow, and an order of the cells in which each comes before its receivers."""

    filled: np.ndarray
    receivers: np.ndarray
    lengths_m: np.ndarray  # of a step in each direction
    order: np.ndarray  # Cells without receivers are left out.

    @classmethod
    def over(
        cls, filled: np.ndarray, receivers: np.ndarray, cell_m: tuple[float, float]
    ) -> MultipleFlow:
        """Put the cells of a filled DEM in order."""
        steps = index_steps(filled.shape[1])
        order = np.empty(filled.size, np.int32)
        count = _sort(receivers.ravel(), steps, _count_donors(receivers, steps), order)
        return cls(filled, receivers, step_lengths(cell_m), order[:count])

    def accumulate(self, amounts: np.ndarray) -> None:
        """Add to each cell's float32 amount its share of those of all the cells upslope."""
        _accumulate(*self._network(), amounts.ravel())

    def sum_downslope(self, costs: np.ndarray, is_end: np.ndarray) -> None:
        """Replace each cell's float32 cost of a metre by the cost of its whole way down.

        A step costs its length times the cost of the cell that it leaves, and the ways are
        averaged over the shares of flow. They stop at the cells of `is_end` and where water leaves
        the DEM, which get 0.
        """
        costs[is_end | (self.receivers == 0)] = 0
        _sum_downslope(*self._network(), is_end.ravel(), costs.ravel())

    def _network(self) -> _Network:
        """Return the arguments that both kernels begin with. The last is a scratch array."""
        steps = index_steps(self.filled.shape[1])
        slopes = np.empty(len(self.lengths_m), np.float32)
        per_metre = 1 / self.lengths_m
        return self.order, self.filled.ravel(), self.receivers.ravel(), steps, per_metre, slopes


def _count_donors(receivers: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return how many neighbours send water to each cell."""
    donors = np.zeros(receivers.size, np.uint8)
    margin = steps.max()
    senders = receivers.ravel()[margin:-margin]
    for direction in range(8):
        reached = donors[margin + steps[direction] :][: len(senders)]
        reached += (senders & (1 << direction)) > 0
    return donors


@kernel
def _sort(receivers: np.ndarray, steps: np.ndarray, donors: np.ndarray, order: np.ndarray) -> int:
    """List each cell once all its donors are listed, and return how many were.

    The cells keep as near to row order as they can, which suits the processor's cache.
    """
    listed = 0
    done = 0
    for start in range(len(receivers)):
        if donors[start] or not receivers[start]:
            continue
        order[listed] = start
        listed += 1
        while done < listed:
            cell = order[done]
            done += 1
            bits = np.int64(receivers[cell])
            while bits:
                below = cell + steps[_FIRST[bits]]
                bits &= bits - 1
                donors[below] -= 1
                # The scan will come to the later cells. Counting without a branch is faster.
                order[listed] = below
                listed += (donors[below] == 0) & (below < start) & (receivers[below] != 0)
    return listed


@inner
def _slopes_to_receivers(
    cell: int,
    filled: np.ndarray,
    receivers: np.ndarray,
    steps: np.ndarray,
    per_metre: np.ndarray,
    slopes: np.ndarray,
) -> float:
    """Put the slope to each receiver in `slopes`, by its direction, and return their sum."""
    total = 0.0
    bits = np.int64(receivers[cell])
    while bits:
        direction = _FIRST[bits]
        bits &= bits - 1
        drop = filled[cell] - filled[cell + steps[direction]]
        slopes[direction] = (drop if drop > 0 else np.float32(1)) * per_metre[direction]
        total += slopes[direction]
    return total


@kernel
def _accumulate(
    order: np.ndarray,
    filled: np.ndarray,
    receivers: np.ndarray,
    steps: np.ndarray,
    per_metre: np.ndarray,
    slopes: np.ndarray,
    amounts: np.ndarray,
) -> None:
    for cell in order:
        if amounts[cell] == 0:
            continue
        total = _slopes_to_receivers(cell, filled, receivers, steps, per_metre, slopes)
        per_slope = amounts[cell] / total
        bits = np.int64(receivers[cell])
        while bits:
            direction = _FIRST[bits]
            bits &= bits - 1
            amounts[cell + steps[direction]] += per_slope * slopes[direction]


@kernel
def _sum_downslope(
    order: np.ndarray,
    filled: np.ndarray,
    receivers: np.ndarray,
    steps: np.ndarray,
    per_metre: np.ndarray,
    slopes: np.ndarray,
    is_end: np.ndarray,
    costs: np.ndarray,
) -> None:
    for cell in order[::-1]:
        if is_end[cell]:
            continue
        total = _slopes_to_receivers(cell, filled, receivers, steps, per_metre, slopes)
        weighted = 0.0
        bits = np.int64(receivers[cell])
        while bits:
            direction = _FIRST[bits]
            bits &= bits - 1
            this_way = costs[cell] / per_metre[direction] + costs[cell + steps[direction]]
            weighted += np.float64(slopes[direction]) * this_way
        costs[cell] = weighted / total
