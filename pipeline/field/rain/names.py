"""The headers that rain records use, as patterns of their folded text."""

from pipeline.formats.dates import DATE, MONTH
from pipeline.formats.headers import named, named_id

STATION = named_id("station|gauge|gage|site|name|id|stno|(?:雨量|測|测)?站")
_RAIN_WORDS = (
    "(?:(?:daily|monthly|annual) )?(?:rain(?: fall)?|precip(?:itation)?|prcp)|value|mm"
    "|[日月年]?(?:降?雨|降水)量"
)
RAIN = named(_RAIN_WORDS)
DATE_PARTS = (named("year|yr|年[份度]?"), named("month|mon|月份?"), named("day|日"))

_YEAR = r"(?:18|19|2[01])\d\d|(?:民國 ?)?(?:[4-9]\d|1[0-4]\d)"
_WHOLE_DATE = DATE.pattern.replace(" ", r"\s")
# A header that is a year, a month of a year, or a date.
PERIOD = named(
    rf"(?P<period>{_WHOLE_DATE}|(?:{_YEAR})(?:年|[-/.年\s]\d\d?月?|[-/\s]{MONTH})?"
    rf"|(?:\d\d?|{MONTH})[-/.\s](?:{_YEAR}|\d\d))"
)
# A header that is a month or a day, of a year that is written in a column.
MONTH_OR_DAY = named(rf"(?P<period>{MONTH}|(?:[0-2]?\d|3[01])[月日]?)")

_CHINESE_MONTHS = ("一", "二", "三", "四", "五", "六", "七", "八", "九", "十", "十一", "十二")
MONTH_NUMBERS = {f"{word}月": str(number) for number, word in enumerate(_CHINESE_MONTHS, 1)}
_ANY_MONTH = rf"(?:{MONTH}|(?:\d\d?|{'|'.join(_CHINESE_MONTHS)}) ?月份?)"
ONE_MONTH = named(f"(?:(?:{_RAIN_WORDS}) )?{_ANY_MONTH}(?: (?:{_RAIN_WORDS}|total|合計))?")
