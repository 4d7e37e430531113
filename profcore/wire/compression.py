"""Decompression that never yields more than the file announced."""

import sys
import zlib

from profcore.errors import MalformedFile
from profcore.wire.limits import MAX_DECOMPRESSED_BYTES, check_limit


def inflate(data: bytes, size: int, what: str, *, is_gzip: bool = False) -> bytes:
    """Decompress a zlib or gzip stream that must hold exactly `size` bytes."""
    check_limit(size, MAX_DECOMPRESSED_BYTES, f"the decompressed size of {what}")
    stream = zlib.decompressobj(zlib.MAX_WBITS + 16 * is_gzip)
    try:
        plain = stream.decompress(data, size + 1)
    except zlib.error as error:
        raise MalformedFile(f"cannot decompress {what}: {error}") from None
    if len(plain) != size or not stream.eof:
        raise _wrong_size(size, what)
    return plain


def unzstd(data: bytes, size: int, what: str) -> bytes:
    """Decompress zstd frames that must hold exactly `size` bytes."""
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    from io import BytesIO

    check_limit(size, MAX_DECOMPRESSED_BYTES, f"the decompressed size of {what}")
    try:
        with zstd.open(BytesIO(data)) as frames:
            plain = frames.read(size + 1)
    except (zstd.ZstdError, EOFError) as error:
        raise MalformedFile(f"cannot decompress {what}: {error}") from None
    if len(plain) != size:
        raise _wrong_size(size, what)
    return plain


def _wrong_size(size: int, what: str) -> MalformedFile:
    return MalformedFile(f"cannot decompress {what} to the {size:,} bytes announced")
