"""What differs between two results' settings and inputs, in words for the user."""

from collections.abc import Iterator
from pathlib import PureWindowsPath
from typing import Any

from pipeline.store.record import RunRecord

Key = tuple[str, ...]  # the tables that hold a setting, and then its name
EMPTY: tuple[Any, ...] = (None, "", [], {})
# Format 1 does not say which values were defaults, and these are defaults no longer.
FORMER_DEFAULTS: dict[Key, Any] = {("pins", "unit"): "mm/yr"}


def changes(earlier: RunRecord, now: RunRecord) -> list[str]:
    """Name only what somebody changed. Reuse itself is decided step by step."""
    found = [*_changed_settings(earlier, now), *_changed_files(earlier, now)]
    if earlier.dem_cells_sha256 != now.dem_cells_sha256:
        found.append("the mapped cells or their heights")
    is_applied = earlier.findings is None or now.findings is None
    if is_applied and earlier.map.skill.repeated != now.map.skill.repeated:
        found.append("the trained model")
    if earlier.request.code_sha256 != now.request.code_sha256:
        found.append("the version of rillmap or its libraries")
    return list(dict.fromkeys(found))


def _changed_settings(earlier: RunRecord, now: RunRecord) -> Iterator[str]:
    digest = now.request.project_sha256
    if digest and digest == earlier.request.project_sha256:
        return
    stated = _stated_keys(earlier) | _stated_keys(now)
    before = earlier.project_settings or earlier.settings
    after = now.project_settings or now.settings
    for key in _differing_keys(before, after):
        if key in stated:
            yield ".".join(key)


def _differing_keys(before: Any, after: Any, key: Key = ()) -> Iterator[Key]:
    """Paths are left out, since a file is judged by its content wherever it lies."""
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differing_keys(before.get(name), after.get(name), (*key, name))
    elif before in EMPTY or after in EMPTY:
        if before not in EMPTY or after not in EMPTY:
            yield key
    elif _is_list_of_tables(before) and _is_list_of_tables(after) and len(before) == len(after):
        if any(any(_differing_keys(*pair)) for pair in zip(before, after, strict=True)):
            yield key
    elif before != after and key[-1] != "path":
        yield key


def _is_list_of_tables(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _stated_keys(record: RunRecord) -> set[Key]:
    """The settings and tables that the project file had, as far as the record tells."""
    if record.stated_settings is not None:
        return {key for key, _ in _walk(record.stated_settings)}
    return {
        key
        for key, value in _walk(record.settings)
        if value not in EMPTY and value != FORMER_DEFAULTS.get(key)
    }


def _walk(value: Any, key: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Yield every table and setting within a value."""
    yield key, value
    if isinstance(value, dict):
        for name, child in value.items():
            yield from _walk(child, (*key, name))
    elif _is_list_of_tables(value):
        for index, child in enumerate(value):
            yield from _walk(child, (*key, str(index)))


def _changed_files(earlier: RunRecord, now: RunRecord) -> Iterator[str]:
    """For each setting that names files in both, the files whose content differs."""
    earlier_paths = _paths(earlier)
    for key, paths in _paths(now).items():
        old_paths = earlier_paths.get(key)
        if not old_paths or _contents(earlier, old_paths) == _contents(now, paths):
            continue
        old_names = [_name(earlier, path) for path in old_paths]
        names = [_name(now, path) for path in paths]
        if names != old_names:
            yield f"{', '.join(names)} in place of {', '.join(old_names)}"
            continue
        for name, old_path, path in zip(names, old_paths, paths, strict=True):
            if _contents(earlier, [old_path]) != _contents(now, [path]):
                yield name


def _paths(record: RunRecord) -> dict[Key, list[str]]:
    """The paths that were read, by the setting that names them."""
    return {
        key: [value] if isinstance(value, str) else value
        for key, value in _walk(record.settings)
        if key[-1:] == ("path",) and isinstance(value, str | list)
    }


def _contents(record: RunRecord, paths: list[str]) -> list[list[str]]:
    """The digests of each path's files. A raster too large to have one is known by its name."""
    found = []
    for path in paths:
        digests = record.inputs.get(path, {})
        found.append(sorted(digest or _name(record, file) for file, digest in digests.items()))
    return found


def _name(record: RunRecord, path: str) -> str:
    """A path within the project's folder, or else the file's name, since reports get passed on."""
    # A result may come from another system, and this class reads both kinds of slash.
    file = PureWindowsPath(path)
    folder = PureWindowsPath(record.request.project).parent
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name
