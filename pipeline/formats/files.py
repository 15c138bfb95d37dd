"""Which files on disk make up an input. Needs no GDAL, so that a rerun can ask at once."""

import glob
import re
from collections import defaultdict, deque
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

# A glob such as "tiles/*" also matches these, which only describe a tile.
NEVER_TILES = (
    *(".shx", ".dbf", ".prj", ".cpg", ".hdr", ".sgrd", ".rdc", ".ige", ".gri", ".map", ".mid"),
    *(".tfw", ".tifw", ".wld", ".blw", ".j2w", ".gfs", ".xml", ".msk", ".ovr", ".qml", ".aux"),
    ".rrd",
)
# Any file named after an input may change how it is read, unless it has one of these endings.
# An ending that is missing here costs a needless rerun at worst.
NEVER_SIDECARS = (
    *(".tif", ".tiff", ".asc", ".img", ".nc", ".vrt", ".zip", ".gz", ".ovr", ".lock", "-shm"),
    *(".shp", ".gpkg", ".geojson", ".kml", ".csv", ".xlsx", ".xls", ".ods", ".toml", ".json"),
    *(".qml", ".qgz", ".qgs", ".html", ".pdf", ".png", ".log"),
)
VRT_SOURCES = ("SourceFilename", "SourceDataset", "SrcDataSource")


def expand(path: Path) -> list[Path]:
    """Return the path itself, or the matches of a glob in sorted order."""
    if path.exists():
        return [path]
    # Brackets are common in Windows folder names, so only * and ? are patterns.
    found = glob.glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    return [match for match in sorted(map(Path, found)) if match.suffix.lower() not in NEVER_TILES]


def members(path: Path, also_read: Iterable[Path] = ()) -> list[Path]:
    """Return every file that may decide what is read from `path`, given some that are known to.

    A source that is not on disk, such as a VRT's missing or remote member, is returned too.
    """
    index_of = cache(_index_by_stem)
    seen: dict[Path, None] = {}
    waiting = deque([*expand(path), *also_read])
    while waiting:
        file = waiting.popleft()
        # Sidecars lie beside a link, and not beside what it leads to.
        file = file.parent.resolve() / file.name
        if file in seen:
            continue
        seen[file] = None
        if file.is_dir():
            waiting += sorted(file.iterdir())
            waiting += _sidecars(file, index_of(file.parent))
        elif file.is_file():
            waiting += _sidecars(file, index_of(file.parent))
            waiting += _vrt_sources(file)
    return [file for file in seen if not (file.is_dir() or _is_empty(file))]


def file_behind(address: str, folder: Path = Path()) -> Path | None:
    """Return what is on disk for a GDAL address, such as NETCDF:"a.nc":z or /vsizip/a.zip/b.tif."""
    name = address
    if quoted := re.search(r'"(.+)"', name):
        name = quoted[1]
    elif prefixed := re.match(r"\w{2,}:(?://)?((?:[A-Za-z]:)?[^:?]+)", name):
        name = prefixed[1]
    archive = re.match(r"(?:/?/vsi(?:zip|gzip|tar|7z|rar)(?=/))+/(.+)", name)
    if archive is None:
        return folder / name if (folder / name).exists() else None
    member = folder / archive[1].replace("{", "").replace("}", "")
    return next((file for file in (member, *member.parents) if file.is_file()), None)


def _is_empty(file: Path) -> bool:
    """QGIS leaves an empty journal beside a GeoPackage that it has only opened."""
    return file.is_file() and not file.stat().st_size


def _first_stem(file: Path) -> str:
    return file.name.casefold().partition(".")[0]


def _index_by_stem(folder: Path) -> dict[str, list[Path]]:
    """List a folder once, however many tiles it holds."""
    index = defaultdict(list)
    for file in sorted(folder.glob("*")):
        index[_first_stem(file)].append(file)
    return index


def _sidecars(file: Path, index: dict[str, list[Path]]) -> list[Path]:
    """Return the files named after this one: for dem.asc, both dem.prj and dem.asc.aux.xml."""
    if file.name.casefold() == "hdr.adf":  # An ArcGIS grid is its whole folder.
        return sorted(file.parent.glob("*.[aA][dD][fF]"))
    if file.suffix.casefold() == ".adf":
        return index.get("hdr", [])
    found = []
    for other in index.get(_first_stem(file), []):
        name = other.name.casefold()
        shares_stem = other.stem.casefold() == file.stem.casefold()
        extends_name = name.startswith(file.name.casefold())
        if (shares_stem or extends_name) and not name.endswith(NEVER_SIDECARS) and other.is_file():
            found.append(other)
    return found


def _vrt_sources(file: Path) -> list[Path]:
    """GDAL's own list leaves out some of a VRT's sources, and pyogrio gives none for a layer."""
    if file.suffix.casefold() != ".vrt":
        return []
    try:
        elements = ElementTree.parse(file).iter()
    except ElementTree.ParseError, OSError:
        return []  # The reader reports it.
    folder = file.resolve().parent
    found = []
    for element in elements:
        if element.tag in VRT_SOURCES and element.text:
            address = element.text.strip()
            # A relative name is from the VRT or from the working folder, as an attribute says.
            candidates = [file_behind(address, folder), file_behind(address)]
            found += [source for source in candidates if source] or [folder / address]
    return found
