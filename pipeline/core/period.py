"""The time that measured rates stand for."""

from dataclasses import dataclass
from datetime import date

DAYS_A_YEAR = 365.25


@dataclass(frozen=True)
class Period:
    """The dates to which every site's rate was brought."""

    start: date
    end: date
    days: int  # Those of its days over which some pin's change is known.
    # Whether they cover eleven months of the calendar. If not, the rates are no year's loss.
    is_annual: bool

    @property
    def years(self) -> float:
        """What a yearly rate is multiplied by to give the loss over the period itself."""
        return self.days / DAYS_A_YEAR

    def __str__(self) -> str:
        return f"{self.start} to {self.end}"
