"""Uses the installed plugin in real QGIS as a user would, and prints what happened as JSON.

Run by the Python that has QGIS. Its arguments are the plugins folder and the test's own folder.
"""

import csv
import json
import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from qgis import core, gui
from qgis.PyQt import sip
from qgis.PyQt.QtCore import QEventLoop

PLUGINS, FOLDER = map(Path, sys.argv[1:])
INPUTS = FOLDER / "inputs"
OUT = FOLDER / "結果 one"
CRS = "EPSG:3826"


class Feedback(core.QgsProcessingFeedback):
    """Keeps what the dialog would show, and presses Cancel when the named stage begins."""

    def __init__(self, cancel_at=None):
        super().__init__()
        self.cancel_at = cancel_at
        self.errors = []
        self.percents = []

    def setProgressText(self, text):
        self.percents.append(self.progress())
        if text == self.cancel_at:
            self.cancel()

    def reportError(self, error, fatalError=False):
        self.errors.append(error)


def new_context():
    context = core.QgsProcessingContext()
    context.setProject(core.QgsProject.instance())
    return context


class DialogContext(gui.QgsProcessingContextGenerator):
    """Lets a dialog's widgets find the project's layers."""

    def __init__(self):
        super().__init__()
        self.context = new_context()

    def processingContext(self):
        return self.context


def run(name, parameters, cancel_at=None):
    """Run an algorithm in the background, as its dialog does."""
    algorithm = core.QgsApplication.processingRegistry().createAlgorithmById(f"rillmap:{name}")
    context = new_context()
    feedback = Feedback(cancel_at)
    task = core.QgsProcessingAlgRunnerTask(algorithm, parameters, context, feedback)
    found = {"errors": feedback.errors, "percents": feedback.percents}
    loop = QEventLoop()
    task.executed.connect(lambda ok, results: found.update(ok=ok, results=results))
    task.executed.connect(loop.quit)
    core.QgsApplication.taskManager().addTask(task)
    loop.exec()
    return found | {"layers": loaded_layers()}


def loaded_layers():
    layers = []
    for node in core.QgsProject.instance().layerTreeRoot().findLayers():
        layer = node.layer()
        layers.append(
            {
                "name": node.name(),
                "file": Path(layer.source()).name,
                "group": node.parent().name(),
                "valid": layer.isValid(),
                "visible": node.isVisible(),
                "renderer": layer.renderer().type(),
            }
        )
    return layers


def result_files():
    files = (path for path in OUT.rglob("*") if path.is_file() and path.name != "lock")
    return {path: path.read_bytes() for path in files}


def open_result_files():
    """These are the files that Windows would lock."""
    found = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(OSError):
            found.add(descriptor.readlink())
    return sorted(path.name for path in found if path.is_relative_to(OUT))


def watch_closing():
    """Return a list that gets the open files before and after the plugin closes its layers."""
    from rillmap_qgis.closed_layers import ClosedLayers

    close = ClosedLayers.close
    seen = []

    def watched(self, files):
        seen.append(open_result_files())
        close(self, files)
        seen.append(open_result_files())

    ClosedLayers.close = watched
    return seen


def add(layer):
    assert layer.isValid(), layer.source()
    core.QgsProject.instance().addMapLayer(layer, False)
    return layer


def vector(name):
    return add(core.QgsVectorLayer(str(INPUTS / name), Path(name).stem))


def raster(path):
    return add(core.QgsRasterLayer(str(path), path.stem))


def csv_pins():
    """A CSV layer, filtered to leave one site out."""
    address = f"{(INPUTS / 'pins.csv').as_uri()}?type=csv&xField=x&yField=y&crs={CRS}"
    layer = add(core.QgsVectorLayer(address, "pins", "delimitedtext"))
    layer.setSubsetString("site <> 'S30'")
    return layer


def memory_gauges():
    """A memory layer, with a column that a GeoPackage would take for its own."""
    layer = add(
        core.QgsVectorLayer(f"Point?crs={CRS}&field=fid:string&field=mm:double", "雨/量", "memory")
    )
    with (INPUTS / "gauges.csv").open() as file:
        for row in csv.DictReader(file):
            feature = core.QgsFeature(layer.fields())
            feature.setAttributes(["gauge", float(row["mm"])])
            feature.setGeometry(core.QgsGeometry.fromWkt(row["geometry"]))
            layer.dataProvider().addFeature(feature)
    return layer


def selected_zone():
    layer = vector("geology.gpkg")
    layer.selectByExpression("rock = 'shale'")
    return core.QgsProcessingFeatureSourceDefinition(layer.id(), selectedFeaturesOnly=True)


def map_parameters():
    dem = raster(INPUTS / "no_crs.tif")
    dem.setCrs(core.QgsCoordinateReferenceSystem(CRS))
    roads = vector("roads.shp")  # It has lost its .prj.
    roads.setCrs(core.QgsCoordinateReferenceSystem(CRS))
    geology = vector("geology.gpkg")
    geology.setRenderer(core.QgsCategorizedSymbolRenderer("rock", []))
    temporary = Path(core.QgsProcessingUtils.generateTempFilename("ndvi.tif"))
    shutil.copy(INPUTS / "ndvi.tif", temporary)
    use = raster(INPUTS / "use.tif")
    use.setName("ndvi")
    return {
        "DEM": dem,
        "PINS": csv_pins(),
        "VALUE": "rate",
        "UNIT": "cm/yr",
        "ID": "site",
        "BOUNDARY": str(INPUTS / "boundary.gpkg"),
        "ROADS": roads,
        "GAUGES": memory_gauges(),
        "RAIN": "mm",
        "RASTERS": [raster(temporary)],
        "CLASS_RASTERS": [use],
        "POLYGONS": [geology],
        "SURVEY": ["cover"],
        "SHARES": ["cover", "bare", "0,1", "cover", "natural", 0.9, "", "", ""],
        "BULK_DENSITY": 1.4,
        "ZONES": selected_zone(),
        "ZONE_NAME": "rock",
        "TITLE": 'Synthetic "A" \\ <b>\n[pins]',
        "TERRAIN": [0],
        "MODELS": "linear",
        "OUTPUT": str(OUT),
    }


def changed_in_qgis():
    """Return the settings for layers that QGIS shows otherwise than their files have them."""
    from rillmap_qgis.raster_inputs import raster_settings
    from rillmap_qgis.vector_inputs import vector_settings

    vectors = {"filtered": vector("geology.gpkg"), "edited": vector("editable.gpkg")}
    vectors["filtered"].setSubsetString("rock = 'sandstone'")
    vectors["edited"].startEditing()
    vectors["edited"].changeAttributeValue(1, vectors["edited"].fields().indexOf("rock"), "slate")
    vectors["big5"] = vector("big5.shp")
    vectors["big5"].setProviderEncoding("Big5")
    found = {
        name: vector_settings(layer, ["rock"], FOLDER, Feedback())
        for name, layer in vectors.items()
    }
    vectors["edited"].rollBack()
    for name, ends in (("one_nodata", (10, 10)), ("nodata_range", (10, 20))):
        layer = raster(INPUTS / "use.tif")
        layer.dataProvider().setUserNoDataValue(1, [core.QgsRasterRange(*ends)])
        found[name] = raster_settings(layer, FOLDER, Feedback())
    return found


def rates_field_in_dialog(parameters):
    """Return what the dialog's picker of rates holds, and whether Run would accept it."""
    algorithm = core.QgsApplication.processingRegistry().createAlgorithmById("rillmap:map")
    dialog = DialogContext()
    context = dialog.context
    registry = gui.QgsGui.processingGuiRegistry()
    standard = gui.QgsProcessingGui.WidgetType.Standard
    picker = registry.createParameterWidgetWrapper(algorithm.parameterDefinition("VALUE"), standard)
    pins = registry.createParameterWidgetWrapper(algorithm.parameterDefinition("PINS"), standard)
    widgets = [wrapper.createWrappedWidget(context) for wrapper in (pins, picker)]
    picker.registerProcessingContextGenerator(dialog)
    picker.postInitialize([pins, picker])

    def state():
        chosen = {"VALUE": picker.parameterValue() or None}
        is_accepted, _ = algorithm.checkParameterValues(parameters | chosen, context)
        return [chosen["VALUE"], is_accepted]

    pins.setParameterValue(parameters["PINS"].id(), context)
    found = {"at_first": state()}
    picker.setParameterValue("rate", context)
    found["chosen"] = state()
    pins.setParameterValue(parameters["GAUGES"].id(), context)
    found["other_layer"] = state()
    for widget in widgets:
        sip.delete(widget)  # None may outlive QGIS.
    return found


def use_plugin():
    parameters = map_parameters()
    found = {"changed": changed_in_qgis(), "map": run("map", parameters)}
    assert found["map"]["ok"], found["map"]["errors"]
    found["rates_field"] = rates_field_in_dialog(parameters)
    shutil.copytree(OUT, FOLDER / "first")

    before = result_files()
    found["cancel"] = run("map", parameters | {"BULK_DENSITY": 1.2}, cancel_at="Reading inputs")
    found["cancel"]["unchanged"] = result_files() == before
    found["bad"] = run("map", parameters | {"SHARES": ["cover", "bare", "0.5"]})
    found["bad"]["project_kept"] = (OUT / "project.toml").read_bytes() == before[
        OUT / "project.toml"
    ]

    # The user loads a map for themselves, extends the project, and runs it on a new DEM.
    own = core.QgsRasterLayer(str(OUT / "maps" / "erosion.tif"), "My copy")
    own.renderer().setOpacity(0.5)
    core.QgsProject.instance().addMapLayer(own)
    with (OUT / "project.toml").open("a") as project:
        project.write("\n[new_sites]\ncount = 0\n")
    dem = raster(INPUTS / "higher.tif")
    dem.setCrs(core.QgsCoordinateReferenceSystem(CRS))
    for layer in core.QgsProject.instance().mapLayers().values():
        if isinstance(layer, core.QgsVectorLayer):
            list(layer.getFeatures())  # As drawing does, this opens the file a second time.
    open_files = watch_closing()
    found["run"] = run(
        "run", {"PROJECT": str(OUT / "project.toml"), "DEM": dem, "OUTPUT": str(OUT)}
    )
    found["run"].update(open_files=open_files, own_opacity=own.renderer().opacity())
    return found


def main():
    application = core.QgsApplication([], True)
    application.initQgis()
    sys.path.insert(0, str(PLUGINS))
    import rillmap_qgis

    plugin = rillmap_qgis.classFactory(None)
    plugin.initGui()
    # QGIS on Windows sets these, and the first alone stops any other Python.
    os.environ.update(PYTHONHOME=str(FOLDER), PYTHONPATH=str(FOLDER))
    os.environ.pop("GDAL_PAM_ENABLED", None)
    print(json.dumps(use_plugin(), default=str), flush=True)
    core.QgsProject.instance().clear()
    plugin.unload()
    application.exitQgis()


if __name__ == "__main__":
    main()
