"""What the cells of a pin sheet say: lengths, and words for resets and lost pins."""

import re

import numpy as np

from pipeline.formats import numbers, units
from pipeline.formats.headers import each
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
_NUMBER_AMONG_WORDS = re.compile(
    r"(?P<before>[^\d.,+-]*)(?P<number>[+-]?[.,]?\d(?:[\d.,]*\d)?)(?P<after>\D*)"
)


def read_lengths(table: Table, at: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of a column of readings, and the words written with or instead of them."""
    texts = table.text(at)
    number_of = {}
    words_of = {}
    for text in set(texts):
        number, words = _split(numbers.normalised(text))
        if words:
            number_of[text] = number
            words_of[text] = words
    values = table.edited(at, number_of).numbers(at, outlying_codes=False)
    fix = f"Readings are exposed lengths, not changes. For a code, set {table.key}.nodata to it."
    table.refuse(at, values < 0, "negative lengths", fix)
    return values, np.array([words_of.get(text, "") for text in texts], object)


def read_resets(table: Table, at: int, readings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The new lengths in a reset column, and which of its cells only say yes."""
    keys = {text: numbers.normalised(label_key(text)) for text in set(table.text(at))}
    meanings = dict.fromkeys(_YES, "reset") | dict.fromkeys(_NO, "")
    only_bits = set(filter(numbers.is_number, keys.values())) <= {"0", "1"}
    header = table.columns[at]
    headed_as_lengths = units.in_header(header) or re.search("base|基[準准]", label_key(header))
    if only_bits and not headed_as_lengths:
        meanings |= {"1": "reset", "0": ""}
    edits = {text: meanings[key] for text, key in keys.items() if key in meanings}
    values, words = read_lengths(table.edited(at, edits), at)
    if not (readings == 0).any():
        fix = "Clear those cells if the pin was not reset."
        table.refuse(at, values == 0, "a new length of 0, though no pin was ever read as 0", fix)
    return values, each(words, RESET.search)


def _split(text: str) -> tuple[str, str]:
    """A cell's number and its words. What is not understood is left whole, for Table to refuse."""
    if re.fullmatch(r"[\d.,]*", text):
        return text, ""
    if found := _NUMBER_AMONG_WORDS.fullmatch(text):
        words = f"{found['before']} {found['after']}".strip(" ()[]")
        if words == "r":
            words = "reset"
        if RESET.search(words) or units.length_name(words):
            return found["number"], words
    is_remark = RESET.search(text) or LOST.search(text) or _UNREAD.search(text)
    if is_remark and not re.search(r"\d", text):
        return "", text
    return text, ""
