"""A project that is given as a dict, put into the values that a project file would have.

This file loads no heavy library unless the dict holds one's objects, so that a rerun ends at once.
"""

import datetime
import hashlib
import json
import os
from collections.abc import Collection, Mapping
from typing import Any

from pipeline.core.errors import InputError, Problems
from pipeline.core.names import file_stem
lazy from pipeline.formats.frames import Frame

PLAIN_TYPES = (str, int, float, datetime.date)
DEEPEST = 12  # No setting lies so deep, so the dict holds itself.


class DictProject:
    """The tables of a project, and the digests of the frames among them. Raises InputError."""

    def __init__(self, project: Mapping[str, Any]) -> None:
        self.frames: dict[str, str] = {}  # by the name that each has in place of a file's
        self._problems = Problems()
        self.tables = self._table(project, ())
        self._problems.raise_any()

    @property
    def digest(self) -> str:
        """The SHA-256 of the settings, in their order, and of the frames' content."""
        text = json.dumps([self.tables, self.frames], default=repr)
        return hashlib.sha256(text.encode()).hexdigest()

    def _table(self, table: Any, keys: tuple[str, ...]) -> dict[str, Any]:
        """A key whose value is None is left out, which is how a file says that."""
        plain = {}
        for label, value in table.items():
            name = str(label)  # The classes in a lookup may be numbers.
            if name in plain:
                self._refuse((*keys, name), "stands twice. Keep one.")
            if value is not None:
                plain[name] = self._value(value, (*keys, name))
        return plain

    def _value(self, value: Any, keys: tuple[str, ...]) -> Any:
        if len(keys) > DEEPEST:
            raise InputError(f"project: {keys[0]}: holds itself, or is nested too deeply.")
        if _is_a(value, "DataFrame", "GeoSeries"):
            return self._frame(value, keys)
        if isinstance(value, Mapping) or _is_a(value, "Series"):
            return self._table(value, keys)
        if isinstance(value, os.PathLike):
            return os.fsdecode(value)
        if _is_a(value, "CRS"):
            return value.to_wkt()
        if _is_a(value, "datetime64"):
            value = value.astype("datetime64[D]")
        if _is_a(value, "generic", "ndarray"):
            value = value.tolist()
        if isinstance(value, PLAIN_TYPES) and not _is_a(value, "NaTType"):
            return value
        if isinstance(value, Collection) and not isinstance(value, bytes):
            items = sorted(value, key=str) if isinstance(value, set | frozenset) else value
            return [self._value(item, (*keys, str(at))) for at, item in enumerate(items)]
        self._refuse(
            keys,
            f"found {'None' if value is None else f'a {type(value).__name__}'}. Give text, a "
            "number, a date, a path, a list, a dict, a DataFrame or a GeoDataFrame.",
        )
        return None

    def _frame(self, given: Any, keys: tuple[str, ...]) -> Any:
        if keys[0] == "models":  # Their settings have no declared types that would refuse it.
            self._refuse(keys, "found a DataFrame, which no model takes.")
        if keys[-1] in ("data", "path"):
            keys = keys[:-1]
        frame = Frame.of(given, ".".join([*map(file_stem, keys), "data"]))
        self.frames[frame.name] = frame.digest
        return frame

    def _refuse(self, keys: tuple[str, ...], problem: str) -> None:
        self._problems.add(f"project: {'.'.join(keys)}: {problem}")


def _is_a(value: Any, *class_names: str) -> bool:
    """Whether a value is of a library's class, without loading that library to ask."""
    return any(base.__name__ in class_names for base in type(value).__mro__)
