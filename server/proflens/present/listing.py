"""A source file as `annotate` prints it."""

from __future__ import annotations

from collections.abc import Iterator, Set

from profcore.report.model import FileReport, LineReport
from profcore.wire.text import split_lines
from proflens.present import changes, compose, counts, heap, perf, samples
from proflens.present.heat import heat_levels
from proflens.present.numbers import short
from proflens.present.plain import plain, printable
from proflens.present.terminal import Terminal
from proflens.present.words import MATCHED_MARK

_BARS = "╎▏▎▍▌▋▊▉█"  # By level of heat, so that it shows without colour too.
_TAB_WIDTH = 4
_INLINED = "+"


def listing(
    report: FileReport, text: str, terminal: Terminal, *, hovers: bool, only: Set[int] | None = None
) -> Iterator[str]:
    """The whole file, or `only` these lines."""
    paint = terminal.paint
    source = split_lines(text.removesuffix("\n").removesuffix("\r")) if text else []
    lines = {line.line: line for line in report.lines}
    levels, lenses = heat_levels(report), compose.lenses(report)
    figures = _figures(report)
    digits, width = len(str(len(source))), max(map(len, figures.values()), default=0)
    margin = " " * (digits + width + 3)

    remark = "has changed since it was built" if report.source == "changed" else ""
    remark = remark if report.lines or report.functions else "has no numbers"
    yield f"{paint(terminal.place(report.path), 'strong')} {paint(remark, 'warning')}".rstrip()
    if width:
        has_totals = any(line.samples and line.samples.total_samples for line in report.lines)
        callees = "callees" if has_totals else "inlined callees"
        legend = f"   ({_INLINED} with {callees})" * (_INLINED in "".join(figures.values()))
        if any(MATCHED_MARK in figure for figure in figures.values()):
            legend += f"   ({MATCHED_MARK} matched from an older profile)"
        yield paint(f"{' ' * digits}{figures[0]}{legend}".rstrip(), "faint")
    shown = [n for n in range(1, len(source) + 1) if only is None or n in only]
    if only is not None and not shown:
        yield paint("No line is of that sort.", "faint")
    for number, previous in zip(shown, [0, *shown], strict=False):
        if previous and number > previous + 1:
            yield paint(f"{'⋮':>{digits}}", "faint")
        raw = source[number - 1]
        code = printable(raw.replace("\f", "").expandtabs(_TAB_WIDTH).rstrip())
        aside = margin + " " * (len(code) - len(code.lstrip()))
        if titles := lenses.get(number):
            yield aside + paint(" | ".join(titles), "place")
        level = levels.get(number)
        bar, style = (" ", "faint") if level is None else (_BARS[level], f"heat{level}")
        gutter = paint(f"{figures.get(number, ''):>{width}} {bar}", style)
        hints = _hints(lines[number], terminal) if number in lines else ""
        yield f"{paint(f'{number:>{digits}}', 'faint')}{gutter} {code}{hints}".rstrip()
        for problem in report.problems:
            if problem.line == number and problem.path == report.path:
                yield aside + paint(f"^ {printable(problem.message)}", "warning")
        for row in compose.hover_rows(report, number) if hovers else ():
            yield aside + paint(f"│ {plain(row)}", "faint")
    yield ""
    yield from terminal.problems(report.problems)


def _figures(report: FileReport) -> dict[int, str]:
    """Each line's count and samples, in a column each. Line 0 has the headings."""
    texts = dict.fromkeys((0, *(line.line for line in report.lines)), "")
    for heading, label in (("count", counts.inline_label), ("samples ", _samples)):
        if any(column := [label(line) or "" for line in report.lines]):
            width = max(map(len, (heading, *column)))
            for number, cell in zip(texts, (heading, *column), strict=True):
                texts[number] += f"  {cell:>{width}}"
    return texts


def _samples(line: LineReport) -> str | None:
    if not (found := line.samples) or found.inclusive_samples is None:
        return None
    if found.sample_event:
        return perf.costs(found)[0].percent + (_INLINED if perf.is_mostly_callees(found) else " ")
    inlined = " " if found.inclusive_samples == found.samples else _INLINED
    return f"{samples.mark(found)}{short(found.inclusive_samples)}{inlined}"


def _hints(line: LineReport, terminal: Terminal) -> str:
    if not (line.heap or line.changes):
        return ""
    hints = heap.hints(line)
    texts = [terminal.paint(f"◂ {printable(hint.label)}", hint.tone) for hint in hints]
    texts += (terminal.paint(*label) for label in changes.line_labels(line))
    return "".join(f"  {text}" for text in texts)
