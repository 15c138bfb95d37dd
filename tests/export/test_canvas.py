import os

import numpy as np
import pytest
from matplotlib import font_manager
from PIL import Image

from pipeline.export.canvas import Sketch, house_style, new_figure, save
from pipeline.export.png import write_png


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


@pytest.mark.parametrize("shape", [(1, 1), (7, 300), (301, 5)])
def test_pillow_reads_our_png_pixel_for_pixel(tmp_path, shape):
    pixels = np.random.default_rng(0).integers(0, 256, (*shape, 4), np.uint8)
    write_png(tmp_path / "a.png", pixels, 200)
    with Image.open(tmp_path / "a.png") as picture:
        picture.verify()  # This tests the checksums.
    with Image.open(tmp_path / "a.png") as picture:
        np.testing.assert_array_equal(picture, pixels[:, :, :3])
        assert picture.info["dpi"] == pytest.approx((200, 200), abs=0.01)
