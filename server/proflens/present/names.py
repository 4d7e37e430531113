"""Function names that fit a row. A template's may run to thousands of characters."""

from __future__ import annotations

from profcore.source.names import outline

_LONGEST = 60
_LONGEST_OUTLINE = 32


def brief(name: str) -> str:
    """A long name loses its arguments, and then its outer scopes: `…::lexer::get`."""
    if len(name) <= _LONGEST:
        return name
    scopes = outline(name).split("::")
    dropped = 0
    while len(scopes) - dropped > 2 and len("::".join(scopes[dropped:])) > _LONGEST_OUTLINE:
        dropped += 1
    return clipped("::".join(["…"] * bool(dropped) + scopes[dropped:]))


def clipped(text: str, width: int = _LONGEST) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
