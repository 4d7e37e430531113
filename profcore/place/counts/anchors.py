"""What a coverage mapping says about the text of a function or a macro, for `source.check`."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE, Region
from profcore.source.check import AT_START, ExpectedFunction, ExpectedToken, Text
from profcore.source.names import identifier
from profcore.wire.names import encode_name

if TYPE_CHECKING:
    from profcore.binary import Binary

_AFTER_WORD = re.compile(rb"(?<=\w)(?:\s|$)")
_BEFORE_NAME = re.compile(rb"\s*+[\w\[][^/]*[ :*&]")
# Code that follows a macro starts where the macro's name ends.
AT_REGION_START = AT_START | {b"w "}


def name_line(name: str, body_line: int, text: Text) -> int | None:
    """The line of a function's name, which the mapping lacks. A closure has that of its body."""
    # Most names stand just before the first parenthesis, both demangled and on the body's line.
    head = text.line(body_line).partition(b"(")[0]
    before = head.removesuffix(encode_name(name.partition("(")[0].rpartition(":")[2]))
    if len(before) < len(head) and _BEFORE_NAME.fullmatch(before):
        return body_line
    word = identifier(name)
    return text.line_of_name(encode_name(word), body_line) if word else body_line


def is_doctest(name: str, body_line: int, text: Text) -> bool:
    """rustdoc compiles an example as the crate `rust_out`, and maps it to the comment's file.

    Its columns are wrong and its last lines fall on the code below the comment, so leave it out.
    """
    return name.startswith("rust_out::") or (
        "rust_out::" in name and text.line(body_line).lstrip().startswith((b"//", b"*"))
    )


def function_anchor(
    binary: Binary, name: str, regions: Sequence[Region], text: Text
) -> ExpectedFunction:
    """Its `line` is the `name_line`."""
    start = regions[0][0]
    code = [region for region in regions if region[2] <= EXPANSION]
    end = max([region[1] for region in code], default=start)
    marks = _marks(code, text)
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


def macro_anchor(binary: Binary, regions: Sequence[Region], text: Text) -> ExpectedFunction:
    """The first region is the whole of the macro's body, or of a file that a function includes."""
    start, end, kind, _ = regions[0]
    line = start >> LINE
    if start == 1 << LINE | 1:
        inner = [region for region in regions if start < region[0] and region[1] < end]
        return ExpectedFunction(binary, "included code", line, _marks(inner, text))
    # An expansion alone may be no definition, but a macro's name passed to another macro.
    is_definition = kind != EXPANSION or len(regions) > 1
    continues = text.line(line - 1).rstrip().endswith(b"\\") or b"*/" in text.line(line)
    word = "define" if is_definition and not continues else None
    return ExpectedFunction(binary, "a macro", line, _marks(regions, text), word, is_macro=True)


def _closes_with_brace(code: Sequence[Region], end: int, text: Text) -> bool:
    """A body that one region spans from a literal `{` must, unless a macro closes it."""
    last = text.at(end - 1)
    if last == b"}":
        return True
    ending = [region for region in code if region[1] == end]
    if not ending or text.at(ending[0][0]) != b"{" or ending[0][0] >> LINE == end >> LINE:
        return False
    return not (last.isupper() or last == b")" or any(r[2] == EXPANSION for r in ending))


def _marks(regions: Sequence[Region], text: Text) -> list[ExpectedToken]:
    """Code starts and ends with a token, but for the cases below. Gaps need not."""
    code = [region for region in regions if region[2] <= EXPANSION and region[0] < region[1]]
    marks = []
    # `= default` is mapped to its last letter.
    for start in {start for start, end, _, _ in code if end - start > 1}:
        line, column = start >> LINE, start & COLUMN
        after_macro = _AFTER_WORD.match(text.line(line), column - 1)
        marks.append(ExpectedToken(line, column, "end" if after_macro else "start"))
    # A token that a macro makes with # or ## ends wherever its own length takes it.
    ends = {end for _, end, _, _ in code if b"#" not in text.line(end >> LINE).lstrip()[1:]}
    marks += [ExpectedToken(end >> LINE, end & COLUMN, "end") for end in ends]
    marks.sort()
    return marks
