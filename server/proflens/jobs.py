"""Work on the whole program, for the editor and the terminal alike.

Each job yields between files, which is where the worker gives way to an opened one.
"""

from __future__ import annotations

import heapq
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from profcore.errors import FileChanged, ProfileError
from profcore.kinds.formats import KindName, identify
from profcore.merging.inputs import WeightedInput, files_of
from profcore.place.base import Stack, StackFrame
from profcore.problems import Problem
from profcore.report.model import FileReport, LineReport
from profcore.wire.files import InputFile
from profcore.wire.steps import Job as Job
from profcore.wire.steps import finish as finish
from profcore.wire.text import read_source, split_lines
from profcore.workspace import Snapshot, Status
from profcore.workspace.overview import Entry, Overview, Top
from proflens.present import candidates, perf
from proflens.present.stacks import Flame, Folded

_STACKS_PER_STEP = 2000


@dataclass(frozen=True)
class Ranking:
    top: Top
    loops: tuple[Entry[LineReport], ...]
    texts: dict[Path, str]  # The sources whose lines `top` counts in.
    status: Status
    problems: tuple[Problem, ...]  # The status's, and those of every file.
    calls: tuple[Entry[LineReport], ...] = ()  # Only from perf.


def rank(snapshot: Snapshot, limit: int) -> Job[Ranking]:
    overview, loops, texts = Overview(limit), Overview(limit), {}
    calls: list[Entry[LineReport]] = []
    problems = dict.fromkeys(snapshot.status.problems)
    for report, text in reports(snapshot, snapshot.files(), problems):
        source = split_lines(text)
        overview.add(candidates.statements(report, source))
        loops.add(candidates.loops(report, source))
        calls += (Entry(report.path, line.line, line) for line in candidates.calls(report))
        calls = heapq.nlargest(limit, calls, key=lambda entry: perf.total_share(entry.item))
        top = overview.result()
        texts[report.path] = text
        entries: tuple[Entry[Any], ...] = (
            *top.functions,
            *top.lines,
            *top.allocations,
            *top.untested,
            *loops.result().lines,
            *calls,
        )
        texts = {entry.path: texts[entry.path] for entry in entries}
        yield
    return Ranking(
        overview.result(),
        loops.result().lines,
        texts,
        snapshot.status,
        tuple(problems),
        tuple(calls),
    )


def flame(
    snapshot: Snapshot, kind: KindName, buffers: Mapping[Path, str]
) -> Job[dict[str, Any] | None]:
    """Its lines follow the edits of the files that are open."""
    root = Flame(StackFrame("all"))
    yield from add_stacks(snapshot, kind, root)
    moves = {path: snapshot.measure(path, text).moves(kind, text) for path, text in buffers.items()}
    if (stacks := snapshot.baseline_stacks(kind)) is not None:
        before = Flame(root.frame)
        yield from _add_all(stacks, before)
        root.compare_with(before)
    return root.to_json(kind, root.value, moves) if root.value else None


def kinds_in(snapshot: Snapshot, inputs: Sequence[Path]) -> set[str]:
    """What these files and folders hold. Only those outside the workspace need reading."""
    known = {str(profile.path): profile.kinds for profile in snapshot.status.profiles}
    kinds: set[str] = set()
    for path, _, _ in files_of(map(WeightedInput, inputs)):
        with suppress(ProfileError):  # The merge will name it.
            kinds.update(known.get(path) or identify(InputFile.at(path)).kinds)
    return kinds


def reports(
    snapshot: Snapshot, paths: Iterable[Path], problems: dict[Problem, None], brief: bool = False
) -> Iterator[tuple[FileReport, str]]:
    """Each file's report and text. What goes wrong is added to `problems`."""
    for path in paths:
        try:
            text = read_source(path)
        except FileChanged:
            raise
        except ProfileError as error:
            problems[error.problem] = None
        else:
            report = snapshot.report(path, brief=brief)
            problems.update(dict.fromkeys(report.problems))
            yield report, text


def add_stacks(snapshot: Snapshot, kind: KindName, total: Flame | Folded) -> Job[None]:
    return _add_all(snapshot.stacks(kind), total)


def _add_all(stacks: Iterable[Stack], total: Flame | Folded) -> Job[None]:
    for number, stack in enumerate(stacks, 1):
        total.add(stack)
        if number % _STACKS_PER_STEP == 0:
            yield
