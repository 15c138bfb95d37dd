"""Which code is running: a result made by other code is never reused."""

import hashlib
import platform
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy from importlib.metadata import PackageNotFoundError, version

VERSION = "0.2.0"
LIBRARIES = (
    "numpy scipy pandas scikit-learn numba rasterio geopandas pyogrio fiona shapely pyproj "
    "python-calamine matplotlib"
)


@cache
def versions() -> dict[str, str]:
    found = {"rillmap": VERSION, "python": platform.python_version()}
    for name in LIBRARIES.split():
        with suppress(PackageNotFoundError):  # fiona is optional.
            found[name] = version(name)
    return found


@cache
def code_digest() -> str:
    """Changes with any edit to rillmap, and with the libraries' versions."""
    package = Path(__file__).parent.parent
    digest = hashlib.sha256(repr(versions()).encode())
    for file in sorted([*package.rglob("*.py"), *package.rglob("*.j2")]):
        digest.update(file.read_bytes())
    return digest.hexdigest()
