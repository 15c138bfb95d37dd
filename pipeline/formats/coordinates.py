"""The coordinate columns of a table: their usual names, and degrees, minutes and seconds."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from pipeline.formats import numbers
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

Axis = Literal["x", "y"]

_PROJECTED_NAMES = {
    "x": "x|easting|east|point_x|x_?coord|(?:x|[橫横])[坐座][標标]|rechtswert",
    "y": "y|northing|north|point_y|y_?coord|(?:y|[縱纵])[坐座][標标]|hochwert",
}
_GEOGRAPHIC_NAMES = {"x": "lon|long|lng|longitude|[經经]度", "y": "lat|latitude|[緯纬]度"}
_INITIALS = {"x": "e", "y": "n"}
# What stands beside the name of the axis in UTM_E, TWD97_X, lat_dd or decimalLongitude.
_QUALIFIERS = (
    r"(?:(?:utm|twd|wgs|nad|etrs|epsg|tm|gk|mga|lv|zone)[ _]?\d*[ns]??|gps|grid|bng|itm|point|pos"
    r"|coord(?:inate)?s?|decimal|deg(?:rees)?|dms|dd|[坐座][標标]|67|84|97|(?<=[ _])m|[ _.-])*"
)
_BRACKETED = re.compile(r"\s*[(\[].*[)\]]$")

_HEMISPHERE_WORDS = {"北[緯纬]": "n", "南[緯纬]": "s", "[東东][經经]": "e", "西[經经]": "w"}
_HEMISPHERES = {"x": "ew", "y": "ns"}
_NUMBER = r"\d+(?:[.,]\d+)?"
# `numbers.normalised` turns some of the marks into accents, and the ordinal sign into an o.
_DEGREE_MARK = r"(?:degrees|deg|[°od*度\u030a])"
_MINUTE_MARK = r"(?:min|[m'`‘′分\u0301])"
_SECOND_MARK = rf"(?:sec|[\"“”秒]|{_MINUTE_MARK} ?{_MINUTE_MARK})"
_ANGLE = re.compile(
    rf"(?P<before>[nsew+-])? ?(?P<degrees>{_NUMBER})"
    rf"(?:(?: ?{_DEGREE_MARK} ?|[ :-])(?P<minutes>{_NUMBER})"
    rf"(?:(?: ?{_MINUTE_MARK} ?|[ :-])(?P<seconds>{_NUMBER})(?: ?{_SECOND_MARK})?"
    rf"|(?: ?{_MINUTE_MARK})?)|(?: ?{_DEGREE_MARK})?) ?(?P<after>[nsew])?"
)


class _Angle(NamedTuple):
    degrees: float  # negative to the south and west
    hemisphere: str  # "" where none is written


def named_columns(table: Table, axis: Axis, in_degrees: bool) -> list[str]:
    """Returns the columns best named for an axis: those that suit the CRS, and the plainest."""
    suited = _PROJECTED_NAMES[axis]
    unsuited = _GEOGRAPHIC_NAMES[axis]
    if in_degrees:
        suited, unsuited = unsuited, suited
    initial = "" if in_degrees else f"|{_INITIALS[axis]}"
    patterns = [
        suited,
        # A bare E or N could be the erosion or a count, so it is the last resort.
        f"(?=..){_QUALIFIERS}(?:{suited}{initial}){_QUALIFIERS}",
        unsuited,
        f"{_QUALIFIERS}(?:{unsuited}|{_INITIALS[axis]}){_QUALIFIERS}",
    ]
    names = {column: _BRACKETED.sub("", label_key(column)) for column in table.columns}
    for pattern in patterns:
        if found := [column for column in table.columns if re.fullmatch(pattern, names[column])]:
            return found
    return []


def is_angle(text: str) -> bool:
    """Returns whether the text is an angle that is more than a plain number, as 24°40'N is."""
    return _parse_angle(text) is not None


def read_coordinates(table: Table, column: str, axis: Axis) -> np.ndarray:
    """Returns a column of coordinates as floats, with any angles in decimal degrees."""
    at = table.position(column)
    codes, texts = pd.factorize(table.text(at))
    degrees = np.full(len(texts), np.nan)
    is_other_axis = np.zeros(len(texts), dtype=bool)
    for index in np.flatnonzero(np.isnan(pd.to_numeric(texts, errors="coerce"))):
        if angle := _parse_angle(texts[index]):
            degrees[index] = angle.degrees
            is_other_axis[index] = angle.hemisphere not in _HEMISPHERES[axis]
    fix = f"Check {table.key}.x and {table.key}.y: x is always easting or longitude."
    table.refuse(at, is_other_axis[codes], "x and y swapped", fix)
    written_as_angle = ~np.isnan(degrees)
    plain = table.edited(at, dict.fromkeys(texts[written_as_angle], "")).numbers(at)
    return np.where(written_as_angle[codes], degrees[codes], plain)


def _parse_angle(text: str) -> _Angle | None:
    """Returns the angle, or None for a plain number and for text that is no valid angle."""
    text = numbers.normalised(text)
    if numbers.is_number(text):
        return None
    for word, letter in _HEMISPHERE_WORDS.items():
        text = re.sub(word, letter, text)
    # After minutes marked m, an s right behind a number marks seconds, and not the south.
    text = re.sub(rf"(\dm ?{_NUMBER})s", r'\1"', " ".join(text.split()))
    match = _ANGLE.fullmatch(text)
    if match is None:
        return None
    sign = (match["before"] or "") + (match["after"] or "")
    written = [part for part in match.group("degrees", "minutes", "seconds") if part]
    if len(sign) > 1 or not all(part.isdecimal() for part in written[:-1]):
        return None
    parts = [float(part.replace(",", ".")) for part in written]
    if parts[0] > 360 or any(part > 60 for part in parts[1:]):
        return None
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    return _Angle(-degrees if sign in ("-", "s", "w") else degrees, sign.strip("+-"))
