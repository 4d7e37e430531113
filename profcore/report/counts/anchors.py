"""What a coverage mapping says of the text, and what the text says in return."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from profcore.binary.coverage.regions import COLUMN, EXPANSION, LINE, Region
from profcore.report.counts.names import identifier
from profcore.report.placer import Anchor, Mark
from profcore.wire.names import decode_name, encode_name

if TYPE_CHECKING:
    from profcore.binary import Binary

MAX_HEAD_LINES = 30  # From a function's name to its body.
MAX_NAMESAKES = 100  # Lines to try when looking for a function that moved.
MAX_QUOTE_BYTES = 200
MAX_LINE_BYTES = 2000  # Of a line, to search for a declaration.

_HASH = ord("#")
_AFTER_NAME = re.compile(rb"\)?\s*(?:[(<\\]|$)")
_MACRO_USE = re.compile(rb"\b[A-Z][A-Z0-9_]+\s*\(|^\s*\w+\s*\([^()]*\)|^\s*#\[|!\s*[({\[]|\$\w")
_AFTER_WORD = re.compile(rb"(?<=\w)(?:\s|$)")
_END_OF_OTHER_CODE = re.compile(rb"(?:;|^\s*\}|[;{]\s*\})\s*(?://.*)?\\?$")


_mark = partial(tuple.__new__, Mark)  # Marks are many, and this spares a call in Python.


class Text:
    """A source file's lines, addressed by the mapping's positions."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines
        self._lines_with: dict[bytes, list[int]] = {}

    def line(self, number: int) -> bytes:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else b""

    def at(self, position: int) -> bytes:
        column = position & COLUMN
        return self.line(position >> LINE)[column - 1 : column]

    def quote(self, start: int, end: int) -> str:
        """As far as the end of its first line. An ellipsis stands for the rest."""
        first = (start & COLUMN) - 1
        last = first + end - start
        text = self.line(start >> LINE)[first : min(last, first + MAX_QUOTE_BYTES)]
        if end >> LINE == start >> LINE and len(text) < MAX_QUOTE_BYTES:
            return decode_name(text)
        return text.decode(errors="ignore").rstrip("\\ \t") + " …"

    def line_of_name(self, word: bytes, body_line: int) -> int | None:
        """The mapping starts at the body, and the name is the nearest one above."""
        for number in range(body_line, max(body_line - MAX_HEAD_LINES, 0), -1):
            text = self.line(number)
            if number < body_line and _END_OF_OTHER_CODE.search(text[-MAX_QUOTE_BYTES:]):
                break
            if word in text and _declares(text, word):
                return number
        return None

    def lines_with(self, word: bytes) -> list[int]:
        if word not in self._lines_with:
            lines = enumerate(self.lines, 1) if word in self._whole else ()
            self._lines_with[word] = [n for n, text in lines if word in text][:MAX_NAMESAKES]
        return self._lines_with[word]

    @cached_property
    def pasting_lines(self) -> set[int]:
        return {
            n
            for n, text in enumerate(self.lines, 1)
            if _HASH in text and _HASH in text.lstrip()[1:]
        }

    def holds_elsewhere(self, word: bytes, start: int, end: int) -> bool:
        """Whether a function of this name and shape stands on other lines."""
        for name_line in self.lines_with(word):
            for body_line in range(name_line, name_line + MAX_HEAD_LINES):
                shift = body_line - (start >> LINE) << LINE
                text = self.line(body_line)
                opens_line = len(text) - len(text.lstrip()) == (start & COLUMN) - 1
                if (
                    self.at(end + shift - 1) == b"}"
                    and (self.at(start + shift) == b"{" or (opens_line and b"fn " in text))
                    and self.line_of_name(word, body_line) == name_line
                ):
                    return True
        return False

    @cached_property
    def _whole(self) -> bytes:
        return b"\n".join(self.lines)


def _declares(text: bytes, word: bytes) -> bool:
    before, _, after = text.partition(word)
    while True:
        whole_word = not (before[-1:].isalnum() or before.endswith(b"_"))
        if whole_word and (_AFTER_NAME.match(after) or word == b"operator"):
            # Neither a comment, nor a constructor that hands over to another.
            return b"//" not in before and before.strip() != b":"
        if word not in after or len(before) > MAX_LINE_BYTES:
            return False
        skipped, _, after = after.partition(word)
        before += word + skipped


def function_anchor(binary: Binary, name: str, regions: Sequence[Region], text: Text) -> Anchor:
    """Its line is that of the function's name, where the text shows one."""
    start = regions[0][0]
    end = max([region[1] for region in regions if region[2] <= EXPANSION], default=start)
    marks = _marks(regions, text)
    if _closes_with_brace(regions, end, text):
        marks.append(Mark(end >> LINE, end & COLUMN, "}"))
    word = identifier(name)
    if word is None:
        return Anchor(binary, name, start >> LINE, marks)
    if line := text.line_of_name(encode_name(word), start >> LINE):
        return Anchor(binary, name, line, marks)
    # A macro may have made the name, so its absence counts only if the function is seen elsewhere.
    moved = text.holds_elsewhere(encode_name(word), start, end)
    return Anchor(binary, name, start >> LINE, marks, word if moved else None)


def _closes_with_brace(regions: Sequence[Region], end: int, text: Text) -> bool:
    """A body that one region spans from a literal `{` does, unless a macro closes it."""
    ending = [region for region in regions if region[1] == end and region[2] <= EXPANSION]
    if not ending or text.at(ending[0][0]) != b"{" or ending[0][0] >> LINE == end >> LINE:
        return False
    last = text.at(end - 1)
    return not (last.isupper() or last == b")" or any(r[2] == EXPANSION for r in ending))


def declaration_anchor(binary: Binary, name: str, line: int, text: Text) -> Anchor:
    """DWARF gives the line of the name, or of the macro that made the name."""
    word = identifier(name)
    if word is None or _MACRO_USE.search(text.line(line)[:MAX_LINE_BYTES]):
        return Anchor(binary, name, line)
    # A macro can also rename it, so only a name that stands somewhere must stand here.
    raw = encode_name(word)
    is_written = raw in text.line(line) or any(
        _declares(text.line(number), raw) and not text.line(number).lstrip().startswith(b"#")
        for number in text.lines_with(raw)
    )
    return Anchor(binary, name, line, (), word if is_written else None)


def macro_anchor(binary: Binary, regions: Sequence[Region], text: Text) -> Anchor:
    """The first region is the whole of the macro's body, or of a file that a function includes."""
    start, end, _, _ = regions[0]
    line = start >> LINE
    if start == 1 << LINE | 1:
        inner = [region for region in regions if start < region[0] and region[1] < end]
        return Anchor(binary, "included code", line, _marks(inner, text))
    continues = text.line(line - 1).rstrip().endswith(b"\\") or b"*/" in text.line(line)
    return Anchor(binary, "a macro", line, _marks(regions, text), None if continues else "define")


def _marks(regions: Sequence[Region], text: Text) -> list[Mark]:
    """Code starts and ends with a token, but for the cases below. Gaps need not."""
    code = [region for region in regions if region[2] <= EXPANSION and region[0] < region[1]]
    marks = []
    # `= default` is mapped to its last letter.
    for start in {start for start, end, _, _ in code if end - start > 1}:
        line, column = start >> LINE, start & COLUMN
        # Code after a macro starts where the macro's name ends.
        after_name = _AFTER_WORD.match(text.line(line), column - 1)
        marks.append(_mark((line, column, "end" if after_name else "start")))
    # A token that a macro makes with # or ## ends wherever its own length takes it.
    pasting = text.pasting_lines
    ends = {region[1] for region in code if region[1] >> LINE not in pasting}
    marks += [_mark((end >> LINE, end & COLUMN, "end")) for end in ends]
    marks.sort()
    return marks
