"""What GDAL lets pass in a shapefile: a file cut short, or text in an unstated encoding."""

import io
import zipfile
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError, listed
from pipeline.formats.opening import chosen_codec
from pipeline.formats.sources import Source

Part = Path | zipfile.Path

# Under iconv's full name for it, GDAL decodes UTF-8 as it does any code page, and so drops the
# half character that ends a field name cut to ten bytes. Under "UTF-8" such a file cannot be read.
_CHECKED_UTF8 = "UTF-8//"
# This language mark means "the code page of whoever wrote this". GDAL takes it for Latin-1.
_SYSTEM_LANGUAGE_MARK = "87"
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


def shapefile_encoding(gdal_path: str, source: Source, key: str) -> str:
    """Returns the `encoding` setting, or else the code page that GDAL finds, or else UTF-8."""
    if source.encoding:
        encoding = chosen_codec(source, key).name.replace("_", "-")
    else:
        encoding = _stated_code_page(gdal_path) or "utf-8"
    return _CHECKED_UTF8 if encoding.lower().startswith("utf-8") else encoding


def _parts(path: Part) -> dict[str, Part]:
    """Returns the files of a shapefile by their suffix, in lower case."""
    folder: Any = path.parent  # The stubs do not know that a zipped folder can be listed.
    stem = path.stem.lower()
    return {part.suffix.lower(): part for part in folder.iterdir() if part.stem.lower() == stem}


def _stated_code_page(gdal_path: str) -> str | None:
    import fiona  # Unlike pyogrio, it tells where GDAL found the code page.

    try:
        with fiona.open(gdal_path) as layer:
            found = layer.tags(ns="SHAPEFILE")
    except fiona.errors.FionaError:
        return None  # The reader reports what is wrong with the file.
    from_cpg = found.get("ENCODING_FROM_CPG", "")
    if from_cpg.startswith("ANSI "):  # ArcGIS writes "ANSI 1252", which GDAL passes over.
        return from_cpg.replace("ANSI ", "CP")
    if not from_cpg and found.get("LDID_VALUE") == _SYSTEM_LANGUAGE_MARK:
        return None
    return found.get("SOURCE_ENCODING")


def _is_cut_short(shp: Part) -> bool:
    with shp.open("rb") as file:
        header = file.read(_LENGTH_IN_HEADER.stop)
        stated_bytes = 2 * int.from_bytes(header[_LENGTH_IN_HEADER], "big")
        return file.seek(0, io.SEEK_END) < stated_bytes
