"""One reader that checks every bound, because Python's slices shorten silently."""

from __future__ import annotations

import struct
from typing import Any, Literal

from profcore.errors import MalformedFile, TruncatedFile

ByteOrder = Literal["little", "big"]


class Cursor:
    """Reads `data[offset:end]`. Each `what` names the item in the error for a short read."""

    __slots__ = ("data", "end", "offset", "order")

    def __init__(
        self, data: bytes, offset: int = 0, end: int | None = None, order: ByteOrder = "little"
    ) -> None:
        self.data = data
        self.end = len(data) if end is None else min(end, len(data))
        self.order = order
        self.offset = 0
        self.seek(offset)

    @property
    def left(self) -> int:
        return self.end - self.offset

    def seek(self, offset: int, what: str = "an offset") -> None:
        if not 0 <= offset <= self.end:
            raise TruncatedFile(f"truncated: {what} is at byte {offset:,} of {self.end:,}")
        self.offset = offset

    def skip(self, size: int, what: str) -> int:
        """Step over `size` bytes and return where they start."""
        start = self.offset
        if not 0 <= size <= self.end - start:
            raise TruncatedFile(
                f"truncated: {what} needs {size:,} bytes at byte {start:,}, "
                f"and {self.left:,} are left"
            )
        self.offset = start + size
        return start

    def align(self, boundary: int = 8) -> None:
        """Step over padding, which the last item may lack."""
        self.offset = min(self.end, self.offset + -self.offset % boundary)

    def take(self, size: int, what: str) -> bytes:
        return self.data[self.skip(size, what) : self.offset]

    def split(self, size: int, what: str) -> Cursor:
        """A cursor over the next `size` bytes, without copying them."""
        return Cursor(self.data, self.skip(size, what), self.offset, self.order)

    def unpack(self, layout: struct.Struct, what: str) -> tuple[Any, ...]:
        return layout.unpack_from(self.data, self.skip(layout.size, what))

    def uint(self, size: int, what: str) -> int:
        return int.from_bytes(self.take(size, what), self.order)

    def u8(self, what: str) -> int:
        return self.data[self.skip(1, what)]

    def u16(self, what: str) -> int:
        return self.uint(2, what)

    def u32(self, what: str) -> int:
        return self.uint(4, what)

    def u64(self, what: str) -> int:
        return self.uint(8, what)

    def u64s(self, count: int, what: str) -> tuple[int, ...]:
        start = self.skip(8 * count, what)
        prefix = "<" if self.order == "little" else ">"
        return struct.unpack_from(f"{prefix}{count}Q", self.data, start)

    def uleb(self, what: str) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.u8(what)
            value |= (byte & 0x7F) << shift
            if byte < 0x80 and value < 1 << 64:
                return value
        raise MalformedFile(f"{what} before byte {self.offset:,} does not fit in 64 bits")

    def sleb(self, what: str) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.u8(what)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value - ((byte & 0x40) << (shift + 1))
        raise MalformedFile(f"{what} before byte {self.offset:,} does not fit in 64 bits")

    def cstring(self, what: str) -> bytes:
        stop = self.data.find(0, self.offset, self.end)
        if stop < 0:
            raise TruncatedFile(f"truncated: {what} at byte {self.offset:,} has no end")
        return self.take(stop + 1 - self.offset, what)[:-1]
