"""Reading a large text profile on arrays, where it is laid out as LLVM's tools write it.

Anything else is left to the parser in text.py, which also names the line of a mistake: comments,
other line ends, vtables, demangled callees, and records or lines that come twice.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from profcore.sample.model import MAX_DISCRIMINATOR, MAX_OFFSET, Context
from profcore.sample.names import is_hashed
from profcore.sample.table import Lines, NameNumbers, Records, SampleTable, Targets
from profcore.wire.arrays import Array, group_rows, peak, run_starts, spread
from profcore.wire.limits import MAX_NESTING

BATCH = 1 << 19  # Characters at a time, so that the arrays stay in the processor's cache.

_NUMBER, _NAME = r"[0-9]{1,19}+", r"[!-9;-~]++"
# In a batch that matches, the code below can find each field without a check.
_REGULAR = re.compile(
    rf"""(?:
      \ ++[0-9]{{1,5}}+(?:\.[0-9]{{1,10}}+)?+:\ (?:
          {_NUMBER}(?:\ {_NAME}:{_NUMBER})*+\n      # A count, and call targets.
        | {_NAME}:{_NUMBER}\n                       # An inlinee.
      )
    | \ ++!(?:CFGChecksum|Attributes):\ {_NUMBER}\n
    | (?![ \#])[ -~]+:{_NUMBER}:{_NUMBER}\n
    )*+""",
    re.VERBOSE,
)
_HEAD = re.compile(r"\n(?=[^ ])")
Columns = TypeVar("Columns", Records, Lines, Targets)


class _Irregular(Exception):
    pass


def read_table(text: str, context_of: Callable[[str], Context]) -> SampleTable | None:
    """None unless the text is regular. `context_of` parses the name of a top-level record."""
    numbers = NameNumbers()
    contexts: list[Context] = []
    records, lines, targets = [], [], []
    first_record = first_line = 0
    try:
        for batch in map(_Batch, _batches(text)):
            contexts += map(context_of, batch.top_names())
            records.append(batch.records(numbers, first_record))
            batch_lines, batch_targets = batch.lines(numbers, first_record, first_line)
            lines.append(batch_lines)
            targets.append(batch_targets)
            first_record += len(records[-1].depths)
            first_line += len(batch_lines.counts)
    except _Irregular:
        return None
    if len(set(contexts)) < len(contexts) or any(
        name[0].isdecimal() and not is_hashed(name) for name in numbers
    ):
        return None
    return SampleTable(list(numbers), contexts, _joined(records), _joined(lines), _joined(targets))


def _batches(text: str) -> Iterator[str]:
    """Each holds whole top-level records."""
    start = 0
    while start < len(text):
        following = _HEAD.search(text, start + BATCH)
        stop = following.end() if following else len(text)
        yield text[start:stop]
        start = stop


class _Batch:
    """The arrays have an item for each line of the text. Positions count from its start."""

    def __init__(self, text: str) -> None:
        _require(text[0] != " " and _REGULAR.fullmatch(text))
        self._text = text
        self._bytes = data = np.frombuffer(text.encode(), np.uint8)
        self._ends = np.flatnonzero(data == ord("\n"))
        self._starts = np.append(0, self._ends[:-1] + 1)
        self._colons = np.flatnonzero(data == ord(":"))
        # Which of the colons is each line's last.
        self._last_colons = self._colons.searchsorted(self._ends) - 1

        at = self._after_spaces()
        self._depths = depths = at - self._starts
        self._heads = np.flatnonzero(depths == 0)
        is_metadata = (data[at] == ord("!")) & (depths > 0)
        self._metadata = np.flatnonzero(is_metadata)
        placed = np.flatnonzero(~is_metadata & (depths > 0))
        self._places, self._values_at = np.zeros((2, len(depths)), np.int64)
        self._places[placed], self._values_at[placed] = self._locations(at[placed])

        counts, after = self._numbers(self._values_at[placed])
        is_count = data[after] <= ord(" ")  # Or else it is an inlinee's name.
        self._counted, self._counts = placed[is_count], counts[is_count]
        self._counts_end = after[is_count]
        is_record = depths == 0
        is_record[placed[~is_count]] = True
        self._records = rows = np.flatnonzero(is_record)

        # A line belongs to the last record before it that is indented by one space less.
        _require((depths[1:] <= (depths + is_record)[:-1]).all())
        keys = depths * len(depths) + np.arange(len(depths))
        order = np.argsort(keys[rows])
        self._owners = order[keys[rows][order].searchsorted(keys - len(depths)) - 1]

    def top_names(self) -> list[str]:
        heads = self._heads
        return self._slices(self._starts[heads], self._colons[self._last_colons[heads] - 1])

    def records(self, numbers: NameNumbers, first_record: int) -> Records:
        rows, colons = self._records, self._colons
        depths, last = self._depths[rows], self._last_colons[rows]
        is_top = depths == 0
        callers, places = np.where(is_top, 0, self._owners[rows] + first_record), self._places[rows]
        inlined = np.flatnonzero(depths)
        names = np.zeros(len(rows), np.int64)
        names[inlined] = self._named(numbers, self._values_at[rows[inlined]], colons[last[inlined]])
        _require_distinct(callers[inlined], places[inlined], names[inlined])
        totals = self._numbers(colons[last - is_top] + 1)[0]
        heads = self._numbers(colons[last] + 1)[0] * is_top

        lines = self._metadata
        owners = self._owners[lines]
        is_attributes = self._bytes[self._starts[lines] + self._depths[lines] + 1] == ord("A")
        _require_distinct(owners, is_attributes)
        metadata = np.zeros((2, len(rows)), np.uint64)
        values = self._numbers(colons[self._last_colons[lines]] + 2)[0]
        metadata[is_attributes.astype(np.int64), owners] = values
        return Records(depths, callers, places, names, totals, heads, *metadata)

    def lines(
        self, numbers: NameNumbers, first_record: int, first_line: int
    ) -> tuple[Lines, Targets]:
        owners, places = self._owners[self._counted], self._places[self._counted]
        order = np.lexsort((places, owners))
        owners, places = owners[order], places[order]
        _require(((owners[1:] != owners[:-1]) | (places[1:] != places[:-1])).all())

        # Every colon of a line but its first ends the name of a call target.
        rows, counts_end = self._counted[order], self._counts_end[order]
        first_colons = self._last_colons[rows - 1] + 2
        sizes = self._last_colons[rows] + 1 - first_colons
        colons = self._colons[spread(first_colons, sizes)]
        lines = np.arange(len(rows)).repeat(sizes)
        counts, ends = self._numbers(colons + 1)
        before = np.roll(ends, 1)
        firsts = run_starts(lines)
        before[firsts] = counts_end[lines[firsts]]
        names = self._named(numbers, before + 1, colons)
        _require_distinct(lines, names)
        return (
            Lines(owners + first_record, places, self._counts[order]),
            Targets(lines + first_line, names, counts),
        )

    def _after_spaces(self) -> Array:
        at = self._starts.copy()
        rows = np.arange(len(at))
        while len(rows := rows[self._bytes[at[rows]] == ord(" ")]):
            at[rows] += 1
            _require(at[rows[0]] - self._starts[rows[0]] <= MAX_NESTING)
        return at

    def _locations(self, at: Array) -> tuple[Array, Array]:
        """Parse `OFFSET[.DISCRIMINATOR]: `, and also return what follows it."""
        offsets, at = self._numbers(at)
        dotted = np.flatnonzero(self._bytes[at] == ord("."))
        discriminators, at[dotted] = self._numbers(at[dotted] + 1)
        _require(peak(offsets) <= MAX_OFFSET and peak(discriminators) <= MAX_DISCRIMINATOR)
        places = offsets << 32
        places[dotted] |= discriminators
        return places, at + 2

    def _numbers(self, at: Array) -> tuple[Array, Array]:
        """The decimal numbers that start at these positions, and where they end."""
        values, ends = np.zeros(len(at), np.uint64), at.copy()
        rows = np.arange(len(at))
        for _ in range(19):
            digits = self._bytes[at] - ord("0")
            more = np.flatnonzero(digits < 10)
            if not len(more):
                break
            rows, at = rows[more], at[more] + 1
            values[rows] = values[rows] * 10 + digits[more]
            ends[rows] = at
        return values, ends

    def _slices(self, starts: Array, ends: Array) -> list[str]:
        text = self._text
        return [text[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]

    def _named(self, numbers: NameNumbers, starts: Array, ends: Array) -> Array:
        return np.fromiter(map(numbers.__getitem__, self._slices(starts, ends)), np.int64)


def _require(condition: object) -> None:
    if not condition:
        raise _Irregular


def _require_distinct(*columns: Array) -> None:
    _require(len(group_rows(*columns)[1]) == len(columns[0]))


def _joined(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*map(np.concatenate, zip(*parts, strict=True)))
