"""What can go wrong with any table or layer before its contents matter."""

from pathlib import Path

from pipeline.core.errors import InputError
from pipeline.formats.sources import Source


def check_file(path: Path, key: str) -> None:
    try:
        if path.is_dir() and path.suffix.lower() in {".gdb", ""}:
            return
        path.open("rb").close()
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(
            f"{path.name}: there is no such file in {path.parent}. Check {key}.path."
        ) from None
    except OSError as error:
        raise InputError(
            f"{path.name}: it cannot be opened ({error.strerror}). "
            f"Close any program that has it open, and check {key}.path."
        ) from None


def check_encoding(source: Source, key: str) -> str | None:
    """The `encoding` setting, once it is known to name one."""
    if source.encoding is None:
        return None
    try:
        "a".encode(source.encoding)
    except LookupError:
        raise InputError(
            f"{source.path.name}: the encoding '{source.encoding}' is unknown. "
            f'Set {key}.encoding to a name such as "utf-8", "cp950" or "cp1252".'
        ) from None
    return source.encoding


def encoding_error(source: Source, key: str) -> InputError:
    return InputError(
        f"{source.path.name}: its text is not {source.encoding or 'UTF-8'}. Set {key}.encoding "
        'to the one it was saved in, such as "cp950" (Traditional Chinese, Big5) or "cp1252" '
        "(Western European), or save it again as UTF-8."
    )
