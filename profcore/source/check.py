"""Check that a source file still has the text that a binary was compiled from.

Without a checksum, a binary knows only where each function's name is and where some of its tokens
start and end. The check does not parse. It asks that those positions are at the edges of tokens,
which an edit that moves code is unlikely to leave true.
"""

from __future__ import annotations

import re
from codecs import BOM_UTF8
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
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
# One position often fits by chance. So many lines in a row hardly ever do.
_LINES_THAT_PROVE_NO_SHIFT = 4

# A byte's *shape* is `w` in a word, a space in a blank, and `.` otherwise.
_SHAPES = re.sub(
    rb"[^\S\n]", b" ", re.sub(rb"\w", b"w", re.sub(rb"[^\w\s]", b".", bytes(range(256))))
)
# The shapes on the two sides of a token's start, and of its end.
AT_START = frozenset((b" w", b" .", b".w", b"..", b"w."))
AT_END = frozenset((b"w ", b". ", b".w", b"..", b"w."))

_NAME = re.compile(rb"[\w$\x80-\xff]+")
_COMMENT_LINE = re.compile(rb"\n[^\S\n]*//.*")
_MACRO_NAME = re.compile(rb"(\w{1,200})(\s*\()?")
_AFTER_NAME = re.compile(rb"\)?\s*(?:[(<\\]|$)")
_MACRO_USE = re.compile(rb"\b[A-Z][A-Z0-9_]+\s*\(|^\s*\w+\s*\([^()]*\)|^\s*#\[|!\s*[({\[]|\$\w")
_END_OF_OTHER_CODE = re.compile(rb"(?:;|^\s*\}|[;{]\s*\})\s*(?://.*)?\\?$")


class ExpectedToken(NamedTuple):
    """What a binary says is at one position. Columns count UTF-8 bytes from 1."""

    line: int
    column: int
    # "start": a token starts here. "end": one ends just before. "}": that brace ends just before.
    # "near": a position of the line table, which is a token's first byte, its last, or past a `}`.
    # "code": the line has some code, in any column.
    expects: Literal["start", "end", "}", "near", "code"]


@dataclass(slots=True)
class ExpectedFunction:
    """What a binary knows of the text of one function or macro."""

    binary: Binary
    name: str  # As shown to the user.
    line: int
    marks: Sequence[ExpectedToken] = ()
    identifier: str | None = None  # A word that must be on `line`.
    is_macro: bool = False
    is_matched: bool = False  # Its figures were carried over from an older text.

    @property
    def last_line(self) -> int:
        return max([self.line, *(mark.line for mark in self.marks)])


def mismatch(expected: ExpectedFunction, lines: Sequence[bytes]) -> str | None:
    """The first thing that does not fit, or None."""
    if expected.line > len(lines):
        return f"the file ends before line {expected.line}"
    if not _has_identifier(expected, lines):
        return f"its name is not on line {expected.line}"
    for mark in expected.marks:
        if not _fits(mark, lines):
            return f"line {mark.line} is not what was compiled"
    return None


def lines_in_doubt(expected: ExpectedFunction, lines: Sequence[bytes]) -> Collection[int]:
    """The only lines that a `mismatch` affects. Empty if the whole function may have moved.

    A macro affects its own lines, and not those that use it. In a function, a single line may
    differ if the code below it is still in place.
    """
    if expected.is_macro:
        return range(expected.line, expected.last_line + 1)
    differing = {mark.line for mark in expected.marks if not _fits(mark, lines)}
    if len(differing) != 1 or not _has_identifier(expected, lines):
        return ()
    below = [mark for mark in expected.marks if mark.line > min(differing)]
    has_closing_brace = any(mark.expects == "}" for mark in below)
    if has_closing_brace or len({mark.line for mark in below}) >= _LINES_THAT_PROVE_NO_SHIFT:
        return differing
    return ()


def without_columns(expected: ExpectedFunction) -> ExpectedFunction:
    """Expect only the lines of the line table.

    After -save-temps, distcc or Bison, its columns are those of the text that the compiler got.
    """
    marks = [m._replace(expects="code") if m.expects == "near" else m for m in expected.marks]
    return replace(expected, marks=marks)


def _has_identifier(expected: ExpectedFunction, lines: Sequence[bytes]) -> bool:
    if not expected.identifier:
        return True
    word = encode_name(expected.identifier)
    return expected.line <= len(lines) and _has_word(lines[expected.line - 1], word)


def _has_word(text: bytes, word: bytes) -> bool:
    """A pattern for each word would cost more to compile than all the rest of the check."""
    at = text.find(word)
    while at >= 0:
        if b"w" not in (text[:at][-1:] + text[at + len(word) :][:1]).translate(_SHAPES):
            return True
        at = text.find(word, at + 1)
    return False


def _fits(mark: ExpectedToken, lines: Sequence[bytes]) -> bool:
    if not 0 < mark.line <= len(lines):
        return False
    if mark.line > 1:
        return _fits_line(mark, lines[mark.line - 1])
    # clang counts a byte order mark as three columns, and rustc and GCC as none. An editor may also
    # have added or removed it.
    bare = lines[0].removeprefix(BOM_UTF8)
    return _fits_line(mark, bare) or _fits_line(mark, b"   " + bare)


def _fits_line(mark: ExpectedToken, text: bytes) -> bool:
    if mark.expects == "code":
        return bool(text.strip()) and not _is_in_comment_line(text, len(text))
    at = mark.column - 1
    if not 0 <= at <= len(text) or _is_in_comment_line(text, at):
        return False
    before = text[at - 1 : at] if at else b" "
    if mark.expects == "}":
        return before == b"}"
    shapes = (before + text[at : at + 2]).ljust(3).translate(_SHAPES)
    if mark.expects == "end":
        return shapes[:2] in AT_END
    if shapes[:2] in AT_START:
        return True
    return mark.expects == "near" and (shapes[1:] in (b"w ", b"w.") or before == b"}")


def _is_in_comment_line(text: bytes, at: int) -> bool:
    """A line that starts with `//` can also be the last of a string or of a block comment."""
    return text.lstrip().startswith(b"//") and b'"' not in text[:at] and b"*/" not in text[:at]


def expected_from_dwarf(
    binary: Binary,
    name: str,
    decl_line: int,
    positions: Iterable[tuple[int, int]],
    text: Text,
    *,
    is_named: bool = True,
) -> ExpectedFunction:
    """A function that is declared on `decl_line`, with code at these lines and columns.

    `is_named` is false where the compiler may have written the function itself.
    """
    word = _name_to_expect(name, decl_line, text) if is_named else None
    return ExpectedFunction(binary, name, decl_line, text.marks_at(positions), word)


def declaration_anchor(binary: Binary, name: str, line: int, text: Text) -> ExpectedFunction:
    """A function of which only the declaration's line is known."""
    return expected_from_dwarf(binary, name, line, (), text)


def _name_to_expect(name: str, line: int, text: Text) -> str | None:
    """A macro can make or replace a name, so it is expected only if the file declares it."""
    word = identifier(name)
    if word is None:
        return None
    raw, written = encode_name(word), text.line(line)
    if _has_word(written, raw):
        return word
    # GCC gives the line on which a qualified name starts. A backslash can split the name itself.
    continues = written.rstrip().endswith((b"::", b"\\"))
    if continues or _MACRO_USE.search(written[:MAX_LINE_BYTES]):
        return None
    others = map(text.line, text.lines_with(raw))
    is_elsewhere = any(_declares(each, raw) and each.lstrip()[:1] != b"#" for each in others)
    return word if is_elsewhere else None


class Text:
    """A source file's lines. A position is as in the coverage mapping: `line << LINE | column`."""

    def __init__(self, lines: Sequence[bytes]) -> None:
        self.lines = lines

    def line(self, number: int) -> bytes:
        return self.lines[number - 1] if 0 < number <= len(self.lines) else b""

    def at(self, position: int) -> bytes:
        column = position & COLUMN
        return self.line(position >> LINE)[column - 1 : column]

    def quote(self, start: int, end: int) -> str:
        """The text of a region, up to the end of its first line. An ellipsis replaces the rest."""
        first = (start & COLUMN) - 1
        if start == end:  # All code in a system header's macro is mapped to where its name starts.
            name = _MACRO_NAME.match(self.line(start >> LINE), max(first, 0))
            return f"{decode_name(name[1])}{'(…)' if name[2] else ''}" if name else "…"
        last = first + end - start
        text = self.line(start >> LINE)[first : min(last, first + MAX_QUOTE_BYTES)]
        if end >> LINE == start >> LINE and len(text) < MAX_QUOTE_BYTES:
            return decode_name(text)
        return text.decode(errors="ignore").rstrip("\\ \t") + " …"

    def marks_at(self, positions: Iterable[tuple[int, int]]) -> list[ExpectedToken]:
        """From the line table. rustc counts characters, so a column after non-ASCII is unusable."""
        return [
            ExpectedToken(line, column, "near")
            for line, column in positions
            if column and self.line(line)[: column - 1].isascii()
        ]

    def line_of_name(self, word: bytes, body_line: int) -> int | None:
        """The nearest line at or above a function's body that declares `word`."""
        for number in range(body_line, max(body_line - MAX_HEAD_LINES, 0), -1):
            text = self.line(number)
            if number < body_line and _END_OF_OTHER_CODE.search(text[-MAX_QUOTE_BYTES:]):
                break
            if word in text and _declares(text, word):
                return number
        return None

    def lines_with(self, word: bytes) -> list[int]:
        """The first lines on which `word` stands as a whole word."""
        return self._lines_by_word.get(word, [])[:MAX_NAMESAKES]

    @cached_property
    def shapes(self) -> bytes:
        """Each byte's shape, with a blank at both ends of each line. A `//` line is left empty."""
        padded = b"\n " + b" \n ".join(self.lines) + b" "
        return _COMMENT_LINE.sub(b"\n", padded).translate(_SHAPES)

    def holds_elsewhere(self, word: bytes, start: int, end: int) -> bool:
        """Whether a function named `word`, with a body of this extent, is on other lines."""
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
    def _lines_by_word(self) -> dict[bytes, list[int]]:
        """One pass serves all functions. A search for each would cost functions times lines."""
        index = defaultdict(list)
        for number, text in enumerate(self.lines, 1):
            for word in set(_NAME.findall(text)):
                index[word].append(number)
        return index


def _declares(text: bytes, word: bytes) -> bool:
    """Whether the line has `word` as a function's name. A call looks the same."""
    before, _, after = text.partition(word)
    while True:
        whole_word = not (before[-1:].isalnum() or before.endswith(b"_"))
        if whole_word and (_AFTER_NAME.match(after) or word == b"operator"):
            # Not in a comment, and not the target of a delegating constructor.
            return b"//" not in before and before.strip() != b":"
        if word not in after or len(before) > MAX_LINE_BYTES:
            return False
        skipped, _, after = after.partition(word)
        before += word + skipped
