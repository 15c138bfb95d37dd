"""Drafts a project file from the layers and tables in a folder."""

from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.project.drafting.contents import Item, look
from pipeline.project.drafting.factors import draft_factors
from pipeline.project.drafting.ground import draft_boundary, draft_dem
from pipeline.project.drafting.pins import draft_pins
from pipeline.project.drafting.text import Text

OPENING = (
    "A draft, made from the names of the files and columns in this folder. Read it through.",
    "A line that starts with # is switched off. Under each TODO, correct the line that applies "
    'and delete its #. Then "rillmap check" shows how every file is understood.',
    "Paths are relative to this file. Write them with /, and save this file as UTF-8.",
)


@dataclass(frozen=True)
class Draft:
    path: Path
    undecided: list[str]  # the lines marked TODO, in plain words


def init(folder: str | Path) -> Draft:
    """Write project.toml in `folder`, or project.draft.toml where that name is taken."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Name the folder that holds your layers.")
    items, unread = look(folder.absolute())
    if all(item.kind == "table" for item in items):
        raise InputError(
            f"{folder}: holds no raster, vector layer or table with coordinates that can be read. "
            "Put the DEM and the pin sites there, or try 'rillmap demo'.",
            *unread,
        )
    text = _draft(items, unread)
    return Draft(_save(folder, "\n".join(text.lines) + "\n"), text.undecided)


def _draft(items: list[Item], unread: list[str]) -> Text:
    codes = [item.crs for item in items if item.crs and item.crs.startswith("EPSG:")]
    codes = [code for code in codes if code != "EPSG:4326"]
    text = Text(usual_crs=max(codes, key=codes.count, default=None))
    for sentence in OPENING:
        text.comment(sentence)
    text.lines.append("")
    taken = draft_dem(text, items) + draft_boundary(text, items)
    pins, pin_files = draft_pins(text, items)
    rest = [item for item in items if item not in taken + pin_files]
    used = draft_factors(text, rest, pins)
    unused = [f"{item.label} is not used: {_why_unused(item)}" for item in rest if item not in used]
    for sentence in unread + unused:
        text.lines.append("")
        text.comment(sentence)
    return text


def _why_unused(item: Item) -> str:
    lacking = {"table": "x and y columns", "point": "column of measurements"}
    return f"no {lacking.get(item.kind, 'column of classes')} could be found in it."


def _save(folder: Path, text: str) -> Path:
    numbered = (f"project.draft{number}.toml" for number in count(2))
    names = chain(["project.toml", "project.draft.toml"], numbered)
    path = next(folder / name for name in names if not (folder / name).exists())
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write(text)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Copy the folder to one of your own."
        ) from None
    return path
