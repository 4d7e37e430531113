"""`coverage`, for the library, the terminal, the exports and the editor."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.compare.codes import NothingMeasured
from profcore.errors import errors_as_problems
from profcore.place.counts.codes import NO_LINE_COUNTS
from profcore.problems import Problem
from profcore.report.columns import FileCounts
from profcore.report.coverage import Coverage
from profcore.report.covered import CoveredFile
from profcore.source.markers import excluded_by_markers
from profcore.wire.steps import Job, finish
from profcore.wire.text import read_source, split_lines
from profcore.workspace.coverage.all_code import all_code
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.workspace import Workspace

if TYPE_CHECKING:
    from profcore.source.git import Revision


class Covered(NamedTuple):
    """The totals, and the lines behind them."""

    summary: Coverage
    files: Sequence[CoveredFile]


def coverage(workspace: Workspace | None = None, *, changed_since: str | None = None) -> Coverage:
    """How many lines, branches and functions ran, in each file and folder and in total.

    `workspace` defaults to the current folder. With `changed_since`, only the lines that differ
    from that git revision count.
    """
    return finish(covering((workspace or Workspace(["."])).snapshot, changed_since)).summary


def covering(snapshot: Snapshot, changed_since: str | None = None) -> Job[Covered]:
    """Raises NothingMeasured if no code has line counts, so that no gate can pass on nothing."""
    covered = yield from covered_files(snapshot, None, changed_since)
    if covered is None:
        message = "no code in the workspace is built for coverage"
        raise NothingMeasured(message, remedy=NO_LINE_COUNTS.remedy)
    return covered


def covered_files(
    snapshot: Snapshot, paths: Collection[Path] | None = None, changed_since: str | None = None
) -> Job[Covered | None]:
    """Every file, or those among `paths`. None if none of them has instrumented lines."""
    roots = snapshot.inputs.tree.roots
    revisions = [] if changed_since is None else _revisions(roots, changed_since)
    found, problems = yield from all_code(snapshot, paths)
    files, summaries = [], []
    for file in found:
        problems += file.counts.problems
        file = _counted_part(file, revisions, problems)
        if (summary := file.summary()).tallies.lines.total:
            files.append(file)
            summaries.append(summary)
        yield
    if not any(len(file.counts.lines) or len(file.withheld.lines) for file in found):
        return None
    return Covered(Coverage.of(summaries, roots, [*dict.fromkeys(problems)]), files)


def without_marked(counts: FileCounts) -> FileCounts:
    """Less what the file's markers exclude, with any problems that they have."""
    problems = list(counts.problems)
    excluded = excluded_by_markers(counts.path, _text_of(counts, problems))
    counts = counts.without(excluded.lines, excluded.branch_lines)
    return replace(counts, problems=(*problems, *excluded.problems))


def _text_of(counts: FileCounts, problems: list[Problem]) -> str:
    if counts.source:  # Or else it cannot be read, and has a problem that says so.
        with errors_as_problems(problems, counts.path):
            return read_source(counts.path)
    return ""


def _revisions(roots: Sequence[Path], name: str) -> list[Revision]:
    from profcore.source.git import Revision

    return [Revision(root, name) for root in roots]


def _counted_part(
    file: CoveredFile, revisions: Sequence[Revision], problems: list[Problem]
) -> CoveredFile:
    """Less what markers exclude, and what has not changed since the revision."""
    path, text = file.counts.path, _text_of(file.counts, problems)
    if revision := next((each for each in revisions if each.holds(path)), None):
        changed = revision.changed_lines(path, text)
        if file.counts.source == "changed":  # No build says which of its new lines have code.
            lines = split_lines(text)
            file = file.with_withheld_lines({n for n in changed if lines[n - 1].strip()})
        file = file.only(changed)
    excluded = excluded_by_markers(path, text)
    problems += excluded.problems
    return file.without(excluded.lines, excluded.branch_lines)
