"""Source files as text."""

from pathlib import Path

from profcore.wire.files import InputFile
from profcore.wire.text import decode_text


def read_source(path: Path) -> str:
    """Bytes that are not UTF-8 become lone surrogates, so byte columns stay right."""
    file = InputFile.at(path)
    with file.open() as stream:
        return decode_text(stream.read())
