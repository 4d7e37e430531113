"""Text as people save it."""

import codecs
import re

from profcore.errors import MalformedFile

_LINE_END = re.compile(r"\r\n?|\n")


def decode_text(data: bytes, *, partial: bool = False) -> str:
    """UTF-8, or UTF-16 where a byte order mark says so. `partial` data may stop mid-character."""
    if not data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-8-sig", "surrogateescape")
    try:
        return data.decode("utf-16", "ignore" if partial else "strict")
    except UnicodeDecodeError as error:
        raise MalformedFile(f"not valid UTF-16 at byte {error.start:,}") from None


def split_lines(text: str) -> list[str]:
    """Split as compilers and editors do. `str.splitlines` would split at form feeds too."""
    return _LINE_END.split(text) if "\r" in text else text.split("\n")
