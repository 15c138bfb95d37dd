"""Numbers as people type them: decimal points or commas, thousands separators, marks for none."""

import re
import unicodedata
from collections.abc import Iterable

from pipeline.formats.labels import tidy

_NO_VALUE = frozenset(
    {"", "-", "--", "---", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "nd", "n.d."}
    | {"null", "<null>", "<na>", "none", "nodata", "no data", "missing"}
)
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u2019": "'"})
_EITHER_WAY = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:e[+-]?\d+)?", re.ASCII)


_PATTERNS = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def normalised(text: str) -> str:
    """The form that the other functions here take: plain digits, signs and spaces, lower case."""
    if not text.isascii():
        # NFKC would turn a footnote mark or a power into one more digit.
        wide = (
            c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text
        )
        text = tidy("".join(wide)).translate(_TYPOGRAPHY)
    return text.strip().lower()


def means_no_value(text: str) -> bool:
    return text in _NO_VALUE


def means_no_label(text: str) -> bool:
    """Narrower than for numbers: none, missing or ND can be the name of a class."""
    return text in _NO_VALUE - {"none", "missing", "nd"}


def parse(text: str, decimal: str) -> float | None:
    """The number, or None where the text is not one under this decimal mark."""
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    return float(text.translate(_TO_PLAIN[decimal]))


def is_number(text: str) -> bool:
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values())


def is_ambiguous(text: str) -> bool:
    """Whether it reads as two different numbers, as 1,234 does."""
    return bool(_EITHER_WAY.fullmatch(text))


def decimal_votes(texts: Iterable[str]) -> dict[str, int]:
    """For each decimal mark, how many texts are numbers only under it, if any are."""
    votes: dict[str, int] = {}
    for text in texts:
        marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
        if len(marks) == 1:
            votes[marks[0]] = votes.get(marks[0], 0) + 1
    return votes
