"""Writing the heap section of an indexed profile. See `writeMemProf` in IndexedMemProfData.cpp."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from itertools import compress
from operator import itemgetter

from profcore.heap import codes
from profcore.heap.indexed import data_accesses, tables
from profcore.heap.indexed.layout import FRAME, LAYOUTS
from profcore.heap.merge import MergedProfile
from profcore.heap.model import HeapProfile
from profcore.heap.options import HeapOptions
from profcore.heap.stats import ALL_FIELDS, VERDICT_FIELDS, layout_of
from profcore.heap.storing import storable
from profcore.problems import Problem
from profcore.wire.bulk import collector_paused
from profcore.wire.limits import MAX_U64
from profcore.wire.names import md5_64


def write(
    profile: HeapProfile, options: HeapOptions
) -> tuple[Callable[[int], bytes], list[Problem]]:
    """The section, as a function of its offset in the file, and what it cannot hold."""
    version = options.memprof_version
    layout = LAYOUTS[version]
    wanted = layout.schema or (ALL_FIELDS if options.memprof_full_schema else VERDICT_FIELDS)
    stored, problems = storable(profile, wanted)
    if not layout.has_version and stored.stored_fields != wanted:
        message = "LLVM 18 and older will misread the output, because they expect every field"
        problems.append(codes.MISSING_FIELDS.problem(None, message))
    lost = []
    if not layout.has_callees and stored.has_callees:
        lost.append("the callees of call sites")
    if "data_accesses" not in layout.offsets and stored.data_accesses:
        lost.append("the data access profile")
    for what in lost:
        message = f"MemProf version {version} cannot hold {what}"
        problems.append(
            codes.DATA_LOST.problem(
                None, message, remedy="Use `proflens merge --memprof-version=4`."
            )
        )
    return partial(_write_section, stored, options), problems


class _Section:
    """The bytes after the leading offsets, and the offsets that they reach."""

    def __init__(self, start: int) -> None:
        self._start = start
        self.body = bytearray()
        self.offsets: dict[str, int] = {"data_accesses": 0}

    @property
    def end(self) -> int:
        return self._start + len(self.body)

    def append(self, name: str, data: bytes) -> None:
        self.offsets[name] = self.end
        self.body += data

    def append_table(self, name: str, items: Mapping[int, bytes]) -> None:
        table, directory = tables.write(items, self.end, of_stacks=name == "stack")
        self.offsets[f"{name}_table"] = directory
        self.append(f"{name}s", table)


@collector_paused()
def _write_section(profile: MergedProfile, options: HeapOptions, offset: int) -> bytes:
    layout = LAYOUTS[options.memprof_version]
    version = [options.memprof_version] if layout.has_version else []
    section = _Section(offset + 8 * (len(version) + len(layout.offsets)))
    if layout.has_summary:
        figures = [min(n, MAX_U64) for n in profile.summary(options.thresholds)]
        section.append("summary", struct.pack("<I", len(figures)) + _words(*figures))
    schema = sorted(profile.stored_fields)
    section.append("schema", _words(len(schema), *(field + 1 for field in schema)))

    if layout.stacks == "array":
        from profcore.heap.indexed.table_writer import encode  # It imports numpy.

        table = profile.table()
        elements, records = encode(table, schema, callees=layout.has_callees)
        section.append("frames", table.frames.tobytes())
        section.append("stacks", elements)
        section.append_table("record", records)
    else:
        stacks = [*profile.contexts, *profile.calls]
        # Ids are hashes of content, because llvm-profdata takes one to mean the same in any file.
        packed = {frame: FRAME.pack(*frame) for frame in set().union(*stacks)}
        ids = {frame: md5_64(data) for frame, data in packed.items()}
        lists = [_words(*map(ids.__getitem__, stack)) for stack in stacks]
        if layout.stacks == "table":
            keys = [_words(md5_64(data)) for data in lists]
        else:
            keys = [_words(len(data) // 8) + data for data in lists]
        ordered = sorted(enumerate(keys), key=itemgetter(1))
        section.append_table("record", _records(profile, ordered, schema))
        section.append_table("frame", {ids[frame]: data for frame, data in packed.items()})
        if layout.stacks == "table":
            section.append_table("stack", {md5_64(data): data for data in lists})

    if "data_accesses" in layout.offsets and profile.data_accesses:
        section.append("data_accesses", data_accesses.write(profile.data_accesses))
    return _words(*version, *(section.offsets[name] for name in layout.offsets)) + section.body


def _records(
    profile: HeapProfile, references: Iterable[tuple[int, bytes]], schema: list[int]
) -> dict[int, bytes]:
    """`references` stand for stacks, which are numbered through the contexts, then the calls."""
    pack = layout_of(schema).pack
    is_stored = [field in schema for field in sorted(ALL_FIELDS)]
    contexts, calls = list(profile.contexts.values()), list(profile.calls.values())
    allocations: defaultdict[int, list[bytes]] = defaultdict(list)
    sites: defaultdict[int, list[bytes]] = defaultdict(list)
    first_call = len(contexts)
    for number, reference in references:
        if number < first_call:
            context = contexts[number]
            entry = reference + pack(*compress(context.stats, is_stored))
            for guid in context.holders:
                allocations[guid].append(entry)
        else:
            for guid in calls[number - first_call]:
                sites[guid].append(reference)
    return {
        guid: _counted(allocations.get(guid, ())) + _counted(sites.get(guid, ()))
        for guid in {*allocations, *sites}
    }


def _counted(entries: Collection[bytes]) -> bytes:
    return len(entries).to_bytes(8, "little") + b"".join(entries)


def _words(*words: int) -> bytes:
    return struct.pack(f"<{len(words)}Q", *words)
