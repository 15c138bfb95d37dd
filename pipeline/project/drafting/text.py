"""The draft's text: valid TOML whatever the names, and a list of what it leaves undecided."""

import json
import re
import textwrap
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from pipeline.core.errors import listed
from pipeline.formats.crs import fits_degrees
from pipeline.project.drafting.datasets import FoundData

COMMENT_WIDTH = 96
TWD97 = "EPSG:3826"
TWD67 = "EPSG:3828"
_QUESTIONS = {
    "crs": "{} does not record its coordinate system (CRS). Confirm it with whoever made the file.",
    "encoding": "The text of {} is not UTF-8. Is this its encoding? (cp950 is Big5.)",
    "band": "{} has several bands. Which one is meant?",
    "z_unit": "{} does not give a known unit for its heights: m, cm, dm, ft or us-ft?",
}
_TAIWAN = " TWD97 is EPSG:3826 and TWD67 is EPSG:3828: the numbers look alike but lie 850 m apart."


@dataclass
class DraftText:
    """A project file in the writing. A setting that is not `active` is commented out."""

    usual_crs: str | None  # The commonest CRS among the folder's files.
    lines: list[str] = field(default_factory=list)
    undecided: list[str] = field(default_factory=list)
    key_prefix: str = ""  # The current section's name and a dot.

    def start_section(self, section: str, about: str, active: bool = True) -> None:
        """Write a section's header, with a sentence about it."""
        self.key_prefix = f"{section}."
        self.blank_line()
        header = f"[{section}]  # {about}"
        self.lines.append(header if active else f"# {header}")

    def blank_line(self) -> None:
        """Write an empty line."""
        self.lines.append("")

    def comment(self, text: str) -> None:
        """Write text as a comment, on as many lines as it needs."""
        wrapped = textwrap.wrap(_printable(text), COMMENT_WIDTH, break_on_hyphens=False)
        self.lines += [f"# {line}" for line in wrapped]

    def todo(self, key: str, question: str) -> None:
        """Write a question about a setting, and add it to the undecided ones."""
        self.comment(f"TODO {question}")
        self.undecided.append(_printable(f"{self.key_prefix}{key}: {question}"))

    def set(self, key: str, value: Any, active: bool = True) -> None:
        """Write one setting."""
        line = f"{key} = {_toml(value)}"
        self.lines.append(line if active else f"# {line}")

    def ask(self, key: str, question: str, options: list[Any]) -> None:
        """Write a question and its possible answers, all commented out, so that no guess runs."""
        self.todo(key, question)
        for option in options:
            self.set(key, option, active=False)

    def set_source(
        self, key: str, settings: dict[str, Any], dataset: FoundData, needless: str = ""
    ) -> None:
        """Write the settings that name a dataset, and ask for those that it does not record.

        `needless` is a setting that does not matter for this use of the dataset.
        """
        unconfirmed = self.unconfirmed(dataset)
        unconfirmed.pop(needless, None)
        if not unconfirmed:
            self.set(key, shortest_form(settings))
            return
        # With a line for each setting, the user adds one by deleting a #.
        for name, value in settings.items():
            self.set(f"{key}.{name}", value)
        self.ask_to_confirm(dataset, unconfirmed, f"{key}.")

    def ask_to_confirm(
        self, dataset: FoundData, settings: dict[str, Any], prefix: str = ""
    ) -> None:
        """Ask about each of these settings of a dataset, and offer its likely value."""
        for name, likely in settings.items():
            question = _QUESTIONS[name].format(dataset.label)
            if likely in (TWD97, TWD67):
                question += _TAIWAN
            if name == "encoding":
                question += _sample_of_text(dataset)
            self.ask(prefix + name, question, [likely])

    def unconfirmed(self, dataset: FoundData) -> dict[str, Any]:
        """Return the settings that a dataset needs and does not record, with likely values."""
        settings = dict(dataset.unconfirmed)
        if not dataset.crs:
            settings["crs"] = _likely_crs(dataset, self.usual_crs)
        return settings


def _sample_of_text(dataset: FoundData) -> str:
    """Return a sentence with words that a wrong encoding would garble, for the user to judge."""
    table = dataset.table
    texts = chain(table.columns, *(table.text(at) for at in range(len(table.columns))))
    beyond_ascii = dict.fromkeys(text[:20] for text in texts if not text.isascii())
    if not beyond_ascii:
        return ""
    return f" If so, it has the words {listed(list(beyond_ascii)[:3])}."


def _likely_crs(dataset: FoundData, usual_crs: str | None) -> str:
    if dataset.location:
        x, y = dataset.location
        if fits_degrees((x, y, x, y)):
            return "EPSG:4326"
        in_taiwan = 140_000 < x < 360_000 and 2_410_000 < y < 2_810_000
        if in_taiwan:
            names = " ".join([dataset.name, *dataset.table.columns])
            says_twd67 = re.search(r"(?i)twd.?67", names)
            return TWD67 if says_twd67 or usual_crs == TWD67 else TWD97
    return usual_crs or "EPSG:????"


def shortest_form(source: dict[str, Any]) -> Any:
    """Return a source's bare path, where that is all there is to say, or else the source."""
    return source["path"] if list(source) == ["path"] else source


def toml_key(name: str) -> str:
    """Return a name as a TOML key, in quotes if it needs them."""
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _toml(value: Any) -> str:
    if isinstance(value, dict):
        pairs = [f"{toml_key(key)} = {_toml(part)}" for key, part in value.items()]
        return "{ " + ", ".join(pairs) + " }"
    # JSON writes all else as TOML does, except that it leaves the DEL character bare.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)
