"""Opens a project, or layer files (top first), in real QGIS; draws them and prints JSON.

Run by the Python that has QGIS, not the project's. Tests call it through `qgis_probe.probe`.
"""

import argparse
import json
from pathlib import Path

from qgis import core, gui
from qgis.PyQt.QtCore import QSize
from qgis.PyQt.QtGui import QColor

SIZE = QSize(900, 700)


def box(extent):
    return [extent.xMinimum(), extent.yMinimum(), extent.xMaximum(), extent.yMaximum()]


def describe_crs(crs):
    return {"valid": crs.isValid(), "authid": crs.authid(), "proj": crs.toProj()}


def describe_raster(renderer):
    if renderer.type() == "singlebandpseudocolor":
        items = renderer.shader().rasterShaderFunction().colorRampItemList()
        limits = [renderer.classificationMin(), renderer.classificationMax()]
    elif renderer.type() == "paletted":
        items, limits = renderer.classes(), None
    elif renderer.type() == "singlebandgray":
        stretch = renderer.contrastEnhancement()
        items, limits = [], [stretch.minimumValue(), stretch.maximumValue()]
    else:
        items, limits = [], None
    return {
        "range": limits,
        "values": [item.value for item in items],
        "labels": [item.label for item in items],
        "colours": [item.color.name() for item in items],
    }


def describe_vector(layer):
    renderer = layer.renderer()
    items = renderer.legendSymbolItems()
    return {
        "features": layer.featureCount(),
        "fields": layer.fields().names(),
        "fields_used": sorted(renderer.usedAttributes(core.QgsRenderContext())),
        "label_field": layer.labeling().settings().fieldName if layer.labelsEnabled() else None,
        "labels": [item.label() for item in items],
        "colours": [item.symbol().color().name() for item in items],
    }


def describe(node):
    layer = node.layer()
    found = {
        "title": node.name(),
        "group": node.parent().name(),
        "visible": node.isVisible(),
        "expanded": node.isExpanded(),
        "valid": layer is not None and layer.isValid(),
    }
    if not found["valid"]:
        return found
    found.update(source=layer.source(), crs=describe_crs(layer.crs()), renderer=None)
    if renderer := layer.renderer():
        raster = isinstance(layer, core.QgsRasterLayer)
        found.update(describe_raster(renderer) if raster else describe_vector(layer))
        found["renderer"] = renderer.type()
    return found


def open_files(project, canvas, paths):
    """As when a user drags them in: each takes the .qml beside it."""
    for path in reversed(paths):
        kind = core.QgsRasterLayer if path.suffix == ".tif" else core.QgsVectorLayer
        layer = kind(str(path), path.stem)
        project.addMapLayer(layer, False)
        project.layerTreeRoot().insertLayer(0, layer)
    bottom = project.layerTreeRoot().layerOrder()[-1]
    project.setCrs(bottom.crs())
    canvas.setExtent(bottom.extent())


def draw_map(root, canvas, path):
    settings = core.QgsMapSettings(canvas.mapSettings())
    settings.setLayers([layer for layer in root.layerOrder() if root.findLayer(layer).isVisible()])
    settings.setBackgroundColor(QColor("white"))
    settings.setOutputSize(SIZE)
    settings.setOutputDpi(96)
    job = core.QgsMapRendererSequentialJob(settings)
    job.start()
    job.waitForFinished()
    job.renderedImage().save(str(path))
    results = job.takeLabelingResults()
    labels = results.labelsWithinRect(settings.visibleExtent()) if results else []
    return {
        "drawn_extent": box(settings.visibleExtent()),
        "drawn_labels": sorted(label.labelText for label in labels),
        "errors": [error.message for error in job.errors()],
    }


def draw_legend(root, path):
    """The Layers panel, as the desktop shows it."""
    model = core.QgsLayerTreeModel(root)
    model.setFlag(core.QgsLayerTreeModel.Flag.AllowNodeChangeVisibility)
    view = gui.QgsLayerTreeView()
    view.setModel(model)
    view.resize(360, 900)
    view.grab().save(str(path))


def export_layout(project, path):
    """Export the print layout as a PDF with its text kept, and say where its items stand."""
    (layout,) = project.layoutManager().printLayouts()
    settings = core.QgsLayoutExporter.PdfExportSettings()
    settings.textRenderFormat = core.QgsRenderContext.TextFormatAlwaysText
    result = core.QgsLayoutExporter(layout).exportToPdf(str(path), settings)
    items = [item for item in layout.items() if isinstance(item, core.QgsLayoutItem)]
    return {
        "exported": result == core.QgsLayoutExporter.ExportResult.Success,
        "scale": layout.itemById("Map").scale(),
        "boxes": {item.id(): item.sceneBoundingRect().getCoords() for item in items},
    }


def inspect(arguments):
    project = core.QgsProject.instance()
    root = project.layerTreeRoot()
    # The canvas hears the project being read, and takes its view from it, as on the desktop.
    canvas = gui.QgsMapCanvas()
    canvas.setObjectName("theMapCanvas")
    project.crsChanged.connect(lambda: canvas.setDestinationCrs(project.crs()))
    canvas.freeze(True)
    canvas.resize(SIZE)
    canvas.show()
    if arguments.files[0].suffix != ".qgz":
        open_files(project, canvas, arguments.files)
    elif not project.read(str(arguments.files[0])):
        raise SystemExit(project.error())
    found = {
        "version": core.Qgis.version(),
        "title": project.title(),
        "crs": describe_crs(project.crs()),
        "canvas_crs": describe_crs(canvas.mapSettings().destinationCrs()),
        "start_extent": box(canvas.extent()),
        "default_extent": box(project.viewSettings().defaultViewExtent()),
        "layers": [describe(node) for node in root.findLayers()],
    }
    for node in root.findLayers() if arguments.show else []:
        node.setItemVisibilityChecked(node.name() in arguments.show)
        node.setExpanded(node.name() in arguments.show)
    found.update(draw_map(root, canvas, arguments.png))
    draw_legend(root, arguments.png.with_suffix(".legend.png"))
    if arguments.pdf:
        found["layout"] = export_layout(project, arguments.pdf)
    project.crsChanged.disconnect()  # frees the canvas, which must not outlive QGIS
    project.clear()
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("png", type=Path, help="the legend goes beside it, as NAME.legend.png")
    parser.add_argument("--show", action="append", help="draw only the layers of these titles")
    parser.add_argument("--pdf", type=Path, help="export the print layout to this file")
    arguments = parser.parse_args()
    application = core.QgsApplication([], True)
    application.initQgis()
    print(json.dumps(inspect(arguments)), flush=True)
    application.exitQgis()


if __name__ == "__main__":
    main()
