"""What GDAL lets pass in a shapefile: a file cut short, or text in an unstated encoding."""

import codecs
import io
import re
import zipfile
from pathlib import Path
from typing import Any

from pipeline.core.errors import InputError, listed
from pipeline.formats.opening import check_encoding
from pipeline.formats.sources import Source

Part = Path | zipfile.Path

# Language marks of a .dbf that say nothing: none, or "the code page of whoever wrote this".
_UNMARKED = (b"", b"\x00", b"\x57")


def inspect_shapefile(path: Part, source: Source, key: str, needs_columns: bool) -> str | None:
    """Checks that it is whole, and gives its encoding; None where the .dbf's own mark says it."""
    folder: Any = path.parent  # the stubs do not know that a zipped folder can be listed
    stem = path.name[:-4].lower()
    parts = {p.name[-4:].lower(): p for p in folder.iterdir() if p.name[:-4].lower() == stem}
    needed = [".shp", ".shx", ".dbf"] if needs_columns else [".shp", ".shx"]
    if missing := [part for part in needed if part not in parts]:
        raise InputError(
            f"{source.path.name}: the shapefile lacks its {listed(missing)} file. "
            "Copy all of its files (.shp, .shx, .dbf, .prj, .cpg) into one folder."
        )
    if _is_cut_short(parts[".shp"]):
        raise InputError(f"{source.path.name}: the .shp file is cut short. Copy it again.")
    if source.encoding or not needs_columns:
        return check_encoding(source, key) or "utf-8"
    if ".cpg" in parts and (stated := _code_page(parts[".cpg"])):
        return stated
    with parts[".dbf"].open("rb") as file:
        return "utf-8" if file.read(30)[29:] in _UNMARKED else None


def _is_cut_short(shp: Part) -> bool:
    with shp.open("rb") as file:
        words = int.from_bytes(file.read(28)[24:], "big")
        return file.seek(0, io.SEEK_END) < 2 * words


def _code_page(cpg: Part) -> str | None:
    """Python's name for what a .cpg says: "UTF-8", "Big5", "950", "ANSI 1252" or "88591"."""
    name = cpg.read_text(encoding="ascii", errors="ignore").strip()
    name = re.sub(r"^8859-?(\d+)$", r"iso8859-\1", name)
    name = re.sub(r"(?i)^(?:ansi|oem)?\s*(\d+)$", r"cp\1", name)
    try:
        codec = codecs.lookup(name).name
    except (LookupError, ValueError):
        return None
    # Windows writes "Big5" for its own superset, which has characters that plain Big5 lacks.
    return {"big5": "cp950", "gb2312": "gbk", "shift_jis": "cp932"}.get(codec, codec)
