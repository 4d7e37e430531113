"""A diff of the whole program: as tables for the terminal, as Markdown, and as a view's rows."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from profcore.compare.changes import Row
from profcore.compare.differences import LISTS, Diff, repeats_its_block
from profcore.report.model import Change
from profcore.workspace.baselines.saving import Saved
from proflens.present import changes
from proflens.present.kinds import KIND_WORDS
from proflens.present.markdown import inline
from proflens.present.names import brief, clipped
from proflens.present.numbers import counted
from proflens.present.plain import dotted, plain, printable, relative
from proflens.present.terminal import Cell, Terminal
from proflens.present.trees import Mover, TreeRow, problem_row
from proflens.present.words import Name

NO_CHANGE = "No function, line or allocation changed."
_TITLES = {"functions": "Functions", "lines": "Lines", "allocations": "Allocations"}
_GROUPS = {"gain": "Gains", "loss": "Losses", "neutral": "Other changes", "noise": "Noise"}
_ICONS = {"functions": "function", "lines": "code", "allocations": "allocation"}
_MOST_PROBLEMS = 10


def saved_message(saved: Saved, output: str) -> str:
    nouns = ", ".join(KIND_WORDS[kind].word for kind in saved.kinds)
    message = f"Saved {output}: {nouns}, with the text of {counted(saved.files, 'source file')}."
    note = " The program is large, so counts lack details that `save --details` keeps."
    return printable(message + note * saved.brief)


def gate_message(total: Change, percent: Fraction) -> str:
    before, after = total.before or 0, total.after or 0
    growth = f" ({after / before - 1:+.2%})" if before else ""
    limit = f"over the limit of {float(percent):+g}%"
    return f"{total.figure} went from {before:,} to {after:,}{growth}, {limit}"


def diff_tables(diff: Diff, terminal: Terminal) -> Iterator[str]:
    totals = [
        [(total.figure, ""), (_total(total), tone), (_total_note(total), tone)]
        for total in diff.totals.changes
        for tone in [changes.tone(total)]
    ]
    yield from terminal.section("Totals", list(terminal.table(totals)))
    for name in LISTS:
        cells = [line for row in _listed(diff, name) for line in _cells(name, row, terminal)]
        lines = list(terminal.table(cells))
        if lines and name in diff.truncated:
            lines.append(terminal.paint("  and more, which a larger -n lists", "faint"))
        yield from terminal.section(_TITLES[name], lines)
    if not any(_listed(diff, name) for name in LISTS):
        yield from (NO_CHANGE, "")
    lines = list(terminal.problems(diff.problems[:_MOST_PROBLEMS]))
    if (rest := len(diff.problems) - _MOST_PROBLEMS) > 0:
        lines[-1] = f"  and {rest:,} more, which --json lists"
    yield from lines


def _cells(name: str, row: Row[Any], terminal: Terminal) -> Iterator[list[Cell]]:
    """A line for each thing that was measured. Only the first names the place."""
    place, code = terminal.place(row.path, _line(row)), _code(name, row)
    for change in changes.main_changes(row.changes):
        tone = changes.tone(change)
        figures = f"{changes.arrow(change):2}{changes.from_to(change)}"
        yield [(figures, tone), (changes.relative(change), tone), (place, "place"), (code, "")]
        place = code = ""


def diff_markdown(diff: Diff, roots: Sequence[Path], failures: Sequence[str]) -> Iterator[str]:
    """For a pull request. `failures` are the gates that failed."""
    yield from ("## Profile changes", "")
    for failure in failures:
        yield from (f"**Failed:** {inline((failure,))}", "")
    yield from ("| total | before → after | change |", "|---|---|---|")
    for total in diff.totals.changes:
        yield _table_row(total.figure, _total(total), _total_note(total))
    for name in LISTS:
        if rows := _listed(diff, name):
            yield from ("", f"### {_TITLES[name]}", "")
            yield from ("| before → after | change | where | code |", "|---|---|---|---|")
        for row in rows:
            place = Name(f"{relative(row.path, roots)}:{_line(row)}")
            where: tuple[str | Name, ...] = place, Name(_code(name, row))
            for change in changes.main_changes(row.changes):
                figures = changes.arrow(change) + changes.from_to(change)
                yield _table_row(figures, changes.relative(change), *where)
                where = "", ""
        if rows and name in diff.truncated:
            yield from ("", "Smaller changes are not listed.")
    if not any(_listed(diff, name) for name in LISTS):
        yield from ("", NO_CHANGE)
    if diff.problems:
        yield from ("", "### Problems", "")
    for problem in diff.problems[:_MOST_PROBLEMS]:
        place_of = (Name(relative(problem.path, roots)), ": ") if problem.path else ()
        yield f"- {inline((*place_of, problem.message))}"
    if (rest := len(diff.problems) - _MOST_PROBLEMS) > 0:
        yield f"- and {rest:,} more"


def _table_row(*cells: str | Name) -> str:
    """In a table, a bar ends the cell even inside a code span."""
    texts = (inline((c,)).replace("|", "\\|" if isinstance(c, Name) else "|") for c in cells)
    return f"| {' | '.join(texts)} |"


def change_rows(diff: Diff, roots: Sequence[Path], move: Mover) -> list[TreeRow]:
    """The totals, then the gains and the losses, with the largest first."""
    rows = [
        TreeRow(
            f"{total.figure} in all",
            changes.tone(total),
            changes.from_to(total),
            plain(changes.exact_row(total)),
            figure=_total_note(total).removeprefix(changes.arrow(total)),
        )
        for total in diff.totals.changes
    ]
    groups: dict[str, list[TreeRow]] = {tone: [] for tone in _GROUPS}
    named = [(name, row) for name in LISTS for row in _listed(diff, name)]
    for name, row in sorted(named, key=lambda pair: -pair[1].weight):
        tone = changes.tone(changes.leading(row.changes))
        groups[tone].append(_tree_row(name, row, roots, move))
    rows += [
        TreeRow(
            _GROUPS[tone], tone, f"{len(group):,}", children=tuple(group), expanded=tone != "noise"
        )
        for tone, group in groups.items()
        if group
    ]
    if problems := tuple(problem_row(p, roots) for p in diff.problems[:_MOST_PROBLEMS]):
        rows.append(TreeRow("Problems", "problem", f"{len(diff.problems):,}", children=problems))
    return rows


def _tree_row(name: str, row: Row[Any], roots: Sequence[Path], move: Mover) -> TreeRow:
    """Code that is gone, or was edited since, has no line to jump to."""
    line = move(row.path, row.after.line) if row.after else None
    lead = changes.leading(row.changes)
    place = printable(relative(row.path, roots)) + (f":{line}" if line else "")
    exact = [plain(changes.exact_row(change)) for change in row.changes]
    return TreeRow(
        _code(name, row),
        _ICONS[name],
        dotted((changes.relative(lead), printable(row.path.name) + (f":{line}" if line else ""))),
        "\n".join([clipped(printable(row.name or row.text), 500), *exact, place]),
        row.path if line else None,
        line,
        figure=changes.from_to(lead),
    )


def _listed(diff: Diff, name: str) -> list[Row[Any]]:
    """Lines leave out what other rows say already: a brace's count, and a site's allocations."""
    if name != "lines":
        return list(getattr(diff, name))
    sites = {(row.path, _line(row)) for row in diff.allocations}
    rows = [
        replace(row, changes=tuple(c for c in row.changes if c.figure not in ("bytes", "blocks")))
        if (row.path, _line(row)) in sites
        else row
        for row in diff.lines
    ]
    return [row for row in rows if row.changes and not repeats_its_block(row)]


def _code(name: str, row: Row[Any]) -> str:
    if name == "allocations":
        return printable(f"{brief(row.name or '')}: {clipped(row.text, 40)}")
    return printable(brief(row.name) if row.name else clipped(row.text))


def _line(row: Row[Any]) -> int:
    """For code that is gone, its line in the baseline."""
    entry = row.after or row.before
    return int(entry.line) if entry else 0


def _total(total: Change) -> str:
    return f"{total.before:,} → {total.after:,}"


def _total_note(total: Change) -> str:
    if total.before == total.after:
        return "unchanged"
    return changes.arrow(total) + (changes.relative(total) or "from nothing")
