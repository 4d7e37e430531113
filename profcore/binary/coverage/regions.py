"""One function's mapping: stretches of source, and the counter of each."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple, NoReturn

from profcore.errors import MalformedFile, TruncatedFile
from profcore.wire.cursor import Cursor
from profcore.wire.limits import check_limit

MAX_MAPPING_BYTES = 8 << 20
MAX_MACRO_DEPTH = 4096  # Preprocessor libraries nest far deeper than people do.
MAX_STEPS = 20_000_000  # For any one job on a function whose work outgrows its size.

# A position is `line << LINE | column`, so that positions compare as numbers.
# Columns count UTF-8 bytes from 1, and an end is exclusive.
LINE = 32
COLUMN = (1 << LINE) - 1

# Where several regions cover the same text, the first of these kinds wins.
CODE, EXPANSION, SKIPPED, GAP = range(4)

# A counter is `index << 2 | tag`, and 0 is the constant zero.
Region = tuple[int, int, int, int]  # Start, end, kind, counter.
# View, start, end, counter if true, counter if false, and a number. All conditions in a macro's
# argument are mapped to the parameter, so those that have counters are numbered to keep them apart.
Branch = tuple[int, int, int, int, int, int]

_EXPANDS, _SKIPPED, _BRANCH, _DECISION, _CONDITION = 4, 16, 32, 40, 48
_BRANCHES = frozenset((_BRANCH, _CONDITION))
_WITH_MORE = _BRANCHES | {_DECISION}
_GAP_BIT = 1 << 31
_LONG_NUMBER = re.compile(rb"([\x80-\xff][\x80-\xff]*[\x00-\x7f]?)")


class Extent(NamedTuple):
    file_id: int
    start: int
    end: int


class DecisionRegion(NamedTuple):
    extent: Extent
    bitmap_index: int
    conditions: int


class ConditionRegion(NamedTuple):
    """A part of a decision. Conditions are numbered from 1, and 0 ends the decision."""

    extent: Extent
    number: int
    following: tuple[int, int]  # If false, and if true.
    constant: bool


@dataclass(slots=True)
class FunctionMap:
    """A file_id is the function's own text, or one use of a macro. LLVM calls it a file id."""

    files: list[str]  # By file_id.
    expressions: list[tuple[int, int]]
    regions: list[list[Region]] = field(default_factory=list)  # By file_id.
    branches: list[Branch] = field(default_factory=list)
    decisions: list[DecisionRegion] = field(default_factory=list)
    conditions: list[ConditionRegion] = field(default_factory=list)
    uses: dict[int, Extent] = field(default_factory=dict)  # Where each macro's file_id is expanded.
    main_file_id: int = 0

    @property
    def has_counters(self) -> bool:
        """Compilers map a function that they did not emit with zeros alone."""
        return any(region[3] for regions in self.regions for region in regions)

    def outwards(self, extent: Extent) -> Iterator[Extent]:
        """The extent, then each use of a macro that leads to it, ending in the function's text."""
        yield extent
        while extent.file_id in self.uses:
            extent = self.uses[extent.file_id]
            yield extent


def read_files(mapping: bytes, unit_files: Sequence[str]) -> list[str]:
    """The file of each file_id, without decoding the rest."""
    indexes: Sequence[int] = mapping[1 : 1 + mapping[0]] if mapping else b""
    if not mapping or not mapping[: 1 + mapping[0]].isascii():
        cursor = Cursor(mapping)
        indexes = [cursor.uleb("a file index") for _ in range(cursor.uleb("a number of files"))]
    try:
        return [unit_files[index] for index in indexes]
    except IndexError:
        raise MalformedFile("a coverage record names a file that its unit does not list") from None


def read_function(mapping: bytes, unit_files: Sequence[str]) -> FunctionMap:
    check_limit(len(mapping), MAX_MAPPING_BYTES, "the size of a function's coverage mapping")
    files = read_files(mapping, unit_files)
    numbers = _read_numbers(mapping)
    size = next(islice(numbers, 1 + len(files), None))
    function = FunctionMap(files, [*islice(zip(numbers, numbers, strict=False), size)])
    for file_id in range(len(files)):
        function.regions.append(_read_regions(numbers, file_id, function))
    if function.uses:
        _link_expansions(function)
    if not files or not function.regions[function.main_file_id]:
        raise MalformedFile("a function's coverage mapping has no regions")
    return function


def _read_numbers(data: bytes) -> Iterator[int]:
    """A mapping is ULEB128 throughout, and most of its numbers are just their one byte."""
    pieces: list[Any] = _LONG_NUMBER.split(data)
    pieces[1::2] = map(_long_number, pieces[1::2])
    pieces.append(_PAST_THE_END)
    return chain.from_iterable(pieces)


@lru_cache(maxsize=4096)
def _long_number(data: bytes) -> tuple[int]:
    if len(data) > 5:
        raise MalformedFile("a number in a function's coverage mapping is too large")
    return (Cursor(data).uleb("a number in a function's coverage mapping"),)


def _ends_early() -> NoReturn:
    raise TruncatedFile("truncated: a function's coverage mapping ends early")


_PAST_THE_END: Iterator[int] = iter(_ends_early, None)


def _read_regions(numbers: Iterator[int], file_id: int, function: FunctionMap) -> list[Region]:
    regions = []
    line = 0  # As a position.
    repeats: dict[tuple[int, int], int] = {}
    # Most regions are five numbers. The others have more between the first and the last four.
    fives = zip(numbers, numbers, numbers, numbers, numbers, strict=False)
    for head, step, column, more_lines, end_column in islice(fives, next(numbers)):
        if head in _WITH_MORE:
            first, second = step, column
            if head == _CONDITION:
                number, if_true, if_false = more_lines, end_column, next(numbers)
                step, column, more_lines, end_column = islice(numbers, 4)
            else:
                step, column = more_lines, end_column
                more_lines, end_column = next(numbers), next(numbers)

        if step:
            line += step << LINE
        kind = CODE
        if end_column > 0x7F or column > 0x7F or not column:
            if end_column >= _GAP_BIT:
                kind, end_column = GAP, end_column & ~_GAP_BIT
            if column > COLUMN or end_column > COLUMN:
                raise _backwards(line)
            if not column and not end_column:  # Whole lines.
                column, end_column = 1, COLUMN
        start, end = line + column, line + end_column
        if more_lines:
            end += more_lines << LINE
        elif end_column < column:
            raise _backwards(line)

        if head & 3 or not head:
            regions.append((start, end, kind, head))
        elif head in _BRANCHES:
            repeat = repeats[start, end] = repeats.get((start, end), 0) + bool(first or second)
            function.branches.append((file_id, start, end, first, second, repeat))
            if head == _CONDITION:
                extent, constant = Extent(file_id, start, end), not (first and second)
                condition = ConditionRegion(extent, number, (if_false, if_true), constant)
                function.conditions.append(condition)
        elif head == _SKIPPED:
            regions.append((start, end, SKIPPED, 0))
        elif head & _EXPANDS:
            _note_use(function, head >> 3, Extent(file_id, start, end))
            regions.append((start, end, EXPANSION, head >> 3))  # _link_expansions sets its counter.
        elif head == _DECISION:
            function.decisions.append(DecisionRegion(Extent(file_id, start, end), first, second))
        else:
            raise MalformedFile(f"a coverage region has the unknown kind {head >> 3}")
    return regions


def _backwards(line: int) -> MalformedFile:
    return MalformedFile(f"a coverage region on line {line >> LINE:,} ends before it starts")


def _note_use(function: FunctionMap, expanded: int, use: Extent) -> None:
    if expanded >= len(function.files) or expanded in function.uses:
        raise MalformedFile("a macro expansion is missing from its function, or used twice")
    function.uses[expanded] = use


def _link_expansions(function: FunctionMap) -> None:
    """Give each use of a macro the counter of the macro's first region."""
    order = [file_id for file_id in range(len(function.files)) if file_id not in function.uses]
    depths = dict.fromkeys(order, 0)
    for file_id in order:  # It grows, from the function's own text inwards.
        for _, _, kind, expanded in function.regions[file_id]:
            if kind == EXPANSION:
                order.append(expanded)
                depths[expanded] = depths[file_id] + 1
    if len(order) < len(function.files):
        raise MalformedFile("macro expansions form a cycle")
    check_limit(depths[order[-1]], MAX_MACRO_DEPTH, "the depth of macro expansions")
    steps = sum(depths[branch[0]] for branch in function.branches)
    check_limit(steps, MAX_STEPS, "the work to trace conditions to the uses of their macros")
    function.main_file_id = order[0]
    for file_id in reversed(order):
        regions = function.regions[file_id]
        for index, (start, end, kind, expanded) in enumerate(regions):
            if kind == EXPANSION:
                inner = function.regions[expanded]
                regions[index] = (start, end, kind, inner[0][3] if inner else 0)
