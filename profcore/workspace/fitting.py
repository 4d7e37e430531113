"""Whether what a binary knows of a function still fits the text."""

from __future__ import annotations

import re
from collections.abc import Sequence

from profcore.report.placer import Anchor, Mark
from profcore.wire.names import encode_name

_WORD = frozenset(b"0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ")
_BLANK = frozenset(b" \t\f\v")


def misfit(anchor: Anchor, lines: Sequence[bytes]) -> str | None:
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


def _holds(mark: Mark, text: bytes) -> bool:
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
