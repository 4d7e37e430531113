"""A file's numbers on the text that was compiled, ready to be carried to any later text."""

from __future__ import annotations

import pickle
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from profcore.kinds.formats import KindName
from profcore.place.base import Placement
from profcore.problems import Problem
from profcore.report.model import (
    Caller,
    FileReport,
    FunctionReport,
    HeapSite,
    LineHeap,
    LineReport,
    SourceState,
)
from profcore.source.codes import LINES_EDITED
from profcore.source.edits import follow, is_same_text
from profcore.wire.bulk import collector_paused
from profcore.wire.text import split_lines

if TYPE_CHECKING:
    from profcore.compare.baseline import BaselineNotes

_BY_DOUBT: tuple[SourceState, ...] = ("verified", "assumed", "changed")
_MANY_LINES = 5  # Whoever edits fewer sees at once which have lost their numbers.
_LINE = attrgetter("line")
_Calling = TypeVar("_Calling", HeapSite, Caller)


@dataclass(frozen=True)
class KindAnnotations:
    """One kind's numbers. Each kind has its own build, so each has its own text."""

    kind: KindName
    text: str
    state: SourceState
    placement: Placement


@dataclass(frozen=True)
class FileAnnotations:
    path: Path
    real_path: Path  # Without symlinks, as placers name it.
    kinds: tuple[KindAnnotations, ...] = ()
    problems: tuple[Problem, ...] = ()
    baseline: BaselineNotes | None = None

    def __reduce__(self) -> tuple[object, ...]:
        """It goes to the cache and to the editor's process, and is pickled once for both."""
        return _unpickled, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        with collector_paused():
            return pickle.dumps(
                (self.path, self.real_path, self.kinds, self.problems, self.baseline)
            )

    def on(self, text: str) -> FileReport:
        """The report for `text`: numbers follow their lines, and an edited line has none."""
        placements, states = [], set()
        moves: dict[str, dict[int, int]] = {}
        edited: list[LineReport] = []
        most_lost = 0
        for each in self.kinds:
            if each.text == text or is_same_text(each.text, text):
                placements.append(each.placement)
                states.add(each.state)
            else:
                if each.text not in moves:
                    moves[each.text] = follow(each.text, text)
                with collector_paused():
                    placements.append(_moved(each.placement, self.real_path, moves[each.text]))
                states.add("changed")
                lost = [line for line in each.placement.lines if line.line not in moves[each.text]]
                most_lost = max(most_lost, _statements_among(lost, each.text))
                edited += lost
        problems = [problem for placement in placements for problem in placement.problems]
        if most_lost >= _MANY_LINES:
            message = f"{most_lost:,} lines were edited after the build, and show no numbers"
            problems.append(LINES_EDITED.problem(self.path, message))
        report = FileReport(
            self.path,
            max(states, key=_BY_DOUBT.index, default=None),
            _joined_lines(placements),
            _joined_functions(placements),
            tuple(dict.fromkeys((*problems, *self.problems))),
            tuple(edited),
        )
        return self.baseline.added_to(report, text) if self.baseline else report

    def moves(self, kind: KindName, text: str) -> dict[int, int]:
        """Where the lines that one kind's stacks name are in `text`."""
        return follow(next((each.text for each in self.kinds if each.kind == kind), text), text)


def _unpickled(pickled: bytes) -> FileAnnotations:
    with collector_paused():
        annotations = FileAnnotations(*pickle.loads(pickled))
    vars(annotations)["_pickled"] = pickled
    return annotations


def _statements_among(lines: Sequence[LineReport], text: str) -> int:
    """A formatter may cost a brace its count, and that needs no note."""
    rows = split_lines(text) if lines else []
    return sum(any(map(str.isalnum, "".join(rows[each.line - 1 : each.line]))) for each in lines)


def _moved(placement: Placement, path: Path, moves: Mapping[int, int]) -> Placement:
    def with_moved_callers(node: _Calling) -> _Calling:
        callers = (
            replace(caller, line=moves.get(caller.line or 0)) if caller.path == path else caller
            for caller in map(with_moved_callers, node.callers)
        )
        return replace(node, callers=tuple(callers))

    def moved_heap(heap: LineHeap) -> LineHeap:
        return replace(heap, sites=tuple(map(with_moved_callers, heap.sites)))

    # This runs at each keystroke, so what has not moved is used as it is.
    lines = [
        old
        if line == old.line and not old.heap
        else LineReport(line, old.counts, old.samples, old.heap and moved_heap(old.heap))
        for old in placement.lines
        if (line := moves.get(old.line))
    ]
    return Placement(
        lines if len({each.line for each in lines}) == len(lines) else _one_for_each_line(lines),
        [
            old if line == old.line else FunctionReport(old.name, line, old.counts, old.samples)
            for old in placement.functions
            if (line := moves.get(old.line))
        ],
        [
            replace(problem, line=moves.get(problem.line or 0)) if problem.path == path else problem
            for problem in placement.problems
        ],
    )


def _one_for_each_line(lines: list[LineReport]) -> list[LineReport]:
    """Of lines that were joined, the largest count stands, as it would in a new build.

    Samples and allocations cannot simply be added up, so several of those leave the line blank.
    """
    groups = (list(group) for _, group in groupby(sorted(lines, key=_LINE), _LINE))
    return [
        max(group, key=lambda each: (each.counts and (each.counts.count or each.counts.ran)) or 0)
        for group in groups
        if len(group) == 1 or group[0].counts
    ]


def _joined_lines(placements: Sequence[Placement]) -> tuple[LineReport, ...]:
    if len(placements) == 1:
        return tuple(sorted(placements[0].lines, key=_LINE))
    lines: dict[int, LineReport] = {}
    for placement in placements:
        for new in placement.lines:
            if old := lines.get(new.line):
                new = LineReport(
                    new.line,
                    old.counts or new.counts,
                    old.samples or new.samples,
                    old.heap or new.heap,
                )
            lines[new.line] = new
    return tuple(lines[number] for number in sorted(lines))


def _joined_functions(placements: Sequence[Placement]) -> tuple[FunctionReport, ...]:
    if len(placements) == 1:
        return tuple(sorted(placements[0].functions, key=_LINE))
    by_line: dict[int, list[FunctionReport]] = defaultdict(list)
    for placement in placements:
        for function in placement.functions:
            by_line[function.line].append(function)
    return tuple(f for line in sorted(by_line) for f in _joined_on_one_line(by_line[line]))


def _joined_on_one_line(functions: list[FunctionReport]) -> list[FunctionReport]:
    """Kinds may name a template differently, so a line's only function is joined by place."""
    joined = [function for function in functions if function.counts]
    sampled = [function for function in functions if not function.counts]
    alone = len(joined) == len(sampled) == 1
    for function in sampled:
        for index, counted in enumerate(joined):
            if not counted.samples and (alone or counted.name == function.name):
                joined[index] = replace(counted, samples=function.samples)
                break
        else:
            joined.append(function)
    return joined
