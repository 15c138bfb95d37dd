"""What GDAL lets pass in a shapefile: a file cut short, or text in an unstated encoding."""

import codecs
import io
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyogrio

from pipeline.core.errors import InputError, listed
from pipeline.formats.opening import chosen_codec
from pipeline.formats.sources import Source

Part = Path | zipfile.Path

# Text read in this encoding keeps its bytes, and reading it never fails.
ANY_BYTES = "ISO-8859-1"
# This language mark means "the code page of whoever wrote this". GDAL takes it for Latin-1.
_SYSTEM_LANGUAGE_MARK = bytes([87])
_LANGUAGE_MARK_IN_HEADER = slice(29, 30)  # of the .dbf file
_LENGTH_IN_HEADER = slice(24, 28)  # of the .shp file, in words of two bytes


def check_whole(path: Part, source: Source, needs_columns: bool) -> None:
    """Stops if a shapefile lacks one of its files, or is cut short."""
    parts = _parts(path)
    needed = [".shp", ".shx", ".dbf"] if needs_columns else [".shp", ".shx"]
    if missing := [suffix for suffix in needed if suffix not in parts]:
        raise InputError(
            f"{source.path.name}: the shapefile lacks its {listed(missing)} file. "
            "Copy all of its files (.shp, .shx, .dbf, .prj, .cpg) into one folder."
        )
    if _is_cut_short(parts[".shp"]):
        raise InputError(f"{source.path.name}: the .shp file is cut short. Copy it again.")


def shapefile_codec(path: Part, gdal_path: str, source: Source, key: str) -> str | None:
    """Returns the `encoding` setting, or None if GDAL finds a code page itself, or else UTF-8."""
    if source.encoding:
        return chosen_codec(source, key).name
    parts = _parts(path)
    cpg = parts[".cpg"].read_text(ANY_BYTES).strip().upper() if ".cpg" in parts else ""
    if cpg.startswith("ANSI "):  # ArcGIS writes "ANSI 1252", which GDAL passes over.
        with suppress(LookupError):
            return codecs.lookup(cpg.replace("ANSI ", "CP")).name
    if cpg.startswith(("UTF-8", "UTF8")):
        return "utf-8"
    if not cpg and _language_mark(parts[".dbf"]) == _SYSTEM_LANGUAGE_MARK:
        return "utf-8"
    # GDAL promises text in UTF-8 only if it knows which code page to convert it from.
    is_converted = pyogrio.read_info(gdal_path)["encoding"] == "UTF-8"
    return None if is_converted else "utf-8"


def decoded(text: str, codec: str) -> str:
    """Decodes text that was read as `ANY_BYTES`, less any half character at its end.

    A shapefile cuts a field's name to ten bytes, and on Windows GDAL cannot decode what is left.
    """
    return codecs.getincrementaldecoder(codec)().decode(text.encode(ANY_BYTES), final=False)


def _parts(path: Part) -> dict[str, Part]:
    """Returns the files of a shapefile by their suffix, in lower case."""
    folder: Any = path.parent  # The stubs do not know that a zipped folder can be listed.
    stem = path.stem.lower()
    return {part.suffix.lower(): part for part in folder.iterdir() if part.stem.lower() == stem}


def _language_mark(dbf: Part) -> bytes:
    with dbf.open("rb") as file:
        return file.read(_LANGUAGE_MARK_IN_HEADER.stop)[_LANGUAGE_MARK_IN_HEADER]


def _is_cut_short(shp: Part) -> bool:
    with shp.open("rb") as file:
        header = file.read(_LENGTH_IN_HEADER.stop)
        stated_bytes = 2 * int.from_bytes(header[_LENGTH_IN_HEADER], "big")
        return file.seek(0, io.SEEK_END) < stated_bytes
