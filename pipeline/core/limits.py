"""Sizes far past real use. Beyond them a setting is almost surely a slip, so refuse at once."""

from dataclasses import dataclass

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


@dataclass(frozen=True)
class RowLimit:
    """Refuses a file that has a row for each site or point, before all of it has been read."""

    what: str  # a key of LIMITS
    fix: str

    @property
    def rows(self) -> int:
        """The most rows, which leaves plenty for titles, totals and rows without coordinates."""
        return 2 * LIMITS[self.what]

    def check(self, rows_read: int, where: str) -> None:
        """Stop if more than `rows` were found. A reader need not go on past one more."""
        if rows_read > self.rows:
            raise InputError(
                f"{where}: over {self.rows:,} rows, past the limit of {LIMITS[self.what]:,} "
                f"{self.what}. {self.fix}"
            )
