"""The one table of units: lengths, rain and rates, in the spellings that people use.

A unit is a length, or a mass on an area, with an optional time: cm, 0.1 mm, mm/day, t/ha/yr.
Text that is none of these, such as "ppm", gives None, and stays a label for whoever asked.
"""

import math
import re
import unicodedata
from dataclasses import dataclass

from pipeline.core.period import DAYS_A_YEAR

# A millimetre of soil on a hectare is ten cubic metres, and a density in g/cm3 is in t/m3 too.
CUBIC_METRES_IN_MM_HA = 10
SHORT_TON_IN_TONNES = 0.90718474

# Each row is a unit's name, its size, and a pattern of its spellings in lower case.
Spellings = dict[str, tuple[float, str]]

_LENGTHS: Spellings = {  # In metres.
    "um": (1e-6, "[uμ]m|microns?|micromet(?:re|er)s?|微米"),
    "mm": (0.001, "mm|millimet(?:re|er)s?|公[釐厘]|毫米"),
    "cm": (0.01, "cm|centimet(?:re|er)s?|公分|[厘釐]米"),
    "dm": (0.1, "dm|decimet(?:re|er)s?|公寸|分米"),
    "m": (1.0, "met(?:re|er)s?|m|公尺|米"),
    "us-ft": (1200 / 3937, "us[ -]?ft|ft ?us|foot us|us survey f(?:oo|ee)t"),
    "ft": (0.3048, "ft|(?:international )?f(?:oo|ee)t|英[尺呎]|呎"),
    "in": (0.0254, "inch(?:es)?|in|英[吋寸]|吋"),
}
_MASSES: Spellings = {  # In tonnes. No erosion is weighed in milligrams, so "mg" is a megagram.
    "t": (1.0, "(?:metric )?tonnes?|metric tons?|tons?|mg|t|公?[噸吨]"),
    "kg": (0.001, "kg|kilograms?|公斤|千克"),
    "g": (1e-6, "grams?|g|公?克"),
    "lb": (0.00045359237, "lbs?|pounds?"),
}
_AREAS: Spellings = {  # In hectares.
    "ha": (1.0, r"hectares?|ha|hm ?\^?-?2|公[頃顷]"),
    "km2": (100.0, r"km ?\^?-?2|sq\.? ?km|square kilomet(?:re|er)|平方(?:公里|千米)"),
    "m2": (1e-4, r"m ?\^?-?2|sq\.? ?m|square met(?:re|er)|平方(?:公尺|米)"),
    "cm2": (1e-8, r"cm ?\^?-?2|平方(?:公分|厘米)"),
    "acre": (0.40468564224, "acres?|ac|英[畝亩]"),
}
_PER_ANNUM = r"(?:(?<=[mc]m)|(?<![a-z]))p\.? ?[ay]"  # as in "cmpa" or "mm p.a.", but not "MPa"
_TIMES: Spellings = {  # In days.
    "Myr": (DAYS_A_YEAR * 1e6, "myrs?|my|ma|million years|百[萬万]年"),
    "kyr": (DAYS_A_YEAR * 1e3, "kyrs?|ky|ka|1000 ?(?:years|yrs?|a)|千年"),
    "yr": (DAYS_A_YEAR, f"years?|yrs?|annum|jahr|a[ñn]o|an|y|a|年|{_PER_ANNUM}"),
    "month": (DAYS_A_YEAR / 12, "months?|mon?|月"),
    "week": (7.0, "weeks?|wk|[週周]"),
    "day": (1.0, "days?|d|[日天]"),
    "h": (1 / 24, "hours?|hr|h|小?[時时]"),
    "s": (1 / 86_400, "seconds?|sec|s|秒"),
}
_FRACTIONS: Spellings = {
    "0.1": (0.1, r"0[.,]1|1/10|10\^?-1|tenths?(?: of(?: an?)?)?"),
    "0.01": (0.01, r"0[.,]01|1/100|10\^?-2|hundredths?(?: of(?: an?)?)?"),
    "0.001": (0.001, r"0[.,]001|1/1000|10\^?-3|thousandths?(?: of(?: an?)?)?"),
}

METRES_IN = {name: metres for name, (metres, _) in _LENGTHS.items()}


def _any_of(table: Spellings) -> str:
    return "|".join(pattern for _, pattern in table.values())


_PER = r"(?:[ _/.·⋅∙•*×(-]|per|每)*"
_INVERSE = r"(?: ?\^?\(?-1\)?)?"
# For readers that look for a unit within other folded text, and then `parse` what they find.
LENGTH_PATTERN = _any_of(_LENGTHS)
PATTERN = (
    rf"(?:(?<![\d.])(?P<fraction>{_any_of(_FRACTIONS)})[ _]?)?"
    rf"(?:(?P<mass>{_any_of(_MASSES)})"
    rf"(?:{_PER}(?P<early_time>{_any_of(_TIMES)}){_INVERSE})??"
    rf"{_PER}(?P<area>{_any_of(_AREAS)}){_INVERSE}"
    rf"|(?P<length>{LENGTH_PATTERN}))"
    rf"(?:{_PER}(?P<time>{_any_of(_TIMES)}){_INVERSE})?"
)
_WHOLE = re.compile(rf"[(\[]?{PATTERN}\.?[)\]]*")
# No word ends in "mm" or "cm", so these two count even where a header has no gaps: HEIGHTCM.
_WITHIN = re.compile(rf"(?:(?<![a-z])|(?=[mc]m(?: ?yr\b|/|$))){PATTERN}(?![a-z])")
# These are also words, or the initials of words, such as "in", "max" and "mean".
_DOUBTFUL = re.compile("(?:in|m|um|米)(?:[a-z]{1,2})?")
_DATE_FORMAT = re.compile(r"(?:dd|yy|hh)\W?mm|mm\W?(?:dd|yy)")


@dataclass(frozen=True)
class Unit:
    """A length or a mass on an area, and the time that it is counted over, if any."""

    name: str  # Its usual spelling, such as "t/ha/yr".
    size: float  # In mm, or in t/ha where it is by mass.
    by_mass: bool
    days: float | None

    @property
    def is_length(self) -> bool:
        """Whether it is a plain length, as of a reading or a height."""
        return not self.by_mass and self.days is None

    @property
    def is_rate(self) -> bool:
        """Whether it has a time."""
        return self.days is not None

    @property
    def yearly_size(self) -> float:
        """Its size in mm/yr or t/ha/yr. A unit without a time is taken as a year's total."""
        if self.days is None:
            return self.size
        return self.size * (DAYS_A_YEAR / self.days)

    def agrees_with(self, other: Unit) -> bool:
        """Whether both could describe one column, as m/Myr and mm/kyr do, or cm and cm/yr."""
        if self.by_mass != other.by_mass:
            return False
        if self.is_rate and other.is_rate:
            return math.isclose(self.yearly_size, other.yearly_size)
        return math.isclose(self.size, other.size)


def parse(text: str) -> Unit | None:
    """The unit that the whole text names, or None."""
    found = _WHOLE.fullmatch(_folded(text))
    return _unit(found) if found else None


def in_header(header: str) -> Unit | None:
    """The unit that a header states, as in "Erosion (t/ha/yr)", "erosion_cm_yr" or "HeightCM"."""
    for text in (header, _split_at_capitals(header)):
        # Between spaces, "in" is the preposition of "Erosion in year 2".
        folded = _folded(re.sub(r"(?i)(?<= )in (?!per |/)", "", text))
        stated = [found for found in _WITHIN.finditer(folded) if _is_meant_as_unit(found)]
        units = [_unit(found) for found in stated]
        rates = [unit for unit in units if unit.is_rate]
        if units:
            return (rates or units)[-1]
    return None


def length_name(text: str) -> str | None:
    """The key in METRES_IN of the length that the text names, or None."""
    unit = parse(text)
    return unit.name if unit and unit.name in METRES_IN else None


def is_rate(text: str) -> bool:
    """Whether the text names a known rate, by depth or by mass."""
    unit = parse(text)
    return unit is not None and unit.is_rate


def t_ha_yr(text: str, bulk_density: float | None = None) -> float | None:
    """The t/ha/yr in one unit of a rate. None for a label, or a depth without a density (g/cm3)."""
    return rate_factor(text, "t/ha/yr", bulk_density)


def rate_factor(source: str, target: str, bulk_density: float | None = None) -> float | None:
    """What a rate in `source` is multiplied by to be in `target`, or None if that is unknown."""
    old = parse(source)
    new = parse(target)
    if not (old and new and old.is_rate and new.is_rate):
        return None
    factor = old.yearly_size / new.yearly_size
    if old.by_mass == new.by_mass:
        return factor
    if bulk_density is None:
        return None
    t_ha_in_mm = bulk_density * CUBIC_METRES_IN_MM_HA
    return factor * t_ha_in_mm if new.by_mass else factor / t_ha_in_mm


def rain_unit(unit: Unit | None) -> Unit | None:
    """The unit as a depth of water, of which a kg/m2 is a mm. None where it cannot be rain's."""
    if unit is None or not unit.by_mass:
        return unit
    if unit.name.startswith("kg/m2"):
        return Unit(unit.name, 1.0, by_mass=False, days=unit.days)
    return None


def rain_mm_a_year(text: str) -> float | None:
    """The mm a year in one unit of mean annual rain: 25.4 for "in", 365.25 for "mm/day"."""
    unit = rain_unit(parse(text))
    return unit.yearly_size if unit else None


def _folded(text: str) -> str:
    """In lower case, with superscripts as plain digits and underscores as spaces."""
    plain = unicodedata.normalize("NFKC", text).casefold()
    plain = re.sub("[\u2212\u2013]", "-", plain).replace("_", " ")
    return " ".join(plain.split())


def _split_at_capitals(header: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header)


def _is_meant_as_unit(found: re.Match[str]) -> bool:
    """A spelling that is also a word counts only alone in brackets, or as a header's last word."""
    if found[0] == "mm":
        return not _DATE_FORMAT.search(found.string)
    if not _DOUBTFUL.fullmatch(found[0]):
        return True
    is_size = found.string[: found.start()].rstrip()[-1:].isdigit()  # As in "rate_30m".
    rest = found.string[found.end() :]
    return not (found["time"] or is_size) and rest.lstrip(". ")[:1] in ("", ")", "]")


def _look_up(table: Spellings, spelling: str) -> tuple[str, float]:
    """The name and the size of a spelling that is known to be in the table."""
    return next(
        (name, size) for name, (size, pattern) in table.items() if re.fullmatch(pattern, spelling)
    )


def _unit(found: re.Match[str]) -> Unit:
    if found["length"]:
        name, metres = _look_up(_LENGTHS, found["length"])
        size = round(metres * 1000, 12)
    else:
        name, size = _mass_on_area(found["mass"], found["area"])
    if found["fraction"]:
        fraction_name, fraction = _look_up(_FRACTIONS, found["fraction"])
        name = f"{fraction_name} {name}"
        size *= fraction
    days = None
    if time := found["time"] or found["early_time"]:
        time_name, days = _look_up(_TIMES, time)
        name = f"{name}/{time_name}"
    return Unit(name, size, by_mass=not found["length"], days=days)


def _mass_on_area(mass: str, area: str) -> tuple[str, float]:
    """The name and the t/ha of a mass on an area."""
    mass_name, tonnes = _look_up(_MASSES, mass)
    area_name, hectares = _look_up(_AREAS, area)
    # The tons of "tons an acre" are those of the USLE's handbooks: 2,000 pounds.
    if area_name == "acre" and mass in ("t", "ton", "tons"):
        mass_name = "ton"
        tonnes = SHORT_TON_IN_TONNES
    elif area_name == "acre" and mass_name == "t":
        mass_name = "tonne"
    return f"{mass_name}/{area_name}", tonnes / hectares
