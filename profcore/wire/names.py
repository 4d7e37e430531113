"""Symbol names: their bytes, their hashes, and the chunks that LLVM stores them in."""

from collections.abc import Iterable, Iterator
from functools import partial

from profcore.wire.compression import inflate
from profcore.wire.cursor import Cursor
from profcore.wire.leb128 import encode_uleb
from profcore.wire.limits import (
    MAX_DECOMPRESSED_BYTES,
    MAX_NAME_CHUNK_BYTES,
    MAX_NAMES,
    check_limit,
)

try:  # CPython's own loads sooner than OpenSSL's, and is twice as fast on short names.
    from _md5 import md5  # type: ignore[import-not-found]
except ImportError:
    import hashlib

    md5 = partial(hashlib.md5, usedforsecurity=False)

SEPARATOR = b"\x01"


def decode_name(raw: bytes) -> str:
    """Bytes that are not UTF-8 survive, so that a name is written as it was read."""
    return raw.decode("utf-8", "surrogateescape")


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "surrogateescape")


def md5_64(data: bytes) -> int:
    return int.from_bytes(md5(data).digest()[:8], "little")


def md5_digests(names: Iterable[bytes]) -> bytes:
    """The 16 bytes of each name's MD5."""
    return b"".join([md5(name).digest() for name in names])


def guid_of(name: str) -> int:
    """The number by which LLVM refers to a name."""
    return md5_64(encode_name(name))


def read_name_chunks(cursor: Cursor) -> Iterator[list[bytes]]:
    """Yield the names of each chunk, up to the cursor's end."""
    total_size = total_names = 0
    while cursor.left:
        size = cursor.uleb("the size of a name chunk")
        if size == 0:  # Padding between chunks.
            continue
        packed_size = cursor.uleb("the compressed size of a name chunk")
        stored = cursor.take(packed_size or size, "a name chunk")
        if packed_size:
            total_size += size
            check_limit(size, MAX_NAME_CHUNK_BYTES, "the decompressed size of a name chunk")
            check_limit(total_size, MAX_DECOMPRESSED_BYTES, "the decompressed size of the names")
            stored = inflate(stored, size, "a name chunk")
        names = stored.split(SEPARATOR, MAX_NAMES - total_names)
        total_names += len(names)
        check_limit(total_names, MAX_NAMES, "the number of names")
        yield names


def write_name_chunk(names: Iterable[bytes]) -> bytes:
    joined = SEPARATOR.join(names)
    return encode_uleb(len(joined)) + encode_uleb(0) + joined if joined else b""
