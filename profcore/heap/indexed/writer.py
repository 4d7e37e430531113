"""Writing the heap section of an indexed profile."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial

from profcore.heap import codes
from profcore.heap.indexed import data_accesses, stack_array
from profcore.heap.indexed.layout import FRAME, LAYOUTS, Layout
from profcore.heap.model import Frame, HeapProfile, Record, Stack
from profcore.heap.options import WriteOptions
from profcore.heap.stats import ALL_FIELDS, VERDICT_FIELDS, layout_of
from profcore.heap.storing import storable
from profcore.problems import Problem
from profcore.wire.hashtable import write_table
from profcore.wire.names import md5_64

_MAX_U64 = (1 << 64) - 1


def write(
    profile: HeapProfile, options: WriteOptions
) -> tuple[Callable[[int], bytes], list[Problem]]:
    """The section, as a function of its offset in the file, and what it cannot hold."""
    version = options.memprof_version
    layout = LAYOUTS[version]
    full = options.memprof_full_schema or layout.full_schema
    profile, problems = storable(profile, ALL_FIELDS if full else VERDICT_FIELDS)
    lost = []
    if not layout.has_callees and any(site.callees for _, site in profile.call_sites()):
        lost.append("the callees of call sites")
    if "data_accesses" not in layout.offsets and profile.data_accesses:
        lost.append("the data access profile")
    for what in lost:
        message = f"MemProf version {version} cannot hold {what}"
        problems.append(codes.DATA_LOST.problem(None, message, remedy="Use --memprof-version=4."))
    return partial(_write_section, profile, options), problems


class _Section:
    """The bytes after the leading offsets, and the offsets that they reach."""

    def __init__(self, start: int) -> None:
        self._start = start
        self.body = bytearray()
        self.offsets: dict[str, int] = {"data_accesses": 0}

    def append(self, name: str, data: bytes) -> None:
        self.offsets[name] = self._start + len(self.body)
        self.body += data

    def append_table(self, name: str, entries: Iterable[tuple[int, bytes]]) -> None:
        items = ((key, _words(key), value) for key, value in entries)
        table, self.offsets[f"{name}_table"] = write_table(items, self._start + len(self.body))
        self.append(f"{name}s", table)


def _write_section(profile: HeapProfile, options: WriteOptions, offset: int) -> bytes:
    layout = LAYOUTS[options.memprof_version]
    version = [options.memprof_version] if layout.has_version else []
    section = _Section(offset + 8 * (len(version) + len(layout.offsets)))
    if layout.has_summary:
        figures = [min(n, _MAX_U64) for n in profile.summary(options.thresholds)]
        section.append("summary", struct.pack("<I", len(figures)) + _words(*figures))
    schema = sorted(profile.stored_fields)
    section.append("schema", _words(len(schema), *(field + 1 for field in schema)))

    stacks = dict.fromkeys(
        stack
        for record in profile.records.values()
        for stack, _ in (*record.allocations, *record.call_sites)
    )

    def append_records(references: Mapping[Stack, bytes]) -> None:
        encode = _record_encoder(references, schema, layout)
        section.append_table("record", ((g, encode(r)) for g, r in profile.records.items()))

    if layout.stacks == "array":
        frames, elements, starts = stack_array.encode(stacks)
        section.append("frames", b"".join(FRAME.pack(*frame) for frame in frames))
        section.append("stacks", struct.pack(f"<{len(elements)}i", *elements))
        append_records({stack: start.to_bytes(4, "little") for stack, start in starts.items()})
    else:
        _append_tables(section, stacks, layout, append_records)

    if "data_accesses" in layout.offsets and profile.data_accesses:
        section.append("data_accesses", data_accesses.write(profile.data_accesses))
    return _words(*version, *(section.offsets[name] for name in layout.offsets)) + section.body


def _append_tables(
    section: _Section,
    stacks: Iterable[Stack],
    layout: Layout,
    append_records: Callable[[Mapping[Stack, bytes]], None],
) -> None:
    """Ids are hashes of content, because llvm-profdata takes an id to mean the same in any file."""
    frames: dict[int, bytes] = {}

    @cache
    def frame_id(frame: Frame) -> int:
        packed = FRAME.pack(*frame)
        frames[number := md5_64(packed)] = packed
        return number

    listed = {stack: _words(len(stack), *map(frame_id, stack)) for stack in stacks}
    by_id = layout.stacks == "table"
    append_records({s: _words(md5_64(ids)) for s, ids in listed.items()} if by_id else listed)
    section.append_table("frame", frames.items())
    if by_id:
        section.append_table("stack", ((md5_64(ids), ids) for ids in listed.values()))


def _record_encoder(
    references: Mapping[Stack, bytes], schema: list[int], layout: Layout
) -> Callable[[Record], bytes]:
    pack = layout_of(schema).pack

    def encode(record: Record) -> bytes:
        parts = [_words(len(record.allocations))]
        for stack, stats in record.allocations:
            parts += references[stack], pack(*[stats[field] for field in schema])
        parts.append(_words(len(record.call_sites)))
        for frames, callees in record.call_sites:
            parts.append(references[frames])
            if layout.has_callees:
                parts.append(_words(len(callees), *callees))
        return b"".join(parts)

    return encode


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}Q", *words)
