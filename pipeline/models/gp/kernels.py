"""Compiled loops for the terms over numbers and location, and for predictions from them.

The covariance functions are Askey's (rough), Wendland's (smooth) and Cauchy's (long-tailed), which
need no exponential. A point is a row of scaled numbers followed by x and y. Points come in blocks
of one width, so that each goes through the same vector instructions whatever lies beside it.
"""

import math
from typing import NamedTuple

import numpy as np

from pipeline.core.compiled import inner, kernel
from pipeline.models.gp.terms import Weights

WIDTH = 128
# The loop over the whitener takes this many of its columns at a time.
UNROLLED = 4

# A plain Python number would turn the arithmetic into float64.
ZERO = np.float32(0)
ONE = np.float32(1)
TWO = np.float32(2)
FOUR = np.float32(4)

# Each number spans 1, and so, roughly, does the area of the sites. A term is zero at its range.
CURVE_RANGE = np.float32(1.25)
SHORT_RANGE = np.float32(0.45)
LONG_RANGE = np.float32(2.2)
BROAD_RANGE = np.float32(1.5)
# A trend over that span has about the variance of any other term.
TREND_VARIANCE = np.float32(6)
# Two points whose numbers and location differ by this much on average share 1/16 of the joint term.
JOINT_SCALE = np.float32(0.5)
# An anisotropic term has these length scales, along its direction and across it.
ALONG = 0.9
ACROSS = 0.225
# Its squared distance has a part that is the same in all directions, and a part that is not.
ISOTROPIC = np.float32((ACROSS**-2 + ALONG**-2) / 2)
ANISOTROPIC = np.float32((ACROSS**-2 - ALONG**-2) / 2)


class Conditioning(NamedTuple):
    """What a prediction needs to know of the sites."""

    points: np.ndarray
    coefficients: np.ndarray
    # The inverse Cholesky factor of the first sites' covariance, padded to a multiple of UNROLLED.
    whitener: np.ndarray
    # The covariance of each of those sites with every level of every category.
    class_covariance: np.ndarray


def covariance(points: np.ndarray, weights: Weights) -> np.ndarray:
    """Return the weighted sum of the terms over numbers and location, between every two points."""
    return cross_covariance(points, points, weights)


def cross_covariance(points: np.ndarray, others: np.ndarray, weights: Weights) -> np.ndarray:
    """Return that sum with a row for each of `points` and a column for each of `others`."""
    blocks = _in_blocks(others.T)
    single = _single_precision(weights)
    distances = np.empty(WIDTH, np.float32)
    parts = [np.empty((len(points), WIDTH), np.float32) for _ in blocks]
    for block, part in zip(blocks, parts, strict=True):
        _block_covariance(points, block, single, distances, part)
    return np.hstack(parts, dtype=np.float64)[:, : len(others)]


def predict(
    coordinates: np.ndarray,
    classes: np.ndarray,
    sites: Conditioning,
    weights: Weights,
    level: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean without the categories' effects, and the variance in units of weight.

    `coordinates` and `classes` have a column for each point. A class is given as its column of
    `sites.class_covariance`.
    """
    n_points = coordinates.shape[1]
    blocks = _in_blocks(coordinates)
    class_blocks = _in_blocks(classes.astype(np.uint32))
    mean = np.full((len(blocks), WIDTH), level)
    variance = np.full(mean.shape, weights.vector().sum(), np.float32)
    cross = np.zeros((len(sites.points) + UNROLLED - 1, WIDTH), np.float32)
    scratch = np.empty(WIDTH, np.float32)
    single = _single_precision(weights)
    _predict_blocks(blocks, class_blocks, sites, single, cross, scratch, mean, variance)
    return mean.ravel()[:n_points], variance.ravel()[:n_points]


def _single_precision(weights: Weights) -> Weights:
    return weights.with_vector(weights.vector().astype(np.float32))


def _in_blocks(coordinates: np.ndarray) -> np.ndarray:
    """Reshape from (coordinate, point) to (block, coordinate, point), padding with zeros."""
    n_coordinates, n_points = coordinates.shape
    n_blocks = math.ceil(n_points / WIDTH)
    padded = np.zeros((n_coordinates, n_blocks * WIDTH), coordinates.dtype)
    padded[:, :n_points] = coordinates
    return np.ascontiguousarray(padded.reshape(n_coordinates, n_blocks, WIDTH).swapaxes(0, 1))


@inner
def _askey(relative_distance: np.float32) -> np.float32:
    remainder = ONE - relative_distance if relative_distance < ONE else ZERO
    return (remainder * remainder) * (remainder * remainder)


@kernel
def _block_covariance(
    points: np.ndarray, block: np.ndarray, weights: Weights, distances: np.ndarray, out: np.ndarray
) -> None:
    """Write the weighted sum of the terms, between each of `points` and each point of a block.

    `distances` is a scratch array, which sums the distances in location and in every number.
    """
    n_numbers = len(block) - 2
    x_row = n_numbers
    y_row = n_numbers + 1
    per_joint_scale = ONE / (JOINT_SCALE * np.float32(n_numbers + 1))
    for i in range(len(points)):
        x = points[i, x_row]
        y = points[i, y_row]
        for c in range(WIDTH):
            dx = block[x_row, c] - x
            dy = block[y_row, c] - y
            squared = dx * dx + dy * dy
            distance = np.sqrt(squared)
            distances[c] = distance
            relative = distance * (ONE / BROAD_RANGE)
            isotropic = ONE + ISOTROPIC * squared
            axial = ANISOTROPIC * (dx * dx - dy * dy)
            diagonal = TWO * ANISOTROPIC * dx * dy
            east = weights.east / (isotropic - axial) ** 2
            north = weights.north / (isotropic + axial) ** 2
            northeast = weights.northeast / (isotropic - diagonal) ** 2
            northwest = weights.northwest / (isotropic + diagonal) ** 2
            out[i, c] = (
                weights.short_range * _askey(distance * (ONE / SHORT_RANGE))
                + weights.long_range * _askey(distance * (ONE / LONG_RANGE))
                + _askey(relative) * (weights.broad + FOUR * weights.broad * relative)
                + (east + north)
                + (northeast + northwest)
            )
        for j in range(n_numbers):
            value = points[i, j]
            trend = TREND_VARIANCE * weights.trends[j] * value
            curve = weights.curves[j]
            curve_slope = FOUR * curve / CURVE_RANGE
            for c in range(WIDTH):
                number = block[j, c]
                distance = abs(number - value)
                remainder = ONE - distance * (ONE / CURVE_RANGE)  # No two numbers are out of range.
                squared = remainder * remainder
                wendland = (squared * squared) * (curve + curve_slope * distance)
                out[i, c] = out[i, c] + trend * number + wendland
                distances[c] += distance
        for c in range(WIDTH):
            # Unlike Askey's function, Cauchy's is a covariance in any number of dimensions.
            base = ONE + distances[c] * per_joint_scale
            out[i, c] += weights.joint / ((base * base) * (base * base))


@kernel
def _predict_blocks(
    blocks: np.ndarray,
    class_blocks: np.ndarray,
    sites: Conditioning,
    weights: Weights,
    cross: np.ndarray,
    scratch: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Add these terms' effect to `mean`, and update `variance`, which starts as the weights' sum.

    `cross` is a scratch array for the covariance between the sites and a block's points.
    """
    for b in range(len(blocks)):
        _block_covariance(sites.points, blocks[b], weights, scratch, cross)
        for i in range(len(sites.points)):
            coefficient = sites.coefficients[i]
            for c in range(WIDTH):
                mean[b, c] += coefficient * cross[i, c]
        # A trend is the only term whose variance is not its weight.
        for j in range(len(weights.trends)):
            trend = weights.trends[j]
            for c in range(WIDTH):
                variance[b, c] += trend * (TREND_VARIANCE * blocks[b, j, c] ** 2 - ONE)
        for category in range(class_blocks.shape[1]):
            _add_category(class_blocks[b, category], sites.class_covariance, cross)
        _subtract_explained(sites.whitener, cross, scratch, variance[b])


@inner
def _add_category(classes: np.ndarray, class_covariance: np.ndarray, cross: np.ndarray) -> None:
    """Add one category's term to the covariance between the sites and a block's points."""
    first = classes[0]
    mixed = False
    for c in range(WIDTH):
        mixed |= classes[c] != first
    for i in range(len(class_covariance)):
        if mixed:
            for c in range(WIDTH):
                cross[i, c] += class_covariance[i, classes[c]]
        else:  # Most blocks of a map have one class, which is far quicker.
            shared = class_covariance[i, first]
            for c in range(WIDTH):
                cross[i, c] += shared


@inner
def _subtract_explained(
    whitener: np.ndarray, cross: np.ndarray, whitened: np.ndarray, variance: np.ndarray
) -> None:
    """Subtract the columns' sums of squares of `whitener @ cross`. `whitened` is scratch."""
    for i in range(len(whitener)):
        for c in range(WIDTH):
            whitened[c] = 0
        for j in range(0, i + 1, UNROLLED):
            first = whitener[i, j]
            second = whitener[i, j + 1]
            third = whitener[i, j + 2]
            fourth = whitener[i, j + 3]
            for c in range(WIDTH):
                whitened[c] += (
                    first * cross[j, c]
                    + second * cross[j + 1, c]
                    + third * cross[j + 2, c]
                    + fourth * cross[j + 3, c]
                )
        for c in range(WIDTH):
            variance[c] -= whitened[c] * whitened[c]
