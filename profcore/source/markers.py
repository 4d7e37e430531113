"""The comments with which lcov and gcovr leave code out of coverage."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from profcore.problems import Code, Problem
from profcore.wire.text import split_lines

UNPAIRED_MARKER = Code("unpaired-marker", "Give each START marker one STOP marker after it.")

_MARKER = re.compile(r"\b(?:LCOV|GCOVR?)_EXCL_(BR_)?(LINE|START|STOP)\b")


class Excluded(NamedTuple):
    lines: set[int]  # With their branches, and the functions that start on them.
    branch_lines: set[int]
    problems: list[Problem]


def excluded_by_markers(path: Path, text: str) -> Excluded:
    """As in both tools, a range holds the line of its START, and not the line of its STOP.

    They let a START with no STOP run to the end of the file. Here it excludes nothing, so that a
    slip cannot raise the percentage.
    """
    excluded = Excluded(set(), set(), [])
    starts: dict[bool, tuple[int, str]] = {}  # The open ranges, by whether they are of branches.

    def unpaired(line: int, marker: str, cause: str) -> None:
        message = f"{marker} {cause}, so it has no effect"
        excluded.problems.append(UNPAIRED_MARKER.problem(path, message, line=line))

    for number, line in enumerate(split_lines(text) if "_EXCL_" in text else (), 1):
        for match in _MARKER.finditer(line):
            of_branches, action = bool(match[1]), match[2]
            lines = excluded.branch_lines if of_branches else excluded.lines
            if action == "LINE":
                lines.add(number)
            elif action == "START" and of_branches in starts:
                unpaired(number, match[0], "is inside another range")
            elif action == "START":
                starts[of_branches] = number, match[0]
            elif of_branches in starts:
                lines.update(range(starts.pop(of_branches)[0], number))
            else:
                unpaired(number, match[0], "has no START")
    for number, marker in starts.values():
        unpaired(number, marker, "has no STOP")
    return excluded
