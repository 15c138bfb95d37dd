"""What the cells of a pin sheet say: lengths, their unit, and words for resets and lost pins."""

import re
from collections.abc import Callable, Iterable

import numpy as np

from pipeline.core.errors import InputError, listed
from pipeline.formats import numbers
from pipeline.formats.headers import UNIT, each
from pipeline.formats.labels import label_key
from pipeline.formats.table import Table

RESET = re.compile(
    r"(?<![a-z])(?<!not )(?<!no )"
    r"(?:re-?(?:set|install|insert|plac|driv|seat|position|zero)[a-z]*|new (?:pin|baseline)"
    r"|(?:driven|hammered|pushed) (?:in|back|down))"
    r"|(?<![未不無])(?:重[設设置釘钉打插埋新]|[更替][換换]|補[釘設]|新[釘設]|歸零)"
)
LOST = re.compile(
    r"(?<![a-z])(?:lost|missing|gone|broken|bent|destroyed|removed|stolen|fallen|damaged"
    r"|disturbed|dislodged|pulled out|washed (?:out|away))"
    r"|[遺遗丟丢流消]失|[損毀]壞|損毀|[沖冲]走|倒|斷"
)
_UNREAD = re.compile(
    r"not (?:found|visited|read|measured)|no (?:access|visit|reading)|buried|missed|skipped"
    r"|未[測量测尋]|缺[測测]|找不到|埋|^[x/]$"
)
_YES = {"y", "yes", "true", "x", "r", "v", "*", "✓", "✔", "是", "有"}
_NO = {"n", "no", "false", "否", "無", "无"}
_MM = {"mm": 1, "公釐": 1, "毫米": 1, "cm": 10, "公分": 10, "厘米": 10, "m": 1000}
_MM_AN_INCH = 25.4
_SPELT = {
    "mm": "mm|millimet(?:re|er)s?|公[釐厘]|毫米",
    "cm": "cm|centimet(?:re|er)s?|公分|[厘釐]米",
    "m": "m|met(?:re|er)s?|公尺|米",
    "inch": "inch(?:es)?|英[吋寸]",
}
_ANY_UNIT = f"(?<![a-z])({'|'.join(_SPELT.values())})(?![a-z]|/)"
_DECLARED = re.compile(
    # The unit of coordinates or heights (座標單位, 高程單位) is not that of the readings.
    rf"(?:\bunits?\b|(?<![標程])[單单]位)[^\d,;。]{{0,20}}?{_ANY_UNIT}"
    rf"|(?:\bin |以)(?!m\b){_ANY_UNIT}|^[(\[]?(?!m$){_ANY_UNIT}[)\]]?$"
)
_SIZE_OR_RATE = re.compile(rf"(?<![\d./-])\d{{1,3}} ?(?:{UNIT})|(?:{UNIT}) ?(?:/|per )")
_WORDED = re.compile(r"([^\d.,+-]*)([+-]?[.,]?\d(?:[\d.,]*\d)?)(\D*)")


def _split(text: str) -> tuple[str, str]:
    """A cell's number and its words. What is not understood is left for Table to refuse."""
    if re.fullmatch(r"[\d.,]*", text):
        return text, ""
    if worded := _WORDED.fullmatch(text):
        words = f"{worded[1]} {worded[3]}".strip(" ()[]")
        words = "reset" if words == "r" else words
        if RESET.search(words) or re.fullmatch(UNIT, words):
            return worded[2], words
    elif not re.search(r"\d", text) and any(p.search(text) for p in (RESET, LOST, _UNREAD)):
        return "", text
    return text, ""


def lengths(table: Table, at: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of a column of readings, and the words written with or instead of them."""
    texts = table.text(at)
    split = {text: _split(numbers.normalised(text)) for text in set(texts)}
    split = {text: parts for text, parts in split.items() if parts[1]}
    values = table.edited(at, {text: parts[0] for text, parts in split.items()}).numbers(at)
    fix = f"Readings are exposed lengths, not changes. For a code, set {table.key}.nodata to it."
    table.refuse(at, values < 0, "negative lengths", fix)
    return values, np.array([split.get(text, ("", ""))[1] for text in texts], object)


def resets(table: Table, at: int, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A reset column holds new lengths, or only says yes or no. Gives the lengths and the yeses."""
    texts, header = table.text(at), label_key(table.columns[at])
    keys = {text: numbers.normalised(label_key(text)) for text in set(texts)}
    yes, no = _YES, _NO
    digits = {key for key in keys.values() if numbers.is_number(key)}
    if digits <= {"0", "1"} and not re.search(f"{UNIT}|base|基[準准]", header):
        yes, no = yes | {"1"}, no | {"0"}
    flags = {text: "reset" if key in yes else "" for text, key in keys.items() if key in yes | no}
    values, words = lengths(table.edited(at, flags), at)
    if not (readings == 0).any():
        fix = "Clear those cells if the pin was not reset."
        table.refuse(at, values == 0, "a new length of 0, though no pin was ever read as 0", fix)
    return values, each(words, RESET.search)


def units_in(texts: Iterable[str], reading: Callable[[str], str] = label_key) -> dict[float, str]:
    """Millimetres in each unit that the texts name, with a text that names it."""
    return {
        _MM.get(unit, _MM_AN_INCH): text
        for text in texts
        for unit in re.findall(UNIT, reading(text))
    }


def declared(text: str) -> str:
    """The unit that a cell gives for the whole sheet, as in "unit: cm", in brackets; else ""."""
    found = _DECLARED.search(label_key(text))
    unit = next(filter(None, found.groups())) if found else ""
    return next((f"({short})" for short, long in _SPELT.items() if re.fullmatch(long, unit)), "")


def in_prose(text: str) -> str:
    """The units in a title or footnote. Sizes ("30 cm pins") and rates are not the readings'."""
    return " ".join([declared(text), _SIZE_OR_RATE.sub(" ", label_key(text))])


def to_mm(table: Table, setting: str | None, stated: dict[float, str], notes: list[str]) -> float:
    """What the readings are multiplied by. Differences count where nothing else gives a unit."""
    key = f"{table.key}.unit"
    changes = [c for c in table.columns if re.search("diff|change|差|變化", label_key(c))]
    units = units_in([f'{key} = "{setting}"'] if setting else []) | (stated or units_in(changes))
    if len(units) > 1:
        raise InputError(
            f"{table.name}: its readings have more than one unit: "
            f"{listed(map(repr, units.values()))}. Use one, and make {key} agree with it."
        )
    if not units:
        notes.append(
            f"{table.name}: names no unit, so mm was taken. Readings in cm would give rates ten "
            f'times too small. Set {key} to "mm" or "cm", whichever was measured.'
        )
    return next(iter(units), 1)
