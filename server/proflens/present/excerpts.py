"""The lines of a file that `annotate` keeps for --function, --hot and --uncovered."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Set
from dataclasses import replace

from profcore.report.model import FileReport, FunctionReport
from profcore.source.names import outline
from profcore.source.syntax import Source
from proflens.present.heat import HOT, heat_levels


def functions_named(report: FileReport, name: str) -> list[FunctionReport]:
    """By the whole name, or by its last parts without the parameters: `grow`, `Pool::grow`."""
    return [
        f
        for f in report.functions
        if f.name == name or f"::{outline(f.name)}".endswith(f"::{name}")
    ]


def lines_of(functions: Collection[FunctionReport], source: Source) -> set[int]:
    return {n for f in functions for n in range(f.line, source.end_of_body(f.line) + 1)}


def hot_lines(report: FileReport) -> set[int]:
    return {line for line, level in heat_levels(report).items() if level >= HOT}


def uncovered_lines(report: FileReport) -> Iterator[int]:
    """Also lines of which a part never ran, and functions that have no counts on their lines."""
    for line in report.lines:
        if (counts := line.counts) and (counts.never_ran or not (counts.count or counts.ran)):
            yield line.line
    for function in report.functions:
        if (whole := function.counts) and not (whole.calls or whole.ran or whole.max_count):
            yield function.line


def only(report: FileReport, lines: Set[int]) -> FileReport:
    return replace(
        report,
        lines=tuple(line for line in report.lines if line.line in lines),
        functions=tuple(function for function in report.functions if function.line in lines),
    )
