"""A text, and the functions that were found not to fit it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Any

from profcore.binary import Binary
from profcore.problems import Problem
from profcore.source.check import ExpectedFunction, mismatch
from profcore.source.codes import SOURCE_CHANGED
from profcore.source.history import CompiledSource

Mismatch = tuple[ExpectedFunction, str]


class CheckedText:
    """Implements `place.base.SourceText`.

    `built` has the texts that other binaries were built from, and `profiled` those that were there
    when a binary's profile was written.
    """

    def __init__(
        self,
        path: Path,
        text: bytes,
        built: Mapping[Binary, CompiledSource],
        profiled: Mapping[Binary, bytes],
        brief: bool,
        kept: dict[Hashable, Any],
    ) -> None:
        self.path = path
        self.brief = brief
        self.kept = kept
        self.lines = text.splitlines()
        self.mismatches: dict[Binary, list[Mismatch]] = defaultdict(list)
        self.outdated: list[Mismatch] = []
        # Nothing is known of a text that has changed, so it has no lines to agree with.
        self._built = {
            binary: [] if other.state == "changed" else other.text.splitlines()
            for binary, other in built.items()
            if other.state == "changed" or other.text != text
        }
        self._profiled = {b: b"\n".join(t.splitlines()) for b, t in profiled.items() if t != text}

    def matches_source(self, anchor: ExpectedFunction) -> bool:
        reason = mismatch(anchor, self.lines)
        built, profiled = self._built.get(anchor.binary), self._profiled.get(anchor.binary)
        if not reason and (built is not None or profiled is not None):
            span = slice(anchor.line - 1, max([anchor.line, *(m.line for m in anchor.marks)]))
            if built is not None and built[span] != self.lines[span]:
                reason = "it was built from another text"
            # Such a profile counts from the start of each function, wherever that has moved.
            elif profiled is not None and b"\n".join(self.lines[span]) not in profiled:
                self.outdated.append((anchor, "after its profile was written"))
                return False
        if reason:
            self.mismatches[anchor.binary].append((anchor, reason))
        return not reason

    def problems(self, lead: Binary) -> Iterable[Problem]:
        if lead in self.mismatches:
            names, reason, line = self._describe(self.mismatches[lead])
            message = f"changed since it was built ({reason}): numbers for {names} are withheld"
            yield SOURCE_CHANGED.problem(self.path, message, line=line)
        elif self.mismatches:
            first, *rest = sorted(binary.path for binary in self.mismatches)
            names, _, line = self._describe(
                [m for found in self.mismatches.values() for m in found]
            )
            stale = f"{first} and {len(rest):,} more" if rest else first
            message = f"changed after the build of {stale}, whose numbers for {names} are left out"
            remedy = "Rebuild and run that too, or delete its runs."
            yield SOURCE_CHANGED.problem(self.path, message, line=line, remedy=remedy)
        if self.outdated:
            names, reason, line = self._describe(self.outdated)
            message = f"changed {reason}: numbers for {names} are withheld"
            yield SOURCE_CHANGED.problem(
                self.path, message, line=line, remedy="Profile this build."
            )

    def _describe(self, mismatches: list[Mismatch]) -> tuple[str, str, int]:
        """The functions that do not fit, and the reason and line of the first."""
        anchor, reason = min(mismatches, key=lambda entry: entry[0].line)
        others = len({other.line for other, _ in mismatches}) - 1
        more = f" and {others:,} more" if others else ""
        return anchor.name + more, reason, max(1, min(anchor.line, len(self.lines)))
