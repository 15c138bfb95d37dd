"""rillmap:run, which runs a project file as it is, or on another DEM."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from qgis.core import QgsProcessingParameterFile, QgsProcessingParameterRasterLayer

from .algorithm import RillmapAlgorithm
from .answers import Answers
from .raster_inputs import raster_file


class RunAlgorithm(RillmapAlgorithm):
    NAME = "run"
    TITLE = "Run a project file"
    HELP = (
        "Runs a <b>project.toml</b>, such as the one that <i>Map erosion</i> saves in its output "
        "folder. The file can hold settings that the dialog lacks, such as scenarios.\n"
        "In the same output folder, whatever has not changed is reused.\n"
        "To see what another DEM changes, choose it here with a new output folder, and then use "
        "<i>Compare two results</i>."
    )

    def add_inputs(self) -> None:
        toml_files = "Project files (*.toml)"
        self.addParameter(
            QgsProcessingParameterFile("PROJECT", "Project file", fileFilter=toml_files)
        )
        self.addParameter(
            QgsProcessingParameterRasterLayer("DEM", "DEM, in place of its own", optional=True)
        )
        self.add_height_unit()

    @contextmanager
    def command(self, answers: Answers) -> Iterator[list[str]]:
        arguments = ["run", str(answers.path("PROJECT"))]
        if answers.is_given("DEM"):
            dem = raster_file(answers.raster("DEM"), answers.out, answers.feedback)
            arguments += ["--dem", str(dem)]
        if unit := answers.text("Z_UNIT"):
            arguments += ["--z-unit", unit]
        yield arguments
