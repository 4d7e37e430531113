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


def _is_text(head: bytes) -> bool:
    """One line is not enough: a log that starts with the time of day would pass."""
    lines = split_lines(decode_text(head, partial=True))
    filled = (line.rstrip() for line in lines if line.lstrip()[:1] not in ("", "#"))
    if not _HEAD.fullmatch(next(filled, "")):
        return False
    second = next(filled, None)
    return second is None or bool(_BODY.match(second) or _HEAD.fullmatch(second))
