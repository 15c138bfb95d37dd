"""What real QGIS makes of a project or of layer files."""

import functools
import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest
from matplotlib.image import imread

# Debian's python3-qgis by default; set QGIS_PYTHON to try another release.
PYTHON = os.environ.get("QGIS_PYTHON", "/usr/bin/python3")
SCRIPT = Path(__file__).with_name("qgis_script.py")


@dataclass
class Seen:
    """`found` is the JSON that qgis_script.py printed; `png` is the map it drew."""

    found: dict
    png: Path

    @property
    def layers(self):
        return {layer["title"]: layer for layer in self.found["layers"]}

    @functools.cached_property
    def pixels(self):
        return (imread(self.png)[..., :3] * 255).round().astype(int)

    def colour_at(self, x, y):
        """Red, green and blue, 0 to 255, at a place in the project's CRS."""
        west, south, east, north = self.found["drawn_extent"]
        height, width, _ = self.pixels.shape
        row, col = (north - y) / (north - south) * height, (x - west) / (east - west) * width
        return self.pixels[int(row), int(col)].tolist()


def probe(*files, png, show=(), pdf=None):
    """Open a .qgz, or layer files top first, and draw what is visible or the titles in `show`.

    With `pdf`, the project's layout is exported there.
    """
    if not has_qgis():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"{PYTHON} has no QGIS: install python3-qgis and qgis-providers, or set QGIS_PYTHON")
    options = [f"--show={title}" for title in show]
    if pdf:
        options.append(f"--pdf={pdf}")
    done = run_python(SCRIPT, *files, png, *options)
    assert done.returncode == 0, f"QGIS exited with {done.returncode}: {done.stderr}"
    return Seen(json.loads(done.stdout.splitlines()[-1]), Path(png))


@functools.cache
def has_qgis():
    if os.name == "nt":  # The clean environment below is one for POSIX.
        return False
    return Path(PYTHON).exists() and run_python("-c", "import qgis.gui").returncode == 0


def run_python(*arguments):
    # A clean environment: this one's GDAL and PROJ settings belong to other builds.
    with tempfile.TemporaryDirectory() as home:
        return subprocess.run(
            [PYTHON, *map(str, arguments)],
            env={
                "QT_QPA_PLATFORM": "offscreen",
                "PATH": os.defpath,
                "LANG": "C.UTF-8",
                "HOME": home,
                "XDG_RUNTIME_DIR": home,
                "GDAL_PAM_ENABLED": "NO",  # or looking would leave .aux.xml files behind
            },
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
