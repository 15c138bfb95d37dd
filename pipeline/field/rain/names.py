"""The headers that rain records use, as patterns of their folded text."""

import re

from pipeline.field.column_units import named_with_unit
from pipeline.formats.dates import DATE, MONTH
from pipeline.formats.headers import named, named_id

STATION = named_id("station|gauge|gage|site|name|id|stno|(?:雨量|測|测)?站")
_RAIN_WORDS = (
    "(?:(?:hourly|daily|monthly|annual) )?(?:rain(?: fall)?|precip(?:itation)?|pre?cp)|value|mm"
    "|[時日月年]?(?:降?雨|降水)量"
)
RAIN = named_with_unit(_RAIN_WORDS)
YEAR = named("year|yr|年[份度]?")
MONTH_NAME = named("month|mon|月份?")
DAY = named("day|日")
DAY_OF_YEAR = named("doy|[yj] day|day of (?:the )?year|julian(?: da(?:y|te))?|日序|年積日")
TIME = named("hour|hr|hh|(?:obs )?time|time stamp|小?[時时]|[時时][間间刻]")
# The end of a cell that has a date and a time.
TIME_OF_DAY = re.compile(
    r"[t ,]+(?P<chinese_half>[上下]午)? ?(?P<hour>\d\d?):(?P<minute>\d\d)[\d:.]* ?"
    r"(?:(?P<half>[ap]m)|z|utc|[+-][\d:]+)?$"
)

_YEAR = r"(?:18|19|2[01])\d\d|(?:民國 ?)?(?:[4-9]\d|1[0-4]\d)"
_WHOLE_DATE = DATE.pattern.replace(" ", r"\s")
# A header that is a year, a month of a year, or a date.
PERIOD = named(
    rf"(?P<period>{_WHOLE_DATE}|(?:{_YEAR})(?:年|[-/.年\s]\d\d?月?|[-/\s]{MONTH})?"
    rf"|(?:\d\d?|{MONTH})[-/.\s](?:{_YEAR}|\d\d))"
)
# A header that is a month, a day or an hour, of a longer period that is written in a column.
MONTH_OR_DAY = named(rf"(?P<period>{MONTH}|(?:[0-2]?\d|3[01])[月日]?)(?::00(?::00)?|[時时h])?")

_CHINESE_MONTHS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
MONTH_NUMBERS = {f"{word}月": str(number) for number, word in enumerate(_CHINESE_MONTHS, 1)}
_ANY_MONTH = rf"(?:{MONTH}|(?:\d\d?|{'|'.join(_CHINESE_MONTHS)}) ?月份?)"
ONE_MONTH = named(f"(?:(?:{_RAIN_WORDS}) )?{_ANY_MONTH}(?: (?:{_RAIN_WORDS}|total|合計))?")
