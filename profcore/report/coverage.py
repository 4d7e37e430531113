"""How much of the code ran, as `coverage --json` gives it. This module holds only data."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import Any

from profcore.problems import Problem
from profcore.report.serialize import ALWAYS, FLATTEN, to_json


@dataclass(frozen=True, slots=True)
class Tally:
    covered: int
    total: int
    withheld: int | None = None  # Those of `total` that have no count. They are not covered.

    @classmethod
    def sum(cls, parts: Sequence[Tally]) -> Tally:
        withheld = sum(part.withheld or 0 for part in parts)
        return cls(sum(p.covered for p in parts), sum(p.total for p in parts), withheld or None)

    def is_under(self, percent: Fraction | int) -> bool:
        """Exact, with no rounding. Where there is nothing to cover, nothing is missing."""
        return 100 * self.covered < percent * self.total


@dataclass(frozen=True, slots=True)
class Tallies:
    lines: Tally
    branches: Tally  # Each side of a condition.
    functions: Tally
    mcdc: Tally | None = None  # Conditions. None unless it was recorded, and is known for all.

    @classmethod
    def sum(cls, parts: Sequence[Tallies]) -> Tallies:
        mcdc = [part.mcdc for part in parts if part.mcdc]
        return cls(
            Tally.sum([part.lines for part in parts]),
            Tally.sum([part.branches for part in parts]),
            Tally.sum([part.functions for part in parts]),
            Tally.sum(mcdc) if 0 < len(mcdc) == len(parts) else None,
        )


@dataclass(frozen=True, slots=True)
class FileCoverage:
    path: Path
    tallies: Tallies = field(metadata=FLATTEN)
    # The first and last of each run of lines that never ran. Lines without code do not end a run.
    uncovered: tuple[tuple[int, int], ...] = field(metadata=ALWAYS)


@dataclass(frozen=True, slots=True)
class FolderCoverage:
    """With all its subfolders."""

    path: Path
    tallies: Tallies = field(metadata=FLATTEN)


@dataclass(frozen=True)
class Coverage:
    total: Tallies
    folders: tuple[FolderCoverage, ...] = field(metadata=ALWAYS)
    files: tuple[FileCoverage, ...] = field(metadata=ALWAYS)
    problems: tuple[Problem, ...] = field(metadata=ALWAYS)

    @classmethod
    def of(
        cls, files: Sequence[FileCoverage], roots: Sequence[Path], problems: Sequence[Problem]
    ) -> Coverage:
        """The only root is not among the folders, since it is the total."""
        tops = set(roots) if len(roots) == 1 else {root.parent for root in roots}
        members = defaultdict(list)
        for file in files:
            for folder in file.path.parents:
                if folder in tops and (len(roots) == 1 or folder not in roots):
                    break
                members[folder].append(file.tallies)
        folders = (FolderCoverage(path, Tallies.sum(members[path])) for path in sorted(members))
        total = Tallies.sum([file.tallies for file in files])
        return cls(total, tuple(folders), tuple(files), tuple(problems))

    def to_json(self) -> dict[str, Any]:
        return dict(to_json(self))
