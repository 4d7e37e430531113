"""Tell a perf recording by its first bytes."""

import re

from profcore.errors import UnsupportedVersion

MAGICS = {b"PERFILE2": "little", b"2ELIFREP": "big"}
# With `perf record -o - > FILE 2>&1`, messages stand before and between the records.
TEXT = re.compile(rb"[^\0-\6\x0e-\x1a\x1c-\x1f]*")
_PIPE_HEADER = re.compile(rb"PERFILE2\x10\0{7}|2ELIFREP\0{7}\x10")


def sniff(head: bytes) -> tuple[str, int | None] | None:
    return None if header_offset(head) is None else ("perf", None)


def header_offset(head: bytes) -> int | None:
    """Where perf's header starts. None if this is no recording."""
    if head[:8] in MAGICS:
        return 0
    if head[:8] in (b"PERFFILE", b"ELIFFREP"):
        raise UnsupportedVersion(
            "the recording is in the first format of perf.data, from before Linux 3.4",
            remedy="Record with a newer perf.",
        )
    found = _PIPE_HEADER.search(head)
    return found.start() if found and TEXT.fullmatch(head, 0, found.start()) else None
