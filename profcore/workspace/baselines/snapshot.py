"""A snapshot with the `baseline` setting: its reports gain `before` and `changes`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from profcore.compare.baseline import baseline_notes
from profcore.compare.differences import of_baseline
from profcore.compare.figures import Rules
from profcore.compare.side import Side
from profcore.errors import errors_as_problems
from profcore.kinds.formats import KindName
from profcore.place.base import Stack
from profcore.problems import Problem
from profcore.workspace.annotations import FileAnnotations
from profcore.workspace.baselines.naming import find_side
from profcore.workspace.baselines.sides import SnapshotSide, open_side
from profcore.workspace.snapshot import Snapshot
from profcore.workspace.status import Status


class _Baseline(NamedTuple):
    side: Side | None = None
    rules: Rules | None = None  # None if it cannot be compared with the active sets.
    problems: tuple[Problem, ...] = ()


class ComparingSnapshot(Snapshot):
    """A baseline that cannot be used is a problem, and the figures are shown without it."""

    @cached_property
    def status(self) -> Status:
        problems = self._baseline.problems + self.own_status.problems
        return replace(self.own_status, baseline=self.inputs.settings.baseline, problems=problems)

    def baseline_stacks(self, kind: KindName) -> Iterator[Stack] | None:
        side, rules, _ = self._baseline
        return side.stacks(kind) if side and rules and kind in rules.kinds else None

    @cached_property
    def _baseline(self) -> _Baseline:
        roots, problems = self.inputs.tree.roots, list[Problem]()
        with errors_as_problems(problems, None):
            side = open_side(find_side(self.inputs.settings.baseline or "", roots, roots), self)
            if not (summary := SnapshotSide(self).summary).kinds:
                return _Baseline()  # The status says why there is no profile.
            rules = Rules(side.summary, summary)
            return _Baseline(side, rules, (*rules.problems, *of_baseline(side.summary.problems)))
        return _Baseline(problems=tuple(problems))

    def _with_baseline(self, annotations: FileAnnotations) -> FileAnnotations:
        side, rules, _ = self._baseline
        problems, notes = [*self._baseline.problems, *annotations.problems], None
        if side and rules and annotations.kinds:
            with errors_as_problems(problems, annotations.path):
                notes = baseline_notes(side, SnapshotSide(self).figures(annotations), rules)
        return replace(annotations, problems=tuple(problems), baseline=notes)
