"""The Gaussian process's terms over numbers and location, and its predictions from them.

The shapes are Askey's (rough), Wendland's (smooth) and Cauchy's (long-tailed), which need no
exponential. Points come in blocks of one width, so that every point goes through the same vector
instructions whatever lies beside it.
"""

import numpy as np

from pipeline.core.compiled import inner, kernel

WIDTH = 128
ZERO, ONE, TWO, FOUR = np.array([0, 1, 2, 4], np.float32)

# Each number spans 1, and so, roughly, does the area of the sites. A term is zero at its reach.
CURVE_REACH, SHORT_REACH, LONG_REACH, BROAD_REACH = np.array([1.25, 0.45, 2.2, 1.5], np.float32)
# A trend over that span has about the variance of any other term.
TREND_VARIANCE = np.float32(6)
# Two points whose numbers and place differ by this much on average share 1/16 of the joint term.
JOINT_SCALE = np.float32(0.5)
# Ridges, strata and storms have a grain, so four terms are drawn out, 45 degrees apart.
ALONG, ACROSS = 0.9, 0.225
ROUND, OVAL = np.float32((ACROSS**-2 + ALONG**-2) / 2), np.float32((ACROSS**-2 - ALONG**-2) / 2)


def prior_shapes(n_numbers: int, per_factor: float) -> np.ndarray:
    """Each term's expected weight, where noise has 1, in the order that the kernels read them."""
    trends = curves = [per_factor / 2] * n_numbers
    joint, short, long, broad, grains = 0.5, 0.3, 0.3, 0.3, [0.3 / 4] * 4
    return np.array([*trends, *curves, joint, short, long, broad, *grains])


def in_blocks(points: np.ndarray) -> np.ndarray:
    """From (coordinate, point) to (block, coordinate, point), padded with zeros."""
    count = -(-points.shape[1] // WIDTH)
    padded = np.zeros((len(points), count * WIDTH), points.dtype)
    padded[:, : points.shape[1]] = points
    return np.ascontiguousarray(padded.reshape(len(points), count, WIDTH).swapaxes(0, 1))


def covariance(sites: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Between the sites, which are rows of numbers followed by x and y."""
    blocks = in_blocks(sites.T)
    out = np.empty((len(blocks), len(sites), WIDTH), np.float32)
    for block, part in zip(blocks, out, strict=True):
        _fill(sites, block, weights.astype(np.float32), np.empty(WIDTH, np.float32), part)
    return np.hstack(list(out), dtype=np.float64)[:, : len(sites)]


@inner
def _rough(r: np.float32) -> np.float32:
    left = ONE - r if r < ONE else ZERO
    return (left * left) * (left * left)


@kernel
def _fill(
    sites: np.ndarray, block: np.ndarray, weights: np.ndarray, apart: np.ndarray, out: np.ndarray
) -> None:
    """The weighted sum of the terms, between each site and each point of a block."""
    p = len(block) - 2
    per_scale = ONE / (JOINT_SCALE * np.float32(p + 1))
    t = 2 * p
    joint, short, long, broad = weights[t], weights[t + 1], weights[t + 2], weights[t + 3]
    east, northeast, north, northwest = (
        weights[t + 4],
        weights[t + 5],
        weights[t + 6],
        weights[t + 7],
    )
    for i in range(len(sites)):
        x, y = sites[i, p], sites[i, p + 1]
        for c in range(WIDTH):
            dx, dy = block[p, c] - x, block[p + 1, c] - y
            squared = dx * dx + dy * dy
            apart[c] = d = np.sqrt(squared)
            r, q = d * (ONE / BROAD_REACH), ONE + ROUND * squared
            straight, slanted = OVAL * (dx * dx - dy * dy), TWO * OVAL * dx * dy
            out[i, c] = (
                short * _rough(d * (ONE / SHORT_REACH))
                + long * _rough(d * (ONE / LONG_REACH))
                + _rough(r) * (broad + FOUR * broad * r)
                + (east / (q - straight) ** 2 + north / (q + straight) ** 2)
                + (northeast / (q - slanted) ** 2 + northwest / (q + slanted) ** 2)
            )
        for j in range(p):
            value, curve = sites[i, j], weights[p + j]
            slope, rise = TREND_VARIANCE * weights[j] * value, FOUR * curve / CURVE_REACH
            for c in range(WIDTH):
                number = block[j, c]
                d = abs(number - value)
                left = ONE - d * (ONE / CURVE_REACH)  # No two numbers are out of reach.
                left *= left
                out[i, c] = out[i, c] + slope * number + (left * left) * (curve + rise * d)
                apart[c] += d
        for c in range(WIDTH):
            # Unlike Askey's shape, this one is a covariance in any number of dimensions.
            q = ONE + apart[c] * per_scale
            out[i, c] += joint / ((q * q) * (q * q))


@kernel
def predict_blocks(
    blocks: np.ndarray,
    classes: np.ndarray,
    sites: np.ndarray,
    weights: np.ndarray,
    alpha: np.ndarray,
    class_covariance: np.ndarray,
    whitener: np.ndarray,
    k: np.ndarray,
    white: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Add these terms' effect to `mean`, and update `variance`, which starts as the weights' sum.

    The variance heeds the first len(whitener) sites, a multiple of 4, and their covariance with
    each point's classes, which are rows of `class_covariance`. `k` and `white` are room.
    """
    for b in range(len(blocks)):
        _fill(sites, blocks[b], weights, white, k)
        for i in range(len(sites)):
            coefficient = alpha[i]
            for c in range(WIDTH):
                mean[b, c] += coefficient * k[i, c]
        for j in range(blocks.shape[1] - 2):
            trend = weights[j]  # The only term whose variance is not its weight.
            for c in range(WIDTH):
                variance[b, c] += trend * (TREND_VARIANCE * blocks[b, j, c] ** 2 - ONE)
        for j in range(classes.shape[1]):
            first, mixed = classes[b, j, 0], False
            for c in range(WIDTH):
                mixed |= classes[b, j, c] != first
            for i in range(len(whitener)):
                if mixed:
                    for c in range(WIDTH):
                        k[i, c] += class_covariance[i, classes[b, j, c]]
                else:  # As most blocks of a map are, and far quicker.
                    shared = class_covariance[i, first]
                    for c in range(WIDTH):
                        k[i, c] += shared
        for i in range(len(whitener)):
            for c in range(WIDTH):
                white[c] = 0
            for j in range(0, i + 1, 4):
                r, s, t, u = (
                    whitener[i, j],
                    whitener[i, j + 1],
                    whitener[i, j + 2],
                    whitener[i, j + 3],
                )
                for c in range(WIDTH):
                    white[c] += r * k[j, c] + s * k[j + 1, c] + t * k[j + 2, c] + u * k[j + 3, c]
            for c in range(WIDTH):
                variance[b, c] -= white[c] * white[c]
