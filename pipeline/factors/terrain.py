"""Elevation, and the papers' slope and aspect classes."""

import numpy as np

from pipeline.factors.base import Factor, FactorSettings
from pipeline.factors.places import Places
from pipeline.factors.scene import Scene
from pipeline.terrain.horn import aspect_classes, slope_classes

SLOPE_CLASSES = ("0-5%", "5-15%", "15-30%", "30-40%", "40-55%", "55-100%", "over 100%")
ASPECTS = ("flat", "N", "NE", "E", "SE", "S", "SW", "W", "NW")


class Elevation(FactorSettings):
    def load(self, key: str, scene: Scene) -> Factor:
        return Factor(elevation, unit="m", palette="terrain")


class SlopeClass(FactorSettings):
    def load(self, key: str, scene: Scene) -> Factor:
        return Factor(slope_class, classes=SLOPE_CLASSES, palette="ordered")


class AspectClass(FactorSettings):
    def load(self, key: str, scene: Scene) -> Factor:
        return Factor(aspect_class, levels=ASPECTS, palette="aspect")


def elevation(places: Places) -> np.ndarray:
    return places.heights


def slope_class(places: Places) -> np.ndarray:
    return slope_classes(*places.gradient)


def aspect_class(places: Places) -> np.ndarray:
    return aspect_classes(*places.gradient)
