"""Check a file's text against the regions that an index has in it. No profile affects this."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE, Region
from profcore.binary.coverage.tables import Array, Regions, take
from profcore.place.base import SourceText
from profcore.place.counts.anchors import (
    AT_REGION_START,
    function_anchor,
    is_doctest,
    macro_anchor,
    name_line,
)
from profcore.place.counts.figures import NameLines
from profcore.place.counts.index import FileBodies
from profcore.source.check import AT_END, ExpectedFunction, Text, mismatch
from profcore.wire.arrays import offsets_of, run_starts, spread

if TYPE_CHECKING:
    from profcore.binary import Binary


def _pair_table(pairs: Iterable[bytes]) -> Array:
    table = np.zeros(1 << 16, bool)
    table[[int.from_bytes(pair, "little") for pair in pairs]] = True
    return table


_BRACE = ord("}")
_AT_START, _AT_END = _pair_table(AT_REGION_START), _pair_table(AT_END)


class TextFit:
    """Copies that have the same regions are checked once, as one *shape*.

    Most functions plainly fit, which shows on arrays. Only the others go through `source.check`.
    """

    def __init__(
        self, shown: FileBodies, file: int, text: Text, binary: Binary, is_verified: bool
    ) -> None:
        """`binary` is any that holds the file. If checksums verify the text, all of it fits."""
        self._is_verified = is_verified
        self._catalog, self._regions = shown.catalog, shown.mappings.regions
        self._text, self._binary = text, binary
        rows = shown.of_file(file)
        bodies = take(shown.mappings.bodies, rows)
        is_main = self._catalog.functions.main_body[bodies.function] == rows
        # The uses of a macro differ by their arguments, but they all have its first region.
        start, end = (self._regions[n][bodies.first_region].view(np.uint64) for n in (1, 2))
        keys = np.where(is_main, bodies.shape, start * np.uint64(0x9E3779B97F4A7C15) + end)
        _, examples, self._shape_of = np.unique(keys, return_index=True, return_inverse=True)
        self._functions, self._shapes = bodies.function, take(bodies, examples)
        self._is_main = is_main[examples]

        self._doubtful: dict[int, ExpectedFunction] = {}
        lines, is_example = self._find_names((start[examples] >> LINE).tolist())
        self.doctests = self._functions[is_example[self._shape_of]]
        own = run_starts(self._functions)
        own[self._functions[own].searchsorted(self._functions[is_main])] = np.flatnonzero(is_main)
        self.name_lines = NameLines(lines[self._shape_of[own]], len(text.lines))

    def misfits(self, source: SourceText, held: Iterable[tuple[Binary, Array]]) -> list[Array]:
        """For each binary and its functions, those that `source` says do not fit."""
        return [self._misfits_of(source, *each) for each in held]

    def _misfits_of(self, source: SourceText, binary: Binary, held: Array) -> Array:
        asked = range(len(self._is_main)) if source.has_other_text(binary) else self._doubtful
        if not asked:
            return held[:0]
        present = set(self._shape_of[np.isin(self._functions, held)].tolist())
        present -= set(self._shape_of[np.isin(self._functions, self.doctests)].tolist())
        refused = [
            shape
            for shape in sorted(present.intersection(asked))
            if not source.matches_source(replace(self._anchor(shape), binary=binary))
        ]
        return self._functions[np.isin(self._shape_of, refused)]

    def _find_names(self, lines: list[int]) -> tuple[Array, Array]:
        """Each shape's line, and whether it is a doctest. Notes the shapes that may not fit."""
        text, names = self._text, self._catalog.names
        is_example = np.zeros(len(lines), bool)
        are_plain = self._is_main.tolist() if self._is_verified else self._plain_shapes()
        for shape, function in enumerate(self._shapes.function.tolist()):
            name, body_line = names[function], lines[shape]
            if are_plain[shape] and (line := name_line(name, body_line, text)):
                lines[shape] = line
            elif is_doctest(name, body_line, text):
                is_example[shape] = True
            elif not self._is_verified:
                anchor = self._anchor(shape)
                lines[shape] = anchor.line
                if mismatch(anchor, text.lines):
                    self._doubtful[shape] = anchor
        return np.array(lines, np.int32), is_example

    def _plain_shapes(self) -> list[bool]:
        """Whether each is a function whose code lies between tokens, and ends with a brace."""
        shapes, lines = self._shapes, self._text.lines
        regions = take(self._regions, spread(shapes.first_region, shapes.regions))
        firsts, is_code = offsets_of(shapes.regions)[:-1], regions.kind <= EXPANSION
        fits = np.logical_and.reduceat(_lie_between_tokens(regions, self._text) | ~is_code, firsts)
        ends = np.maximum.reduceat(regions.end * is_code, firsts)
        columns = fits & self._is_main & (ends > 0), (ends >> LINE) - 1, (ends & COLUMN) - 2
        return [
            is_plain and lines[line][column] == _BRACE
            for is_plain, line, column in zip(*(each.tolist() for each in columns), strict=True)
        ]

    def _anchor(self, shape: int) -> ExpectedFunction:
        if shape in self._doubtful:
            return self._doubtful[shape]
        first = self._shapes.first_region.item(shape)
        columns = take(self._regions, slice(first, first + self._shapes.regions.item(shape)))[1:]
        regions: list[Region] = list(zip(*(column.tolist() for column in columns), strict=True))
        if not self._is_main[shape]:
            return macro_anchor(self._binary, regions, self._text)
        name = self._catalog.names[self._shapes.function.item(shape)]
        return function_anchor(self._binary, name, regions, self._text)


def _lie_between_tokens(regions: Regions, text: Text) -> Array:
    """For each region, whether it starts and ends at the edge of a token."""
    shapes = text.shapes + b"\n\n"
    breaks = np.flatnonzero(np.frombuffer(shapes, np.uint8) == ord("\n"))
    pairs: Array = np.ndarray(len(shapes) - 1, "<u2", shapes, strides=(1,))

    def pairs_at(positions: Array) -> Array:
        """A position outside the text gets a line break, which is at no token's edge."""
        lines = positions >> LINE
        first, last = breaks.take(lines - 1, mode="clip"), breaks.take(lines, mode="clip")
        return pairs.take(np.minimum(first + (positions & COLUMN), last), mode="clip")

    return _AT_START[pairs_at(regions.start)] & _AT_END[pairs_at(regions.end)]
