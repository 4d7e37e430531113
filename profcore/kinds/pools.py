"""Under `%m`, the runtime adds a run to the file of an earlier build that has the same counters.

It then stamps the file with the new build id, so only the file's age gives that away.
"""

from __future__ import annotations

import os
import re
import struct
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from profcore.binary import Binary
from profcore.kinds.codes import POOL_PREDATES_BUILD
from profcore.problems import Problem
from profcore.wire.files import InputFile

_POOL_NAME = re.compile(r"\d{8,20}_\d")
_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_OFFSET = -100, 0x800, 256, 80


def pools_from_before(binary: Binary, files: Iterable[InputFile]) -> Iterator[Problem]:
    linked_ns = binary.file.mtime_ns
    for file in files:
        is_pool = _POOL_NAME.search(file.path.name) and file.mtime_ns > linked_ns
        if is_pool and 0 < _created_ns(file.path) < linked_ns:
            message = (
                f"is older than this build of {binary.path.name}, "
                "so under %m it may hold the runs of earlier builds too"
            )
            yield POOL_PREDATES_BUILD.problem(file.path, message)


def _created_ns(path: Path) -> int:
    """0 where the system does not say."""
    if sys.platform != "linux":
        try:
            return int(getattr(path.stat(), "st_birthtime", 0) * 1e9)
        except OSError:
            return 0
    import ctypes  # Python has no statx before 3.15.

    status = ctypes.create_string_buffer(_STATX_SIZE)
    if statx := getattr(ctypes.CDLL(None), "statx", None):
        statx(_AT_FDCWD, os.fsencode(path), 0, _STATX_BTIME, status)
    seconds, nanoseconds = struct.unpack_from("qI", status, _BTIME_OFFSET)
    return int(seconds * 1_000_000_000 + nanoseconds)
