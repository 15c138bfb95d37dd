"""The QGIS Processing plugin. `rillmap plugin` copies it into QGIS.

It runs on QGIS's own Python, from 3.9, and imports only QGIS and the standard library.
"""

from typing import Any


def classFactory(iface: Any) -> Any:
    """Return the plugin. QGIS calls this, and nothing before it needs QGIS."""
    from .provider import Plugin

    return Plugin()
