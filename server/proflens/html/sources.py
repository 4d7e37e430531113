"""One source file's page. It is compressed, and source.js unpacks it only when it is opened."""

from __future__ import annotations

import json
import zlib
from base64 import b64encode
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import numpy as np

from profcore.report.columns import FileCounts
from profcore.report.covered import CoveredFile
from profcore.report.model import FileReport, LineReport
from proflens.present import changes, compose, heap
from proflens.present.heat import HOTTEST, heat_level, heat_levels
from proflens.present.plain import printable, relative
from proflens.present.words import Link, Name, Span, Strong


class Note(NamedTuple):
    """What the editor shows on a line."""

    label: str
    heat: int
    rows: list[list[Any]]  # The hover.
    change: str
    hints: Sequence[tuple[str, str]]  # Each with its tone.


def link_to(path: Path, line: int | None, roots: Sequence[Path]) -> str:
    name = quote(relative(path, roots), errors="surrogateescape")
    return f"#/{name}:{line}" if line else f"#/{name}"


def source_page(
    text: str, covered: CoveredFile | None, report: FileReport, roots: Sequence[Path]
) -> str:
    """A line of JSON and then the text. With an empty `report`, only `covered` is shown."""
    page = _columns(covered) if covered else {"lenses": {}}
    page["notes"] = _notes(report, roots)
    page["lenses"] |= compose.lenses(report)
    own = (*report.problems, *(covered.counts.problems if covered else ()))
    page["problems"] = [*{printable(p.message): None for p in own if p.path == report.path}]
    both = f"{json.dumps(page, separators=(',', ':'))}\n{text}"
    return b64encode(zlib.compress(both.encode("utf-8", "backslashreplace"), 1)).decode()


def _columns(covered: CoveredFile) -> dict[str, Any]:
    """A large program has millions of lines, so nothing is worded here for each one."""
    counts = covered.counts
    lines, taken, sides = covered.branches_by_line()
    values, which = np.unique(counts.counts, return_inverse=True)
    by_line = np.zeros(counts.lines.max(initial=0) + 1, np.int64)
    by_line[counts.lines] = which + 1
    ordered, level_of = values.tolist(), partial(heat_level, largest=int(values.max(initial=0)))
    return {
        "exact": counts.exact,
        # The distinct counts, as text because JavaScript's numbers are too short.
        "counts": [*map(str, ordered)],
        "heatStarts": [bisect_left(ordered, level, key=level_of) for level in range(HOTTEST + 1)],
        "which": by_line.tolist(),  # For each line its place among those, from 1. 0 for none.
        "withheld": covered.withheld.lines.tolist(),
        "partial": np.stack((lines, taken, sides), axis=1)[taken < sides].tolist(),
        "lenses": _lenses(counts),
    }


def _lenses(counts: FileCounts) -> dict[int, list[str]]:
    functions = counts.function_reports(np.arange(len(counts.names)))
    return compose.lenses(FileReport(counts.path, functions=functions))


def _notes(report: FileReport, roots: Sequence[Path]) -> dict[int, Note]:
    levels, lines = heat_levels(report), {line.line: line for line in report.lines}
    notes = {}
    for number in sorted({*lines, *(function.line for function in report.functions)}):
        line = lines.get(number) or LineReport(number)
        notes[number] = Note(
            compose.inline_label(line),
            levels.get(number, 0),
            [[_span(span, roots) for span in row] for row in compose.hover_rows(report, number)],
            changes.tone(changes.leading(line.changes)) if line.changes else "",
            [(printable(hint.label), hint.tone) for hint in heap.hints(line)],
        )
    return notes


def _span(span: Span, roots: Sequence[Path]) -> object:
    """Text, or an element's tag and text."""
    match span:
        case Name(text):
            return "code", printable(text)
        case Strong(text):
            return "strong", printable(text)
        case Link(text, path, line):
            return "a", printable(text), link_to(path, line, roots)
    return printable(span)
