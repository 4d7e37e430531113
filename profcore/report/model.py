"""Everything that we know about one source file. Lines start at 1, and None means unknown."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from profcore.problems import Problem
from profcore.report.counts.model import FunctionCounts, LineCounts
from profcore.report.heap.model import LineHeap
from profcore.report.samples.model import FunctionSamples, LineSamples
from profcore.report.serialize import FLATTEN, pickled_by_fields, to_json

SourceState = Literal["verified", "assumed", "changed"]


@dataclass(slots=True, unsafe_hash=True)  # Never changed, but freezing triples its cost.
class LineReport:
    line: int
    counts: LineCounts | None = field(default=None, metadata=FLATTEN)
    samples: LineSamples | None = field(default=None, metadata=FLATTEN)
    heap: LineHeap | None = None


@pickled_by_fields
@dataclass(slots=True, unsafe_hash=True)
class FunctionReport:
    """One function as written, with its instantiations and copies added up."""

    name: str
    line: int  # The line of its name.
    counts: FunctionCounts | None = field(default=None, metadata=FLATTEN)
    samples: FunctionSamples | None = field(default=None, metadata=FLATTEN)


@dataclass(frozen=True, slots=True)
class FileReport:
    """Lines and functions are in line order."""

    path: Path
    source: SourceState | None = None
    lines: tuple[LineReport, ...] = ()
    functions: tuple[FunctionReport, ...] = ()
    problems: tuple[Problem, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return {"lines": [], "functions": [], "problems": [], **to_json(self)}
