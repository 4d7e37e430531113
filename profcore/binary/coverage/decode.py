"""Decode many functions' coverage records at once.

Mirrors `RawCoverageMappingReader::read` in LLVM's CoverageMappingReader.cpp. A mapping is ULEB128
throughout: its files, its expressions, and then each body's regions.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise, repeat

import numpy as np

from profcore.binary.coverage.counters import expression_depths
from profcore.binary.coverage.regions import CODE, COLUMN, EXPANSION, GAP, LINE, SKIPPED
from profcore.binary.coverage.tables import (
    NONE,
    Array,
    Bodies,
    Branches,
    Expressions,
    Functions,
    Mappings,
    McdcRegions,
    Regions,
)
from profcore.binary.coverage.units import RECORD_HEADER_SIZE
from profcore.errors import MalformedFile, TruncatedFile
from profcore.wire.arrays import offsets_of, spread
from profcore.wire.cursor import ByteOrder
from profcore.wire.limits import check_limit

MAX_MACRO_DEPTH = 4096  # Preprocessor libraries nest far deeper than people do.
MAX_LINE = 1 << 24
MAX_COUNTERS = 1 << 24  # Of the functions that are decoded together.

# A counter is `index << 2 | tag`. Under the tag 0, a region's first number gives its kind instead.
_COUNTER, _SUBTRACT, _ADD = 1, 2, 3
_EXPANDS, _SKIPPED, _BRANCH, _DECISION, _CONDITION = 4, 16, 32, 40, 48
_GAP_BIT = 1 << 31
# How many numbers a region has, by its first number. The last four are always its range.
_WIDTHS = bytes({_BRANCH: 7, _DECISION: 7, _CONDITION: 10}.get(head, 5) for head in range(256))
_MIX_START, _MIX_END = np.uint64(0x9E3779B97F4A7C15), np.uint64(0xC2B2AE3D27D4EB4F)

# From a unit's key and an index into its list of files, to the number for `Bodies.file`.
FileNumber = Callable[[int, int], int]


def decode(records: Sequence[bytes], order: ByteOrder, file_number: FileNumber) -> Mappings:
    """`records` are whole records of the covfun section, each with its header."""
    headers = np.frombuffer(
        b"".join([record[:RECORD_HEADER_SIZE] for record in records]),
        np.dtype("u8,u4,u8,u8").newbyteorder("<" if order == "little" else ">"),
    )
    guids, sizes, hashes, units = (headers[f"f{n}"].astype(np.uint64) for n in range(4))
    data = b"".join([record[RECORD_HEADER_SIZE:] for record in records])
    numbers, bounds = _read_numbers(data, offsets_of(sizes.astype(np.int64)))
    body_heads, heads = _find_regions(numbers, bounds)

    starts = bounds[:-1]
    body_counts = numbers[starts].astype(np.int64)
    function_of_body = np.repeat(np.arange(len(records), dtype=np.int32), body_counts)
    files = _number_files(
        units, function_of_body, numbers[spread(starts + 1, body_counts)], file_number
    )
    body = np.repeat(np.arange(len(body_heads), dtype=np.int32), numbers[body_heads])
    head = numbers[heads]
    start, end, is_gap = _read_spans(numbers, heads, head, body)

    is_counted = (head & 3 != 0) | (head == 0)
    expands = head & 7 == _EXPANDS
    is_branch = (head == _BRANCH) | (head == _CONDITION)
    is_mcdc = (head == _DECISION) | (head == _CONDITION)
    is_region = is_counted | expands | (head == _SKIPPED)
    if (unknown := ~(is_region | is_branch | is_mcdc)).any():
        raise MalformedFile(f"a coverage region has the unknown kind {head[unknown][0] >> 3}")

    rows, branch_rows, mcdc_rows = map(np.flatnonzero, (is_region, is_branch, is_mcdc))
    expression_counts = numbers[starts + 1 + body_counts].astype(np.int64)
    operands = numbers[spread(starts + 2 + body_counts, 2 * expression_counts)]
    branch_functions = function_of_body[body[branch_rows]]
    sides = numbers[heads[branch_rows] + 1], numbers[heads[branch_rows] + 2]
    counters = (head * is_counted)[rows]
    slots = _Slots(expression_counts)
    region_slots, true, false, operand_slots = slots.assign(
        (counters, function_of_body[body[rows]]),
        (sides[0], branch_functions),
        (sides[1], branch_functions),
        (operands, np.repeat(np.arange(len(records)), 2 * expression_counts)),
    )
    true[sides[0] == 0] = false[sides[1] == 0] = NONE

    kind = np.where(is_counted, np.where(is_gap, GAP, CODE), np.where(expands, EXPANSION, SKIPPED))
    regions = Regions(body[rows], start[rows], end[rows], kind[rows].astype(np.uint8), region_slots)
    bodies = _link_bodies(regions, head[rows] >> 3, function_of_body, body_counts, files)
    has_counters = np.zeros(len(records), bool)
    has_counters[function_of_body[regions.body[counters != 0]]] = True
    mcdc_operands = numbers[heads[mcdc_rows, None] + np.arange(1, 6)]
    is_decision = head[mcdc_rows] == _DECISION
    return Mappings(
        Functions(
            guids,
            hashes,
            slots.first,
            slots.counters,
            _main_bodies(bodies, body_counts),
            has_counters,
        ),
        bodies,
        regions,
        Branches(body[branch_rows], start[branch_rows], end[branch_rows], true, false),
        McdcRegions(body[mcdc_rows], start[mcdc_rows], end[mcdc_rows], is_decision, mcdc_operands),
        slots.expressions(operands, operand_slots),
        slots.total,
    )


def _ends_early() -> TruncatedFile:
    return TruncatedFile("truncated: a function's coverage mapping ends early")


def _read_numbers(data: bytes, byte_bounds: Array) -> tuple[Array, Array]:
    """Every ULEB128 number, and the bounds of each function's numbers. Most take just one byte."""
    raw = np.frombuffer(data + b"\0", np.uint8)  # So that `raw[-1]` ends a number too.
    continues = raw >= 0x80
    if continues[byte_bounds[1:] - 1].any():
        raise _ends_early()
    numbers = raw[~continues].astype(np.uint32)
    inner = np.flatnonzero(continues)
    last = np.flatnonzero(~continues[inner + 1])
    at = inner[last]
    long = at - last  # Their last byte is the most significant, and is in `numbers` already.
    for _ in range(4):
        high = numbers[long]
        if (high >> 25).any():
            break
        numbers[long] = high << 7 | raw[at] & 0x7F
        more = continues[at - 1]
        long, at = long[more], at[more] - 1
    if len(long):
        raise MalformedFile("a number in a function's coverage mapping is too large")
    return numbers, byte_bounds - np.searchsorted(inner, byte_bounds)


def _find_regions(numbers: Array, bounds: Array) -> tuple[Array, Array]:
    """Where each body and each region starts. Regions vary in length, so this step is a loop."""
    number = numbers.data
    widths = np.minimum(numbers, 255).astype(np.uint8).tobytes().translate(_WIDTHS)
    bodies, is_head = [], bytearray(len(numbers))
    try:
        for at, end in pairwise(bounds.tolist()):
            body_count = number[at]
            at += 1 + body_count
            at += 1 + 2 * number[at]
            for _ in repeat(None, body_count):
                bodies.append(at)
                at += 1
                for _ in repeat(None, number[at - 1]):
                    is_head[at] = 1
                    at += widths[at]
            if at > end:
                raise _ends_early()
    except IndexError:
        raise _ends_early() from None
    return np.array(bodies, np.int64), np.flatnonzero(np.frombuffer(is_head, bool))


def _number_files(units: Array, functions: Array, indexes: Array, number: FileNumber) -> Array:
    keys, unit_of_function = np.unique(units, return_inverse=True)
    pairs, rows = np.unique(unit_of_function[functions] << 32 | indexes, return_inverse=True)
    found = [number(keys.item(pair >> 32), pair & 0xFFFF_FFFF) for pair in pairs.tolist()]
    return np.array(found, np.int32)[rows]


def _read_spans(numbers: Array, heads: Array, head: Array, body: Array) -> tuple[Array, ...]:
    """Each region's start and end, and whether it is a gap."""
    at = heads + np.frombuffer(_WIDTHS, np.uint8).take(head, mode="clip") - 4
    step, column, more_lines, end_column = (numbers[n:].take(at).astype(np.int64) for n in range(4))
    # A region's line is counted from that of the one before it in its body.
    line = np.cumsum(step)
    firsts = np.flatnonzero(np.diff(body, prepend=NONE))
    line -= np.repeat((line - step)[firsts], np.diff(firsts, append=len(body)))
    end_line = line + more_lines
    check_limit(int(end_line.max(initial=0)), MAX_LINE, "the line of a coverage region")
    is_gap = end_column >= _GAP_BIT
    end_column &= _GAP_BIT - 1
    whole_lines = column | end_column == 0
    column[whole_lines], end_column[whole_lines] = 1, COLUMN
    start, end = line << LINE | column, end_line << LINE | end_column
    if (backwards := end < start).any():
        raise MalformedFile(
            f"a coverage region on line {line[backwards][0]:,} ends before it starts"
        )
    return start, end, is_gap


class _Slots:
    """Gives each function its range of slots, and turns its counters into them."""

    def __init__(self, expression_counts: Array) -> None:
        self._expression_counts = expression_counts
        self._first_expression = offsets_of(expression_counts)
        # The operator of an expression is not stored with it, but in each reference to it.
        self._adds = np.zeros(self._first_expression[-1], bool)
        self.counters = np.zeros(len(expression_counts), np.int64)

    def assign(self, *uses: tuple[Array, Array]) -> list[Array]:
        """Each use is a column of counters, with the function of each."""
        for counters, functions in uses:
            needed = ((counters >> 2) + 1) * (counters & 3 == _COUNTER)
            np.maximum.at(self.counters, functions, needed.astype(np.int64))
        check_limit(int(self.counters.sum()), MAX_COUNTERS, "the number of coverage counters")
        bounds = offsets_of(1 + self.counters + self._expression_counts)
        self.first, self.total = bounds[:-1], int(bounds[-1])
        return [self._slots(*use) for use in uses]

    def _slots(self, counters: Array, functions: Array) -> Array:
        tags, indexes = counters & 3, (counters >> 2).astype(np.int64)
        slots = self.first.take(functions) + (indexes + 1) * (tags != 0)
        rows = np.flatnonzero(tags >= _SUBTRACT)
        owners, indexes = functions[rows], indexes[rows]
        if (indexes >= self._expression_counts[owners]).any():
            raise MalformedFile("a coverage region uses an expression that does not exist")
        self._adds[self._first_expression[owners] + indexes] = tags[rows] == _ADD
        slots[rows] += self.counters[owners]
        return slots.astype(np.int32)  # type: ignore[no-any-return]

    def expressions(self, operands: Array, operand_slots: Array) -> Expressions:
        counts = self._expression_counts
        rows = np.repeat(self._first_expression[:-1], 2 * counts) + (operands >> 2)
        rows[operands & 3 < _SUBTRACT] = NONE
        steps = expression_depths(rows[::2], rows[1::2]) << 1 | self._adds
        slots = spread(self.first + 1 + self.counters, counts).astype(np.int32)
        return Expressions(slots, operand_slots[::2], operand_slots[1::2], steps)


def _link_bodies(
    regions: Regions, targets: Array, functions: Array, body_counts: Array, files: Array
) -> Bodies:
    """Tie each macro's body to its use, and give that use the count of the body's first region."""
    sizes = np.bincount(regions.body, minlength=len(functions))
    bounds = offsets_of(sizes)
    uses = np.flatnonzero(regions.kind == EXPANSION)
    users, targets = regions.body[uses], targets[uses]
    expanded = offsets_of(body_counts)[functions[users]] + targets
    if (targets >= body_counts[functions[users]]).any() or np.bincount(expanded).max(initial=0) > 1:
        raise MalformedFile("a macro expansion is missing from its function, or used twice")
    parent = np.full(len(functions), NONE, np.int32)
    use_start, use_end = np.zeros((2, len(functions)), np.int64)
    parent[expanded] = users
    use_start[expanded], use_end[expanded] = regions.start[uses], regions.end[uses]
    _check_nesting(parent)

    source = np.arange(len(regions.body))
    source[uses] = np.where(sizes[expanded] > 0, bounds[expanded], uses)
    for _ in range(MAX_MACRO_DEPTH.bit_length()):  # That first region may be an expansion too.
        source[uses] = source[source[uses]]
    regions.slot[uses] = regions.slot[source[uses]]

    mixed = regions.start.view(np.uint64) * _MIX_START + regions.end.view(np.uint64) + regions.kind
    mixed = (mixed ^ mixed >> 29) * _MIX_END + regions.kind
    running = np.concatenate((np.zeros(1, np.uint64), np.cumsum(mixed ^ mixed >> 32)))
    shapes = np.diff(running[bounds])
    return Bodies(functions, files, bounds[:-1], sizes, parent, use_start, use_end, shapes)


def _check_nesting(parent: Array) -> None:
    """Follow every body outwards, doubling the stride, and see that it reaches a function."""
    ancestor = np.append(parent, np.int64(NONE))  # `ancestor[NONE]` is NONE.
    depth = (ancestor != NONE).astype(np.int64)
    for _ in range(len(parent).bit_length()):
        if (ancestor == NONE).all():
            break
        depth += depth[ancestor]
        ancestor = ancestor[ancestor]
    if (ancestor != NONE).any():
        raise MalformedFile("macro expansions form a cycle")
    check_limit(int(depth.max()), MAX_MACRO_DEPTH, "the depth of macro expansions")


def _main_bodies(bodies: Bodies, body_counts: Array) -> Array:
    """The first body of each function that nothing expands. Mirrors `findMainViewFileID`."""
    roots = np.flatnonzero(bodies.parent == NONE)
    main: Array = roots[np.diff(bodies.function[roots], prepend=NONE) != 0]
    if not body_counts.all() or not bodies.regions[main].all():
        raise MalformedFile("a function's coverage mapping has no regions")
    return main
