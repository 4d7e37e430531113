"""The list of build ids, in raw and indexed files alike."""

from collections.abc import Iterable

from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor


def read_binary_ids(cursor: Cursor) -> tuple[bytes, ...]:
    ids = []
    while cursor.left:
        size = cursor.u64("the size of a binary id")
        if not size:
            raise MalformedFile("a binary id is empty")
        ids.append(cursor.take(size, "a binary id"))
        cursor.skip(min(-size % 8, cursor.left), "padding")
    return tuple(ids)


def write_binary_ids(ids: Iterable[bytes]) -> bytes:
    return b"".join(len(id_).to_bytes(8, "little") + id_ + bytes(-len(id_) % 8) for id_ in ids)
