"""The draft's text: valid TOML whatever the names, and a list of what it leaves undecided."""

import json
import math
import re
import textwrap
from dataclasses import dataclass, field
from typing import Any

from pipeline.formats.crs import fits_degrees
from pipeline.project.drafting.contents import Item

_QUESTIONS = {
    "crs": "{} does not record its coordinate system (CRS). Confirm it with whoever made the file.",
    "encoding": "The text of {} is not UTF-8. Is this its encoding? (cp950 is Big5.)",
    "band": "{} has several bands. Which one is meant?",
    "z_unit": "{} does not give a known unit for its heights: m, cm, dm, ft or us-ft?",
}
_TAIWAN = " TWD97 is EPSG:3826 and TWD67 is EPSG:3828: the numbers look alike but lie 850 m apart."


@dataclass
class Text:
    usual_crs: str | None  # that of the folder's other files
    lines: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    section: str = ""

    def start(self, section: str, about: str) -> None:
        self.section = f"{section}."
        self.lines += ["", f"[{section}]  # {about}"]

    def comment(self, text: str) -> None:
        wrapped = textwrap.wrap(_printable(text), 96, break_on_hyphens=False)
        self.lines += [f"# {line}" for line in wrapped]

    def todo(self, key: str, question: str) -> None:
        self.comment(f"TODO {question}")
        self.undecided.append(_printable(f"{self.section}{key}: {question}"))

    def set(self, key: str, value: Any, active: bool = True) -> None:
        self.lines.append(f"{'' if active else '# '}{key} = {_toml(value)}")

    def ask(self, key: str, question: str, options: list[Any]) -> None:
        """The key stays commented out, so that nothing runs on a guess."""
        self.todo(key, question)
        for option in options:
            self.set(key, option, active=False)

    def source(
        self, key: str, keys: dict[str, Any], item: Item, needless: str = "", active: bool = True
    ) -> None:
        """On one line, or with a line for each key where the user must add one."""
        lacks = self.lacks(item, needless)
        if not lacks:
            self.set(key, short(keys), active)
            return
        for name, value in keys.items():
            self.set(f"{key}.{name}", value, active)
        self.ask_for(item, lacks, f"{key}.")

    def ask_for(self, item: Item, lacks: dict[str, Any], prefix: str = "") -> None:
        for name, likely in lacks.items():
            more = _TAIWAN if likely in ("EPSG:3826", "EPSG:3828") else ""
            self.ask(prefix + name, _QUESTIONS[name].format(item.label) + more, [likely])

    def lacks(self, item: Item, needless: str = "") -> dict[str, Any]:
        lacks = item.lacks | ({} if item.crs else {"crs": self._likely_crs(item)})
        return {key: likely for key, likely in lacks.items() if key != needless}

    def _likely_crs(self, item: Item) -> str:
        x, y = item.spot or (math.nan, math.nan)
        if fits_degrees((x, y, x, y)):
            return "EPSG:4326"
        if 140_000 < x < 360_000 and 2_410_000 < y < 2_810_000:
            old = re.search(r"(?i)twd.?67", " ".join([item.name, *item.table.columns]))
            return "EPSG:3828" if old or self.usual_crs == "EPSG:3828" else "EPSG:3826"
        return self.usual_crs or "EPSG:????"


def short(keys: dict[str, Any]) -> Any:
    """A bare path, where that is all there is to say."""
    return keys["path"] if list(keys) == ["path"] else keys


def toml_key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_toml(part)}" for key, part in value.items()) + " }"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
