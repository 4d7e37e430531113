"""What a coverage mapping says of the text, and what the text says in return."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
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

_AFTER_NAME = re.compile(rb"\)?\s*(?:[(<\\]|$)")
_MACRO_USE = re.compile(rb"\b[A-Z][A-Z0-9_]+\s*\(|^\s*\w+\s*\([^()]*\)|^\s*#\[|!\s*[({\[]|\$\w")
_END_OF_OTHER_CODE = re.compile(rb"(?:;|^\s*\}|[;{]\s*\})\s*(?://.*)?\\?$")


class Text:
    """A source file's lines, addressed by the mapping's positions."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines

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

    def mentions(self, word: bytes) -> bool:
        return word in self._whole

    def holds_elsewhere(self, word: bytes, start: int, end: int) -> bool:
        """Whether a function of this name and shape stands on other lines."""
        if not self.mentions(word):
            return False
        named = [number for number, text in enumerate(self.lines, 1) if word in text]
        for name_line in named[:MAX_NAMESAKES]:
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
        if word not in after or len(before) > 10 * MAX_QUOTE_BYTES:
            return False
        skipped, _, after = after.partition(word)
        before += word + skipped


def function_anchor(binary: Binary, name: str, regions: Sequence[Region], text: Text) -> Anchor:
    """Its line is that of the function's name, where the text shows one."""
    start = regions[0][0]
    end = max([region[1] for region in regions if region[2] <= EXPANSION], default=start)
    marks = _marks(regions)
    word = identifier(name)
    if word is None:
        return Anchor(binary, name, start >> LINE, marks)
    if line := text.line_of_name(encode_name(word), start >> LINE):
        return Anchor(binary, name, line, marks)
    # A macro may have made the name, so its absence counts only if the function is seen elsewhere.
    moved = text.holds_elsewhere(encode_name(word), start, end)
    return Anchor(binary, name, start >> LINE, marks, word if moved else None)


def declaration_anchor(binary: Binary, name: str, line: int, text: Text) -> Anchor:
    """DWARF gives the line of the name, or of the macro that made the name."""
    word = identifier(name)
    by_macro = _MACRO_USE.search(text.line(line)) or not text.mentions(encode_name(word or ""))
    return Anchor(binary, name, line, (), None if by_macro else word)


def macro_anchor(binary: Binary, regions: Sequence[Region]) -> Anchor:
    return Anchor(binary, "a macro", regions[0][0] >> LINE, _marks(regions))


def _marks(regions: Sequence[Region]) -> list[Mark]:
    """Code starts and ends with a token. Gaps and skipped text need not."""
    marks = []
    for start, end, kind, _ in regions:
        if kind <= EXPANSION and start < end:
            # `= default` is mapped to its last letter.
            if end - start > 1:
                marks.append(Mark(start >> LINE, start & COLUMN, "start"))
            marks.append(Mark(end >> LINE, end & COLUMN, "end"))
    return marks
