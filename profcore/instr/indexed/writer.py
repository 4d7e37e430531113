"""Writing an indexed profile from a table. Mirrors `InstrProfWriter::writeImpl`."""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterable

import numpy as np

from profcore.errors import CannotWrite
from profcore.instr.binary_ids import write_binary_ids
from profcore.instr.codes import COUNTS_DATA_LOST
from profcore.instr.indexed.formats import WRITTEN, Since
from profcore.instr.merge import MergedProfile, as_merged
from profcore.instr.model import MAX_SITE_VALUES, Flags, Summary, ValueKind
from profcore.instr.profile import InstrProfile
from profcore.instr.table import Table
from profcore.instr.value_blocks import write_blocks
from profcore.instr.values import Values, kinds_of_sites
from profcore.problems import Problem
from profcore.wire.arrays import (
    Ragged,
    copy_rows,
    offsets_of,
    peak,
    run_starts,
    stable_order,
)
from profcore.wire.atomic import Chunk
from profcore.wire.hashtable import bucket_count, check_bucket_size
from profcore.wire.indexed import HEAP_FLAG, IndexedHeader
from profcore.wire.limits import MAX_U64
from profcore.wire.names import encode_name, write_name_chunk

# Only the first item of a bucket has the first field.
_ITEM_HEAD = np.dtype(
    [("items", "<u2"), ("guid", "<u8"), ("key_size", "<u8"), ("data_size", "<u8")]
)


def write_indexed(
    source: InstrProfile, version: int, heap: Callable[[int], bytes] | None
) -> tuple[list[Chunk], list[Problem]]:
    if version not in WRITTEN:
        raise CannotWrite(f"we write indexed versions {WRITTEN[0]} to {WRITTEN[-1]}, not {version}")
    if heap and version < Since.HEAP:
        raise CannotWrite(f"heap data needs indexed version {Since.HEAP}, not {version}")
    profile, problems = as_merged(source)
    flags = profile.flags if version >= Since.TRACES else profile.flags & ~Flags.TEMPORAL
    header = IndexedHeader(version, flags.value | (HEAP_FLAG if heap else 0))
    chunks: list[Chunk] = [header.to_bytes(), _summary(profile.summary())]
    if Flags.CONTEXT_SENSITIVE in flags:
        chunks.append(_summary(profile.summary(context_sensitive=True)))
    offsets: dict[str, int] = {}

    def append(section: str, encode: Callable[[int], bytes]) -> None:
        size = sum(map(len, chunks))
        offsets[section] = size + -size % 8
        chunks.extend((bytes(-size % 8), encode(offsets[section])))

    buckets, directory = _hash_table(profile.table(), version, sum(map(len, chunks)))
    chunks.append(buckets)
    append("table", lambda _: directory)
    if heap:
        append("heap", heap)
    if version >= Since.BINARY_IDS:
        append("binary_ids", lambda _: _sized(write_binary_ids(profile.binary_ids)))
    if version >= Since.VTABLES:
        names = sorted(map(encode_name, profile.vtable_names.values()))
        append("vtable_names", lambda _: _sized(write_name_chunk(names)))
    if Flags.TEMPORAL in flags:
        append("traces", lambda _: _traces(profile))
    chunks[0] = header._replace(**offsets).to_bytes()
    return chunks, problems + _losses(profile, version)


def _losses(profile: MergedProfile, version: int) -> list[Problem]:
    table = profile.table()
    # The releases that wrote raw versions up to 8 drop the ids themselves, and never miss them.
    ids_count = any((origin.raw_version or 9) > 8 for origin in profile.origins)
    held = {
        "binary ids": (Since.BINARY_IDS, profile.binary_ids and ids_count),
        "temporal traces": (Since.TRACES, profile.traces),
        "MC/DC bitmaps": (Since.BITMAPS, table.bitmaps.sizes.any()),
        "vtable profiles": (Since.VTABLES, table.site_counts[:, ValueKind.VTABLE].any()),
        "uniformity bits": (Since.UNIFORMITY, table.uniformity.sizes.any()),
    }
    return [
        COUNTS_DATA_LOST.problem(None, f"{what} are lost: indexed version {version} has none")
        for what, (since, present) in held.items()
        if present and version < since
    ]


def _words(words: Iterable[int]) -> bytes:
    capped = [min(word, MAX_U64) for word in words]
    return struct.pack(f"<{len(capped)}Q", *capped)


def _sized(data: bytes) -> bytes:
    return _words([len(data)]) + data + bytes(-len(data) % 8)


def _summary(summary: Summary) -> bytes:
    fields = summary[:-1]
    return b"".join(map(_words, ((len(fields), len(summary.cutoffs)), fields, *summary.cutoffs)))


def _traces(profile: MergedProfile) -> bytes:
    traces = (_words((weight, len(guids), *guids)) for weight, guids in profile.traces)
    return _words((len(profile.traces), profile.traces_seen)) + b"".join(traces)


def _hash_table(table: Table, version: int, offset: int) -> tuple[memoryview, bytes]:
    """The buckets and the directory."""
    first_rows = run_starts(table.guids)
    data = _records(table, version).join(np.diff(first_rows, append=len(table))).as_bytes()
    buckets = bucket_count(len(first_rows))
    order = stable_order(table.guids[first_rows] % buckets)
    rows = first_rows[order]
    guids, names = table.guids[rows], table.names
    first_items = run_starts(guids % buckets)
    bucket_sizes = np.diff(first_items, append=len(rows))
    check_bucket_size(peak(bucket_sizes))

    heads = np.zeros(len(rows), _ITEM_HEAD)
    heads["items"][first_items] = bucket_sizes
    heads["guid"] = guids
    heads["key_size"], heads["data_size"] = names.sizes[rows], data.sizes[order]
    head_sizes = heads.itemsize - 2 * (heads["items"] == 0)
    pieces = (
        (
            heads.view(np.uint8),
            np.arange(1, len(rows) + 1) * heads.itemsize - head_sizes,
            head_sizes,
        ),
        names.spans(rows),
        data.spans(order),
    )
    starts = offsets_of(head_sizes + names.sizes[rows] + data.sizes[order])
    items, places = np.empty(starts[-1], np.uint8), starts[:-1]
    for source, sources, sizes in pieces:
        copy_rows(items, places, source, sources, sizes)
        places = places + sizes

    directory = np.zeros(buckets, "<u8")
    directory[guids[first_items] % buckets] = offset + starts[first_items]
    return items.data, _words((buckets, len(rows))) + directory.tobytes()


def _records(table: Table, version: int) -> Ragged:
    fields = [Ragged.words(table.hashes, table.counts.sizes), table.counts]
    if version >= Since.PACKED_BITMAPS:
        for column in (table.bitmaps, table.uniformity):
            fields += Ragged.words(column.sizes), column.as_words()
    elif version >= Since.BITMAPS:
        fields += Ragged.words(table.bitmaps.sizes), table.bitmaps
    site_counts, values = table.site_counts, table.values.cut(MAX_SITE_VALUES)
    if version < Since.VTABLES:
        kept = kinds_of_sites(site_counts) != ValueKind.VTABLE
        values = values.take(kept[values.sites])
        values = Values(np.cumsum(kept)[values.sites] - 1, values.values, values.counts)
        site_counts = site_counts * (np.arange(len(ValueKind)) != ValueKind.VTABLE)
    return Ragged.zip(*fields, write_blocks(site_counts, values))
