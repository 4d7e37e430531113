"""What the three kinds say about one line or function, put together."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import TypeVar

from profcore.report.model import FileReport, FunctionReport, LineReport
from profcore.source.names import is_closure
from proflens.present import changes, counts, heap, samples
from proflens.present.names import brief, told_apart
from proflens.present.plain import dotted, printable
from proflens.present.words import Name, Row

Placed = TypeVar("Placed", LineReport, FunctionReport)

_LINE = attrgetter("line")
_FUNCTIONS_PER_LINE = 3  # A macro may define dozens on one line.


def between(items: Sequence[Placed], first: int, last: int) -> Sequence[Placed]:
    return items[bisect_left(items, first, key=_LINE) : bisect_right(items, last, key=_LINE)]


def hover_rows(report: FileReport, number: int) -> list[Row]:
    """The line's own figures first, then those of the functions that start on it."""
    rows: list[Row] = []
    for line in between(report.lines, number, number):
        rows += [*counts.line_rows(line), *samples.line_rows(line), *heap.line_rows(line)]
        rows += changes.hover_rows(line)
    functions = between(report.functions, number, number)
    for function in functions[:_FUNCTIONS_PER_LINE]:
        own = [*counts.function_rows(function), *samples.function_rows(function)]
        own += changes.hover_rows(function)
        if own and len(functions) > 1:
            rows += [(Name(brief(function.name)), ": ", *own[0]), *own[1:]]
        else:  # A template's instantiations are the same for its first line.
            rows += [row for row in own if row not in rows]
    if len(functions) > _FUNCTIONS_PER_LINE:
        rows.append((f"and {len(functions) - _FUNCTIONS_PER_LINE} more functions",))
    return rows


def inline_label(line: LineReport) -> str:
    """A change stands in for the plain figure of its kind."""
    changed = changes.changed_kinds(line)
    labels = {"instr": counts.inline_label(line), "sample": samples.inline_label(line)}
    unchanged = (label for kind, label in labels.items() if kind not in changed)
    return dotted((*unchanged, changes.line_label(line)))


def lenses(report: FileReport) -> dict[int, list[str]]:
    """The titles above each line. Functions that share a line are told apart by name.

    A closure has none, since it would break up the statement that holds it. Its hover remains.
    """
    titles = {}
    for line, group in groupby((f for f in report.functions if not is_closure(f.name)), _LINE):
        known = [(function.name, title) for function in group if (title := _lens(function))]
        if len(known) == 1:
            titles[line] = [known[0][1]]
        elif known:
            shown, rest = known[:_FUNCTIONS_PER_LINE], len(known) - _FUNCTIONS_PER_LINE
            names = map(printable, told_apart([name for name, _ in shown]))
            titles[line] = [
                f"{name}: {title}" for name, (_, title) in zip(names, shown, strict=True)
            ]
            titles[line] += [f"{rest} more"] if rest > 0 else []
    return titles


def _lens(function: FunctionReport) -> str:
    """Two profiles may disagree. Samples measure time, so they decide the heat, as for the bars."""
    counted, sampled = counts.lens_parts(function), samples.lens_parts(function)
    if counted and function.samples and sampled and function.samples.unsampled != "new":
        calls = counted[0]
        disagree = calls.startswith("never") and function.samples.samples
        counted = [f"{calls} in counted runs" if disagree else calls]
    if changed := changes.changed_kinds(function):
        calls_changed = any(change.figure != "maxCount" for change in changed.get("instr", ()))
        counted = [] if calls_changed else counted[:1]
        sampled = [] if "sample" in changed else sampled
        return printable(dotted((*counted, *changes.lens_parts(function), *sampled)))
    return printable(dotted((*counted, *sampled)))
