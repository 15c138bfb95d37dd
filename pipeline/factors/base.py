"""A factor: its settings, and the one function that serves both sites and cells."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeline.factors.places import Places
from pipeline.factors.scene import Scene
from pipeline.formats.sources import FileSource, Settings

if TYPE_CHECKING:
    from pipeline.project.settings import Project

DEM = "the DEM"

Labels = tuple[str, ...] | None


def labels_by_value(levels: Labels, classes: Labels) -> Labels:
    """For classes of either kind, the label of each value from 0."""
    return levels or (classes and ("", *classes))


@dataclass(frozen=True)
class Factor:
    """`at` gives float32 values, NaN where there is none, and a category as its level's index.

    It must be picklable and hold all that it needs, since its content decides what a rerun reuses.
    """

    at: Callable[[Places], np.ndarray] | None  # None for what is known only at the sites
    unit: str = ""
    levels: tuple[str, ...] | None = None  # makes it a category
    classes: tuple[str, ...] | None = None  # labels of 1, 2, ... for a number in classes
    palette: str = "number"
    source: str = DEM  # where to look when a value is missing
    reads_dem: bool = True  # if not, its map outlives a change of heights
    surveyed: np.ndarray | None = None  # one value for each pin site, where `at` is None
    unvisited: np.ndarray | None = None  # for one made from the sites: each as the others give it

    def at_sites(self, sites: Sequence[Places]) -> np.ndarray:
        if self.at is None:
            return np.asarray(self.surveyed, float)
        return np.array([self.at(site)[0, 0] for site in sites], float)


class FactorSettings(Settings):
    kind: str

    @property
    def pins_column(self) -> str | None:
        """The column of the pins table that it is made from, if any."""
        return None

    def definition(self, project: "Project") -> dict[str, Any]:
        """What must stay the same for a model to be applied. Files differ from place to place."""
        return {"kind": self.kind} if isinstance(self, FileSource) else self.model_dump(mode="json")

    def load(self, key: str, scene: Scene) -> Factor:
        """Read and check the inputs. `key` is the factor's place in the project file."""
        raise NotImplementedError
