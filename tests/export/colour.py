"""What a reader sees in a colour, and which rate of a legend they would take it for."""

import numpy as np

SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
# On linear RGB: Machado, Oliveira and Fernandes (2009), at full severity.
VISION = {
    "normal": np.eye(3),
    "protanopia": np.array(
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]]
    ),
    "deuteranopia": np.array(
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]]
    ),
    "tritanopia": np.array(
        [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]]
    ),
}


def cielab(rgb, vision="normal"):
    """L*, a* and b* of sRGB colours from 0 to 255, along the last axis."""
    rgb = np.asarray(rgb) / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = (linear @ VISION[vision].T).clip(0, 1)
    xyz = seen @ SRGB_TO_XYZ.T / SRGB_TO_XYZ.sum(axis=1)
    root = np.where(xyz > (6 / 29) ** 3, np.cbrt(xyz), xyz * 841 / 108 + 4 / 29)
    x, y, z = np.moveaxis(root, -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], axis=-1)


def legend_of(ramp):
    """The colours at each hundredth of a ramp."""
    values = np.linspace(*ramp.limits, 101)
    return np.array([list(bytes.fromhex(ramp.colour_at(value)[1:])) for value in values])


def read_off(rgb, legend, vision="normal"):
    """How far along the legend, from 0 to 1, lies the colour that looks most like each one."""
    differences = cielab(rgb, vision)[..., np.newaxis, :] - cielab(legend, vision)
    return np.linalg.norm(differences, axis=-1).argmin(axis=-1) / (len(legend) - 1)
