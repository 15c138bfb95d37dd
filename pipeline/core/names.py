"""Users' text as a file name, or in a terminal."""

import re
from collections.abc import Sequence
from itertools import count

_DEVICES = re.compile(r"con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)


def for_terminal(text: str) -> str:
    """With a space for each control character but a line's end. A terminal would obey them."""
    return re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)


def file_stem(text: str) -> str:
    """Letters of any script, digits, - and _, so that it is one plain name on every system."""
    stem = re.sub(r"[^\w-]+", "_", text)[:60] or "_"
    return f"{stem}_" if _DEVICES.fullmatch(stem) else stem


def distinct_stems(texts: Sequence[str]) -> list[str]:
    """Numbered where two would be one file on Windows, which ignores case."""
    stems: dict[str, str] = {}
    for text in texts:
        options = (file_stem(text) + (f"_{n}" if n > 1 else "") for n in count(1))
        stem = next(option for option in options if option.casefold() not in stems)
        stems[stem.casefold()] = stem
    return list(stems.values())
