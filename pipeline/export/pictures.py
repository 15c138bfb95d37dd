"""Copies of the figures that are small enough to go inside the report."""

import base64
import io
from collections.abc import Mapping
from pathlib import Path

from PIL import Image

from pipeline.core.runner import Runner

JPEG_QUALITY = 60
# A map's bytes grow about as this power of its width, so one shrinking is usually enough.
BYTES_BY_WIDTH = 1.5
MARGIN = 0.97
FEWEST_PIXELS = 16  # across. Shrinking stops here, whatever the allowance.


def embed(
    figures: Mapping[str, Path], characters: int, foremost: str, runner: Runner
) -> dict[str, str]:
    """Return a data URL for each PNG file, within so many characters in all.

    Each gets an equal share, and the `foremost` a double one. Those that fit as they are leave
    what they do not need to the rest.
    """
    shares = {name: 2 if name == foremost else 1 for name in figures}
    urls = {}

    def allowance(name: str) -> int:
        return max(characters, 0) * shares[name] // sum(shares.values())

    for name in sorted(figures, key=lambda name: figures[name].stat().st_size / shares[name]):
        url = _as_url("png", figures[name].read_bytes())
        if len(url) > allowance(name):
            break
        urls[name] = url
        characters -= len(url)
        del shares[name]
    reduced = {name: runner.start(_reduced, figures[name], allowance(name)) for name in shares}
    return urls | {name: job.result() for name, job in reduced.items()}


def _reduced(path: Path, allowance: int) -> str:
    """Return the data URL of a JPEG copy that is no longer than the allowance."""
    with Image.open(path) as original:
        scale = 1.0
        while True:
            url = _as_url("jpeg", _jpeg(original, scale))
            if len(url) <= allowance or scale * original.width <= FEWEST_PIXELS:
                return url
            scale *= MARGIN * (allowance / len(url)) ** (1 / BYTES_BY_WIDTH)


def _jpeg(picture: Image.Image, scale: float) -> bytes:
    size = (max(round(picture.width * scale), 1), max(round(picture.height * scale), 1))
    content = io.BytesIO()
    picture.resize(size, Image.Resampling.HAMMING).save(content, "jpeg", quality=JPEG_QUALITY)
    return content.getvalue()


def _as_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
