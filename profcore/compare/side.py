"""One side of a comparison: what was measured, and each file's figures with their text."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from profcore.compare.columns import Columns, from_json, row_of
from profcore.errors import MalformedFile, with_error_path
from profcore.heap.classify import Thresholds
from profcore.kinds.formats import KindName
from profcore.place.base import Stack
from profcore.problems import Problem
from profcore.report.model import FunctionReport, LineReport, SourceState
from profcore.wire.text import split_lines


@dataclass(frozen=True, slots=True)
class Totals:
    """Of the whole program. None for a kind that was not measured."""

    samples: int | None = None
    bytes: int | None = None
    blocks: int | None = None
    calls: int | None = None  # Of the workspace's functions.
    count: int | None = None  # The counts of the workspace's lines, added up.


@dataclass(frozen=True)
class Summary:
    kinds: tuple[KindName, ...]
    event: str | None = None  # What was sampled, where the profile says.
    period: float | None = None  # The average number of events between two samples.
    thresholds: Thresholds = field(default_factory=Thresholds)
    brief: bool | None = None  # Whether counts lack their details, such as a condition's text.
    problems: tuple[Problem, ...] = ()


class Roots:
    """Saved paths are relative to the workspace, so that they hold in any checkout."""

    def __init__(self, roots: Sequence[Path]) -> None:
        self._roots = tuple(roots)
        self._paths: dict[str, Path] = {}

    def holds(self, path: Path) -> bool:
        return any(map(path.is_relative_to, self._roots))

    def name_of(self, path: Path) -> str:
        """Where there are several roots, a name starts with that of its root."""
        for root in self._roots:
            if path.is_relative_to(root):
                return path.relative_to(root if len(self._roots) == 1 else root.parent).as_posix()
        return path.name

    def path_of(self, name: str) -> Path:
        if name not in self._paths:
            relative = Path(name)
            if relative.anchor or ".." in relative.parts or "\0" in name:
                raise MalformedFile(f"the path {name!r} leads out of the workspace")
            places = [root / relative for root in self._roots]
            named = [root.parent / name for root in self._roots if name.startswith(f"{root.name}/")]
            places = places + named if len(self._roots) == 1 else named + places
            self._paths[name] = next(filter(os.path.exists, places), places[0])
        return self._paths[name]


class Details(NamedTuple):
    """What a diff needs only of a file that was edited, or that has a row in it."""

    text: str  # What the line numbers refer to.
    lines: Columns
    functions: Columns


@dataclass(frozen=True)
class FileNotes:
    text_digest: str
    source: SourceState | None = None
    # Kinds that had figures withheld in this file. For them, an absent figure is not a zero.
    incomplete: tuple[KindName, ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass
class FileFigures:
    """A file's report, kept as columns: a diff makes objects only of the rows that it lists."""

    path: Path
    roots: Roots  # For the paths in the columns.
    notes: FileNotes
    lines: Columns  # At least those that are compared. The details have the rest.
    functions: Columns
    read_details: Callable[[], Details]
    thresholds: Thresholds = field(default_factory=Thresholds)
    saved_in: Path | None = None  # The file to blame for a row that cannot be read.

    @classmethod
    def of(cls, path: Path, roots: Roots, whole: Details, **notes: Any) -> FileFigures:
        """`notes` are the fields of `FileNotes`, but for the digest."""
        digest = sha256(whole.text.encode("utf-8", "surrogatepass")).hexdigest()
        return cls(path, roots, FileNotes(digest, **notes), *whole[1:], lambda: whole)

    def emptied(self) -> FileFigures:
        """The other side of a file that only one side has."""
        return self.of(self.path, self.roots, Details("", {}, {}))

    @cached_property
    def details(self) -> Details:
        return self.read_details()

    @property
    def text(self) -> str:
        return self.details.text

    def text_at(self, line: int) -> str:
        return " ".join("".join(self._text_lines[line - 1 : line]).split())

    def line(self, row: int) -> LineReport:
        line: LineReport = self._entry(LineReport, self.details.lines | self.lines, row)
        if line.heap:
            line.heap = replace(line.heap, thresholds=self.thresholds)
        return line

    def function(self, row: int) -> FunctionReport:
        columns = self.details.functions | self.functions
        function: FunctionReport = self._entry(FunctionReport, columns, row)
        return function

    @cached_property
    def _text_lines(self) -> list[str]:
        return split_lines(self.text)

    def _entry(self, kind: type, columns: Columns, row: int) -> Any:
        with with_error_path(self.saved_in or self.path):
            return from_json(kind, row_of(columns, row), self.roots.path_of)


class Side(Protocol):
    """A saved file, or the profiles of a workspace."""

    @property
    def summary(self) -> Summary: ...

    @property
    def paths(self) -> Collection[Path]:
        """Its source files, as they would be in this workspace."""

    def file(self, path: Path) -> FileFigures:
        """Reads nothing of any other file."""

    def stacks(self, kind: KindName) -> Iterator[Stack]: ...
