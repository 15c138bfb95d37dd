"""Silences the one warning that drawing users' text can give, without loading Matplotlib."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def missing_glyphs_unreported() -> Iterator[None]:
    """A character that no font has is drawn as a box, which says as much as the warning.

    Filters hold for the whole process, so the main thread enters this around those that draw.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield
