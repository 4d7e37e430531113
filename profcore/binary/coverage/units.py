"""The list of source files that each translation unit adds to the mapping."""

from __future__ import annotations

from typing import NamedTuple

from profcore.binary.paths import join
from profcore.errors import MalformedFile, UnsupportedVersion
from profcore.wire.compression import inflate
from profcore.wire.cursor import ByteOrder, Cursor
from profcore.wire.limits import check_limit
from profcore.wire.names import decode_name, md5_64

# By version: whether a list opens with the folder that its relative paths start from.
OPENS_WITH_FOLDER = {4: False, 5: False, 6: True, 7: True}
# A function's record opens with its GUID, the size of its mapping, its hash and its unit's key.
RECORD_HEADER = "QIQQ"
RECORD_HEADER_SIZE = 28
MAX_LIST_BYTES = 16 << 20
MAX_PATH_BYTES = 512 << 20  # Of all lists together.


class Unit(NamedTuple):
    number: int
    key: int  # How function records refer to the list.
    files: tuple[str, ...]
    sources: tuple[str, ...]  # Without the folder. The first is the file that was compiled.
    repeats: tuple[int, ...] = ()  # The numbers of later units that have the same list.


def read_units(section: bytes, order: ByteOrder) -> dict[int, Unit]:
    """By key. Units with the same list count as one."""
    units: dict[int, Unit] = {}
    cursor = Cursor(section, order=order)
    number = path_bytes = 0
    while cursor.left:
        header = [cursor.u32("a coverage mapping header") for _ in range(4)]
        if not any(header):  # Incremental links pad their sections.
            continue
        version = header[3] + 1
        if version not in OPENS_WITH_FOLDER:
            raise _unsupported(version)
        stored = cursor.take(header[1], "a list of source files")
        cursor.align()
        key = md5_64(stored)
        if key in units:
            units[key] = units[key]._replace(repeats=(*units[key].repeats, number))
        else:
            opens_with_folder = OPENS_WITH_FOLDER[version]
            files = _read_files(Cursor(stored), opens_with_folder, path_bytes)
            units[key] = Unit(number, key, files, files[1:] if opens_with_folder else files)
            path_bytes += sum(map(len, files)) + 64 * len(files)
        number += 1
    return units


def _read_files(cursor: Cursor, opens_with_folder: bool, path_bytes: int) -> tuple[str, ...]:
    count = cursor.uleb("the number of source files")
    size = cursor.uleb("the size of a list of source files")
    check_limit(size, MAX_LIST_BYTES, "the size of a list of source files")
    if packed_size := cursor.uleb("the compressed size of a list of source files"):
        packed = cursor.take(packed_size, "a list of source files")
        cursor = Cursor(inflate(packed, size, "a list of source files"))
    if not 0 < count <= cursor.left // 2 + 1:
        raise MalformedFile(f"a list of {cursor.left:,} bytes cannot name {count:,} source files")

    def path() -> str:
        stored = cursor.take(cursor.uleb("the size of a path"), "a path")
        if 0 in stored:
            raise MalformedFile("the path of a source file holds a zero byte")
        return decode_name(stored)

    first = path()
    folder = first if opens_with_folder else ""
    path_bytes += cursor.left + count * (len(folder) + 64)
    check_limit(path_bytes, MAX_PATH_BYTES, "the size of all source paths")
    return (first, *(join(folder, path()) for _ in range(count - 1)))


def _unsupported(version: int) -> UnsupportedVersion:
    oldest, newest = min(OPENS_WITH_FOLDER), max(OPENS_WITH_FOLDER)
    return UnsupportedVersion(
        f"its coverage mapping has version {version}, and we read versions {oldest} to {newest}",
        remedy="Build with clang 11 or later." if version < oldest else "",
    )
