"""The few lines and functions of a whole program that can get into a list of the hottest."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from profcore.report.columns import Column, FileCounts
from profcore.report.model import FileReport, FunctionReport, LineCounts, LineReport
from profcore.wire.arrays import distinct
from proflens.present import candidates
from proflens.present.heat import count_of

_GROWTH = 4  # How many times more lines are looked at, each time that too few of them qualify.

SourceOf = Callable[[Path], Sequence[str]]
_Pick = Callable[[FileCounts, Column, Sequence[str]], FileReport]


class Shortlist(NamedTuple):
    """By file. Lines have only their counts."""

    functions: dict[Path, tuple[FunctionReport, ...]]
    statements: dict[Path, list[LineReport]]
    loops: dict[Path, list[LineReport]]


def shortlist(files: Sequence[FileCounts], limit: int, source_of: SourceOf) -> Shortlist:
    """It holds the `limit` hottest of each sort. Only the files that they may be in are read."""
    files = [counts for counts in files if counts.exact]
    lines = (_hottest(files, limit, source_of, pick) for pick in (_statements, _loops))
    return Shortlist(_functions(files, limit), *lines)


def _functions(files: Sequence[FileCounts], limit: int) -> dict[Path, tuple[FunctionReport, ...]]:
    weights = [np.maximum(counts.calls, counts.max_counts) for counts in files]
    least = _nth_largest(weights, limit)
    found, ties = {}, limit  # Ties go to the first.
    for counts, weight in zip(files, weights, strict=True):
        tied = np.flatnonzero(weight == least)[:ties]
        ties -= len(tied)
        if len(rows := np.concatenate((np.flatnonzero(weight > least), tied))):
            found[counts.path] = counts.function_reports(rows)
    return found


def _nth_largest(columns: Sequence[Column], n: int) -> int:
    """At least 1."""
    peaks = sorted((int(column.max(initial=0)) for column in columns), reverse=True)
    floor = max(peaks[n - 1] if n <= len(peaks) else 0, 1)
    values = np.concatenate([np.ones(n, np.int64), *(c[c >= floor] for c in columns)])
    return int(np.partition(values, -n)[-n])


def _hottest(
    files: Sequence[FileCounts], limit: int, source_of: SourceOf, pick: _Pick
) -> dict[Path, list[LineReport]]:
    """Lower a threshold until `pick` keeps enough of the lines that reach it."""
    for least in _thresholds(files, limit):
        found: dict[Path, list[LineReport]] = {}
        above = 0
        for counts in files:
            # Ties go to the first file, so once there are enough, later files must do better.
            bar = least + (above >= limit)
            if len(rows := np.flatnonzero(counts.counts >= bar)):
                picked = pick(counts, rows, source_of(counts.path)).lines
                found[counts.path] = [line for line in picked if count_of(line) >= bar]
                above += len(found[counts.path])
        if above >= limit:
            break
    return found


def _thresholds(files: Sequence[FileCounts], limit: int) -> Iterator[int]:
    columns, wanted, last = [counts.counts for counts in files], limit, 0
    limit = sum(map(len, columns)) + 1
    while last != 1:
        wanted = min(wanted * _GROWTH, limit)
        if (least := _nth_largest(columns, wanted)) != last:
            yield (last := least)


def _statements(counts: FileCounts, rows: Column, source: Sequence[str]) -> FileReport:
    owners = counts.function_lines.searchsorted(counts.lines[rows], "right") - 1
    starts = counts.function_lines[owners[owners >= 0]].tolist()
    functions = tuple(FunctionReport("", line) for line in set(starts))
    return candidates.statements(
        FileReport(counts.path, None, _lines(counts, rows), functions), source
    )


def _loops(counts: FileCounts, rows: Column, source: Sequence[str]) -> FileReport:
    """A loop may be listed by its first statement, so a line brings those back to a loop's head."""
    lines = counts.lines[rows].tolist()
    heads = ((candidates.loop_head(source, line), line) for line in lines)
    wanted = {number for head, line in heads if head for number in range(head, line + 1)}
    rows = distinct(counts.lines.searchsorted(sorted(wanted)))
    return candidates.loops(FileReport(counts.path, None, _lines(counts, rows)), source)


def _lines(counts: FileCounts, rows: Column) -> tuple[LineReport, ...]:
    numbers = map(LineCounts, counts.counts[rows].tolist())
    return tuple(map(LineReport, counts.lines[rows].tolist(), numbers))
