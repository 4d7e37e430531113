"""Seeded edits of real C and C++, after which each old line's place is known.

The result must compile, and is never run.
"""

from __future__ import annotations

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

# New code uses these. They are given to the compiler with -include.
DECLARATIONS = """
__attribute__((weak)) volatile int added_flag;
__attribute__((weak, noinline)) void added_call(int n) { added_flag = n; }
"""

_COMMENT = re.compile(r"/\*.*?\*/|//.*")
_STATEMENT = re.compile(r"\s+(?!else|case|default|for|while|do\b)[\w(*+-][^{}]*;")
_REMOVABLE = re.compile(r"\s+(?!return|goto|if\b)[\w.>:\[\]*+-]+(?:\(| [-+|]?= |\+\+;)")


@dataclass(eq=False)
class Line:
    text: str
    old_number: int | None = None

    @property
    def code(self) -> str:
        return _COMMENT.sub("", self.text).rstrip()


def numbered(text: str) -> list[Line]:
    return [Line(each, number) for number, each in enumerate(text.split("\n"), 1)]


def statements(lines: Sequence[Line], numbers: Iterable[int]) -> list[Line]:
    """Those of these lines that hold one whole statement, directly inside a block."""
    found = []
    for number in numbers:
        code = lines[number - 1].code
        above = next((each.code for each in reversed(lines[: number - 1]) if each.code), "")
        is_whole = _STATEMENT.fullmatch(code) and code.count("(") == code.count(")")
        if is_whole and above.endswith((";", "{", "}")) and above.count("(") == above.count(")"):
            found.append(lines[number - 1])
    return found


def edit_at(lines: list[Line], statement: Line, pick: random.Random) -> None:
    """Add a comment or code above a statement, or delete it, or put it under a condition."""
    at, n = lines.index(statement), pick.randrange(1000)
    indent = statement.text[: len(statement.text) - len(statement.text.lstrip())]
    additions = [
        ["/* A remark that was added later. */"] * pick.randint(1, 3),
        [f"added_flag = {n};"],
        [f"added_call({n});"],
        [f"if (added_flag == {n}) {{", f"  added_call({n});", "  added_flag = 0;", "}", ""],
    ]
    roll = pick.random() if _REMOVABLE.match(statement.code) else 1
    if roll < 0.3:
        del lines[at]
    elif roll < 0.45:
        statement.text = f"  {statement.text}"
        lines.insert(at, Line(f"{indent}if (added_flag != {n})"))
    else:
        lines[at:at] = [Line(indent + text) for text in pick.choice(additions)]


def rename(lines: Iterable[Line], name: str) -> None:
    word = re.compile(rf"(?<![.>])\b{name}\b")  # Not a member of that name.
    for line in lines:
        line.text = word.sub(f"{name}_renamed", line.text)
