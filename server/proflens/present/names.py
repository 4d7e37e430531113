"""Function names that fit a row. A template's may run to thousands of characters."""

from __future__ import annotations

import string
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from profcore.source.names import outline

_LONGEST = 60
_LONGEST_OUTLINE = 32
_LONGEST_DIFFERENCE = 24
_WORD_CHARACTERS = string.ascii_letters + string.digits + "_"


def brief(name: str) -> str:
    """A long name loses its arguments, and then its outer scopes: `…::lexer::get`."""
    if len(name) <= _LONGEST:
        return name
    scopes = outline(name).split("::")
    dropped = 0
    while len(scopes) - dropped > 2 and len("::".join(scopes[dropped:])) > _LONGEST_OUTLINE:
        dropped += 1
    return clipped("::".join(["…"] * bool(dropped) + scopes[dropped:]))


def told_apart(names: Sequence[str]) -> list[str]:
    """Brief names. Where those of two functions are alike, each adds the part that differs."""
    labels = {name: brief(name) for name in names}
    alike = defaultdict(list)
    for name, label in labels.items():
        alike[label].append(name)
    for label, group in alike.items():
        for name in group if len(group) > 1 else ():
            labels[name] = f"{label} […{_difference(name, group)}]"
    return [labels[name] for name in names]


def _difference(name: str, others: Sequence[str]) -> str:
    """The text of `name` from each word at which it parts from one of the others."""
    shared = (
        name[: sum(takewhile(bool, map(eq, name, other)))] for other in others if other != name
    )
    starts = sorted({len(prefix.rstrip(_WORD_CHARACTERS)) for prefix in shared})
    parts, end = [], 0
    for start in starts:
        if start + _LONGEST_DIFFERENCE // 2 > end:
            end = start + _LONGEST_DIFFERENCE
            parts.append(name[start:end])
    return "…".join(parts) + "…" * (end < len(name))


def clipped(text: str, width: int = _LONGEST) -> str:
    return text if len(text) <= width else f"{text[: width - 1]}…"
