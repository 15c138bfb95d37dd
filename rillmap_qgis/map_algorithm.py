"""rillmap:map, which makes a project file from layers in QGIS and runs it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from qgis.core import (
    QgsProcessing,
    QgsProcessingParameterBoolean,
    QgsProcessingParameterEnum,
    QgsProcessingParameterFeatureSource,
    QgsProcessingParameterField,
    QgsProcessingParameterMatrix,
    QgsProcessingParameterMultipleLayers,
    QgsProcessingParameterNumber,
    QgsProcessingParameterRasterLayer,
    QgsProcessingParameterString,
)

from .algorithm import RillmapAlgorithm
from .answers import Answers
from .map_settings import TERRAIN_KINDS, USUAL_TERRAIN, project_settings
from .project_file import saved_project

POINTS = QgsProcessing.SourceType.TypeVectorPoint
POLYGONS = QgsProcessing.SourceType.TypeVectorPolygon
ANY_GEOMETRY = QgsProcessing.SourceType.TypeVectorAnyGeometry
RASTERS = QgsProcessing.SourceType.TypeRaster


class MapAlgorithm(RillmapAlgorithm):
    NAME = "map"
    TITLE = "Map erosion"
    HELP = (
        "Maps soil erosion from a <b>DEM</b> and the <b>rates</b> measured at ten or more pin "
        "sites. All else is optional.\n"
        "<b>Unit</b>: left blank, it is the one in the field's name, or else mm/yr. Rates by "
        "depth need a <b>bulk density</b> to give tonnes.\n"
        "<b>Polygon layers</b> use the field that they are coloured by, unless you name their "
        "fields in the table.\n"
        "<b>Survey fields</b> hold what the crew saw at each site, such as bare or natural. Pins "
        "are seldom a fair sample, so give each class's <b>share of the land</b>, summing to 1 "
        "or 100. Without shares, tonnes are given only as a range.\n"
        "The output folder gets the maps, a report, and a <b>project.toml</b> for <i>Run a "
        "project file</i>. Choose a folder to keep them: a temporary one goes when QGIS closes."
    )

    def add_inputs(self) -> None:
        self.addParameter(QgsProcessingParameterRasterLayer("DEM", "DEM"))
        self._add_pins()
        self._add_layer("BOUNDARY", "Watershed boundary", POLYGONS)
        self._add_factors()
        self._add_survey()
        self._add_totals()
        self._add_rare_settings()

    @contextmanager
    def command(self, answers: Answers) -> Iterator[list[str]]:
        with saved_project(project_settings(answers), answers.out) as project:
            if project.name != "project.toml":
                answers.feedback.pushWarning(
                    "Your own project.toml in this folder is kept, and is not used for this run."
                )
            answers.feedback.pushInfo(f"The settings are saved in {project}")
            yield ["run", str(project)]

    def _add_pins(self) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource("PINS", "Pin sites", [POINTS]))
        rates = _field("VALUE", "Field of erosion rates", "PINS", optional=False)
        # With no default, QGIS chooses the first field, and an id or a coordinate would be mapped.
        rates.setDefaultValue("")
        self.addParameter(rates)
        label = "Unit of the rates, such as mm/yr or t/ha/yr"
        self.addParameter(QgsProcessingParameterString("UNIT", label, optional=True))
        self.addParameter(_field("ID", "Field of site names", "PINS"))

    def _add_factors(self) -> None:
        self._add_layer("ROADS", "Roads", ANY_GEOMETRY)
        self._add_layer("RIVERS", "Rivers", ANY_GEOMETRY)
        self._add_layer("GAUGES", "Rain gauges", POINTS)
        self.addParameter(_field("RAIN", "Field of mean annual rain", "GAUGES"))
        self._add_layers("RASTERS", "Rasters of quantities, such as NDVI", RASTERS)
        self._add_layers("CLASS_RASTERS", "Rasters of classes, such as land cover", RASTERS)
        self._add_layers("POLYGONS", "Polygon layers, such as geology", POLYGONS)
        headers = ["Layer", "Field", "class or quantity"]
        self._add_table("POLYGON_FIELDS", "Fields of those polygon layers", headers)

    def _add_survey(self) -> None:
        survey = _field("SURVEY", "Survey fields of the pin sites", "PINS")
        survey.setAllowMultiple(True)
        self.addParameter(survey)
        headers = ["Survey field", "Class", "Share"]
        self._add_table("SHARES", "Share of the land in each survey class", headers)

    def _add_totals(self) -> None:
        label = "Bulk density of the soil, in g/cm³"
        decimal = QgsProcessingParameterNumber.Type.Double
        density = QgsProcessingParameterNumber("BULK_DENSITY", label, decimal, optional=True)
        density.setMinimum(0)
        density.setMetadata({"widget_wrapper": {"decimals": 2}})
        self.addParameter(density)
        self._add_layer("ZONES", "Zones for totals, such as villages", POLYGONS)
        self.addParameter(_field("ZONE_NAME", "Field of zone names", "ZONES"))

    def _add_rare_settings(self) -> None:
        self.add_advanced(QgsProcessingParameterString("TITLE", "Title", optional=True))
        self.add_height_unit()
        self.add_advanced(_field("ERROR", "Field of the rates' standard errors", "PINS"))
        label = "Leave out sites that are off the DEM or off a factor"
        self.add_advanced(QgsProcessingParameterBoolean("SKIP_OUTSIDE", label, False))
        terrain = QgsProcessingParameterEnum(
            "TERRAIN",
            "Factors from the DEM",
            list(TERRAIN_KINDS.values()),
            allowMultiple=True,
            defaultValue=[list(TERRAIN_KINDS).index(kind) for kind in USUAL_TERRAIN],
        )
        self.add_advanced(terrain)
        label = "Models to compare, such as gp, rf"
        self.add_advanced(QgsProcessingParameterString("MODELS", label, optional=True))

    def _add_layer(self, name: str, label: str, kind: Any) -> None:
        self.addParameter(QgsProcessingParameterFeatureSource(name, label, [kind], optional=True))

    def _add_layers(self, name: str, label: str, kind: Any) -> None:
        self.addParameter(QgsProcessingParameterMultipleLayers(name, label, kind, optional=True))

    def _add_table(self, name: str, label: str, headers: list[str]) -> None:
        self.addParameter(QgsProcessingParameterMatrix(name, label, headers=headers, optional=True))


def _field(name: str, label: str, layer: str, optional: bool = True) -> QgsProcessingParameterField:
    """Return a picker for any field, since one odd cell makes a CSV file's numbers text."""
    return QgsProcessingParameterField(
        name, label, parentLayerParameterName=layer, optional=optional
    )
