"""A factor that the draft proposes."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.project.drafting.datasets import FoundData

MOST_FROM_A_FILE = 6  # No more factors from one file are switched on unasked.


@dataclass(frozen=True)
class Proposal:
    """A factor for the draft.

    Attributes:
        name: The name that it should have, if that is free.
        kind: Its kind in the project file.
        dataset: What it is made from.
        settings: Those other than its kind and its source.
        active: Whether it is switched on. If not, it is commented out.
        question: The TODO that is written above it, if any.
        records: The table of rain records that it also reads, if any.
        classes: The classes of a survey category.
    """

    name: str
    kind: str
    dataset: FoundData
    settings: dict[str, Any] = field(default_factory=dict)
    active: bool = True
    question: str = ""
    records: FoundData | None = None
    classes: tuple[str, ...] = ()

    def all_settings(self) -> dict[str, Any]:
        """Return the factor as the project file has it."""
        source = {} if self.kind == "survey" else self.dataset.source
        return {"kind": self.kind} | source | self.settings
