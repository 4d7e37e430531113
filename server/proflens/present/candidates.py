"""Which lines of a file deserve a row among the hottest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from profcore.report.model import FileReport, LineReport
from proflens.present.heat import count_of

_NO_STATEMENT = re.compile(r"\W*+(else|do|try)?\W*")
_LOOP = re.compile(r"[\s}]*('\w+: *)?(for|loop\s*\{|while(?!\s*\((0|false)\)))(?!\w)")
_LONGEST_HEAD = 4  # Lines from a loop's keyword to its first statement.


def statements(report: FileReport, source: Sequence[str]) -> FileReport:
    """A block's lines share one count and would fill a list, so a function keeps one of each."""
    starts = {function.line for function in report.functions}
    lines, listed, previous = [], set[int](), 0
    for line in report.lines:
        if not starts.isdisjoint(range(previous + 1, line.line + 1)):
            listed.clear()
        previous, count = line.line, count_of(line)
        if line.samples or (count not in listed and _is_statement(source, line)):
            lines.append(line)
            listed.add(count)
        elif line.heap:
            lines.append(replace(line, counts=None))
    return replace(report, lines=tuple(lines))


def loops(report: FileReport, source: Sequence[str]) -> FileReport:
    """One line for each loop. Profiles do not mark loops, so the text must."""
    return FileReport(report.path, lines=tuple(_loops(report, source)))


def loop_head(source: Sequence[str], number: int) -> int | None:
    """Where the loop starts that one of the lines of `loops` stands for."""
    nearby = range(number, max(0, number - _LONGEST_HEAD), -1)
    return next((n for n in nearby if _LOOP.match(_text(source, n))), None)


def _loops(report: FileReport, source: Sequence[str]) -> Iterator[LineReport]:
    """The head of a range `for` is counted once for each entry, so its first line stands in."""
    lines = [line for line in report.lines if _is_statement(source, line)]
    for head, body in zip_longest(lines, lines[1:]):
        if _LOOP.match(_text(source, head.line)):
            is_its_own = body and loop_head(source, body.line) == head.line
            busier = is_its_own and not head.samples and count_of(body) > count_of(head)
            yield replace(body if busier else head, heap=None)


def _is_statement(source: Sequence[str], line: LineReport) -> bool:
    return not _NO_STATEMENT.fullmatch(_text(source, line.line))


def _text(source: Sequence[str], number: int) -> str:
    return source[number - 1] if number <= len(source) else ""
