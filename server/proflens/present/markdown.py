"""Words as plain Markdown, in which nothing from a profile becomes markup."""

from __future__ import annotations

import re
from collections.abc import Iterable

from proflens.present.plain import printable
from proflens.present.words import Link, Name, Row, Span, Strong

# Punctuation that starts markup or a bare link. A `<` before a digit, as in `<0.1%`, does not.
_MARKUP = re.compile(r"[\\`*_\[\]|~&$@]|<(?![\d\s])|:(?=//)|(?<=www)\.")
_INDENT = re.compile(r"^ +")


def markdown(rows: Iterable[Row]) -> str:
    """One line for each row."""
    return "  \n".join(map(inline, rows))


def inline(row: Row) -> str:
    text = "".join(map(_span, row))
    return _INDENT.sub(lambda blanks: "\N{NO-BREAK SPACE}" * len(blanks[0]), text)


def _span(span: Span) -> str:
    match span:
        case Name(text):
            return _code(printable(text))
        case Strong(text):
            return f"**{_escaped(text)}**"
        case Link(text, path, line):
            return f"[{_escaped(text)}]({path.as_uri()}#L{line})"
    return _escaped(span)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text))


def _code(text: str) -> str:
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"
