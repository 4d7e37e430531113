"""Follow a function's lines from the text that was profiled to the text that was compiled.

Sample profiles and merged heap profiles count lines from each function's declaration.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.source.edits import comparable, follow

if TYPE_CHECKING:
    from profcore.source.git import Revision


class FunctionEdit(NamedTuple):
    old_lines: Sequence[str]  # By offset, as far as they were asked for.
    new_lines: Sequence[str]  # By offset.
    offsets: dict[int, int]  # From old to new, for lines that were at most indented differently.

    @property
    def is_unchanged(self) -> bool:
        return self.old_lines == self.new_lines[: len(self.old_lines)]

    def added_indent(self, old_offset: int) -> int:
        old, new = self.old_lines[old_offset], self.new_lines[self.offsets[old_offset]]
        return len(new.rstrip()) - len(old.rstrip())


class FileEdit:
    def __init__(self, old: str, new: str) -> None:
        self._old = comparable(old).split("\n")
        self._new = comparable(new).split("\n")

    @classmethod
    def since(cls, revisions: Iterable[Revision], path: Path, text: str) -> FileEdit | None:
        """From the first of `revisions` that has the file, under any name, to `text`."""
        texts = (revision.text_of(path, text) for revision in revisions)
        return next((cls(old, text) for old in texts if old is not None), None)

    def of_function(
        self, line: int, name: str, last_old_offset: int, last_new_offset: int
    ) -> FunctionEdit | None:
        """For the function that is now declared on `line`. None if the old text lacks it."""
        if not 0 < line <= len(self._new):
            return None
        if not (old_line := self._old_declaration(line, name, last_new_offset)):
            return None
        old = self._old[old_line - 1 : old_line + last_old_offset]
        new = self._new[line - 1 : line + max(last_old_offset, last_new_offset)]
        if old == new[: len(old)]:
            return FunctionEdit(old, new, {offset: offset for offset in range(len(old))})
        if self._moves.get(old_line) == line:
            moved = (self._moves.get(old_line + offset) for offset in range(len(old)))
            offsets = {offset: to - line for offset, to in enumerate(moved) if to}
        else:  # It has moved within the file, so the file's diff calls all of it new.
            moves = _follow_unindented(old, new[: last_new_offset + 1])
            offsets = {before - 1: after - 1 for before, after in moves.items()}
        return FunctionEdit(old, new, {a: b for a, b in offsets.items() if b <= last_new_offset})

    def _old_declaration(self, line: int, name: str, last_offset: int) -> int | None:
        same = self._old_numbers.get(self._new[line - 1].strip(), ())
        if len(same) == 1:
            return same[0]
        if line in self._origins:
            return self._origins[line]
        # The declaration was edited. It is among the old lines just above the body that are gone.
        body = (self._origins.get(line + offset) for offset in range(1, last_offset + 1))
        number, gone = next(filter(None, body), 0) - 1, []
        while number > 0 and number not in self._moves:
            gone.append(number)
            number -= 1
        for pattern in (rf"\b{re.escape(name)}\s*\(", r"\w\s*\("):
            if len(found := [n for n in gone if re.search(pattern, self._old[n - 1])]) == 1:
                return found[0]
        return None

    @cached_property
    def _moves(self) -> dict[int, int]:
        return _follow_unindented(self._old, self._new)

    @cached_property
    def _origins(self) -> dict[int, int]:
        return {new: old for old, new in self._moves.items()}

    @cached_property
    def _old_numbers(self) -> dict[str, list[int]]:
        numbers: dict[str, list[int]] = {}
        for number, text in enumerate(self._old, 1):
            numbers.setdefault(text.strip(), []).append(number)
        return numbers


def _follow_unindented(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    return follow("\n".join(map(str.strip, old)), "\n".join(map(str.strip, new)))
