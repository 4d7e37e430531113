"""Text as people save it."""

import re
from pathlib import Path

from profcore.errors import MalformedFile
from profcore.wire.files import InputFile

_LINE_END = re.compile(r"\r\n?|\n")


def decode_text(data: bytes, *, partial: bool = False) -> str:
    """UTF-8, or UTF-16 where a byte order mark says so. `partial` data may stop mid-character.

    Bytes that are not UTF-8 become lone surrogates, so that columns in bytes stay right.
    """
    from webencodings import decode

    try:
        text: str = decode(data, "utf-8", "replace" if partial else "surrogateescape")[0]
    except UnicodeDecodeError as error:
        raise MalformedFile(f"not valid UTF-16 at byte {error.start + 2:,}") from None
    return text


def read_source(path: Path) -> str:
    with InputFile.at(path).open() as stream:
        return decode_text(stream.read())


def split_lines(text: str) -> list[str]:
    """Split as compilers and editors do. `str.splitlines` would split at form feeds too."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")
