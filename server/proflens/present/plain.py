"""Words as plain text that cannot drive a terminal or reorder what stands around it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.problems import Problem

if TYPE_CHECKING:  # `merge` imports this module, and every millisecond of its start counts.
    from proflens.present.words import Row

# Controls but the tab, line separators, direction overrides, and bytes that were not UTF-8.
_UNPRINTABLE = "[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]"
_STRAY_BYTES = range(0xDC80, 0xDD00)


def printable(text: str) -> str:
    """Spell out every character that would act instead of showing."""
    return text if text.isprintable() else re.sub(_UNPRINTABLE, _spelled, text)


def _spelled(match: re.Match[str]) -> str:
    point = ord(match[0])
    return f"\\x{point & 0xFF:02x}" if point < 0x100 or point in _STRAY_BYTES else f"\\u{point:04x}"


def plain(row: Row) -> str:
    return printable("".join(span if isinstance(span, str) else span.text for span in row))


def dotted(parts: Iterable[str | None]) -> str:
    """The parts that are known, as in `1,001 calls · hot`."""
    return " · ".join(filter(None, parts))


def explained(problem: Problem) -> str:
    """The cause, then the remedy on a line of its own."""
    return "\n".join(map(printable, filter(None, (problem.message, *problem.remedy.split("\n")))))


def relative(path: Path, roots: Sequence[Path]) -> str:
    """`path` as seen from its root, whose name it keeps where there are several."""
    for root in roots:
        if path.is_relative_to(root) and path != root:
            return os.fspath(path.relative_to(root if len(roots) == 1 else root.parent))
    return os.fspath(path)
