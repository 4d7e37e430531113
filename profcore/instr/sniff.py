"""Telling a profile of counts by its first bytes."""

import re
from itertools import islice

from profcore.instr.raw.formats import MAGICS, RawFormat
from profcore.wire import indexed
from profcore.wire.text import decode_text

# A directive, or a record's name, hash and number of counters.
_TEXT_START = r"(?ia):[a-z_]+(\n|$)|[^\0\n]+\n(\d+|0x[0-9a-f]+)\n\d+$"
# LLVM's tools write one of these before the first count.
_LANDMARK = re.compile(
    r"(?im)(^|\r)[ \t]*(:(ir|csir|fe|entry_first|single_byte_coverage)\s|# *Func Hash)"
)
_LINE = re.compile(r"[^\r\n]+")


def sniff(head: bytes) -> tuple[str, int | None] | None:
    """The format's name and version. A file that ends after its magic number has no version."""
    if head.startswith(indexed.MAGIC):
        version = int.from_bytes(head[8:12], "little")
        return "indexed", indexed.check_version(version) if len(head) >= 16 else None
    if head[:8] in MAGICS:
        return "raw", RawFormat.of(head).version if len(head) >= 16 else None
    lines = (line[0].strip() for line in _LINE.finditer(decode_text(head, partial=True)))
    start = islice((line for line in lines if line and not line.startswith("#")), 3)
    return ("text", None) if re.match(_TEXT_START, "\n".join(start)) else None


def has_landmark(text: str) -> bool:
    """Whether text that `sniff` accepts has more than a word and some numbers to show for it."""
    return bool(_LANDMARK.search(text))
