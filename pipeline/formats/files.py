"""Which files on disk make up an input. Needs no GDAL, so that a rerun can ask at once."""

import glob
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

# Beside a file of the same stem, these change how it is read.
SIDECARS = ".shx .dbf .prj .cpg .hdr .sgrd .rdc .ige .tfw .tifw .wld .blw .j2w .map .mid .gfs"
# So do these, added to its whole name.
ENDINGS = (".aux.xml", ".hdr", ".msk", "-wal")
NEVER_TILES = (*SIDECARS.split(), ".xml", ".msk", ".ovr", ".qml", ".aux", ".rrd")
VRT_SOURCES = ("SourceFilename", "SourceDataset", "SrcDataSource")


def expand(path: Path) -> list[Path]:
    """Return the path itself, or the matches of a glob in sorted order."""
    if path.exists():
        return [path]
    # Brackets are common in Windows folder names, so only * and ? are patterns.
    found = glob.glob(str(path).replace("[", "[[]"), recursive=True)  # noqa: PTH207
    return [match for match in sorted(map(Path, found)) if match.suffix.lower() not in NEVER_TILES]


def members(path: Path) -> list[Path]:
    """Return every file whose content decides what is read from `path`."""
    seen: dict[Path, Path] = {}
    waiting = expand(path)
    while waiting:
        file = waiting.pop(0)
        if file.exists() and file.resolve() not in seen:
            seen[file.resolve()] = file
            # Sidecars lie beside a link, not beside what it leads to.
            waiting += sorted(file.iterdir()) if file.is_dir() else _companions(file)
    return [file for file in seen if file.is_file() and file.stat().st_size]


def _companions(file: Path) -> list[Path]:
    endings = SIDECARS.split() + ([".dat"] if file.suffix.lower() == ".tab" else [])
    beside = [file.with_suffix(case) for end in endings for case in (end, end.upper())]
    beside += [file.with_name(file.name + ending) for ending in ENDINGS]
    if file.suffix.lower() == ".adf":  # An ArcGIS grid is its whole folder.
        beside += sorted(file.parent.glob("*.adf"))
    if file.suffix.lower() == ".vrt":
        with suppress(ElementTree.ParseError):  # The reader reports it.
            named = (e.text for e in ElementTree.parse(file).iter() if e.tag in VRT_SOURCES)
            beside += [file.resolve().parent / text for text in named if text]
    return beside
