"""Saved files as sets, for a workspace that has no profile of its own."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import errors_as_problems
from profcore.kinds.formats import KindName
from profcore.perf.events import EventTotal
from profcore.place.base import Placement
from profcore.problems import Problem
from profcore.report.model import Condition, FunctionReport, LineReport
from profcore.report.serialize import to_json
from profcore.wire.text import read_source
from profcore.workspace.annotations import KindAnnotations
from profcore.workspace.baselines.naming import no_set_of
from profcore.workspace.discovery import Inputs
from profcore.workspace.status import ProfileStatus, SetStatus, SetSummary

if TYPE_CHECKING:
    from profcore.compare.saved import SavedFile
    from profcore.compare.side import FileFigures

_TOTALS = {"instr": ("calls", "count"), "heap": ("bytes", "blocks"), "sample": ("samples",)}


class SavedSets:
    """Each kind of each saved file is a set. Saved figures are never added to others."""

    def __init__(self, inputs: Inputs, has_own_profiles: bool) -> None:
        self._tree = inputs.tree
        self.problems: list[Problem] = []
        self._files: list[SavedFile] = []
        for file in sorted(inputs.saved, key=lambda file: (not inputs.saved[file], -file.mtime_ns)):
            with errors_as_problems(self.problems, file.path):
                self._files.append(_open(file.path, inputs.tree.roots))

        named = {file.path for file, is_named in inputs.saved.items() if is_named}
        sets = [(kind, saved) for saved in self._files for kind in saved.summary.kinds]
        chosen = [pair for pair in sets if self._id(*pair) in inputs.chosen]
        automatic = [pair for pair in sets if pair[1].path in named or not has_own_profiles]
        self.active: dict[KindName, SavedFile] = {}
        for kind, saved in chosen + automatic:
            if no_set_of(kind) not in inputs.chosen:
                self.active.setdefault(kind, saved)
        for saved in dict.fromkeys(self.active.values()):
            self.problems += (_when_saved(each, saved) for each in saved.summary.problems)

    def profiles(self) -> Iterator[ProfileStatus]:
        for saved in self._files:
            yield ProfileStatus(saved.path, saved.summary.kinds, "proflens", saved.version)

    def sets(self) -> Iterator[SetStatus]:
        for saved in self._files:
            for kind in saved.summary.kinds:
                active = self.active.get(kind) is saved
                event = _event(saved) if kind == "sample" else None
                set_id, files = self._id(kind, saved), (saved.path,)
                yield SetStatus(set_id, kind, None, (), files, active, False, False, event=event)

    def summaries(self) -> Iterator[SetSummary]:
        for kind, saved in self.active.items():
            totals = to_json(saved.totals)
            figures = tuple((f"Total {key}", totals[key]) for key in _TOTALS[kind] if key in totals)
            yield SetSummary(self._id(kind, saved), kind, figures)

    def files(self) -> set[Path]:
        """Where a saved source file is not in its place, the workspace's files of that name."""
        paths = {path for saved in self.active.values() for path in saved.paths}
        missing = {path for path in paths if not os.path.exists(path)}
        names = {path.name.lower() for path in missing}
        return (paths - missing).union(self._tree.files_named(names) if names else ())

    def annotate(self, path: Path, stand_in: str | None) -> list[KindAnnotations | Problem]:
        """`stand_in` is the editor's text of the file, if it has one."""
        annotations: list[KindAnnotations] = []
        problems: list[Problem] = []
        for saved in dict.fromkeys(self.active.values()):
            with errors_as_problems(problems, saved.path):
                if file := _file_for(saved, path, stand_in):
                    kinds = [kind for kind in self.active if self.active[kind] is saved]
                    annotations += _annotations(file, kinds)
        return [*annotations, *problems]

    def _id(self, kind: KindName, saved: SavedFile) -> str:
        is_inside = saved.roots.holds(saved.path)
        return f"{kind}:{saved.roots.name_of(saved.path) if is_inside else saved.path}"


def _open(path: Path, roots: Sequence[Path]) -> SavedFile:
    """Most workspaces need none of these imports."""
    from profcore.compare.saved import SavedFile
    from profcore.compare.side import Roots

    return SavedFile(path, Roots(roots))


def _event(saved: SavedFile) -> EventTotal | None:
    name, period, samples = saved.summary.event, saved.summary.period, saved.totals.samples or 0
    return EventTotal(name, samples, round(samples * (period or 0))) if name else None


def _when_saved(problem: Problem, saved: SavedFile) -> Problem:
    place = f"{problem.path.name}: " if problem.path else ""
    message = f"when it was saved: {place}{problem.message}"
    return replace(problem, path=saved.path, line=None, message=message)


def _file_for(saved: SavedFile, path: Path, stand_in: str | None) -> FileFigures | None:
    """The checkout may be opened at another level than the one that was saved."""
    if path in saved.paths:
        return saved.file(path)
    missing = [p for p in saved.paths if p.name == path.name and not os.path.exists(p)]
    text = (stand_in or read_source(path)) if missing else ""
    found = saved.earlier_path(path, text, missing)
    return saved.file(found) if found else None


def _annotations(file: FileFigures, kinds: list[KindName]) -> Iterator[KindAnnotations]:
    lines = [file.line(row) for row in range(len(file.lines.get("line", ())))]
    functions = [file.function(row) for row in range(len(file.functions.get("line", ())))]
    for counts in (each.counts for each in lines):
        if counts and not counts.conditions:  # A brief file has only their counts.
            counts.conditions = tuple(Condition("", *pair) for pair in counts.branches)
    placements = {
        "instr": Placement(
            [LineReport(each.line, counts=each.counts) for each in lines if each.counts],
            [FunctionReport(f.name, f.line, counts=f.counts) for f in functions if f.counts],
        ),
        "heap": Placement([LineReport(each.line, heap=each.heap) for each in lines if each.heap]),
        "sample": Placement(
            [LineReport(each.line, samples=each.samples) for each in lines if each.samples],
            [FunctionReport(f.name, f.line, samples=f.samples) for f in functions if f.samples],
        ),
    }
    for kind in kinds:
        placements[kind].problems += file.notes.problems
        yield KindAnnotations(kind, file.text, file.notes.source or "assumed", placements[kind])
