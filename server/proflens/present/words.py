"""Text with roles, so that each medium can keep names from profiles as plain text."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True, slots=True)
class Name:
    """A symbol, a flag or a piece of source: shown as code, and never interpreted."""

    text: str


@dataclass(frozen=True, slots=True)
class Strong:
    text: str


@dataclass(frozen=True, slots=True)
class Link:
    text: str
    path: Path
    line: int


Span = str | Name | Strong | Link
Row = tuple[Span, ...]  # One line of a hover.


@dataclass(frozen=True, slots=True)
class Hint:
    """A label at the end of a line. Its rows explain it."""

    label: str
    tone: str
    rows: tuple[Row, ...] = ()


MATCHED: Row = ("Matched: the profile is from an older version of this function",)
MATCHED_MARK = "≈"  # Goes before such a figure.
