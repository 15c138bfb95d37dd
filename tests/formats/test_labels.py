from itertools import permutations

import numpy as np

from pipeline.formats.labels import fold_labels


def fold(*texts):
    codes, levels = fold_labels(np.array(texts, dtype=object))
    return codes.tolist(), levels


def test_spellings_fold_whatever_their_order():
    for texts in permutations(["Bare", "bare ", "BARE", "Ｂare\u200b"]):
        assert fold("natural", *texts, " ") == ([1, 0, 0, 0, 0, -1], ("Bare", "natural"))


def test_numbers_sort_as_numbers_and_keep_leading_zeros():
    assert fold("10", "a", "2", "2.0", "02") == ([2, 3, 1, 1, 0], ("02", "2", "10", "a"))


def test_nothing_to_fold():
    assert fold() == ([], ())
