"""The encoding to suggest for a file that is not UTF-8. The user always has to confirm it."""

import re
from typing import Any

lazy import chardet

from pipeline.formats.datasets import choose_datasets
from pipeline.formats.sources import Source
from pipeline.formats.table_files import is_table

# From chardet's names to those of the code pages that Windows really writes.
_CODE_PAGES = {"Big5": "cp950", "Windows-1252": "cp1252"}
_WORD = re.compile(rb"[\x40-\xff]{2,}")


def likely_encoding(source: Source) -> str:
    """Return chardet's choice between Traditional Chinese and Western European."""
    # A table is mostly numbers and repeats, which would mislead a test made for prose.
    words = set(_WORD.findall(_text_file(source).read_bytes()))
    sample = b" ".join(sorted(word for word in words if not word.isascii()))
    found = chardet.detect(sample, include_encodings=list(_CODE_PAGES))
    return _CODE_PAGES.get(found["encoding"] or "", "cp1252")


def _text_file(source: Source) -> Any:
    """Return the file that holds the text, which for a shapefile is its .dbf."""
    shapefile: Any = None if is_table(source.path) else choose_datasets(source, "")[0].shapefile
    if shapefile is None:
        return source.path
    wanted = f"{shapefile.stem}.dbf".lower()
    return next(file for file in shapefile.parent.iterdir() if file.name.lower() == wanted)
