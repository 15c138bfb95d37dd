"""Puts the draft together, part by part, and saves it."""

from itertools import chain, count
from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.project.drafting.boundary import draft_boundary
from pipeline.project.drafting.contents import Contents
from pipeline.project.drafting.datasets import FoundData
from pipeline.project.drafting.dem import draft_dem
from pipeline.project.drafting.factors import draft_factors
from pipeline.project.drafting.pins import draft_pins
from pipeline.project.drafting.text import DraftText

OPENING = (
    "A draft, made from the names of the files and columns in this folder. Read it through.",
    "A line that starts with # is switched off. Under each TODO, correct the line that applies "
    'and delete its #. Then "rillmap check" shows how every file is understood.',
    "Paths are relative to this file. Write them with /, and save this file as UTF-8.",
)


def draft_project(contents: Contents) -> DraftText:
    """Return the draft of a project for what a folder holds."""
    datasets = contents.datasets
    text = DraftText(_usual_crs(datasets))
    for sentence in OPENING:
        text.comment(sentence)
    text.blank_line()
    dems = draft_dem(text, datasets)
    boundaries = draft_boundary(text, datasets)
    pins, pin_files = draft_pins(text, datasets)
    taken = dems + boundaries + pin_files
    remaining = [dataset for dataset in datasets if dataset not in taken]
    used = draft_factors(text, remaining, pins)
    unused = [_why_unused(dataset) for dataset in remaining if dataset not in used]
    for sentence in contents.unreadable + unused:
        text.blank_line()
        text.comment(sentence)
    return text


def _usual_crs(datasets: list[FoundData]) -> str | None:
    """Return the commonest EPSG code, other than that of plain longitude and latitude."""
    names = [dataset.crs for dataset in datasets if dataset.crs]
    codes = [name for name in names if name.startswith("EPSG:") and name != "EPSG:4326"]
    return max(codes, key=codes.count, default=None)


def _why_unused(dataset: FoundData) -> str:
    needed = {"table": "x and y columns", "point": "column of measurements"}
    lacking = needed.get(dataset.kind, "column of classes")
    return f"{dataset.label} is not used: no {lacking} could be found in it."


def save_draft(text: DraftText, folder: Path) -> Path:
    """Write the draft under the first of its names that is free, and return its path."""
    numbered = (f"project.draft{number}.toml" for number in count(2))
    names = chain(["project.toml", "project.draft.toml"], numbered)
    path = next(folder / name for name in names if not (folder / name).exists())
    try:
        with path.open("x", encoding="utf-8", errors="replace") as file:
            file.write("\n".join(text.lines) + "\n")
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Copy the folder to one of your own."
        ) from None
    return path
