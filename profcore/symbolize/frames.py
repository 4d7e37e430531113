"""The frames at a binary's addresses. Forks can take a share of a long list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from profcore.binary.dwarf import Frame as SourceFrame
from profcore.heap.model import Frame, Stack, function_guid
from profcore.symbolize import flags
from profcore.wire.forking import map_on_forks

if TYPE_CHECKING:
    from profcore.binary import Binary

MIN_SHARE = 200  # Addresses.
_MAX_SHARE = 3000  # Only between shares does a fork notice that its parent was killed.
_CHECKED_CALLS_PER_FILE = 3
_RUNTIME_FILES = ("memprof_malloc_linux.cpp", "memprof_interceptors.cpp", "memprof_new_delete.cpp")

_guid = lru_cache(maxsize=1 << 16)(function_guid)

Frames = tuple[Sequence[SourceFrame], Stack]  # Innermost first, as DWARF and a profile have them.
_PlainFrames = dict[int, tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]] | None]


@dataclass
class Findings:
    """`frames` has None for the runtime's own addresses, and where DWARF knows no function."""

    frames: dict[int, Frames | None] = field(default_factory=dict)
    omits_frame_pointers: bool = False

    def add(self, other: Findings) -> None:
        self.frames |= other.frames
        self.omits_frame_pointers |= other.omits_frame_pointers

    def __getstate__(self) -> tuple[_PlainFrames, bool]:
        """Plain tuples pickle several times as fast."""
        plain: _PlainFrames = {
            address: found and ([*map(tuple, found[0])], [*map(tuple, found[1])])
            for address, found in self.frames.items()
        }
        return plain, self.omits_frame_pointers

    def __setstate__(self, state: tuple[_PlainFrames, bool]) -> None:
        plain, self.omits_frame_pointers = state
        source, frame = partial(tuple.__new__, SourceFrame), partial(tuple.__new__, Frame)
        self.frames = {
            address: found and ([*map(source, found[0])], (*map(frame, found[1]),))
            for address, found in plain.items()
        }


# Each run of a merge is symbolized on its own, and most of its addresses are not new.
_known: WeakKeyDictionary[Binary, Findings] = WeakKeyDictionary()


def look_up(binary: Binary, addresses: Iterable[int], processes: int = 1) -> Findings:
    """All that is known of the binary, which now includes these sorted link-time addresses."""
    known = _known.setdefault(binary, Findings())
    new = [address for address in addresses if address not in known.frames]
    for findings in map_on_forks(partial(_find, binary), _shares(new, processes), processes):
        known.add(findings)
    return known


def _shares(addresses: list[int], processes: int) -> list[list[int]]:
    """Ever smaller, so that all end together. Few, since a unit on a border is decoded twice."""
    shares = []
    while addresses:
        size = min(max(MIN_SHARE, len(addresses) // (2 * processes)), _MAX_SHARE)
        shares.append(addresses[:size])
        addresses = addresses[size:]
    return shares


def _find(binary: Binary, addresses: Iterable[int]) -> Findings:
    frames = {address: _frames_at(binary, address) for address in addresses}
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
