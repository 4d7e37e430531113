"""The top of the whole program, gathered one file at a time."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from profcore.report.model import FunctionReport, HeapSite, LineReport, Target
from profcore.report.serialize import ALWAYS, FLATTEN, to_json

Item = TypeVar("Item")
# One file's items with their lines, by the name of a field of `Top`.
Candidates = Mapping[str, Iterable[tuple[int, Any]]]


@dataclass(frozen=True)
class Entry(Generic[Item]):
    path: Path
    line: int
    item: Item = field(metadata=FLATTEN)


@dataclass(frozen=True)
class Loop:
    whole: LineReport = field(metadata=FLATTEN)  # Its lines' samples, and their largest count.
    last_line: int
    body_count: int | None  # The counts of its statements, added up.


@dataclass(frozen=True)
class Branch:
    true: int
    false: int
    condition: int | None  # Which of its line's, from 1, where there are several.


@dataclass(frozen=True)
class IndirectCall:
    """Those of one line, or else all of the function `name`."""

    calls: int  # Samples, if it is `sampled`.
    targets: tuple[Target, ...]  # Largest first.
    name: str | None = None
    sampled: bool | None = None
    targets_partial: bool | None = None  # True if `calls` may be too low.


@dataclass(frozen=True)
class Top:
    """Largest first. Samples rank before counts, because they measure time."""

    functions: tuple[Entry[FunctionReport], ...] = field(default=(), metadata=ALWAYS)
    lines: tuple[Entry[LineReport], ...] = field(default=(), metadata=ALWAYS)
    allocations: tuple[Entry[HeapSite], ...] = field(default=(), metadata=ALWAYS)  # Cold or idle.
    untested: tuple[Entry[LineReport], ...] = field(default=(), metadata=ALWAYS)
    functions_by_total: tuple[Entry[FunctionReport], ...] = field(default=(), metadata=ALWAYS)
    calls: tuple[Entry[LineReport], ...] = field(default=(), metadata=ALWAYS)  # Only from perf.
    loops: tuple[Entry[Loop], ...] = field(default=(), metadata=ALWAYS)
    branches: tuple[Entry[Branch], ...] = field(default=(), metadata=ALWAYS)
    indirect_calls: tuple[Entry[IndirectCall], ...] = field(default=(), metadata=ALWAYS)
    allocations_by_bytes: tuple[Entry[HeapSite], ...] = field(default=(), metadata=ALWAYS)
    allocations_by_blocks: tuple[Entry[HeapSite], ...] = field(default=(), metadata=ALWAYS)
    short_lived: tuple[Entry[HeapSite], ...] = field(default=(), metadata=ALWAYS)
    untouched: tuple[Entry[HeapSite], ...] = field(default=(), metadata=ALWAYS)

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self))

    def paths(self) -> set[Path]:
        return {entry.path for entries in vars(self).values() for entry in entries}


class Overview:
    def __init__(self, limit: int = 20) -> None:
        self._limit = limit
        self._lists: dict[str, tuple[Entry[Any], ...]] = {}

    def add(self, path: Path, candidates: Candidates) -> None:
        """Ties go to what was added first."""
        for name, items in candidates.items():
            self._lists[name] = self._best(self._lists.get(name, ()), path, items, _WEIGHTS[name])

    def result(self) -> Top:
        return Top(**self._lists)

    def _best(
        self,
        kept: Iterable[Entry[Item]],
        path: Path,
        items: Iterable[tuple[int, Item]],
        weight: Callable[[Item], tuple[float, ...]],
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


def _total_weight(function: FunctionReport) -> tuple[float]:
    samples = function.samples
    return (max(samples.total_share or 0, samples.sample_share or 0) if samples else 0,)


def _line_weight(line: LineReport) -> tuple[float, int]:
    samples, counts = line.samples, line.counts
    sampled = samples and (samples.sample_share if samples.sample_event else samples.samples)
    return sampled or 0, (counts.count or 0) if counts else 0


# What each list is ranked by. An item whose weight is all zeros is left out.
_WEIGHTS: dict[str, Callable[[Any], tuple[float, ...]]] = {
    "functions": _function_weight,
    "functions_by_total": _total_weight,
    "lines": _line_weight,
    "untested": _line_weight,
    "calls": lambda line: (max(line.samples.total_share or 0, line.samples.inclusive_share or 0),),
    "loops": lambda loop: (_line_weight(loop.whole)[0], loop.body_count or 0),
    "branches": lambda branch: (branch.true + branch.false,),
    "indirect_calls": lambda call: (bool(call.sampled), call.calls),
    "allocations": lambda site: (site.cold_bytes, site.idle_bytes or 0),
    "allocations_by_bytes": lambda site: (site.bytes,),
    "allocations_by_blocks": lambda site: (site.blocks, site.bytes),
    "short_lived": lambda site: (site.short_lived_blocks or 0,),
    "untouched": lambda site: (site.untouched_bytes or 0,),
}
