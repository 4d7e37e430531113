"""Coverage in words: what `coverage` prints, and what the HTML report shares with it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from pathlib import Path

from profcore.place.counts.codes import NO_LINE_COUNTS
from profcore.problems import listed
from profcore.report.coverage import Coverage, FileCoverage, FolderCoverage, Tallies, Tally
from profcore.workspace.codes import NEVER_RAN
from proflens.present.numbers import counted
from proflens.present.plain import printable, relative
from proflens.present.terminal import Cell, Terminal

NO_COVERAGE = f"No code is built for coverage. {NO_LINE_COUNTS.remedy}"
_MOST_PROBLEMS = 10
_UNKNOWN = [("?", "faint"), ("", "")]


def percentage(tally: Tally, digits: int = 1) -> str:
    """Rounded down, so that it reaches a threshold only if the exact share does."""
    if not tally.total:
        return "–"
    if tally.covered in (0, tally.total):
        return "100%" if tally.covered else "0%"
    steps = tally.covered * 10 ** (digits + 2) // tally.total
    return f"{'' if steps else '<'}{max(steps, 1) / 10**digits:.{digits}f}%"


def fraction(tally: Tally) -> str:
    return f"{tally.covered:,}/{tally.total:,}" if tally.total else ""


def by_title(tallies: Tallies) -> dict[str, Tally | None]:
    return {
        "lines": tallies.lines,
        "branches": tallies.branches,
        "functions": tallies.functions,
        "MC/DC": tallies.mcdc,
    }


def recorded_titles(coverage: Coverage) -> list[str]:
    """The measures that any file has. rustc, for one, records no branches by default."""
    rows = [by_title(file.tallies) for file in coverage.files]
    titles = by_title(coverage.total)
    return [title for title in titles if any((t := row[title]) and t.total for row in rows)]


def withheld_note(lines: Tally) -> str:
    if not lines.withheld:
        return ""
    return f"Counts are withheld for {counted(lines.withheld, 'line')}, taken here as not covered."


def caveats(coverage: Coverage, roots: Sequence[Path]) -> str:
    """In brief, why code may be uncovered though no test missed it."""
    idle = [p.path for p in coverage.problems if p.code == NEVER_RAN.name and p.path]
    names = printable(listed([relative(path, roots) for path in idle]))
    never_ran = f"Not covered, for lack of runs: {names}." if idle else ""
    return f"{withheld_note(coverage.total.lines)} {never_ran}".strip()


def gate_message(lines: Tally, percent: Fraction) -> str:
    digits = next((n for n in range(1, 12) if (percent * 10**n).denominator == 1), 12)
    ran = f"{lines.covered:,} of {counted(lines.total, 'line')} ran"
    return f"{ran} ({percentage(lines, digits)}), under the limit of {float(percent):.12g}%"


def coverage_table(coverage: Coverage, terminal: Terminal, *, uncovered: bool) -> Iterator[str]:
    titles = recorded_titles(coverage)

    def row(tallies: Tallies, name: Cell) -> list[Cell]:
        cells: list[Cell] = []
        for tally in map(by_title(tallies).get, titles):
            tone = "good" if tally and tally.covered == tally.total > 0 else ""
            cells += [(percentage(tally), tone), (fraction(tally), "faint")] if tally else _UNKNOWN
        return [*cells, name]

    rows = [[cell for title in titles for cell in ((title, "strong"), ("", ""))] + [("", "")]]
    for entry in tree_order(coverage):
        name = terminal.place(entry.path)
        is_file = isinstance(entry, FileCoverage)
        rows.append(row(entry.tallies, (name, "place") if is_file else (f"{name}/", "strong")))
    rows.append(row(coverage.total, ("total", "strong")))
    if coverage.files:
        yield from (*terminal.table(rows, right=2 * len(titles)), "")
    else:
        yield from ("There are no lines with code to cover.", "")
    if note := withheld_note(coverage.total.lines):
        yield from (terminal.paint(note, "warning"), "")
    if uncovered:
        yield from terminal.section("Never ran", [*_uncovered(coverage.files, terminal)])
    lines = list(terminal.problems(coverage.problems[:_MOST_PROBLEMS]))
    if (rest := len(coverage.problems) - _MOST_PROBLEMS) > 0:
        lines[-1] = f"  and {rest:,} more, which --json lists"
    yield from lines


def tree_order(coverage: Coverage) -> Sequence[FileCoverage | FolderCoverage]:
    """The files, each folder before its own. One with a single entry would only repeat it."""
    entries: list[FileCoverage | FolderCoverage] = [*coverage.folders, *coverage.files]
    sizes: Counter[Path] = Counter(entry.path.parent for entry in entries)
    telling = (entry for entry in entries if sizes[entry.path] != 1)
    return sorted(telling, key=lambda entry: entry.path)


def _uncovered(files: Iterable[FileCoverage], terminal: Terminal) -> Iterator[str]:
    """A line for each range, in the form that terminals turn into a link."""
    for file in files:
        place = terminal.place(file.path)
        for first, last in file.uncovered:
            yield f"  {place}:{first}" + (f"-{last}" if last > first else "")
