"""Category labels: the spellings that people mean as one level."""

import re
import unicodedata
from collections import Counter
from decimal import Decimal

import numpy as np

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def tidy(text: str) -> str:
    """Returns the text without invisible characters, outer spaces or repeated inner ones."""
    return " ".join(text.translate(_INVISIBLE).split())


def label_key(text: str) -> str:
    """Returns a label with case, spacing, full-width forms and a final .0 set aside."""
    key = tidy(unicodedata.normalize("NFKC", text)).casefold()
    return re.sub(r"^(-?[0-9]+)\.0+$", r"\1", key)


def fold_labels(texts: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Returns the level index of each text (-1 for a blank), and the levels in sorted order.

    A level is shown in its commonest spelling; ties do not depend on the order of the rows.
    """
    counts = Counter(texts.tolist())
    keys = {text: label_key(text) for text in counts}
    spellings: dict[str, Counter[str]] = {}
    for text, key in keys.items():
        if key:
            spellings.setdefault(key, Counter())[tidy(text)] += counts[text]
    order = sorted(spellings, key=_sort_key)
    level_of_key = {key: level for level, key in enumerate(order)}
    level_of_text = {text: level_of_key.get(key, -1) for text, key in keys.items()}
    codes = np.array([level_of_text[text] for text in texts.tolist()], dtype=np.int64)
    return codes, tuple(_commonest(spellings[key]) for key in order)


def _sort_key(key: str) -> tuple[bool, Decimal, str]:
    """Sorts numbers first, by their value, and then words."""
    if _NUMBER.fullmatch(key):
        return False, Decimal(key), key
    return True, Decimal(0), key


def _commonest(spellings: Counter[str]) -> str:
    return min(spellings, key=lambda text: (-spellings[text], len(text), text.isupper(), text))
