"""Elevation, and the papers' slope and aspect classes."""

import numpy as np

from pipeline.factors.base import Factor
from pipeline.factors.context import Context
from pipeline.factors.kind import FactorSettings
from pipeline.factors.places import Places
from pipeline.terrain.horn import aspect_classes, slope_classes

SLOPE_CLASSES = ("0-5%", "5-15%", "15-30%", "30-40%", "40-55%", "55-100%", "over 100%")
ASPECTS = ("flat", "N", "NE", "E", "SE", "S", "SW", "W", "NW")


class Elevation(FactorSettings):
    """The kind `elevation`."""

    def load(self, key: str, context: Context) -> Factor:
        return Factor(elevation, unit="m", palette="terrain")


class SlopeClass(FactorSettings):
    """The kind `slope_class`."""

    def load(self, key: str, context: Context) -> Factor:
        return Factor(slope_class, classes=SLOPE_CLASSES, palette="ordered")


class AspectClass(FactorSettings):
    """The kind `aspect_class`."""

    def load(self, key: str, context: Context) -> Factor:
        return Factor(aspect_class, levels=ASPECTS, palette="aspect")


def elevation(places: Places) -> np.ndarray:
    """Return the heights in metres."""
    return places.heights


def slope_class(places: Places) -> np.ndarray:
    """Return the number of the slope class, from 1."""
    return slope_classes(*places.gradient)


def aspect_class(places: Places) -> np.ndarray:
    """Return the index in ASPECTS of the direction that the slope faces."""
    return aspect_classes(*places.true_gradient)
