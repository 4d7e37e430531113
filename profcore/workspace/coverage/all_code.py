"""All of the workspace's instrumented code, so that nothing can drop out of a coverage total.

To the lines that have counts it adds the code of programs that never ran, and the code whose counts
are withheld.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path

import numpy as np

from profcore.binary import Binary
from profcore.errors import errors_as_problems
from profcore.place.counts.code import mapped_code
from profcore.place.counts.codes import UNREADABLE_DECISION
from profcore.problems import Code, Problem, listed
from profcore.report.columns import CodeLines, FileCounts
from profcore.report.covered import NO_PLACE, CoveredFile
from profcore.report.model import FileReport
from profcore.source.paths import SourcePaths
from profcore.wire.folders import Tree
from profcore.wire.steps import Job
from profcore.workspace.codes import NEVER_RAN
from profcore.workspace.snapshot import Snapshot

SOURCE_MISSING = Code("source-missing", "Restore the file, rebuild without it, or exclude it.")


def all_code(
    snapshot: Snapshot, paths: Collection[Path] | None = None
) -> Job[tuple[list[CoveredFile], list[Problem]]]:
    """Every file, or those among `paths`, and the problems that belong to no one file."""
    ran, idle = _Programs(snapshot), _Programs(snapshot.idle_programs())
    measured, unrun = (yield from ran.counts(paths)), (yield from idle.counts(paths))
    has_mcdc = ran.has_mcdc or idle.has_mcdc
    files, added = [], set()
    for path in sorted({*measured, *unrun}):
        own = ran.file(measured[path], has_mcdc) if path in measured else None
        if path in unrun:
            joined = _joined(own, idle.file(unrun[path], has_mcdc))
            added.update([path] * (joined is not own))
            own = joined
        assert own
        files.append(own)
        yield
    problems = [p for p in snapshot.status.problems if p.code != NEVER_RAN.name]
    problems += (*idle.problems_of_adding(added), *ran.problems, *idle.problems)
    return files, problems


def _joined(own: CoveredFile | None, idle: CoveredFile) -> CoveredFile:
    """`own` itself, unless the idle programs have code in this file that the others lack."""
    if own is None:
        return idle
    if idle.counts.source in (None, "changed"):  # Its lines are those of another text.
        return own
    known = np.concatenate((own.counts.lines, own.withheld.lines))
    if not (new := set(np.setdiff1d(idle.counts.lines, known).tolist())):
        return own
    more = idle.only(new | (set(idle.counts.function_lines) - {*known, *own.counts.function_lines}))
    mcdc = None if own.mcdc is None or more.mcdc is None else own.mcdc + more.mcdc
    return CoveredFile(own.counts.plus(more.counts), own.withheld, mcdc)


class _Programs:
    """Those that ran, or those that did not."""

    def __init__(self, snapshot: Snapshot | None) -> None:
        self._snapshot = snapshot
        self._active = active = snapshot.active_counts if snapshot else None
        self._binaries = [b for b in active.binaries if b.has_coverage] if active else []
        self.has_mcdc = any(binary.has_section("__llvm_prf_bits") for binary in self._binaries)
        self.problems: list[Problem] = []
        self._missing: dict[Path, list[str]] = {}
        if snapshot and active:
            self._missing = self._missing_sources(active.paths, snapshot.inputs.tree)

    def counts(self, paths: Collection[Path] | None) -> Job[dict[Path, FileCounts]]:
        found = {}
        for counts in self._snapshot.counts(paths) if self._snapshot else ():
            if counts:
                found[counts.path] = counts
            yield
        for path in self._missing if paths is None else self._missing.keys() & paths:
            problem = SOURCE_MISSING.problem(path, "was not found, so its counts are withheld")
            found[path] = FileCounts.of(FileReport(path, problems=(problem,)))
        return found

    def file(self, counts: FileCounts, has_mcdc: bool) -> CoveredFile:
        is_whole = not counts.problems and counts.source != "changed"
        withheld = CodeLines() if is_whole else self._withheld(counts)
        is_known = has_mcdc and not len(withheld.branches)
        return CoveredFile(counts, withheld, tuple(self._mcdc(counts)) if is_known else None)

    def problems_of_adding(self, paths: set[Path]) -> Iterator[Problem]:
        """For each binary that has code in these files."""
        for binary in self._binaries:
            assert self._active
            missing = {p for p, recorded in self._missing.items() if _holds(binary, recorded)}
            if own := paths & (self._active.sources_of(binary) | missing):
                names = listed(sorted({path.name for path in own}))
                message = f"has no runs that count, so its code in {names} is not covered"
                yield NEVER_RAN.problem(binary.path, message)

    def _withheld(self, counts: FileCounts) -> CodeLines:
        """What the binaries have in this file, less what has counts."""
        path, mapped = counts.path, CodeLines()
        if self._active:
            recorded = self._missing.get(path) or self._active.paths.recorded_as(path)
            with errors_as_problems(self.problems, path):
                mapped = mapped_code(path, recorded, self._binaries)
        if counts.source in (None, "changed"):  # Only the numbers of lines can be compared.
            sizes = (len(a) - len(b) for a, b in zip(mapped, counts.code_lines(), strict=True))
            return CodeLines(*(np.full(max(size, 0), NO_PLACE) for size in sizes))
        lines = np.setdiff1d(mapped.lines, counts.lines)
        branches = mapped.branches[~np.isin(mapped.branches, counts.condition_lines)]
        return CodeLines(lines, branches, mapped.functions[np.isin(mapped.functions, lines)])

    def _mcdc(self, counts: FileCounts) -> Iterator[tuple[int, bool]]:
        """The index has no decisions, so this takes the file's whole report."""
        if not (self._snapshot and self.has_mcdc and len(counts.condition_lines)):
            return
        with errors_as_problems(self.problems, counts.path):
            report = self._snapshot.report(counts.path)
            self.problems += (p for p in report.problems if p.code == UNREADABLE_DECISION.name)
            for line in report.lines:
                for decision in line.counts.decisions if line.counts else ():
                    parts = (part.covered for part in decision.conditions)
                    yield from ((line.line, covered) for covered in parts if covered is not None)

    def _missing_sources(self, paths: SourcePaths, tree: Tree) -> dict[Path, list[str]]:
        """Files of the workspace that were compiled and are gone, each with its recorded paths."""
        missing = defaultdict(list)
        recorded: set[str] = set()
        for binary in self._binaries:
            with errors_as_problems(self.problems, binary.path):
                recorded.update(binary.coverage.source_files())
        for name in recorded:
            if os.path.isabs(name) and not paths.locate(name):
                path = Path(os.path.realpath(name))
                if tree.includes(path) and not path.exists():
                    missing[path].append(name)
        return missing


def _holds(binary: Binary, recorded: list[str]) -> bool:
    return any(name in binary.coverage.source_files() for name in recorded)
