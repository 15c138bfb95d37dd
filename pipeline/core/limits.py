"""Sizes far past real use. Beyond them a setting is almost surely a slip, so refuse at once."""

from pipeline.core.errors import InputError

LIMITS = {
    "cells": 5_000_000_000,
    "sites": 10_000,
    "points": 200_000,
    "factors": 100,
    "classes": 1_000,
    "scenarios": 50,
}
FEWEST_SITES = 10


def within_limit(what: str, count: int, where: str, fix: str) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where}: {count:,} {what}, past the limit of {LIMITS[what]:,}. {fix}")
