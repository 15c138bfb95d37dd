"""The headers that pin sheets use, as patterns of their folded text."""

import re

from pipeline.formats.dates import MONTH
from pipeline.formats.headers import named, named_id

SITE = named_id("site|plot|station|location|樣區|样区|樣點|样点|地點|地点|測站|站|點位|坡面")
PIN = named_id("(?:erosion )?pin|nail|stake|rod|(?:沖蝕|侵蝕|侵蚀|鋼|钢|測|测)?[針针釘钉钎]")
READING = named(
    "(?:pin |exposed )?(?:reading|length|height)|exposure|exposed|measurement|value"
    "|before(?: reset)?|(?:量測|測量|测量)值"
    "|讀[數值]|读[数值]|(?:出露|露出|外露|裸露)?(?:長度|高度|长度)"
)
RESET = named(
    r"re set\??(?: (?:to|length|reading|height|value))?|(?:reading |length )?after(?: reset)?"
    "|new (?:baseline|length|reading|height)"
    "|(?:重[設设置]|歸零)[後后]?(?:值|讀數|長度|高度)?|新基[準准]值?"
)
NOTES = named(
    "(?:field )?(?:note|remark|comment)s?|status|condition|備[註注]|备注|附註|說明|狀[態況]"
)
# Nothing, or only a unit or a remark in brackets.
BARE = named("")

# The rest are searched for within a header.
# These could hold the length before the interval or after it, and that changes every rate.
UNCLEAR = re.compile("base ?line|initial|reset|基[準准]|初始|重[設设置]")
PART_OF_DATE = re.compile(rf"\d[-/.年月]\d|{MONTH}\W*\d|\d\W*{MONTH}\b")
DIFFERENCE = re.compile("diff|change|差|變化")
DERIVED = re.compile(
    f"{DIFFERENCE.pattern}|delta|δ|erosion|total|mean|average|rate|[沖侵]蝕量|合計|平均"
)
