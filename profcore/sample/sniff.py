"""Tell a sample profile by its first bytes."""

import re

from profcore.errors import UnsupportedVersion
from profcore.wire.cursor import Cursor
from profcore.wire.leb128 import encode_uleb
from profcore.wire.text import decode_text, split_lines

MAGICS = {
    name: encode_uleb(int.from_bytes(b"SPROF42" + last, "big"))
    for name, last in (("binary", b"\xff"), ("compact", b"\x02"), ("extbinary", b"\x04"))
}
WRITTEN_VERSION = 103
VERSIONS = (103, 104)

GCC_MAGIC = b"adcg"
GCC_VERSION = b"*704"
_GCC_NAMES_TAG = b"\0\0\0\xaa"  # Tells AutoFDO data from a .gcda file, which has the same magic.

_HEAD = re.compile(r"[^\0 ][^\0]*:\d+:\d+")
_SAMPLES = re.compile(r" +\d+(\.\d+)?: (\d+(\s|$)|\S+:\d+\s*$)")
_TIME_OF_DAY = re.compile(r"(^|[ T])\d?\d:\d\d:\d\d$")
_BODY = re.compile(r" +(\d+(\.\d+)?:|!)")


def sniff(head: bytes) -> tuple[str, int | None] | None:
    for name, magic in MAGICS.items():
        if head.startswith(magic):
            version = Cursor(head, len(magic)).uleb("the version")
            if version not in VERSIONS:
                raise UnsupportedVersion(
                    f"sample profile version {version} is not one that we read "
                    f"({VERSIONS[0]} to {VERSIONS[-1]})"
                )
            return name, version
    if head.startswith(GCC_MAGIC):
        if head[4:8] == GCC_VERSION:
            return "gcc", None
        if head[12:16] == _GCC_NAMES_TAG:
            raise UnsupportedVersion(
                f"GCC AutoFDO version {int.from_bytes(head[4:8], 'little'):#x} is not "
                "the one that LLVM reads (407*)",
                remedy="Make the profile with create_llvm_prof or llvm-profgen.",
            )
    return ("text", None) if _is_text(head) else None


def has_landmark(text: str) -> bool:
    """Whether text that `sniff` accepts has a line of samples, and not only headings."""
    return any(map(_SAMPLES.match, split_lines(text)))


def _is_text(head: bytes) -> bool:
    """Mirrors `SampleProfileReaderText::hasFormat`, which alone would accept a line of a log."""
    text = decode_text(head, partial=True)
    filled = (line.rstrip() for line in split_lines(text) if line.lstrip()[:1] not in ("", "#"))
    first, second = next(filled, ""), next(filled, None)
    if not _HEAD.fullmatch(first) or (_TIME_OF_DAY.search(first) and not has_landmark(text)):
        return False
    return second is None or bool(_BODY.match(second) or _HEAD.fullmatch(second))
