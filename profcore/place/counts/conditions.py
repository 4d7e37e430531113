"""One file's conditions with their text: as written, and at the uses of macros that hold them."""

from __future__ import annotations

import re
from collections.abc import Iterator

import numpy as np

from profcore.binary.coverage.regions import COLUMN, LINE, WRAPPED
from profcore.binary.coverage.tables import NONE, Array, Branches, take
from profcore.place.counts.figures import Figures
from profcore.place.counts.index import FileBodies, branches_of, repeats_of, same_conditions
from profcore.report.columns import ABSENT, FileCounts
from profcore.report.model import Condition
from profcore.source.check import MAX_QUOTE_BYTES, Text
from profcore.wire.arrays import Ragged

_SWITCH = re.compile(rb"\bswitch\s*\((?:[^;{}]*;)?\s*$")


class Sides:
    """For each of some conditions, the slots that add up to how often it was true, and false."""

    def __init__(self, branches: Branches, conditions: Array) -> None:
        order, sizes = np.argsort(conditions, kind="stable"), np.bincount(conditions)
        self._sides = [Ragged(side[order], sizes) for side in (branches.true, branches.false)]

    def counts(self, figures: Figures) -> list[tuple[int, int]]:
        return list(zip(*(figures.sums(side).tolist() for side in self._sides), strict=True))


class FileConditions:
    """The work that no profile affects."""

    def __init__(self, shown: FileBodies, text: Text) -> None:
        """`shown` has one file."""
        branches, owners = branches_of(shown.mappings, shown.rows)
        written = take(branches, same_conditions(branches, np.zeros_like(owners))[1])
        self._lines = written.start >> LINE  # These are the rows of the index's conditions.
        spans = zip(written.start.tolist(), written.end.tolist(), strict=True)
        self._texts = [_quote(text, *span) for span in spans]
        self._uses, self._sides_at_uses = _at_macro_uses(shown, text)

    def written(self, counts: FileCounts) -> dict[int, tuple[Condition, ...]]:
        """By line, from left to right."""
        rows = np.flatnonzero(np.isin(self._lines, counts.condition_lines, kind="table")).tolist()
        convert = int if counts.exact else bool
        true, false = (
            [None if count == ABSENT else convert(count) for count in side.tolist()]
            for side in (counts.true, counts.false)
        )
        conditions = map(Condition, [self._texts[row] for row in rows], true, false)
        return _by_line(zip(counts.condition_lines.tolist(), conditions, strict=True))

    def at_macro_uses(self, figures: Figures, exact: bool) -> dict[int, tuple[Condition, ...]]:
        """Each goes by the macro's name. A line with a negative or withheld count is left out."""
        convert = int if exact else bool
        rows = list(zip(self._uses, self._sides_at_uses.counts(figures), strict=True))
        unsound = {line for (line, _), sides in rows if max(sides) >= WRAPPED}
        return _by_line(
            (line, Condition(text, convert(true), convert(false)))
            for (line, text), (true, false) in rows
            if line not in unsound
        )


def _by_line(conditions: Iterator[tuple[int, Condition]]) -> dict[int, tuple[Condition, ...]]:
    lines: dict[int, list[Condition]] = {}
    for line, condition in conditions:
        lines.setdefault(line, []).append(condition)
    return {line: tuple(found) for line, found in lines.items()}


def _at_macro_uses(shown: FileBodies, text: Text) -> tuple[list[tuple[int, str]], Sides]:
    """The line and text of the use that leads to each condition in a macro, but for constants."""
    bodies, main_bodies = shown.mappings.bodies, shown.catalog.functions.main_body
    is_here = np.zeros(len(main_bodies), bool)
    is_here[bodies.function[shown.rows[main_bodies[bodies.function[shown.rows]] == shown.rows]]] = (
        True
    )
    macros = np.flatnonzero(is_here[bodies.function] & (bodies.parent != NONE))
    branches, _ = branches_of(shown.mappings, macros)
    repeats = repeats_of(branches)
    varies = (branches.true != NONE) & (branches.false != NONE)
    branches, repeats = take(branches, varies), repeats[varies]

    # A condition is known by the route to it: where each macro is used, from the outermost in.
    parents, use_starts = bodies.parent.tolist(), bodies.use_start.tolist()
    keys = []
    for body, *place in zip(*(c.tolist() for c in (*branches[:3], repeats)), strict=True):
        route = []
        while parents[body] != NONE:
            route.append(use_starts[body])
            outermost, body = body, parents[body]
        keys.append((*reversed(route), *place, bodies.use_end.item(outermost)))
    numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
    uses = [(key[0] >> LINE, _quote(text, key[0], key[-1])) for key in numbers]
    return uses, Sides(branches, np.array([numbers[key] for key in keys], np.int64))


def _quote(text: Text, start: int, end: int) -> str:
    quoted, line = text.quote(start, end), text.line(start >> LINE)
    if b"switch" in line and _SWITCH.search(line[: (start & COLUMN) - 1][-MAX_QUOTE_BYTES:]):
        return f"switch ({quoted})"
    return quoted
