"""Work on the whole program, for the editor and the terminal alike.

Each job yields between files, which is where the worker gives way to an opened one.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from profcore.errors import FileChanged, ProfileError, errors_as_problems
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

Lines = tuple[Entry[LineReport], ...]

_STACKS_PER_STEP = 2000


@dataclass(frozen=True)
class Ranking:
    top: Top
    loops: tuple[Entry[LineReport], ...]
    texts: dict[Path, str]  # The sources whose lines `top` counts in.
    status: Status
    problems: tuple[Problem, ...]  # The status's, and those of every file.
    calls: tuple[Entry[LineReport], ...] = ()  # Only from perf.


def rank(snapshot: Snapshot, limit: int, detailed: bool = False) -> Job[Ranking]:
    """Unless it is `detailed`, an entry may have only its counts, which is all that a row shows."""
    problems = dict.fromkeys(snapshot.status.problems)
    read_text = cache(partial(_text_or_nothing, problems))
    files, reported = snapshot.files(), snapshot.files_beyond_line_counts()
    listed: dict[Path, tuple[FileReport, FileReport]] = {}
    if len(reported) < len(files):
        listed = yield from _shortlist(snapshot, set(files) - reported, limit, read_text, problems)

    overview, loops, texts = Overview(limit), Overview(limit), {}
    calls: list[Entry[LineReport]] = []
    for path in files:
        if path in listed:
            overview.add(listed[path][0])
            loops.add(listed[path][1])
        elif path in reported:
            for report, text in reports(snapshot, [path], problems):
                source = split_lines(text)
                overview.add(candidates.statements(report, source))
                loops.add(candidates.loops(report, source))
                calls += (Entry(path, line.line, line) for line in candidates.calls(report))
                calls = heapq.nlargest(limit, calls, key=lambda entry: perf.total_share(entry.item))
                texts[path] = text
                texts = {p: texts[p] for p in _paths_in(overview, loops, calls) if p in texts}
            yield
    texts = {p: texts[p] if p in texts else read_text(p) for p in _paths_in(overview, loops, calls)}
    top, hot_loops = overview.result(), loops.result().lines
    if detailed:
        top, hot_loops = _in_detail(snapshot, top, hot_loops, listed.keys())
    return Ranking(top, hot_loops, texts, snapshot.status, tuple(problems), tuple(calls))


def _shortlist(
    snapshot: Snapshot,
    paths: Iterable[Path],
    limit: int,
    read_text: Callable[[Path], str],
    problems: dict[Problem, None],
) -> Job[dict[Path, tuple[FileReport, FileReport]]]:
    """For files with only line counts: the functions and lines that may be listed, and loops."""
    from proflens.present.shortlist import shortlist  # It imports numpy.

    files = []
    for counts in snapshot.counts(paths):
        if counts:
            files.append(counts)
            problems.update(dict.fromkeys(counts.problems))
        yield
    functions, lines, loops = shortlist(files, limit, cache(lambda p: split_lines(read_text(p))))
    return {
        path: (
            FileReport(path, None, (*lines.get(path, ()),), functions.get(path, ())),
            FileReport(path, None, (*loops.get(path, ()),)),
        )
        for path in {*functions, *lines, *loops}
    }


def _text_or_nothing(problems: dict[Problem, None], path: Path) -> str:
    found: list[Problem] = []
    with errors_as_problems(found, path):
        return read_source(path)
    problems.update(dict.fromkeys(found))
    return ""


def _paths_in(overview: Overview, loops: Overview, calls: Sequence[Entry[LineReport]]) -> set[Path]:
    top = overview.result()
    lists = top.functions, top.lines, top.allocations, top.untested, loops.result().lines, calls
    return {entry.path for entries in lists for entry in entries}


def _in_detail(snapshot: Snapshot, top: Top, loops: Lines, paths: Set[Path]) -> tuple[Top, Lines]:
    """Replace the entries of these files by those of their whole reports."""

    @cache
    def items_of(path: Path) -> dict[object, Any]:
        report = snapshot.report(path)
        items: dict[object, Any] = {line.line: line for line in report.lines}
        return items | {(f.line, f.name): f for f in report.functions}

    def whole(entry: Entry[Any], key: object) -> Entry[Any]:
        found = items_of(entry.path).get(key) if entry.path in paths else None
        return replace(entry, item=found or entry.item)

    functions = tuple(whole(entry, (entry.line, entry.item.name)) for entry in top.functions)
    lines, loops = (
        tuple(whole(entry, entry.line) for entry in each) for each in (top.lines, loops)
    )
    return replace(top, functions=functions, lines=lines), loops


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
    root.keep_widest()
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
