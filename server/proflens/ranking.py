"""Rank the whole program, for `top` and the editor's views. See `jobs` for how it gives way."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from profcore.errors import errors_as_problems
from profcore.problems import Problem
from profcore.report.model import FileReport
from profcore.source.syntax import Source
from profcore.wire.steps import Job
from profcore.wire.text import read_source
from profcore.workspace import Snapshot, Status
from profcore.workspace.overview import Candidates, Entry, Overview, Top
from proflens.jobs import reports
from proflens.present import candidates
from proflens.present.lists import Gap


@dataclass(frozen=True)
class Ranking:
    top: Top
    texts: dict[Path, str]  # The sources whose lines `top` counts in.
    status: Status
    problems: tuple[Problem, ...]  # The status's, and those of every file.
    gaps: Set[Gap]

    @property
    def kinds_to_account_for(self) -> tuple[str, ...]:
        """Counts are withheld only with a problem, and their account is slow to work out."""
        kinds = {each.kind for each in self.status.sets if each.active}
        return tuple(sorted(kinds if self.problems else kinds - {"instr"}))


def rank(
    snapshot: Snapshot, limit: int, detailed: bool = False, control_flow: bool = True
) -> Job[Ranking]:
    """Unless it is `detailed`, an entry may have only its counts, which is all that a row shows.

    Without `control_flow`, the lists of loops and branches are incomplete. They take the longest.
    """
    problems = dict.fromkeys(snapshot.status.problems)
    source_of = cache(partial(_source_or_nothing, problems))
    files, reported = snapshot.files(), snapshot.files_beyond_line_counts()
    listed: dict[Path, Candidates] = {}
    if len(reported) < len(files):
        from proflens.present.shortlist import shortlist  # It imports numpy.

        counted = []
        for counts in snapshot.counts(set(files) - reported):
            if counts and counts.has_call_targets:
                reported.add(counts.path)
            elif counts:
                counted.append(counts)
                problems.update(dict.fromkeys(counts.problems))
            yield
        listed = shortlist(counted, limit, source_of, control_flow)

    overview, texts, gaps = Overview(limit), {}, set[Gap]()
    for path in files:
        if path in listed:
            overview.add(path, listed[path])
        elif path in reported:
            for report, text in reports(snapshot, [path], problems):
                overview.add(path, candidates.of_report(report, Source(path, text)))
                gaps |= _gaps_in(report)
                texts[path] = text
                texts = {p: texts[p] for p in overview.result().paths() if p in texts}
            yield
    top = overview.result()
    texts = {path: texts[path] if path in texts else source_of(path).text for path in top.paths()}
    top = _in_detail(snapshot, top, listed.keys()) if detailed else top
    return Ranking(top, texts, snapshot.status, tuple(problems), gaps)


def _source_or_nothing(problems: dict[Problem, None], path: Path) -> Source:
    found: list[Problem] = []
    with errors_as_problems(found, path):
        return Source(path, read_source(path))
    problems.update(dict.fromkeys(found))
    return Source(path, "")


def _gaps_in(report: FileReport) -> set[Gap]:
    gaps: set[Gap] = set()
    if any(f.counts for f in report.functions) and not any(line.counts for line in report.lines):
        gaps.add("line counts")
    sites = (site for line in report.lines if line.heap for site in line.heap.sites)
    if any(site.untouched_bytes is None for site in sites):
        gaps.add("access counts")
    return gaps


def _in_detail(snapshot: Snapshot, top: Top, paths: Set[Path]) -> Top:
    """Replace the functions and lines of these files by those of their whole reports."""

    @cache
    def items_of(path: Path) -> dict[object, Any]:
        report = snapshot.report(path)
        items: dict[object, Any] = {line.line: line for line in report.lines}
        return items | {(f.line, f.name): f for f in report.functions}

    def whole(entry: Entry[Any], key: object) -> Entry[Any]:
        found = items_of(entry.path).get(key) if entry.path in paths else None
        return replace(entry, item=found or entry.item)

    functions = tuple(whole(entry, (entry.line, entry.item.name)) for entry in top.functions)
    lines = tuple(whole(entry, entry.line) for entry in top.lines)
    return replace(top, functions=functions, lines=lines)
