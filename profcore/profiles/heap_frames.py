"""The frames at a binary's addresses. Helper processes can take a share of a long list."""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from profcore.heap.model import Frame, Stack, function_guid
from profcore.profiles import heap_flags
from profcore.profiles.processes import exit_with_parent, start_helper
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Frame as SourceFrame

MIN_SHARE = 4000  # Addresses that are worth a process.
_HEAD_START = 1200  # Addresses that we look up while a helper starts.
_MAX_PROCESSES = 8
_CHECKED_CALLS_PER_FILE = 3
_RUNTIME_FILES = ("memprof_malloc_linux.cpp", "memprof_interceptors.cpp", "memprof_new_delete.cpp")

_guid = lru_cache(maxsize=1 << 16)(function_guid)

Frames = tuple[Sequence["SourceFrame"], Stack]  # Innermost first, as DWARF and a profile have them.


@dataclass
class Findings:
    """`frames` has None for the runtime's own addresses, and where DWARF knows no function."""

    frames: dict[int, Frames | None] = field(default_factory=dict)
    omits_frame_pointers: bool = False

    def add(self, other: Findings) -> None:
        self.frames |= other.frames
        self.omits_frame_pointers |= other.omits_frame_pointers


# Each run of a merge is symbolized on its own, and most of its addresses are not new.
_known: WeakKeyDictionary[Binary, Findings] = WeakKeyDictionary()


def look_up(binary: Binary, addresses: Iterable[int], processes: int = 1) -> Findings:
    """All that is known of the binary, which now includes these sorted link-time addresses."""
    known = _known.setdefault(binary, Findings())
    new = [address for address in addresses if address not in known.frames]
    count = min(processes, _MAX_PROCESSES, len(new) // MIN_SHARE)
    size = max(len(new) - _HEAD_START, 0) // max(count, 1)
    own = len(new) - size * max(count - 1, 0)
    shares = [new[start : start + size] for start in range(own, len(new), size or 1)]
    with ExitStack() as stack:
        helpers = [stack.enter_context(_helper(binary, share)) for share in shares]
        known.add(_find(binary, new[:own]))
        for helper, share in zip(helpers, shares, strict=True):
            # The share of a helper that failed is done here, which also brings out any error.
            known.add(_reply_of(helper) or _find(binary, share))
    return known


def _find(binary: Binary, addresses: Iterable[int]) -> Findings:
    frames = {address: _frames_at(binary, address) for address in addresses}
    by_file = defaultdict(list)
    for address, found in frames.items():
        if found:
            by_file[found[0][-1].file].append(address)
    checked = (
        address
        for file, calls in by_file.items()
        if not heap_flags.is_runtime_source(file)
        for address in calls[:_CHECKED_CALLS_PER_FILE]
    )
    return Findings(frames, heap_flags.omits_frame_pointers(binary, checked))


def _frames_at(binary: Binary, address: int) -> Frames | None:
    sources = binary.dwarf.frames(address) if binary.dwarf else []
    if not sources or not sources[0].symbol:
        return None
    if (sources[0].file or "").rpartition("/")[2] in _RUNTIME_FILES:
        return None
    frames = [
        Frame(
            _guid(source.symbol or ""),
            (source.line - (source.decl_line or 0)) & 0xFFFF_FFFF,
            source.column & 0xFFFF_FFFF,
            source.inlined,
        )
        for source in sources
    ]
    return sources, tuple(frames)


@contextmanager
def _helper(binary: Binary, addresses: Sequence[int]) -> Iterator[subprocess.Popen[bytes] | None]:
    try:
        request = pickle.dumps((binary, addresses))
        script = f"from {__name__} import _help; _help()"
        process = start_helper("-c", script, OPENBLAS_NUM_THREADS="1")
    except (OSError, TypeError):  # Only an ELF file, which is all that MemProf runs, pickles.
        yield None
        return
    assert process.stdin
    try:
        with suppress(OSError):
            process.stdin.write(request)
            process.stdin.flush()
        yield process
    finally:
        with suppress(OSError), process:
            process.kill()


def _reply_of(helper: subprocess.Popen[bytes] | None) -> Findings | None:
    if helper is None or helper.stdout is None:
        return None
    reply = helper.stdout.read()
    return pickle.loads(reply) if helper.wait() == 0 else None


def _help() -> None:
    with collector_paused():
        binary, addresses = pickle.load(sys.stdin.buffer)
        exit_with_parent(sys.stdin.fileno())
        pickle.dump(_find(binary, addresses), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
        os._exit(0)  # Freeing it all, object by object, would keep the parent waiting.
