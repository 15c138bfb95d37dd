"""Shows a result in the open project, styled and grouped as in the result's own project."""

from __future__ import annotations

import html
from pathlib import Path

from qgis import utils
from qgis.core import Qgis, QgsLayerTree, QgsLayerTreeGroup, QgsLayerTreeNode, QgsProject
from qgis.PyQt.QtCore import QUrl

from .command import Failed

# Marks the groups and layers that the plugin has loaded, with the folder that they came from.
FOLDER_PROPERTY = "rillmap/folder"
MESSAGE_SECONDS = 30


def load_result(project_file: Path, project: QgsProject) -> None:
    """Add the result's layers as one group, in place of those last loaded from its folder."""
    result = QgsProject()
    if not result.read(str(project_file), QgsProject.ReadFlag.FlagDontLoadLayouts):
        raise Failed(f"{project_file}: QGIS cannot open it ({result.error()}).")
    folder = project_file.parent.resolve()
    mark = str(folder)
    _remove_marked(project.layerTreeRoot(), mark, project)
    group = project.layerTreeRoot().insertGroup(0, f"{result.title()} ({folder.name})")
    group.setCustomProperty(FOLDER_PROPERTY, mark)
    _copy_children(result.layerTreeRoot(), group, mark, project)
    result.clear()


def link_to_report(report: Path) -> None:
    """Put a link in the message bar, where there is a desktop."""
    if utils.iface:
        address = html.escape(bytes(QUrl.fromLocalFile(str(report)).toEncoded()).decode())
        link = f'Finished. <a href="{address}">Open the report</a>.'
        bar = utils.iface.messageBar()
        bar.pushMessage("rillmap", link, Qgis.MessageLevel.Success, MESSAGE_SECONDS)


def _copy_children(
    source: QgsLayerTreeGroup, target: QgsLayerTreeGroup, mark: str, project: QgsProject
) -> None:
    for node in source.children():
        if QgsLayerTree.isGroup(node):
            copy = target.addGroup(node.name())
            _copy_children(node, copy, mark, project)
            copy.setIsMutuallyExclusive(node.isMutuallyExclusive())
        else:
            # A clone has a new id. Every result's project uses the same ones.
            layer = node.layer().clone()
            project.addMapLayer(layer, False)
            copy = target.addLayer(layer)
        _copy_state(node, copy)
        copy.setCustomProperty(FOLDER_PROPERTY, mark)


def _copy_state(node: QgsLayerTreeNode, copy: QgsLayerTreeNode) -> None:
    for name in node.customProperties():
        copy.setCustomProperty(name, node.customProperty(name))
    copy.setItemVisibilityChecked(node.itemVisibilityChecked())
    copy.setExpanded(node.isExpanded())


def _remove_marked(group: QgsLayerTreeGroup, mark: str, project: QgsProject) -> None:
    """Remove what was loaded from a folder. A group stays if the user has put a layer in it."""
    for node in group.children():
        is_marked = node.customProperty(FOLDER_PROPERTY) == mark
        if QgsLayerTree.isGroup(node):
            _remove_marked(node, mark, project)
            if is_marked and not node.children():
                group.removeChildNode(node)
        elif is_marked:
            layer_id = node.layerId()
            group.removeChildNode(node)
            project.removeMapLayer(layer_id)
