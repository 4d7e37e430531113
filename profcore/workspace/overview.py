"""The top of the whole program, gathered one report at a time."""

from __future__ import annotations

import heapq
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from profcore.report.model import (
    FileReport,
    FunctionReport,
    HeapSite,
    LineReport,
)
from profcore.report.serialize import ALWAYS, FLATTEN, to_json

Item = TypeVar("Item")


@dataclass(frozen=True)
class Entry(Generic[Item]):
    path: Path
    line: int
    item: Item = field(metadata=FLATTEN)


@dataclass(frozen=True)
class Top:
    """Largest first. Samples rank before counts, because they measure time."""

    functions: tuple[Entry[FunctionReport], ...] = field(metadata=ALWAYS)
    lines: tuple[Entry[LineReport], ...] = field(metadata=ALWAYS)
    allocations: tuple[Entry[HeapSite], ...] = field(metadata=ALWAYS)  # Cold, then idle.
    untested: tuple[Entry[LineReport], ...] = field(metadata=ALWAYS)

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self))


class Overview:
    def __init__(self, limit: int = 20) -> None:
        self._limit = limit
        self._top = Top((), (), (), ())

    def add(self, report: FileReport) -> None:
        path, top = report.path, self._top
        lines = [(line.line, line) for line in report.lines]
        sites = [
            (line.line, site)
            for line in report.lines
            for site in (line.heap.sites if line.heap else ())
            if site.role == "allocates"
        ]
        untested = [entry for entry in lines if _is_hot_but_untested(entry[1])]
        functions = [(function.line, function) for function in report.functions]
        self._top = Top(
            self._best(top.functions, path, functions, _function_weight),
            self._best(top.lines, path, lines, _line_weight),
            self._best(top.allocations, path, sites, _site_weight),
            self._best(top.untested, path, untested, _line_weight),
        )

    def result(self) -> Top:
        return self._top

    def _best(
        self,
        kept: Iterable[Entry[Item]],
        path: Path,
        items: Iterable[tuple[int, Item]],
        weight: Any,
    ) -> tuple[Entry[Item], ...]:
        heaviest = heapq.nlargest(self._limit, items, key=lambda pair: weight(pair[1]))
        new = (Entry(path, line, item) for line, item in heaviest if any(weight(item)))
        return tuple(heapq.nlargest(self._limit, (*kept, *new), key=lambda e: weight(e.item)))


def _function_weight(function: FunctionReport) -> tuple[float, int, int]:
    """By own samples, or else every caller that inlines a hot function would rank above it."""
    samples, counts = function.samples, function.counts
    largest = max(counts.max_count or 0, counts.calls or 0) if counts else 0
    if not samples:
        return 0, 0, largest
    if samples.sample_event:  # As `perf report` ranks them. Its samples differ in period.
        return samples.sample_share or 0, samples.own_samples or 0, largest
    return samples.own_samples or 0, samples.samples or 0, largest


def _line_weight(line: LineReport) -> tuple[float, int]:
    samples, counts = line.samples, line.counts
    sampled = samples and (samples.sample_share if samples.sample_event else samples.samples)
    return sampled or 0, (counts.count or 0) if counts else 0


def _site_weight(site: HeapSite) -> tuple[int, int]:
    return site.cold_bytes, site.idle_bytes or 0


def _is_hot_but_untested(line: LineReport) -> bool:
    never_ran = line.counts is not None and (line.counts.count == 0 or line.counts.ran is False)
    return never_ran and line.samples is not None and line.samples.sample_heat == "hot"
