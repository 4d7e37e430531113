"""Decoding the summaries, names and functions that all three binary formats share.

Mirrors `SampleProfileReaderBinary::readProfile` in SampleProfReader.cpp.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from profcore.errors import MalformedFile, TruncatedFile
from profcore.sample.combine import Key, add, add_counts, settle
from profcore.sample.model import (
    MAX_DISCRIMINATOR,
    MAX_OFFSET,
    Context,
    Function,
    Functions,
    Location,
    Summary,
    base_context,
)
from profcore.wire.cursor import Cursor
from profcore.wire.cutoffs import Cutoff
from profcore.wire.limits import MAX_NESTING, check_limit
from profcore.wire.names import decode_name

# Only colliding hashes make a writer repeat a record, while a compressed run of zeros
# repeats one without end.
MAX_REPEATS = 100_000
MAX_NAMES = 50_000_000
MAX_CUTOFFS = 10_000

Take = Callable[[], int]


def numbers_in(data: bytes) -> Iterator[int]:
    """Several times faster than a `Cursor`. Read it inside `decoding`."""
    value = shift = 0
    for byte in data:
        if byte > 0x7F:
            value |= (byte & 0x7F) << shift
            shift += 7
            if shift > 63:
                raise MalformedFile("a number does not fit in 64 bits")
        elif shift:
            if shift == 63 and byte > 1:
                raise MalformedFile("a number does not fit in 64 bits")
            yield value | byte << shift
            value = shift = 0
        else:
            yield byte
    if shift:
        raise TruncatedFile("truncated: the data ends inside a number")


@contextmanager
def decoding(what: str) -> Iterator[None]:
    """Lets the loops inside take numbers and index tables without a check of their own."""
    try:
        yield
    except StopIteration:
        raise TruncatedFile(f"truncated: {what} ends early") from None
    except IndexError:
        raise MalformedFile(f"{what} refers to a name or a context that is not listed") from None


def read_summary(cursor: Cursor) -> Summary:
    total, max_count, max_head, counts, functions, entries = (
        cursor.uleb("the summary") for _ in range(6)
    )
    check_limit(entries, MAX_CUTOFFS, "the number of cutoffs")
    cutoffs = (Cutoff(*(cursor.uleb("a cutoff") for _ in range(3))) for _ in range(entries))
    return Summary(total, max_count, max_head, counts, functions, tuple(cutoffs))


def read_name_count(cursor: Cursor) -> int:
    count = cursor.uleb("the number of names")
    if count > cursor.left:
        raise TruncatedFile(f"truncated: {count:,} names cannot fit in {cursor.left:,} bytes")
    check_limit(count, MAX_NAMES, "the number of names")
    return count


def read_names(cursor: Cursor) -> list[str]:
    count = read_name_count(cursor)
    *names, rest = cursor.data[cursor.offset : cursor.end].split(b"\0", count)
    if len(names) < count:
        raise TruncatedFile(f"truncated: {len(names):,} of {count:,} names are there")
    cursor.seek(cursor.end - len(rest))
    return list(map(decode_name, names))


def read_hashed_names(cursor: Cursor) -> list[str]:
    return [str(cursor.uleb("a name's hash")) for _ in range(read_name_count(cursor))]


def read_location(take: Take, max_offset: int = MAX_OFFSET) -> Location:
    offset, discriminator = take(), take()
    if offset > max_offset or discriminator > MAX_DISCRIMINATOR:
        raise MalformedFile(f"the location {offset}.{discriminator} is out of range")
    return offset << 32 | discriminator


class FunctionReader:
    def __init__(
        self, names: Sequence[str], contexts: Sequence[Context] | None = None, vtables: bool = False
    ) -> None:
        self._names = names
        self._contexts = contexts
        self._vtables = vtables
        self._repeats = 0

    def context(self, index: int) -> Context:
        return base_context(self._names[index]) if self._contexts is None else self._contexts[index]

    def read(self, runs: Iterable[bytes]) -> Functions:
        """Each run holds whole top-level functions."""
        functions: Functions = {}
        self._repeats = 0
        with decoding("a function"):
            for numbers in map(numbers_in, runs):
                take = numbers.__next__
                for head in numbers:
                    context = self.context(take())
                    function = self._body(take, 0)
                    function.head = head
                    if functions.setdefault(context, function) is not function:
                        self._repeat(functions, context, function)
        if self._repeats and (capped := settle(functions).capped):
            raise MalformedFile(f"the repeated counts of {min(capped)} do not fit in 64 bits")
        return functions

    def _body(self, take: Take, depth: int) -> Function:
        function = Function(take())
        lines = function.lines
        for _ in range(take()):
            place = read_location(take)
            if place in lines:
                raise MalformedFile("a function lists one location twice")
            lines[place] = take()
            if calls := take():
                function.targets[place] = self._named_counts(take, calls)
        if calls := take():
            check_limit(depth + 1, MAX_NESTING, "the depth of inlining")
        for _ in range(calls):
            site = (read_location(take), self._names[take()])
            inlinee = self._body(take, depth + 1)
            if function.inlinees.setdefault(site, inlinee) is not inlinee:
                self._repeat(function.inlinees, site, inlinee)
        for _ in range(take() if self._vtables else 0):
            place = read_location(take)
            if place in function.vtables:
                raise MalformedFile("a function lists the vtables of one location twice")
            function.vtables[place] = self._named_counts(take, take())
        return function

    def _named_counts(self, take: Take, size: int) -> dict[str, int]:
        counts: dict[str, int] = {}
        for _ in range(size):
            name = self._names[take()]
            if name in counts:
                self.count_repeat()
                add_counts(counts, {name: take()})
            else:
                counts[name] = take()
        return counts

    def _repeat(self, table: dict[Key, Function], key: Key, function: Function) -> None:
        self.count_repeat()
        add(table, key, function)

    def count_repeat(self) -> None:
        self._repeats += 1
        check_limit(self._repeats, MAX_REPEATS, "the number of repeated records")
