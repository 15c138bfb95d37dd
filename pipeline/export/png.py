"""Pixels as a PNG file. Pillow takes five times as long, and keeps the other threads waiting."""

import struct
from pathlib import Path

import numpy as np
from isal import isal_zlib

SIGNATURE = b"\x89PNG\r\n\x1a\n"
BITS = 8
RGB = 2  # The number of this colour type.
UP = 2  # The number of the filter that takes each row less the one above.
METRES = 1  # The number of this unit.
INCHES_A_METRE = 1 / 0.0254


def write_png(path: Path, rgba: np.ndarray, dpi: int) -> None:
    """Write rows of pixels, from the top, without their alpha."""
    height, width, _ = rgba.shape
    dots_a_metre = round(dpi * INCHES_A_METRE)
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, BITS, RGB),
        b"pHYs": struct.pack(">IIB", dots_a_metre, dots_a_metre, METRES),
        b"IDAT": isal_zlib.compress(_filtered(rgba).data, 1),
        b"IEND": b"",
    }
    with path.open("wb") as file:
        file.write(SIGNATURE)
        for name, content in chunks.items():
            checksum = isal_zlib.crc32(content, isal_zlib.crc32(name))
            file.writelines([struct.pack(">I", len(content)), name, content])
            file.write(struct.pack(">I", checksum))


def _filtered(rgba: np.ndarray) -> np.ndarray:
    """Return each row as its filter's number, and then its bytes less those above them."""
    height, width, _ = rgba.shape
    rows = np.full((height, 1 + 3 * width), UP, np.uint8)
    for channel in range(3):
        values = rgba[:, :, channel]
        differences = rows[:, 1 + channel :: 3]
        differences[0] = values[0]
        np.subtract(values[1:], values[:-1], out=differences[1:])
    return rows
