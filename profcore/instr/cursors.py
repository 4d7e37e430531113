"""Many checked cursors that advance in step, to decode every record of a file at once."""

from __future__ import annotations

import numpy as np

from profcore.errors import TruncatedFile
from profcore.wire.arrays import Array, Ragged, spread
from profcore.wire.cursor import ByteOrder


def integers_at(data: bytes, positions: Array, size: int, order: ByteOrder) -> Array:
    """The unsigned integers at these byte positions, which need not be aligned."""
    dtype = np.dtype(f"u{size}")
    stored = dtype.newbyteorder("<" if order == "little" else ">")
    if np.bitwise_or.reduce(positions) % size:
        items = np.ndarray(max(len(data) - size + 1, 0), stored, data, strides=(1,))[positions]
    else:  # Three times faster.
        items = np.frombuffer(data, stored, len(data) // size)[positions // size]
    found: Array = items.astype(dtype, copy=False)
    return found


class Cursors:
    def __init__(
        self, data: bytes, offsets: Array, ends: Array, order: ByteOrder = "little"
    ) -> None:
        self.data = data
        self.offsets = offsets
        self.ends = ends
        self.order: ByteOrder = order

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def left(self) -> Array:
        left: Array = self.ends - self.offsets
        return left

    def where(self, chosen: Array) -> Cursors:
        return Cursors(self.data, self.offsets[chosen], self.ends[chosen], self.order)

    def skip(self, counts: Array | int, what: str, size: int = 1) -> Array:
        """Step over `counts` items of `size` bytes, and return where they start."""
        starts, counts = self.offsets, np.asarray(counts).astype(np.int64)
        short = (counts < 0) | (counts > self.left // size)
        if short.any():
            raise TruncatedFile(f"truncated: no room for {what} at byte {starts[short][0]:,}")
        self.offsets = starts + counts * size
        return starts

    def split(self, sizes: Array, what: str) -> Cursors:
        return Cursors(self.data, self.skip(sizes, what), self.offsets, self.order)

    def uint(self, size: int, what: str) -> Array:
        return integers_at(self.data, self.skip(size, what), size, self.order)

    def rows(self, counts: Array, size: int, what: str) -> Ragged:
        """`counts` integers of `size` bytes from each cursor."""
        starts = self.skip(counts, what, size)
        counts = counts.astype(np.int64)
        return Ragged(
            integers_at(self.data, spread(starts, counts, size), size, self.order), counts
        )
