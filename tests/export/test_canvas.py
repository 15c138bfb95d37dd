import os

import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image

from pipeline.export.canvas import Sketch, house_style, new_figure, save


def drawn(text, path):
    def draw():
        figure = new_figure(0.3, 1)
        figure.text(0.1, 0.4, text, size=14)
        return figure

    with house_style():
        save(Sketch("label", draw, ()), "", path)
    with Image.open(path) as picture:
        return np.asarray(picture)


def test_chinese_labels_are_characters_and_not_boxes(tmp_path, caplog):
    names = " ".join(font_manager.get_font_names())
    if not os.environ.get("CI") and not any(word in names for word in ("CJK", "Hei")):
        pytest.skip("no Chinese font is installed")
    # Boxes would be the same for both words.
    assert (drawn("砂岩", tmp_path / "a.png") != drawn("頁片", tmp_path / "b.png")).any()
    assert not caplog.records
