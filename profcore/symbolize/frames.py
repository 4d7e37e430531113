"""MemProf's frames at a binary's addresses. Forks share the work on a long list.

Mirrors `RawMemProfReader::symbolizeAndFilterStackFrames` in MemProfReader.cpp.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

from profcore.binary.dwarf import Frame as SourceFrame
from profcore.heap.model import Frame, Stack, function_guid
from profcore.processes import map_reduce, shards_for_forks
from profcore.store import Key
from profcore.symbolize import flags

if TYPE_CHECKING:
    from profcore.binary import Binary

MIN_ADDRESSES_PER_FORK = 100_000  # Sending frames back takes a good part of the time saved.
MIN_ADDRESSES_IN_BULK = 500
_BYTES_PER_BYTE_OF_CODE = 4  # About the most memory that the frames of its calls take.
_CHECKED_CALLS_PER_FILE = 3
_RUNTIME_FILES = ("memprof_malloc_linux.cpp", "memprof_interceptors.cpp", "memprof_new_delete.cpp")

_U32 = 0xFFFF_FFFF

_frame = partial(tuple.__new__, Frame)  # Three times as quick as calling the class.
_guid = lru_cache(maxsize=1 << 16)(function_guid)

Frames = tuple[Sequence[SourceFrame], Stack]  # Innermost first, as DWARF and a profile have them.
_PlainFrames = dict[int, tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]] | None]


@dataclass
class Findings:
    """`frames` has None for the runtime's own addresses, and where DWARF knows no function."""

    frames: dict[int, Frames | None] = field(default_factory=dict)
    omits_frame_pointers: bool = False

    def add(self, other: Findings) -> Findings:
        self.frames |= other.frames
        self.omits_frame_pointers |= other.omits_frame_pointers
        return self

    def __getstate__(self) -> tuple[_PlainFrames, bool]:
        """Plain tuples pickle several times as fast."""
        plain: _PlainFrames = {
            address: found and ([*map(tuple, found[0])], [*map(tuple, found[1])])
            for address, found in self.frames.items()
        }
        return plain, self.omits_frame_pointers

    def __setstate__(self, state: tuple[_PlainFrames, bool]) -> None:
        plain, self.omits_frame_pointers = state
        source = partial(tuple.__new__, SourceFrame)
        self.frames = {
            address: found and ([*map(source, found[0])], (*map(_frame, found[1]),))
            for address, found in plain.items()
        }


def known_frames(binary: Binary) -> Findings:
    """What has been looked up so far. The runs of one build share most of their addresses."""
    size = _BYTES_PER_BYTE_OF_CODE * sum(segment.size for segment in binary.code_segments)
    return binary.store.get(Key("heap frames", (binary,)), Findings, size)


def look_up(known: Findings, binary: Binary, addresses: Iterable[int], processes: int) -> None:
    """Add these sorted link-time addresses to `known`."""
    if new := [address for address in addresses if address not in known.frames]:
        # A search in bulk reads its units anew, so it suits only one that adds much to `known`.
        in_bulk = len(new) >= max(MIN_ADDRESSES_IN_BULK, len(known.frames) // 2)
        shards = shards_for_forks(new, min(processes, len(new) // MIN_ADDRESSES_PER_FORK))
        find = partial(_find, binary, in_bulk)
        known.add(map_reduce(find, shards, Findings.add) if len(shards) > 1 else find(new))


def _find(binary: Binary, in_bulk: bool, shard: Iterable[int]) -> Findings:
    addresses, dwarf = list(shard), binary.dwarf
    if dwarf and in_bulk:
        sources = dwarf.frames_at(addresses)
    else:
        sources = {address: dwarf.frames(address) if dwarf else [] for address in addresses}
    frames = {address: _heap_frames(sources[address]) for address in addresses}
    by_file = defaultdict(list)
    for address, found in frames.items():
        if found:
            by_file[found[0][-1].file].append(address)
    checked = (
        address
        for file, calls in by_file.items()
        if not flags.is_runtime_source(file)
        for address in calls[:_CHECKED_CALLS_PER_FILE]
    )
    return Findings(frames, flags.omits_frame_pointers(binary, checked))


@lru_cache(maxsize=1024)
def _is_runtime_file(path: str | None) -> bool:
    return (path or "").rpartition("/")[2] in _RUNTIME_FILES


def _heap_frames(sources: Sequence[SourceFrame]) -> Frames | None:
    if not sources or not sources[0].symbol:
        return None
    if _is_runtime_file(sources[0].file):
        return None
    frames = [
        _frame(
            (
                _guid(linkage_name or name or ""),
                (line - (start or 0)) & _U32,
                column & _U32,
                inlined,
            )
        )
        for linkage_name, name, _, line, column, _, _, start, inlined in sources
    ]
    return sources, tuple(frames)
