"""Reading an indexed profile one name at a time, through its hash table and without numpy.

Mirrors `IndexedInstrProfReader::readHeader` and `InstrProfLookupTrait::ReadData` in
InstrProfReader.cpp.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from profcore.errors import MalformedFile, with_error_path
from profcore.instr.binary_ids import read_binary_ids
from profcore.instr.indexed.formats import SUMMARY_FIELDS, Since
from profcore.instr.model import NO_SITES, Flags, Record, Site, Summary, Trace, ValueKind
from profcore.instr.profile import InstrProfile
from profcore.wire.cursor import Cursor
from profcore.wire.cutoffs import SHARES, Cutoff
from profcore.wire.files import InputFile
from profcore.wire.hashtable import HashTable
from profcore.wire.indexed import read_header
from profcore.wire.names import decode_name, md5_64, read_name_chunks

if TYPE_CHECKING:
    from profcore.instr.table import Table


class IndexedProfile(InstrProfile):
    """The small sections are read at once, which shows up a truncated file; the records later."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self._header = header = read_header(file)
        self.flags = Flags.of(header.flags)
        self.indexed_version = header.version
        self._summaries: list[Summary] = []
        self._payload = header.size
        with with_error_path(file.path):
            if header.version >= Since.SUMMARY:
                for _ in range(2 if Flags.CONTEXT_SENSITIVE in self.flags else 1):
                    self._read_summary()
            buckets, _ = self._words(header.table, 2, "the hash table")
            self._words(header.table + 8 * (buckets + 1), 1, "the hash table's last bucket")
            if header.binary_ids:
                self.binary_ids = read_binary_ids(self._sized(header.binary_ids, "the binary ids"))
            if header.vtable_names:
                chunks = read_name_chunks(self._sized(header.vtable_names, "the vtable names"))
                self.vtable_names = {md5_64(n): decode_name(n) for ns in chunks for n in set(ns)}
            if header.traces and Flags.TEMPORAL in self.flags:
                self._read_traces(Cursor(file.read(header.traces, what="the traces")))

    def __iter__(self) -> Iterator[Record]:
        with with_error_path(self.file.path):
            for _, name, data in self._names:
                yield from _read_records(name, data, self._header.version)

    def records_of(self, guid: int) -> Sequence[Record]:
        try:
            found = self._names.find(guid)
            return _read_records(*found[0], self._header.version) if found else ()
        except MalformedFile as error:
            error.path = self.file.path  # `with_error_path` would cost a third of each look-up.
            raise

    def guids(self) -> Collection[int]:
        return self._guids

    def table(self) -> Table:
        from profcore.instr.indexed.bulk import read_table

        with with_error_path(self.file.path):
            table = read_table(self._names, self._header.version)
        return super().table() if table is None else table

    def summary(self, context_sensitive: bool = False, shares: Sequence[int] = SHARES) -> Summary:
        # LLVM leaves out of its summary the older front-end hashes that look context-sensitive.
        complete = Flags.IR in self.flags or self._header.version >= Since.NARROW_HASHES
        if complete and context_sensitive < len(self._summaries):
            stored = self._summaries[context_sensitive]
            if [cutoff.share for cutoff in stored.cutoffs] == list(shares):
                return stored
        return super().summary(context_sensitive, shares)

    @cached_property
    def _names(self) -> HashTable:
        return HashTable(self.file.read(), self._payload, self._header.table)

    @cached_property
    def _guids(self) -> frozenset[int]:
        with with_error_path(self.file.path):
            return frozenset(span[0] for span in self._names.spans())

    def _words(self, offset: int, count: int, what: str) -> tuple[int, ...]:
        return Cursor(self.file.read(offset, 8 * count, what)).u64s(count, what)

    def _sized(self, offset: int, what: str) -> Cursor:
        (size,) = self._words(offset, 1, what)
        return Cursor(self.file.read(offset + 8, size, what))

    def _read_summary(self) -> None:
        fields, cutoffs = self._words(self._payload, 2, "the summary")
        if fields < SUMMARY_FIELDS:
            raise MalformedFile(f"the summary has {fields} fields, not {SUMMARY_FIELDS}")
        words = self._words(self._payload + 16, fields + 3 * cutoffs, "the summary")
        rows = tuple(Cutoff(*words[at : at + 3]) for at in range(fields, len(words), 3))
        self._summaries.append(Summary._make((*words[:SUMMARY_FIELDS], rows)))
        self._payload += 16 + 8 * len(words)

    def _read_traces(self, cursor: Cursor) -> None:
        count, self.traces_seen = cursor.u64s(2, "the number of traces")
        traces = []
        for _ in range(count):
            weight, length = cursor.u64s(2, "a trace")
            traces.append(Trace(weight, cursor.u64s(length, "a trace")))
        self.traces = tuple(traces)


def _read_records(key: bytes, data: Cursor, version: int) -> list[Record]:
    name = decode_name(key)
    records: list[Record] = []
    while data.left or not records:
        function_hash = data.u64("a function's hash")
        size = data.u64("a counter count") if version >= Since.COUNTER_COUNT else data.left // 8
        if not size:
            raise MalformedFile(f"{name} has no counters")
        counts = data.u64s(size, "a function's counters")
        bitmap = uniformity = b""
        if version >= Since.PACKED_BITMAPS:
            bitmap, uniformity = _padded(data, "a bitmap"), _padded(data, "uniformity bits")
        elif version >= Since.BITMAPS and (size := data.u64("the size of a bitmap")):
            bitmap = data.take(8 * size, "a bitmap")[::8]
        sites = _read_sites(data) if version >= Since.VALUES else NO_SITES
        records.append(Record(name, function_hash, counts, bitmap, sites, uniformity))
    return records


def _padded(data: Cursor, what: str) -> bytes:
    size = data.u64(what)
    return data.take(size + -size % 8, what)[:size]


def _read_sites(data: Cursor) -> tuple[tuple[Site, ...], ...]:
    """One block of the kind that `value_blocks` reads in bulk."""
    kinds, size = divmod(data.u64("a value block"), 1 << 32)
    if (kinds, size) == (0, 8):
        return NO_SITES
    if size % 8:
        raise MalformedFile("the size of a value block is not a multiple of 8")
    block = data.split(size - 8, "a value block")
    sites, next_kind = list(NO_SITES), 0
    for _ in range(kinds):
        kind, count = block.u32("a value kind"), block.u32("the number of value sites")
        if not next_kind <= kind < len(ValueKind):
            raise MalformedFile("a value kind is unknown or out of order")
        next_kind = kind + 1
        sizes = block.take(count + -count % 8, "value sites")[:count]
        pairs = (block.u64s(2 * size, "values") for size in sizes)
        sites[kind] = tuple(tuple(zip(site[::2], site[1::2], strict=True)) for site in pairs)
    return tuple(sites)
