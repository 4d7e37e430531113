"""The profile of accesses to static data, which version 4 appends: see DataAccessProf.cpp."""

from __future__ import annotations

import struct

from profcore.errors import CannotWrite, MalformedFile
from profcore.heap.model import Access, DataAccesses
from profcore.wire.cursor import Cursor
from profcore.wire.names import (
    SEPARATOR,
    decode_name,
    encode_name,
    read_name_chunks,
    write_name_chunk,
)

_RECORD = struct.Struct("<Q?QQ")
_LOCATION = struct.Struct("<QI")


def read(cursor: Cursor) -> DataAccesses:
    string_count, cold_count, size = cursor.u64s(3, "the header of the data access profile")
    chunks = read_name_chunks(cursor.split(size, "the names of static data"))
    names = [decode_name(name) for chunk in chunks for name in chunk]
    if len(names) != string_count + cold_count:
        raise MalformedFile("the data access profile does not hold the names that it announces")
    cursor.skip(-size % 8, "padding")
    cold_literals = cursor.u64s(cursor.u64("the number of cold literals"), "the cold literals")

    def string(index: int) -> str:
        if index >= string_count:
            raise MalformedFile(f"a data access refers to name {index:,} of {string_count:,}")
        return names[index]

    sampled: dict[str | int, Access] = {}
    for _ in range(cursor.u64("the number of data accesses")):
        number, is_literal, total, count = cursor.unpack(_RECORD, "a data access")
        packed = cursor.take(count * _LOCATION.size, "the locations of a data access")
        locations = tuple((string(file), line) for file, line in _LOCATION.iter_unpack(packed))
        key = number if is_literal else string(number)
        if key in sampled:
            raise MalformedFile(f"the data access profile lists {key} twice")
        sampled[key] = Access(total, locations)
    return DataAccesses(sampled, tuple(names[string_count:]), cold_literals)


def write(accesses: DataAccesses) -> bytes:
    strings: dict[str, int] = {}
    records = bytearray()
    for key, (total, locations) in accesses.sampled.items():
        number = key if isinstance(key, int) else strings.setdefault(key, len(strings))
        records += _RECORD.pack(number, isinstance(key, int), total, len(locations))
        for file, line in locations:
            records += _LOCATION.pack(strings.setdefault(file, len(strings)), line)
    names = [encode_name(name) for name in (*strings, *accesses.cold_symbols)]
    if names == [b""] or any(SEPARATOR in name for name in names):
        raise CannotWrite("a name in the data access profile is empty or holds the byte 0x01")
    chunk = write_name_chunk(names)
    literals = accesses.cold_literals
    return b"".join(
        (
            struct.pack("<3Q", len(strings), len(accesses.cold_symbols), len(chunk)),
            chunk + bytes(-len(chunk) % 8),
            struct.pack(f"<{len(literals) + 2}Q", len(literals), *literals, len(accesses.sampled)),
            records,
        )
    )
