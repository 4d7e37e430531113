"""Check that a source file still has the text that a binary was compiled from."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, NamedTuple

from profcore.binary.coverage.regions import COLUMN, LINE
from profcore.source.names import identifier
from profcore.wire.names import decode_name, encode_name

if TYPE_CHECKING:
    from profcore.binary import Binary

MAX_HEAD_LINES = 30  # From a function's name to its body.
MAX_NAMESAKES = 100  # Lines to try when looking for a function that moved.
MAX_QUOTE_BYTES = 200
MAX_LINE_BYTES = 2000  # Of a line, to search for a declaration.

_HASH = ord("#")
_SHAPES = re.sub(
    rb"[^\S\n]", b" ", re.sub(rb"\w", b"w", re.sub(rb"[^\w\s]", b".", bytes(range(256))))
)
_COMMENT_LINE = re.compile(rb"\n[^\S\n]*//.*")
_MACRO_NAME = re.compile(rb"(\w{1,200})(\s*\()?")
_AFTER_NAME = re.compile(rb"\)?\s*(?:[(<\\]|$)")
_MACRO_USE = re.compile(rb"\b[A-Z][A-Z0-9_]+\s*\(|^\s*\w+\s*\([^()]*\)|^\s*#\[|!\s*[({\[]|\$\w")
_END_OF_OTHER_CODE = re.compile(rb"(?:;|^\s*\}|[;{]\s*\})\s*(?://.*)?\\?$")


class ExpectedToken(NamedTuple):
    """What a binary says stands at one place. Columns count UTF-8 bytes from 1."""

    line: int
    column: int
    # "start": a token starts here. "end": one ends just before. "{" and "}": that brace does.
    expects: Literal["start", "end", "{", "}"]


@dataclass(slots=True)
class ExpectedFunction:
    """What a binary knows of one function's (or macro's) text, to tell whether it changed."""

    binary: Binary
    name: str  # As shown to the user.
    line: int
    marks: Sequence[ExpectedToken] = ()
    identifier: str | None = None  # A word that must stand on `line`, where that is certain.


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
        if start == end:  # All code in a system header's macro is mapped to where its name starts.
            name = _MACRO_NAME.match(self.line(start >> LINE), max(first, 0))
            return f"{decode_name(name[1])}{'(…)' if name[2] else ''}" if name else "…"
        last = first + end - start
        text = self.line(start >> LINE)[first : min(last, first + MAX_QUOTE_BYTES)]
        if end >> LINE == start >> LINE and len(text) < MAX_QUOTE_BYTES:
            return decode_name(text)
        return text.decode(errors="ignore").rstrip("\\ \t") + " …"

    def marks_at(self, places: Iterable[tuple[int, int]]) -> list[ExpectedToken]:
        """From DWARF's lines and columns. rustc counts characters, and returns just past a `}`."""
        marks = []
        for line, column in places:
            before = self.line(line)[: column - 1]
            if column and before.isascii():
                marks.append(
                    ExpectedToken(line, column, "end" if before.endswith(b"}") else "start")
                )
        return marks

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

    @cached_property
    def shapes(self) -> list[bytes]:
        """By line and column: `w` in a word, a space in a blank or a line of comment, else `.`."""
        padded = b"\n " + b" \n ".join(self.lines) + b" "
        return _COMMENT_LINE.sub(b"\n", padded).translate(_SHAPES).split(b"\n")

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


def declaration_anchor(binary: Binary, name: str, line: int, text: Text) -> ExpectedFunction:
    """DWARF gives the line of the name, or of the macro that made the name."""
    word = identifier(name)
    if word is None or _MACRO_USE.search(text.line(line)[:MAX_LINE_BYTES]):
        return ExpectedFunction(binary, name, line)
    # A macro can also rename it, so only a name that stands somewhere must stand here.
    raw = encode_name(word)
    is_written = raw in text.line(line) or any(
        _declares(text.line(number), raw) and not text.line(number).lstrip().startswith(b"#")
        for number in text.lines_with(raw)
    )
    return ExpectedFunction(binary, name, line, (), word if is_written else None)


_WORD = frozenset(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_BLANK = frozenset(b" \t\f\v")


def mismatch(anchor: ExpectedFunction, lines: Sequence[bytes]) -> str | None:
    """The first thing that does not fit, or None."""
    if anchor.line > len(lines):
        return f"the file ends before line {anchor.line}"
    if anchor.identifier:
        word = rb"(?<!\w)" + re.escape(encode_name(anchor.identifier)) + rb"(?!\w)"
        if not re.search(word, lines[anchor.line - 1]):
            return f"its name is not on line {anchor.line}"
    for mark in anchor.marks:
        if not (0 < mark.line <= len(lines) and _holds(mark, lines[mark.line - 1])):
            return f"line {mark.line} is not what was compiled"
    return None


def _holds(mark: ExpectedToken, text: bytes) -> bool:
    boundary = mark.column - 1
    inside = boundary if mark.expects in ("start", "{") else boundary - 1
    if not 0 <= inside < len(text):
        return False
    if mark.expects in ("{", "}"):
        return text[inside] == ord(mark.expects)
    splits_word = 0 < boundary < len(text) and {text[boundary - 1], text[boundary]} <= _WORD
    return text[inside] not in _BLANK and not splits_word and not _in_comment_line(text)


def _in_comment_line(text: bytes) -> bool:
    return text.lstrip().startswith(b"//")
