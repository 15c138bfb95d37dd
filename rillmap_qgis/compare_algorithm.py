"""rillmap:compare, which shows what changed from one result to another."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qgis.core import QgsProcessingParameterFile

from .algorithm import RillmapAlgorithm
from .answers import Answers


class CompareAlgorithm(RillmapAlgorithm):
    NAME = "compare"
    TITLE = "Compare two results"
    HELP = (
        "Maps and sums up what changed between two runs: <b>after</b> minus <b>before</b>.\n"
        "Choose the output folder of each run, and a third folder for the comparison."
    )

    def add_inputs(self) -> None:
        folder = QgsProcessingParameterFile.Behavior.Folder
        self.addParameter(QgsProcessingParameterFile("BEFORE", "Result before", folder))
        self.addParameter(QgsProcessingParameterFile("AFTER", "Result after", folder))

    @contextmanager
    def command(self, answers: Answers) -> Iterator[list[str]]:
        yield ["compare", str(answers.path("BEFORE")), str(answers.path("AFTER"))]
