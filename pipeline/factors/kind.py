"""What every kind of factor provides: its keys in the project file, and how it is loaded."""

from typing import Any, ClassVar

from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.field.pins import Pins
from pipeline.formats.sources import FileSource, Settings


class FactorSettings(Settings):
    """One line of [factors]. A kind is a subclass, whose fields are its keys."""

    kind: str

    # The settings in other tables that decide its values, such as "hydrology.stream_area_km2".
    depends_on: ClassVar[tuple[str, ...]] = ()

    @property
    def pins_column(self) -> str | None:
        """The column of the pins table that it is made from, if any."""
        return None

    @property
    def is_mapped(self) -> bool:
        """Whether it has values away from the sites."""
        return True

    @property
    def needs_pins(self) -> bool:
        """Whether its values away from the sites are made from the pins."""
        return False

    @property
    def land_shares(self) -> dict[str, float] | None:
        """The share of the land that each class has, where that is given in place of a map."""
        return None

    def defining_keys(self) -> dict[str, Any]:
        """Return those of its own keys that must stay the same for a model to be applied."""
        if isinstance(self, FileSource):
            # Files, and how they are read, differ from place to place.
            return {"kind": self.kind}
        return self.model_dump(mode="json")

    def load(self, key: str, context: Context) -> Factor:
        """Read and check the factor's inputs. `key` is its place in the project file."""
        raise NotImplementedError

    def check(self, key: str, pins: Pins | None) -> None:
        """Only read its files, to raise their problems, when a bad DEM or pins prevent `load`.

        A kind without files has nothing to check.
        """
