"""Which character parts the cells of a text table.

`csv.Sniffer` is misled by decimal commas and by titles above the header.
"""

import csv
import io
import re
from collections import Counter

_DELIMITERS = "\t;,| "  # Of two that fit equally well, the earlier is chosen.
_SAMPLE_CHARACTERS = 10_000
_NUMBER = re.compile(r"[-+]?\d[\d.]*,\d+")  # with a decimal comma


def likeliest_delimiter(text: str) -> str:
    """Returns the delimiter that gives rows of one width, and leaves no other in the cells."""
    sample = text[:_SAMPLE_CHARACTERS]
    return max(_DELIMITERS, key=lambda delimiter: _fit(sample, delimiter))


def _fit(sample: str, delimiter: str) -> float:
    """Scores each split row by how common its width is, and how few cells hold a delimiter."""
    lines = io.StringIO(sample, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = [row for row in reader if len(row) > 1]
    rows_by_width = Counter(len(row) for row in rows)
    others = set(_DELIMITERS) - {delimiter, " "}
    fit = 0.0
    for row in rows:
        plain = [cell for cell in row if others.isdisjoint(cell) or _NUMBER.fullmatch(cell)]
        plain_share = len(plain) / len(row)
        fit += rows_by_width[len(row)] * plain_share**2
    return fit
