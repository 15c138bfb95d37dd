"""What the commands that write a folder give back."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic

from pipeline.store.record import ComparisonRecord, PlanRecord, Record, RecordFile, Rerun, RunRecord


@dataclass(frozen=True)
class Result(Generic[Record]):
    folder: Path
    file: RecordFile[Record] = field(repr=False)
    unchanged: bool = False  # Nothing had changed, so nothing ran.

    @property
    def summary(self) -> Record:
        """What was found, as typed values."""
        return self.file.record

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of run.json."""
        return json.loads(self.file.as_text())

    @property
    def rerun(self) -> Rerun:
        return self.file.manifest.rerun

    @property
    def warnings(self) -> list[str]:
        return self.summary.warnings + self.file.manifest.kept

    @property
    def report(self) -> Path:
        return self.folder / "report.html"


RunResult = Result[RunRecord]
ComparisonResult = Result[ComparisonRecord]
PlanResult = Result[PlanRecord]
