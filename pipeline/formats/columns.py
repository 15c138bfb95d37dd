"""Finding a column by the name that a setting gives, whatever its case and spacing."""

import difflib
from collections.abc import Sequence

from pipeline.core.errors import InputError, Problems, listed
from pipeline.formats.labels import label_key, tidy


def find_column(columns: Sequence[str], wanted: str, file_name: str) -> int:
    """Returns the position of the one column meant by `wanted`."""
    key = label_key(wanted)
    alike = [at for at, column in enumerate(columns) if label_key(column) == key]
    exact = [at for at in alike if columns[at] == tidy(wanted)]
    if len(exact) == 1:
        return exact[0]
    if len(alike) == 1:
        return alike[0]
    if not alike:
        raise InputError(_missing_message(columns, [wanted], file_name))
    raise InputError(
        f"{file_name}: columns {listed(at + 1 for at in alike)} are all named '{wanted}'. "
        "Rename all but the one that is meant."
    )


def require_columns(columns: Sequence[str], wanted: Sequence[str], file_name: str) -> list[int]:
    """Returns the positions of the wanted columns. One error names all that cannot be found."""
    keys = {label_key(column) for column in columns}
    missing = [column for column in dict.fromkeys(wanted) if label_key(column) not in keys]
    problems = Problems()
    if missing:
        problems.add(_missing_message(columns, missing, file_name))
    positions = []
    for column in wanted:
        if column not in missing:
            with problems.collect():
                positions.append(find_column(columns, column, file_name))
    problems.raise_any()
    return positions


def _missing_message(columns: Sequence[str], missing: Sequence[str], file_name: str) -> str:
    known = {label_key(column): column for column in columns if column}
    names = []
    for column in missing:
        nearest = difflib.get_close_matches(label_key(column), known, n=1)
        hint = f" (did you mean '{known[nearest[0]]}'?)" if nearest else ""
        names.append(f"'{column}'{hint}")
    present = f"Its columns are {listed(known.values(), 40)}." if known else "It has no columns."
    return f"{file_name}: there is no column {listed(names, 40)}. {present}"
