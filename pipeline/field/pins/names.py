"""The headers that pin sheets use, as patterns of their folded text."""

import re

from pipeline.field.column_units import named_with_unit
from pipeline.formats.dates import MONTH
from pipeline.formats.headers import named, named_id

_SITE_WORDS = "site|plot|station|location|樣區|样区|樣點|样点|地點|地点|測站|站|點位|坡面"
_PIN_WORDS = "(?:erosion )?pin|nail|stake|rod|(?:沖蝕|侵蝕|侵蚀|鋼|钢|測|测)?[針针釘钉钎]"
SITE = named_id(_SITE_WORDS)
PIN = named_id(_PIN_WORDS)
# A part of a site, in which the pins may be numbered from 1 again.
GROUP = named_id(
    "transect|line|row|col(?:umn)?|profile|(?:cross )?section|array|grid|group|cluster|block"
    "|quadrat|sub plot|sub site|rep(?:licate)?|position|side|bank|zone"
    f"|[樣样測测][線线帶带]|[斷断剖]面|[排行列組组]|坡位|小[區区]|{_SITE_WORDS}"
)
# The header of one pin's column: "Pin 1", or without the word, "P1", "1" or "A".
PIN_AND_NUMBER = named_with_unit(
    rf"(?P<word>{_PIN_WORDS}) (?:no\.?|#)? (?P<pin>[a-z]?\d+(?:[-_.]\d+)?[a-z]??|[a-z])[號号]?"
)
BARE_PIN_NUMBER = named_with_unit(
    r"(?P<word>[a-z#]|no\.?)?? (?P<pin>\d{1,3}(?:[-_.]\d+)?|(?<![a-z])[a-j])(?:[號号][針针釘钉]?)?"
)
READING = named_with_unit(
    "(?:pin |exposed )?(?:reading|length|height)|exposure|exposed|measurement|value"
    "|before(?: reset)?|(?:量測|測量|测量)值"
    "|讀[數值]|读[数值]|(?:出露|露出|外露|裸露)?(?:長度|高度|长度)"
)
RESET = named_with_unit(
    r"re set\??(?: (?:to|length|reading|height|value))?|(?:reading |length )?after(?: reset)?"
    "|new (?:baseline|length|reading|height)"
    "|(?:重[設设置]|歸零)[後后]?(?:值|讀數|長度|高度)?|新基[準准]值?"
)
NOTES = named(
    "(?:field )?(?:note|remark|comment)s?|status|condition|備[註注]|备注|附註|說明|狀[態況]"
)
# What may stand beside the date of a column of readings: nothing, or a name for the visit.
VISIT = named_with_unit(r"|(?:visit|survey|reading|[rth]) \d*|initial|final|第.+次")

# The rest are searched for within a header.
# These could hold the length before the interval or after it, and that changes every rate.
UNCLEAR = re.compile("base ?line|initial|reset|基[準准]|初始|重[設设置]")
PART_OF_DATE = re.compile(rf"\d[-/.年月]\d|{MONTH}\W*\d|\d\W*{MONTH}\b")
DIFFERENCE = re.compile("diff|change|差|變化")
DERIVED = re.compile(
    f"{DIFFERENCE.pattern}|delta|δ|erosion|total|mean|average|rate|[沖侵]蝕量|合計|平均"
)
