"""What a coverage mapping says of the text of functions and macros."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE, Region
from profcore.source.check import ExpectedFunction, ExpectedToken, Text
from profcore.source.names import identifier
from profcore.wire.names import encode_name

if TYPE_CHECKING:
    from profcore.binary import Binary

_AFTER_WORD = re.compile(rb"(?<=\w)(?:\s|$)")
# In `Text.shapes`, what stands on both sides of the start of code, and of its end.
_AT_START = frozenset((b" w", b" .", b".w", b"..", b"w.", b"w "))
_AT_END = frozenset((b"w ", b"w.", b". ", b".w", b".."))


def function_anchor(
    binary: Binary, name: str, regions: Sequence[Region], text: Text
) -> ExpectedFunction:
    """Its line is that of the function's name, where the text shows one."""
    start = regions[0][0]
    code = [region for region in regions if region[2] <= EXPANSION]
    end = max([region[1] for region in code], default=start)
    # Marks are many. Where all plainly hold, the last is enough to say how far the function goes.
    plain = code and _lie_between_tokens(code, text)
    marks = [ExpectedToken(end >> LINE, end & COLUMN, "end")] if plain else _marks(code, text)
    if _closes_with_brace(code, end, text):
        marks.append(ExpectedToken(end >> LINE, end & COLUMN, "}"))
    word = identifier(name)
    if word is None:
        return ExpectedFunction(binary, name, start >> LINE, marks)
    if line := text.line_of_name(encode_name(word), start >> LINE):
        return ExpectedFunction(binary, name, line, marks)
    # A macro may have made the name, so its absence counts only if the function is seen elsewhere.
    moved = text.holds_elsewhere(encode_name(word), start, end)
    return ExpectedFunction(binary, name, start >> LINE, marks, word if moved else None)


def _lie_between_tokens(code: Sequence[Region], text: Text) -> bool:
    shapes = text.shapes
    try:
        for start, end, _, _ in code:
            first, last = start & COLUMN, end & COLUMN
            if (
                shapes[start >> LINE][first - 1 : first + 1] not in _AT_START
                or shapes[end >> LINE][last - 1 : last + 1] not in _AT_END
            ):
                return False
    except IndexError:
        return False
    return True


def _closes_with_brace(code: Sequence[Region], end: int, text: Text) -> bool:
    """A body that one region spans from a literal `{` does, unless a macro closes it."""
    ending = [region for region in code if region[1] == end]
    if not ending or text.at(ending[0][0]) != b"{" or ending[0][0] >> LINE == end >> LINE:
        return False
    last = text.at(end - 1)
    return not (last.isupper() or last == b")" or any(r[2] == EXPANSION for r in ending))


def macro_anchor(binary: Binary, regions: Sequence[Region], text: Text) -> ExpectedFunction:
    """The first region is the whole of the macro's body, or of a file that a function includes."""
    start, end, _, _ = regions[0]
    line = start >> LINE
    if start == 1 << LINE | 1:
        inner = [region for region in regions if start < region[0] and region[1] < end]
        return ExpectedFunction(binary, "included code", line, _marks(inner, text))
    continues = text.line(line - 1).rstrip().endswith(b"\\") or b"*/" in text.line(line)
    return ExpectedFunction(
        binary, "a macro", line, _marks(regions, text), None if continues else "define"
    )


def _marks(regions: Sequence[Region], text: Text) -> list[ExpectedToken]:
    """Code starts and ends with a token, but for the cases below. Gaps need not."""
    code = [region for region in regions if region[2] <= EXPANSION and region[0] < region[1]]
    marks = []
    # `= default` is mapped to its last letter.
    for start in {start for start, end, _, _ in code if end - start > 1}:
        line, column = start >> LINE, start & COLUMN
        # Code after a macro starts where the macro's name ends.
        after_name = _AFTER_WORD.match(text.line(line), column - 1)
        marks.append(ExpectedToken(line, column, "end" if after_name else "start"))
    # A token that a macro makes with # or ## ends wherever its own length takes it.
    pasting = text.pasting_lines
    ends = {region[1] for region in code if region[1] >> LINE not in pasting}
    marks += [ExpectedToken(end >> LINE, end & COLUMN, "end") for end in ends]
    marks.sort()
    return marks
