"""Address ranges: their two list formats, and look-up among them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from operator import itemgetter
from typing import Generic, TypeVar

from profcore.binary.dwarf.forms import Encoding, uleb
from profcore.errors import MalformedFile

Range = tuple[int, int]
Value = TypeVar("Value")
_START = itemgetter(0)

(
    RLE_END_OF_LIST, RLE_BASE_ADDRESSX, RLE_STARTX_ENDX, RLE_STARTX_LENGTH, RLE_OFFSET_PAIR,
    RLE_BASE_ADDRESS, RLE_START_END, RLE_START_LENGTH,
) = range(8)  # fmt: skip


class RangeMap(Generic[Value]):
    """Where ranges overlap, the one that starts first wins, and then the one given first."""

    __slots__ = ("_ranges", "_starts")

    def __init__(self, ranges: Iterable[tuple[int, int, Value]]) -> None:
        self._starts: list[int] = []
        self._ranges: list[tuple[int, int, Value]] = []
        reached = 0
        for entry in sorted(ranges, key=_START):
            if entry[1] > reached:
                self._starts.append(entry[0] if entry[0] > reached else reached)
                self._ranges.append(entry)
                reached = entry[1]

    def get(self, address: int) -> Value | None:
        if index := bisect_right(self._starts, address):
            _, end, value = self._ranges[index - 1]
            if address < end:
                return value
        return None


def without(ranges: Iterable[Range], holes: Iterable[Range]) -> Iterator[Range]:
    """The parts of `ranges` that lie in no hole."""
    ahead = sorted(holes, reverse=True)
    reached = 0
    for start, end in sorted(ranges):
        while ahead and ahead[-1][0] < end:
            hole_start, hole_end = ahead.pop()
            if max(start, reached) < hole_start:
                yield max(start, reached), hole_start
            reached = max(reached, hole_end)
        if max(start, reached) < end:
            yield max(start, reached), end
            reached = end


def read_ranges(
    data: bytes, at: int, base: int, encoding: Encoding, code: range
) -> tuple[list[Range], int]:
    """A list in .debug_ranges, and where it ends.

    Linkers give discarded code an address outside `code`. Offsets from such a base can reach
    into real code, so they are left out.
    """
    pair = encoding.struct(2 * encoding.code("address"))
    selects_base = (1 << 8 * encoding.address_size) - 1
    found: list[Range] = []
    live = True
    while True:
        start, end = pair.unpack_from(data, at)
        at += pair.size
        if start == end == 0:
            return found, at
        if start == selects_base:
            base, live = end, end in code
        elif live:
            found.append((base + start, base + end))


def read_rnglist(
    data: bytes, at: int, base: int, encoding: Encoding, code: range, address: Callable[[int], int]
) -> tuple[list[Range], int]:
    """As `read_ranges`, in DWARF 5's .debug_rnglists. `address` looks up an index."""

    def indexed(data: bytes, at: int) -> tuple[int, int]:
        index, at = uleb(data, at)
        return address(index), at

    def direct(data: bytes, at: int) -> tuple[int, int]:
        end = at + encoding.address_size
        return int.from_bytes(data[at:end], encoding.order), end

    found, live = [], True
    while kind := data[at]:
        read = indexed if kind < RLE_OFFSET_PAIR else uleb if kind == RLE_OFFSET_PAIR else direct
        start, at = read(data, at + 1)
        if kind == RLE_OFFSET_PAIR:
            end, at = uleb(data, at)
            if live:
                found.append((base + start, base + end))
        elif kind in (RLE_BASE_ADDRESSX, RLE_BASE_ADDRESS):
            base, live = start, start in code
        elif kind in (RLE_STARTX_LENGTH, RLE_START_LENGTH):
            length, at = uleb(data, at)
            found.append((start, start + length))
        elif kind in (RLE_STARTX_ENDX, RLE_START_END):
            end, at = read(data, at)
            found.append((start, end))
        else:
            raise MalformedFile(f"a range list has an entry of the unknown kind {kind}")
    return found, at + 1
