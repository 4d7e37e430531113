"""Execution counts as an lcov tracefile. Where only that is known, 1 stands for "ran"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from profcore.problems import Code
from profcore.report.columns import ABSENT, Column, FileCounts
from profcore.wire.names import encode_name

ROWS_LEFT_OUT = Code(
    "rows-left-out", "Lines are not affected. `proflens coverage` counts them all."
)

_LINE_BREAK = re.compile(r"[\r\n]")


def lcov(counts: FileCounts, base: Path | None = None, version: int = 1) -> bytes:
    """One file's record, with its line ends. Empty if the file has no line counts.

    Its path is relative to `base`, if that is given. For version 2, pass it `consistent` counts.
    """
    path = counts.path.relative_to(base).as_posix() if base else str(counts.path)
    if not len(counts.lines) or _LINE_BREAK.search(path):  # A path cannot be quoted.
        return b""
    parts = (
        encode_name(f"SF:{path}{_function_rows(counts, version)}"),
        _branch_rows(counts),
        _rows(b"\nDA:", counts.lines, b",", counts.counts),
        b"\nLF:%d\nLH:%d\nend_of_record\n" % (len(counts.lines), np.count_nonzero(counts.counts)),
    )
    return b"".join(parts)


def consistent(counts: FileCounts) -> FileCounts:
    """Less the rows that lcov 2 rejects: see `_checkConsistency` in its lcovutil.pm.

    It wants each function on a line that has a count, and a line to have run exactly if its
    function did, and exactly if one of its branches did. A lambda that was never called is at odds
    with that, and so is a `case` that was tested and never taken.
    """
    if not len(counts.lines):
        return counts
    ran = counts.counts > 0
    bodies = np.minimum(counts.lines.searchsorted(counts.function_lines), len(ran) - 1)
    functions = np.flatnonzero((counts.calls > 0) == ran[bodies])
    tested = counts.condition_lines[np.maximum(counts.true, counts.false) > 0]
    at_odds = counts.lines[np.isin(counts.lines, tested) != ran]
    moved = replace(counts, function_lines=counts.lines[bodies]).only(counts.lines, functions)
    kept = moved.without(set(), set(at_odds.tolist()))
    total, left = (len(each.names) + len(each.condition_lines) for each in (counts, kept))
    if total == left:
        return kept
    message = f"{total - left:,} of its functions and conditions are left out, as lcov 2 demands"
    return replace(kept, problems=(*kept.problems, ROWS_LEFT_OUT.problem(counts.path, message)))


def _function_rows(counts: FileCounts, version: int) -> str:
    known = np.flatnonzero(counts.calls != ABSENT)
    names = _distinct([counts.names[row] for row in known.tolist()])
    lines, calls = counts.function_lines[known].tolist(), counts.calls[known].tolist()
    # Version 2 adds the last line. We know only the first, and a guess could fail its checks.
    spans = lines if version == 1 else [f"{line},{line}" for line in lines]
    rows = [f"\nFN:{span},{name}" for span, name in zip(spans, names, strict=True)]
    rows += [f"\nFNDA:{count},{name}" for count, name in zip(calls, names, strict=True)]
    return f"{''.join(rows)}\nFNF:{len(names)}\nFNH:{len(names) - calls.count(0)}"


def _distinct(names: Sequence[str]) -> Sequence[str]:
    """Rows refer to a function by its name alone."""
    joined = "".join(names)
    if len(set(names)) == len(names) and "\n" not in joined and "\r" not in joined:
        return names
    taken: dict[str, None] = {}
    for name in names:
        name = first_choice = _LINE_BREAK.sub(" ", name)
        while name in taken:
            name = f"{first_choice} #{len(taken) + 1}" if name == first_choice else f"{name}'"
        taken[name] = None
    return list(taken)


def _branch_rows(counts: FileCounts) -> bytes:
    lines, true, false = counts.condition_lines, counts.true, counts.false
    blocks = np.arange(len(lines)) - lines.searchsorted(lines)
    # A `case` has no counter for "not taken", so only its line says that it was reached.
    line_ran = counts.counts[counts.lines.searchsorted(lines)] > 0
    is_reached = (np.maximum(true, false) > 0) | (line_ran & (np.minimum(true, false) == ABSENT))
    taken = np.stack((true, false), axis=1).ravel()
    sides = np.flatnonzero(taken != ABSENT)
    rows, taken = sides >> 1, taken[sides]
    shown = np.where(is_reached[rows], taken, ABSENT)
    text = _rows(b"\nBRDA:", lines[rows], b",", blocks[rows], b",", sides & 1, b",", shown)
    return text + b"\nBRF:%d\nBRH:%d" % (len(taken), np.count_nonzero(taken))


def _digit_groups() -> np.ndarray[tuple[int], np.dtype[np.uint32]]:
    """Four bytes for each number below 10,000, with NULs for leading zeros; then with the zeros."""
    digits = np.indices((10,) * 4, np.uint8).reshape(4, -1).T
    padded = digits + np.uint8(ord("0"))
    bare = padded * np.logical_or.accumulate(digits > 0, axis=1)
    return np.ascontiguousarray(np.concatenate((bare, padded))).view(np.uint32).ravel()


_DIGITS = _digit_groups()
_ZERO, _DASH = np.frombuffer(b"0\0\0\0-\0\0\0", np.uint32)


def _rows(*fields: bytes | Column) -> bytes:
    """Rows of fixed text and decimal numbers, with `-` for ABSENT.

    A program has millions, so they are laid out as a table of four-byte cells, padded with NULs.
    """
    cells = []
    for field in fields:
        if isinstance(field, bytes):
            cells += list(np.frombuffer(field + bytes(-len(field) % 4), np.uint32))
            continue
        rest, groups = np.maximum(field, 0), []
        for _ in range(4, len(str(rest.max(initial=0))), 4):
            higher = rest // 10_000
            groups.append(_DIGITS.take(rest - 10_000 * (higher - (higher > 0))))
            rest = higher
        groups.append(_DIGITS.take(rest))
        groups[0][field == 0], groups[0][field == ABSENT] = _ZERO, _DASH
        cells += reversed(groups)
    table = np.empty((len(fields[1]), len(cells)), np.uint32)
    for number, cell in enumerate(cells):
        table[:, number] = cell
    return table.tobytes().translate(None, b"\0")
