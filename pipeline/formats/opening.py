"""What can go wrong with any table or layer before its contents matter."""

import codecs
from pathlib import Path

from pipeline.core.errors import InputError, long_path_advice
from pipeline.formats.sources import Source


class EncodingError(InputError):
    """The text of a file is not in the encoding that it was read with."""


def check_file(path: Path, key: str) -> None:
    """Stops unless the path is a file that can be opened, or a folder that can hold layers."""
    try:
        if path.is_dir() and path.suffix.lower() in {".gdb", ""}:
            return
        path.open("rb").close()
    except FileNotFoundError, NotADirectoryError:
        raise InputError(
            f"{path.name}: there is no such file in {path.parent}. Check {key}.path."
            + long_path_advice(path)
        ) from None
    except OSError as error:
        raise InputError(
            f"{path.name}: it cannot be opened ({error.strerror}). "
            f"Close any program that has it open, and check {key}.path."
        ) from None


def chosen_codec(source: Source, key: str) -> codecs.CodecInfo:
    """Returns the codec that the `encoding` setting names, which by default is UTF-8."""
    encoding = source.encoding or "utf-8"
    try:
        "a".encode(encoding)  # Unlike a lookup, this refuses codecs that are not for text.
    except LookupError:
        raise InputError(
            f"{source.path.name}: the encoding '{encoding}' is unknown. "
            f'Set {key}.encoding to a name such as "utf-8", "cp950" or "cp1252".'
        ) from None
    return codecs.lookup(encoding)


def encoding_error(source: Source, key: str) -> EncodingError:
    """Returns the error for text that could not be decoded."""
    expected = source.encoding or "UTF-8, or in an encoding that the file states"
    return EncodingError(
        f"{source.path.name}: its text is not {expected}. Set {key}.encoding "
        'to the one it was saved in, such as "cp950" (Traditional Chinese, Big5) or "cp1252" '
        "(Western European), or save it again as UTF-8."
    )
