"""Numbers as people type them: decimal points or commas, thousands separators, marks for none."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

from pipeline.formats.labels import tidy

_NO_LABEL = frozenset(
    {"", "-", "--", "---", ".", "?", "na", "n/a", "n.a.", "#n/a", "nan", "n.d."}
    | {"null", "<null>", "<na>", "nodata", "no data"}
)
_NO_VALUE = _NO_LABEL | {"none", "missing", "nd"}  # These three can be the name of a class.
# A minus sign, two dashes and a curly apostrophe become the characters on the keyboard.
_TYPOGRAPHY = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2014": "-", "\u2019": "'"})
_AMBIGUOUS = re.compile(r"[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    # Groups of two digits are for Indian numbers, such as 1,23,456.
    grouped = rf"[1-9]\d{{0,2}}(?P<mark>[{thousands} '])(?:\d{{2,3}}(?P=mark))*\d{{3}}"
    digits = rf"(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return re.compile(rf"[+-]?(?:{digits})(?:e[+-]?\d+)?", re.ASCII)


# Both are looked up by the decimal mark.
_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}


def normalised(text: str) -> str:
    """Returns the form that the functions here take: plain digits and signs, in lower case."""
    if not text.isascii():
        text = tidy("".join(map(_plain_character, text))).translate(_TYPOGRAPHY)
    return text.strip().lower()


def _plain_character(character: str) -> str:
    # NFKC would turn a footnote mark or a power, of the category "No", into one more digit.
    if unicodedata.category(character) == "No":
        return character
    return unicodedata.normalize("NFKC", character)


def means_no_value(text: str) -> bool:
    """Returns whether the text is blank, or a mark such as NA, in a column of numbers."""
    return text in _NO_VALUE


def means_no_label(text: str) -> bool:
    """Returns whether the text is blank, or a mark such as NA, in a column of classes."""
    return text in _NO_LABEL


def parse(text: str, decimal: str) -> float | None:
    """Returns the number, or None where the text is not one under this decimal mark."""
    if not _PATTERNS[decimal].fullmatch(text):
        return None
    return float(text.translate(_TO_PYTHON[decimal]))


def is_number(text: str) -> bool:
    """Returns whether the text is a number under either decimal mark."""
    return any(pattern.fullmatch(text) for pattern in _PATTERNS.values())


def is_ambiguous(text: str) -> bool:
    """Returns whether the text reads as two different numbers, as 1,234 does."""
    return bool(_AMBIGUOUS.fullmatch(text))


def needs_decimal_point(text: str) -> bool:
    """Returns whether the text is a number only if the decimal mark is a point, as 2.5 is."""
    return parse(text, ".") is not None and parse(text, ",") is None


def decimal_votes(texts: Iterable[str]) -> Counter[str]:
    """Counts, for each decimal mark, the texts that are numbers only under it."""
    votes: Counter[str] = Counter()
    for text in texts:
        marks = [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text)]
        if len(marks) == 1:
            votes.update(marks)
    return votes
