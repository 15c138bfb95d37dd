"""What the algorithms share: an output folder, a run of rillmap, and loading its result."""

from __future__ import annotations

import re
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from qgis.core import (
    QgsProcessingAlgorithm,
    QgsProcessingException,
    QgsProcessingOutputHtml,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterDefinition,
    QgsProcessingParameterFolderDestination,
    QgsProcessingParameterString,
)
from qgis.PyQt.QtGui import QIcon

from .answers import Answers
from .closed_layers import ClosedLayers
from .command import Cancelled, Failed, Outcome, run_rillmap
from .main_thread import in_main_thread
from .results import link_to_report, load_result


class RillmapAlgorithm(QgsProcessingAlgorithm):
    """One rillmap command. A subclass gives its inputs, and turns them into arguments."""

    NAME: str
    TITLE: str
    HELP: str  # Each line is a paragraph of HTML.

    def add_inputs(self) -> None:
        """Add the parameters that come before the output folder."""
        raise NotImplementedError

    def command(self, answers: Answers) -> AbstractContextManager[list[str]]:
        """Give the command's arguments, all but --out. The command runs within this context."""
        raise NotImplementedError

    def name(self) -> str:
        return self.NAME

    def displayName(self) -> str:
        return self.TITLE

    def shortHelpString(self) -> str:
        return self.HELP

    def tags(self) -> list[str]:
        return ["soil", "erosion", "pins", "watershed"]

    def icon(self) -> QIcon:
        return QIcon(str(Path(__file__).with_name("icon.svg")))

    def createInstance(self) -> RillmapAlgorithm:
        return type(self)()

    def initAlgorithm(self, config: Any = None) -> None:
        self.add_inputs()
        self.addParameter(QgsProcessingParameterBoolean("LOAD", "Load the maps into QGIS", True))
        self.addParameter(QgsProcessingParameterFolderDestination("OUTPUT", "Output folder"))
        self.addOutput(QgsProcessingOutputHtml("REPORT", "rillmap report"))

    def add_advanced(self, parameter: QgsProcessingParameterDefinition) -> None:
        """Add a parameter to the part of the dialog that starts folded."""
        parameter.setFlags(parameter.flags() | QgsProcessingParameterDefinition.Flag.FlagAdvanced)
        self.addParameter(parameter)

    def add_height_unit(self) -> None:
        label = "Unit of the DEM's heights, such as m or ft"
        self.add_advanced(QgsProcessingParameterString("Z_UNIT", label, optional=True))

    def processAlgorithm(self, parameters: dict[str, Any], context: Any, feedback: Any) -> Any:
        answers = Answers(self, parameters, context, feedback)
        try:
            outcome = self._run(answers)
            feedback.pushCommandInfo(_with_spaces_kept(outcome.summary))
            if context.project() and answers.is_ticked("LOAD"):
                for project_file in outcome.projects:
                    in_main_thread(load_result, project_file, context.project())
                in_main_thread(link_to_report, outcome.report)
        except Cancelled:
            raise QgsProcessingException("Stopped. Any earlier result is unchanged.") from None
        except (Failed, OSError) as failure:
            raise QgsProcessingException(str(failure)) from None
        feedback.setProgress(100)
        return {"OUTPUT": str(answers.out), "REPORT": str(outcome.report)}

    def _run(self, answers: Answers) -> Outcome:
        layers = ClosedLayers()

        def close_files(files: list[Path]) -> None:
            in_main_thread(layers.close, files)

        try:
            with self.command(answers) as arguments:
                arguments += ["--out", str(answers.out)]
                return run_rillmap(arguments, answers.feedback, close_files)
        finally:
            if layers.any_closed:
                in_main_thread(layers.reopen)


def _with_spaces_kept(text: str) -> str:
    """The log is HTML, which would close up the spaces that align a table."""
    return re.sub(" {2,}", lambda spaces: "\N{NO-BREAK SPACE}" * len(spaces[0]), text)
