"""A file's report beside its baseline: each line and function gains `before` and `changes`."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from operator import attrgetter

from profcore.compare.changes import FileChanges
from profcore.compare.differences import of_baseline
from profcore.compare.figures import Rules
from profcore.compare.matching import code_lines, earlier_path
from profcore.compare.side import FileFigures, Side
from profcore.problems import Problem
from profcore.report.model import FileReport, FunctionReport, LineReport
from profcore.source.edits import follow, is_same_text


@dataclass(frozen=True)
class BaselineNotes:
    """What the baseline adds to a report of `text`. Its entries have no figures of their own."""

    text: str
    lines: tuple[LineReport, ...]
    functions: tuple[FunctionReport, ...]
    problems: tuple[Problem, ...]

    def added_to(self, report: FileReport, text: str) -> FileReport:
        """`report` is of `text`. A line that was edited since loses its notes, as its figures."""
        moves = None if is_same_text(self.text, text) else follow(self.text, text)

        def line_now(line: int) -> int | None:
            return line if moves is None else moves.get(line)

        lines = {line.line: line for line in report.lines}
        for note in self.lines:
            if number := line_now(note.line):
                line = lines.get(number) or LineReport(number)
                lines[number] = replace(line, before=note.before, changes=note.changes)

        notes = {(n, f.name): f for f in self.functions if (n := line_now(f.line))}
        functions = []
        for function in report.functions:
            found = notes.pop((function.line, function.name), function)
            functions.append(replace(function, before=found.before, changes=found.changes))
        functions += [replace(f, line=number) for (number, _), f in notes.items() if f.changes]
        return replace(
            report,
            lines=tuple(lines[number] for number in sorted(lines)),
            functions=tuple(sorted(functions, key=attrgetter("line"))),
            problems=report.problems + self.problems,
        )


def baseline_notes(baseline: Side, after: FileFigures, rules: Rules) -> BaselineNotes:
    path = after.path if after.path in baseline.paths else None
    if not path:
        missing = [other for other in baseline.paths if not os.path.exists(other)]
        path = earlier_path(
            after.path, after.text, missing, lambda p: code_lines(baseline.file(p).text)
        )
    before = baseline.file(path) if path else after.emptied()
    changes = FileChanges(before, after, rules)
    lines = [LineReport(line, before=old, changes=each) for line, old, each in changes.every_line()]
    functions = [
        FunctionReport(row.after.name, row.after.line, before=row.before, changes=row.changes)
        for row in changes.every_function()
        if row.after
    ]
    problems = tuple(of_baseline(before.notes.problems))
    return BaselineNotes(after.text, tuple(lines), tuple(functions), problems)
