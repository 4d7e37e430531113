"""Pseudo probes: the marks that -fpseudo-probe-for-profiling leaves in place of line offsets."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise
from typing import NamedTuple

from profcore.binary.image import Image, Symbol
from profcore.errors import MalformedFile, with_error_path
from profcore.wire.cursor import Cursor
from profcore.wire.limits import MAX_NESTING, check_limit
from profcore.wire.names import decode_name, guid_of

DESCRIPTORS, PROBES = ".pseudo_probe_desc", ".pseudo_probe"
BLOCK, INDIRECT_CALL, DIRECT_CALL = range(3)

_KIND, _SENTINEL, _HAS_DISCRIMINATOR, _IS_DELTA = 0x0F, 0x20, 0x40, 0x80
_LEB = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# An id, then the flags, then a delta or a whole address, and perhaps a discriminator.
_PROBE = rb"N(?:[\x80-\xbf]N|[\xc0-\xff]NN|[\x00-\x3f].{8}|[\x40-\x7f].{8}N)".replace(b"N", _LEB)
_LONGEST_RUN = 32
_WHAT = "a function's pseudo probes"

# Outermost first: the GUID of each function that a copy is inlined into, and the id of the call.
Callers = tuple[tuple[int, int], ...]


class Descriptor(NamedTuple):
    guid: int
    checksum: int  # Of the control flow. A profile fits only if it has the same.
    name: str


class Probe(NamedTuple):
    guid: int
    id: int
    kind: int
    address: int
    discriminator: int
    callers: Callers


class Probes:
    """One pass notes which functions each top-level record holds. They are decoded on demand."""

    def __init__(self, image: Image, symbols: Callable[[], Sequence[Symbol]]) -> None:
        self._image = image
        self._code = image.code_span()
        self._symbols = symbols
        self._decoded: dict[int, dict[int, list[Probe]]] = {}

    def descriptor(self, guid: int) -> Descriptor | None:
        """None too if two different functions have this name."""
        return self._descriptors.get(guid)

    def probes_of(self, guid: int) -> list[Probe]:
        """In all copies of the function, inlined or not. One id can have several addresses."""
        with with_error_path(self._image.file.path):
            records = self._records.get(guid, ())
            if records and not self._decoded and self._is_chained():
                self._decode_chain()
            for offset in records:
                if offset not in self._decoded:
                    start = self._starts.get(self._cursor(offset).u64(_WHAT))
                    self._decode(self._cursor(offset), start)
        return [probe for offset in records for probe in self._decoded[offset].get(guid, ())]

    def inlined_calls(self, guid: int) -> set[tuple[int, int]]:
        """The id and the callee's GUID of each call that was inlined into the function."""
        self.probes_of(guid)
        calls = set()
        for offset in self._records.get(guid, ()):
            for callee, probes in self._decoded[offset].items():
                for callers in {probe.callers for probe in probes}:
                    frames = pairwise((*callers, (callee, 0)))
                    calls |= {(id, inner) for (outer, id), (inner, _) in frames if outer == guid}
        return calls

    @cached_property
    def _descriptors(self) -> dict[int, Descriptor | None]:
        found: dict[int, Descriptor | None] = {}
        with with_error_path(self._image.file.path):
            cursor = Cursor(self._image.read(DESCRIPTORS), order=self._image.byte_order)
            while cursor.left:
                what = "a pseudo probe descriptor"
                guid, checksum = cursor.u64s(2, what)
                one = Descriptor(guid, checksum, decode_name(cursor.take(cursor.uleb(what), what)))
                found[guid] = one if found.get(guid, one) == one else None
        return found

    @cached_property
    def _data(self) -> bytes:
        return self._image.read(PROBES)

    def _cursor(self, offset: int = 0) -> Cursor:
        return Cursor(self._data, offset, order=self._image.byte_order)

    @cached_property
    def _records(self) -> dict[int, list[int]]:
        """Where the top-level records that hold each function start."""
        records = defaultdict(list)
        cursor = self._cursor()
        while cursor.left:
            offset, guids = cursor.offset, set()
            for guid, count, _ in _bodies(cursor):
                guids.add(guid)
                _skip_probes(cursor, count)
            for guid in guids:
                records[guid].append(offset)
        return dict(records)

    @cached_property
    def _starts(self) -> dict[int, int | None]:
        """Each symbol's address by GUID. None where two functions have one name."""
        starts: dict[int, int | None] = {}
        for name, address, _ in self._symbols():
            guid = guid_of(name)
            starts[guid] = address if starts.get(guid, address) == address else None
        return starts

    def _is_chained(self) -> bool:
        """Before clang 16, a record starts from an address, or from where the last one ended."""
        cursor = self._cursor()
        for _, count, _ in _bodies(cursor):
            if count:
                cursor.uleb(_WHAT)
                return not cursor.u8(_WHAT) & (_IS_DELTA | _SENTINEL)
        return False

    def _decode_chain(self) -> None:
        cursor, address = self._cursor(), None
        while cursor.left:
            address = self._decode(cursor, address)

    def _decode(self, cursor: Cursor, address: int | None) -> int | None:
        """Decode one top-level record, and return its last address."""
        offset, found = cursor.offset, defaultdict(list)
        for guid, count, callers in _bodies(cursor):
            for _ in range(count):
                probe_id, flags = cursor.uleb(_WHAT), cursor.u8(_WHAT)
                if flags & _IS_DELTA:
                    delta = cursor.sleb(_WHAT)
                    address = None if address is None else address + delta
                elif flags & _SENTINEL:  # It names the symbol of a split-off or renamed part.
                    address = self._starts.get(cursor.u64(_WHAT))
                else:
                    address = cursor.u64(_WHAT)
                discriminator = cursor.uleb(_WHAT) if flags & _HAS_DISCRIMINATOR else 0
                if address is not None and address in self._code and not flags & _SENTINEL:
                    probe = Probe(guid, probe_id, flags & _KIND, address, discriminator, callers)
                    found[guid].append(probe)
        self._decoded[offset] = dict(found)
        return address


def _bodies(cursor: Cursor, callers: Callers = ()) -> Iterator[tuple[int, int, Callers]]:
    """A function and its inlinees: GUID, count and callers. The caller consumes the probes."""
    check_limit(len(callers), MAX_NESTING, "the depth of inlining in the pseudo probes")
    guid, count, inlinees = cursor.u64(_WHAT), cursor.uleb(_WHAT), cursor.uleb(_WHAT)
    yield guid, count, callers
    for _ in range(inlinees):
        yield from _bodies(cursor, (*callers, (guid, cursor.uleb(_WHAT))))


def _skip_probes(cursor: Cursor, count: int) -> None:
    while count:
        run = min(count, _LONGEST_RUN)
        if not (match := _run_of(run).match(cursor.data, cursor.offset)):
            raise MalformedFile(f"the pseudo probes at byte {cursor.offset:,} are damaged")
        cursor.offset = match.end()
        count -= run


@cache
def _run_of(count: int) -> re.Pattern[bytes]:
    return re.compile(b"(?:%s){%d}" % (_PROBE, count), re.DOTALL)
