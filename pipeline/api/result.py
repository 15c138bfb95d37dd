"""What the commands that write a folder give back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Result:
    folder: Path
    record: dict[str, Any]  # as in run.json
    unchanged: bool = False  # nothing had changed, so nothing ran

    @property
    def warnings(self) -> list[str]:
        return self.record["warnings"] + self.record["kept"]

    @property
    def report(self) -> Path:
        return self.folder / "report.html"
