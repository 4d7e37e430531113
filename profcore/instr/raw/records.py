"""A raw profile's data records, with their pointers turned into offsets that every run shares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from profcore.errors import MalformedFile, TruncatedFile
from profcore.instr.raw.formats import FIRST_WITH_RELATIVE_POINTERS, RawFormat, Structure
from profcore.instr.raw.header import PartHeader
from profcore.instr.values import KINDS
from profcore.wire.arrays import Array, peak, positions_in


class Structures:
    """An array of C structures. A field that its version lacks reads as 0."""

    def __init__(self, rows: Array) -> None:
        self.rows = rows

    @classmethod
    def of(cls, data: bytes, structure: Structure, raw: RawFormat) -> Structures:
        return cls(np.frombuffer(data, dtype_of(structure, raw), len(data) // structure.size))

    def __getitem__(self, field: str) -> Array:
        if field not in (self.rows.dtype.names or ()):
            return np.zeros(len(self.rows), np.uint64)
        return self.rows[field].astype(np.uint64)


def dtype_of(structure: Structure, raw: RawFormat) -> np.dtype[np.void]:
    prefix = "<" if raw.order == "little" else ">"
    return np.dtype(
        {
            "names": list(structure.fields),
            "offsets": [offset for offset, _ in structure.fields.values()],
            "formats": [f"{prefix}u{size}" for _, size in structure.fields.values()],
            "itemsize": structure.size,
        }
    )


class AddressMap:
    """Which function or vtable lay at each address in one run."""

    def __init__(self, starts: Array, ends: Array, guids: Array) -> None:
        # Of several functions that were folded to one address, the first record counts.
        known = np.flatnonzero(starts != 0)[::-1]
        order = known[np.argsort(starts[known], kind="stable")]
        # An empty range comes first, for the addresses below all others.
        self._starts, self._ends, self._guids = (
            np.append(np.uint64(0), column[order]) for column in (starts, ends, guids)
        )

    @classmethod
    def of_functions(cls, raw: RawFormat, data: bytes) -> AddressMap:
        records = Structures.of(data, raw.record, raw)
        starts = records["function"]
        return cls(starts, starts + 1, records["guid"])

    @classmethod
    def of_vtables(cls, raw: RawFormat, data: bytes) -> AddressMap:
        vtables = Structures.of(data, raw.vtable, raw)
        return cls(vtables["start"], vtables["start"] + vtables["size"], vtables["guid"])

    def guids_at(self, addresses: Array) -> Array:
        """0 where nothing lay."""
        rows = positions_in(self._starts, addresses, "right") - 1
        return np.where(addresses < self._ends[rows], self._guids[rows], 0)


class Columns(NamedTuple):
    """Positions are in bytes from the start of their section, and are not yet checked."""

    guids: Array
    hashes: Array
    counters_at: Array
    counters_sizes: Array
    bitmaps_at: Array
    bitmap_sizes: Array
    uniform_at: Array
    has_uniform: Array
    names_at: Array  # Version 1 points at names, and has no GUIDs.
    name_sizes: Array
    site_counts: Array

    @classmethod
    def concatenate(cls, parts: Sequence[Columns]) -> Columns:
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def equals(self, other: Columns) -> bool:
        return all(map(np.array_equal, self, other))


def equal_but_for_addresses(raw: RawFormat, left: bytes, right: bytes) -> bool:
    """Whether two arrays of records, of one size, differ only in their absolute addresses."""
    if left == right:
        return True
    word, record = np.dtype(f"u{raw.pointer_size}"), raw.record
    differs = np.frombuffer(left, word) != np.frombuffer(right, word)
    for field in record.fields.keys() & {"function", "values"}:
        differs[record.fields[field][0] // word.itemsize :: record.size // word.itemsize] = False
    return not differs.any()


def read_columns(part: PartHeader, data: bytes) -> Columns:
    """`data` is the part's own records. Those in its binary, if any, come after them."""
    raw, header = part.format, part.header
    # Some builds of version 7 had relative pointers already, which a negative delta gives away.
    relative = raw.version >= FIRST_WITH_RELATIVE_POINTERS or (
        raw.version == 7 and header["counters_delta"] >= 1 << 63
    )
    origins = {name: header[f"{name}_delta"] for name in ("counters", "bitmap", "uniform", "names")}
    own = _columns(part, data, origins, relative)
    if part.correlation is None:
        return own
    records, _, origins["counters"], origins["bitmap"] = part.correlation
    theirs = _columns(part, records, origins, relative=False)
    # The record of a dropped function points outside the counters, and a folded one is repeated.
    _, rows = np.unique(theirs.counters_at, return_index=True)
    rows = np.sort(rows[theirs.counters_at[rows] < len(part.sections["counters"])])
    return Columns.concatenate([own, Columns(*(column[rows] for column in theirs))])


def _columns(part: PartHeader, data: bytes, origins: dict[str, int], relative: bool) -> Columns:
    structure = part.format.record
    records = Structures.of(data, structure, part.format)

    def positions(field: str, origin: int, used: Array | None = None) -> Array:
        if used is not None and not used.any():  # An unused pointer or delta holds junk.
            return np.zeros(len(used), np.uint64)
        pointers = records[field]
        # Pointers wrap at 32 bits on 32-bit targets, and relative ones on 64-bit Windows too.
        narrow = max(origin, peak(pointers)) < 1 << 32
        pointers -= np.uint64(origin)
        if relative:
            pointers += np.arange(len(pointers), dtype=np.uint64) * structure.size
        if narrow:
            pointers &= 0xFFFF_FFFF
        return pointers if used is None else np.where(used, pointers, 0)

    bitmap_sizes, name_sizes = records["bitmap_size"], records["name_size"]
    has_uniform = (records["uniform"] != 0) & bool(part.sections["uniform"])
    return Columns(
        records["guid"],
        records["hash"],
        positions("counters", origins["counters"]),
        records["counters_size"],
        positions("bitmap", origins["bitmap"], bitmap_sizes),
        bitmap_sizes,
        positions("uniform", origins["uniform"], has_uniform),
        has_uniform,
        positions("name", origins["names"], name_sizes),
        name_sizes,
        _site_counts(part, records),
    )


def _site_counts(part: PartHeader, records: Structures) -> Array:
    kinds = part.header["last_value_kind"] + 1
    if kinds > KINDS:
        raise MalformedFile(f"the header announces {kinds:,} kinds of value, and we know {KINDS}")
    site_counts = np.zeros((len(records.rows), KINDS), np.int64)
    for kind in range(kinds):
        site_counts[:, kind] = records[f"sites{kind}"]
    return site_counts


def count_records_with_sites(part: PartHeader) -> int:
    records = Structures.of(part.read("records"), part.format.record, part.format)
    return int(np.count_nonzero(_site_counts(part, records) @ np.ones(KINDS, np.int64)))


def check_value_blocks(part: PartHeader, expected: int) -> None:
    """Every record that has sites has a block, unless the part has none (continuous mode)."""
    found = part.value_blocks
    if 0 < found < expected:
        raise TruncatedFile(f"truncated: it has value data for {found:,} of {expected:,} functions")
    if found > expected:
        raise MalformedFile(f"it has value data for {found:,} functions, not {expected:,}")


def fingerprint(part: PartHeader) -> bytes:
    """A digest of the records and names, which tells apart builds that have no build id."""
    from hashlib import sha1

    digest = sha1(part.read("names"), usedforsecurity=False)
    for column in read_columns(part, part.read("records")):
        if column.any():
            digest.update(column.tobytes())
    return digest.digest()


def same_functions(raw: RawFormat, left: bytes, right: bytes) -> bool:
    """Whether two arrays of records list the same functions. PE pads its array with blanks."""

    def functions(data: bytes) -> Array:
        records = Structures.of(data, raw.record, raw)
        rows = np.stack([records["counters_size"], records["hash"], records["guid"]])
        listed: Array = rows[:, rows[-1] != 0]
        return listed

    ours, theirs = functions(left), functions(right)
    if ours.shape != theirs.shape or not ours.size:
        return False
    return np.array_equal(ours, theirs) or np.array_equal(
        ours[:, np.lexsort(ours)], theirs[:, np.lexsort(theirs)]
    )
