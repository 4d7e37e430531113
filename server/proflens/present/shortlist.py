"""The few items of a whole program's counts that can get into a list of the hottest."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from profcore.report.columns import ABSENT, Column, FileCounts
from profcore.report.model import FileReport, FunctionReport, LineCounts, LineReport
from profcore.source.names import is_closure
from profcore.source.syntax import Source, Span
from profcore.workspace.overview import Candidates
from proflens.present import candidates
from proflens.present.heat import count_of

_GROWTH = 4  # How many times more rows are looked at, each time that too few of them qualify.
_LARGEST = 2**62

SourceOf = Callable[[Path], Source]
_Weighed = tuple[int, int, Any]  # An item's weight, its line, and the item.
# Each list has a column of bounds, and makes items from some rows. None outweighs its row's bound.
_Bounds = Callable[[FileCounts], Column]
_Items = Callable[[FileCounts, Column, Source], Iterator[_Weighed]]


def shortlist(
    files: Sequence[FileCounts], limit: int, source_of: SourceOf, control_flow: bool
) -> dict[Path, Candidates]:
    """It holds the `limit` hottest of each list. Only the files that they may be in are read."""
    files = [counts for counts in files if counts.exact]
    found: dict[Path, dict[str, Any]] = defaultdict(dict)
    for path, functions in _functions(files, limit):
        found[path]["functions"] = [(function.line, function) for function in functions]
    for name in _LISTS if control_flow else ["lines"]:
        for path, hottest in _hottest(files, limit, source_of, *_LISTS[name]).items():
            found[path][name] = hottest
    return dict(found)


def _functions(
    files: Sequence[FileCounts], limit: int
) -> Iterator[tuple[Path, tuple[FunctionReport, ...]]]:
    weights = [np.maximum(counts.calls, counts.max_counts) for counts in files]
    least = _nth_largest(weights, limit)
    ties = limit  # Ties go to the first.
    for counts, weight in zip(files, weights, strict=True):
        tied = np.flatnonzero(weight == least)[:ties]
        ties -= len(tied)
        if len(rows := np.concatenate((np.flatnonzero(weight > least), tied))):
            yield counts.path, counts.function_reports(rows)


def _nth_largest(columns: Sequence[Column], n: int) -> int:
    """At least 1."""
    peaks = sorted((int(column.max(initial=0)) for column in columns), reverse=True)
    floor = max(peaks[n - 1] if n <= len(peaks) else 0, 1)
    values = np.concatenate([np.ones(n, np.int64), *(c[c >= floor] for c in columns)])
    return int(np.partition(values, -n)[-n])


def _hottest(
    files: Sequence[FileCounts], limit: int, source_of: SourceOf, bounds: _Bounds, items: _Items
) -> dict[Path, list[tuple[int, Any]]]:
    """Lower a threshold until enough items reach it."""
    columns = list(map(bounds, files))
    assured = 0  # Enough items are known to weigh this much, so no threshold need be lower.
    for threshold in _thresholds(columns, limit):
        least = max(threshold, assured)
        found: dict[Path, list[tuple[int, Any]]] = {}
        above, weights = 0, [0] * limit
        for counts, column in zip(files, columns, strict=True):
            # Ties go to the first file, so once there are enough, later files must do better.
            bar = least + (above >= limit)
            if len(rows := np.flatnonzero(column >= bar)):
                made = list(items(counts, rows, source_of(counts.path)))
                found[counts.path] = [(line, item) for weight, line, item in made if weight >= bar]
                above += len(found[counts.path])
                weights += (weight for weight, _, _ in made)
        if above >= limit:
            break
        assured = sorted(weights)[-limit]
    return found


def _thresholds(columns: Sequence[Column], limit: int) -> Iterator[int]:
    wanted, last = 2 * limit, 0
    limit = sum(map(len, columns)) + 1
    while last != 1:
        if (least := _nth_largest(columns, min(wanted, limit))) != last:
            yield (last := least)
        wanted *= _GROWTH


def _statements(counts: FileCounts, rows: Column, source: Source) -> Iterator[_Weighed]:
    owners = counts.function_lines.searchsorted(counts.lines[rows], "right") - 1
    starts = counts.function_lines[owners[owners >= 0]].tolist()
    functions = tuple(FunctionReport("", line) for line in set(starts))
    report = FileReport(counts.path, None, _lines(counts, rows), functions)
    return ((count_of(line), n, line) for n, line in candidates.statements(report, source))


def _function_starts(counts: FileCounts) -> Column:
    """The row of `lines` at which each function starts, so that no loop spans two of them."""
    lines = counts.function_lines
    if "operator()" in (names := "".join(counts.names)) or "{closure" in names:
        lines = lines[[not is_closure(name) for name in counts.names]]
    starts = np.append(0, counts.lines.searchsorted(lines))
    return starts[np.append(starts[1:], len(counts.lines)) > starts]


def _function_sums(counts: FileCounts) -> Column:
    sums = np.add.reduceat(counts.counts.astype(float), _function_starts(counts))
    bounds: Column = np.minimum(np.ceil(sums * (1 + 1e-12)), _LARGEST).astype(np.int64)
    return bounds


def _loops(counts: FileCounts, functions: Column, source: Source) -> Iterator[_Weighed]:
    starts = np.append(_function_starts(counts), len(counts.lines))
    firsts = np.append(counts.lines, np.int64(_LARGEST))[starts].tolist()
    for at in functions.tolist():
        report = FileReport(counts.path, None, _lines(counts, np.arange(*starts[at : at + 2])))
        part = source.part(Span(firsts[at], firsts[at + 1] - 1))
        yield from ((loop.body_count or 0, n, loop) for n, loop in candidates.loops(report, part))


def _evaluations(counts: FileCounts) -> Column:
    true, false = np.minimum((counts.true, counts.false), _LARGEST // 2)
    return np.where((true == ABSENT) | (false == ABSENT), 0, true + false)


def _branches(counts: FileCounts, rows: Column, source: Source) -> Iterator[_Weighed]:
    report = counts.only(counts.condition_lines[rows], rows[:0]).report()
    return ((each.true + each.false, n, each) for n, each in candidates.branches(report, source))


def _lines(counts: FileCounts, rows: Column) -> tuple[LineReport, ...]:
    numbers = map(LineCounts, counts.counts[rows].tolist())
    return tuple(map(LineReport, counts.lines[rows].tolist(), numbers))


_LISTS: dict[str, tuple[_Bounds, _Items]] = {
    "lines": (lambda counts: counts.counts, _statements),
    "loops": (_function_sums, _loops),
    "branches": (_evaluations, _branches),
}
