"""Which lines of a file deserve a row among the hottest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from profcore.report.model import FileReport, LineReport, LineSamples
from proflens.present import perf
from proflens.present.compose import between
from proflens.present.heat import count_of

_NO_STATEMENT = re.compile(r"\W*+(else|do|try)?\W*")
_LOOP = re.compile(r"[\s}]*('\w+: *)?(for|loop\s*\{|while(?!\s*\((0|false)\)))(?!\w)")
_LONGEST_HEAD = 4  # Lines from a loop's keyword to its first statement.
_LONGEST_BODY = 5000
_IS_IGNORED = re.compile(r"\s*(#|//|$)|\w+:\s*$")  # Directives, comments and labels.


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
    is_perf = any(line.samples and line.samples.sample_event for line in report.lines)
    return FileReport(report.path, lines=(*(_timed_loops if is_perf else _loops)(report, source),))


def calls(report: FileReport) -> Iterator[LineReport]:
    """The lines of a perf recording whose cost lies in what they call."""
    for line in report.lines:
        if line.samples and line.samples.sample_event and perf.is_mostly_callees(line.samples):
            yield replace(line, heap=None)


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


def _timed_loops(report: FileReport, source: Sequence[str]) -> Iterator[LineReport]:
    """perf's samples are time, so a loop has those of all its lines and their inlined callees."""
    counted = {line.line: line.counts for line in _loops(report, source)}
    for head in (number for number, text in enumerate(source, 1) if _LOOP.match(text)):
        last = _end_of_block(source, head)
        body = [line.samples for line in between(report.lines, head, last) if line.samples]
        costs = [(each.inclusive_share or 0, each.inclusive_samples or 0) for each in body]
        # A lambda's samples may be in the line that calls it too, so they cannot be added up.
        if has_lambda := bool(between(report.functions, head, last)):
            costs = sorted(costs)[-1:]
        share, samples = sum(each for each, _ in costs), sum(each for _, each in costs)
        if samples:
            total = LineSamples(
                samples,
                sample_share=min(share, 1),
                samples_approximate=has_lambda or None,
                sample_event=body[0].sample_event,
            )
            yield LineReport(head, counted.get(head), total)


def _end_of_block(source: Sequence[str], head: int) -> int:
    """The last line that is indented under `head`, or that is its brace."""
    depth, last = _indent(source[head - 1]), head
    for number in range(head + 1, min(len(source), head + _LONGEST_BODY) + 1):
        text = source[number - 1]
        if _indent(text) > depth or text.strip() == "{":
            last = number
        elif not _IS_IGNORED.match(text):
            return number if text.strip() == "}" and _indent(text) == depth else last
    return last


def _indent(text: str) -> int:
    text = text.expandtabs()
    return len(text) - len(text.lstrip())


def _is_statement(source: Sequence[str], line: LineReport) -> bool:
    return not _NO_STATEMENT.fullmatch(_text(source, line.line))


def _text(source: Sequence[str], number: int) -> str:
    return source[number - 1] if number <= len(source) else ""
