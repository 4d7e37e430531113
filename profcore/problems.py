"""What we say in place of a number that we cannot vouch for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class Problem:
    """Something that was left off or assumed, with its cause and what to do about it."""

    code: str
    path: Path | None
    line: int | None
    message: str
    remedy: str

    def __str__(self) -> str:
        place = f"{self.path}:{self.line}" if self.line else self.path
        return f"{place}: {self.message}" if self.path else self.message


class Code(NamedTuple):
    """A kind of problem. Its name is stable, and docs/problems.md lists it."""

    name: str
    remedy: str

    def problem(
        self, path: Path | None, message: str, *, line: int | None = None, remedy: str = ""
    ) -> Problem:
        return Problem(self.name, path, line, message, remedy or self.remedy)


def listed(names: Sequence[str], most: int = 3) -> str:
    """`f, g, h and 2 more`."""
    more = len(names) - most
    return ", ".join(names[:most]) + (f" and {more:,} more" if more > 0 else "")
