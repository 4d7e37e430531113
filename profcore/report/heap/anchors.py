"""Checking that the text at each allocating call is still what was compiled."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from profcore.binary.demangle import display_name
from profcore.report.anchors import Text, declaration_anchor
from profcore.report.heap.places import Function, Spot
from profcore.report.names import is_constructor
from profcore.report.placer import Anchor, Mark, SourceText


def changed_lines(spots: Iterable[Spot], source: SourceText) -> set[int]:
    """The lines of each function that does not fit the text."""
    by_function: dict[Function, list[Spot]] = defaultdict(list)
    for spot in spots:
        for function in spot.functions:
            by_function[function].append(spot)
    text = Text(source.lines)
    return {
        spot.line
        for function, own in by_function.items()
        if not source.fits(_anchor(function, own, text))
        for spot in own
    }


def _anchor(function: Function, spots: Sequence[Spot], text: Text) -> Anchor:
    binary, symbol, line = function
    name = display_name(symbol)
    marks = [Mark(spot.line, spot.column, "start") for spot in spots if spot.column]
    # What the compiler writes for a class makes its calls on a line that need not name it.
    may_be_implicit = ("operator" in name or is_constructor(name)) and any(
        spot.line == line for spot in spots
    )
    if line is None or may_be_implicit:
        return Anchor(binary, name, line or spots[0].line, marks)
    return replace(declaration_anchor(binary, name, line, text), marks=marks)
