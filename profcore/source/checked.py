"""The text that a placer is given, with what was found not to fit it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Set
from pathlib import Path
from typing import Any, NamedTuple

from profcore.binary import Binary
from profcore.problems import Problem
from profcore.source.check import ExpectedFunction, lines_in_doubt, mismatch, without_columns
from profcore.source.codes import SOURCE_CHANGED
from profcore.source.history import CompiledSource

Mismatch = tuple[ExpectedFunction, str]


class Evidence(NamedTuple):
    """What is known of a text and its binaries before any function is checked."""

    verified: Set[Binary]  # Those whose checksum is that of the text.
    built: Mapping[Binary, CompiledSource]  # The texts that other binaries may be built from.
    profiled: Mapping[Binary, bytes]  # The text that was there when a binary was profiled.
    # Those that were linked after the text was saved. A small misfit is then likelier a position
    # that we misread than an edit.
    linked_later: Set[Binary]
    has_one_binary: bool


class CheckedText:
    """Implements `place.base.SourceText`."""

    def __init__(
        self, path: Path, text: bytes, evidence: Evidence, brief: bool, kept: dict[Hashable, Any]
    ) -> None:
        self.path = path
        self.brief = brief
        self.kept = kept
        self.lines = text.splitlines()
        self.changed_lines: set[int] = set()
        self.mismatches: dict[Binary, list[Mismatch]] = defaultdict(list)
        self.in_doubt: set[Binary] = set()  # Those with a function or a line that did not fit.
        self._outdated: list[Mismatch] = []
        self._evidence = evidence
        # Nothing is known of a text that has changed, so it has no lines to agree with.
        self._built = {
            binary: [] if other.state == "changed" else other.text.splitlines()
            for binary, other in evidence.built.items()
            if other.state == "changed" or other.text != text
        }
        self._profiled = {
            binary: b"\n".join(other.splitlines())
            for binary, other in evidence.profiled.items()
            if other != text
        }

    def is_verified(self, binary: Binary) -> bool:
        return binary in self._evidence.verified

    def has_other_text(self, binary: Binary) -> bool:
        return binary in self._built or binary in self._profiled

    def profiled_text(self, binary: Binary) -> bytes | None:
        return self._profiled.get(binary)

    def matches_source(self, anchor: ExpectedFunction) -> bool:
        binary = anchor.binary
        reason = None if self.is_verified(binary) else mismatch(anchor, self.lines)
        is_older = binary in self._evidence.linked_later
        if reason and is_older:
            anchor = without_columns(anchor)
            reason = mismatch(anchor, self.lines)
        self.in_doubt.update([binary] if reason else ())
        if reason and binary not in self._built and (lines := lines_in_doubt(anchor, self.lines)):
            reason = None
            # Among several binaries, one may be a fresh copy of a stale build, which we would add.
            if anchor.is_macro or not (is_older and self._evidence.has_one_binary):
                self.changed_lines.update(lines)
        if not reason and self.has_other_text(binary):
            span = slice(anchor.line - 1, anchor.last_line)
            built, profiled = (
                self._built.get(binary),
                None if anchor.is_matched else self.profiled_text(binary),
            )
            if built is not None and built[span] != self.lines[span]:
                reason = "it was built from another text"
            # Such a profile counts from the start of each function, wherever that has moved.
            elif profiled is not None and b"\n".join(self.lines[span]) not in profiled:
                self._outdated.append((anchor, "after its profile was written"))
                return False
        if reason:
            self.mismatches[binary].append((anchor, reason))
        return not reason

    def fits(self, binary: Binary) -> bool:
        """Whether nothing that was asked so far speaks against `binary` having this text."""
        return binary not in self.mismatches and not self.changed_lines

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
            remedy = "Rebuild and run that too, or leave its runs out."
            yield SOURCE_CHANGED.problem(self.path, message, line=line, remedy=remedy)
        if self.changed_lines and lead not in self.mismatches:
            line, others = min(self.changed_lines), len(self.changed_lines) - 1
            more = f" and {others:,} more" if others else ""
            message = f"changed since it was built: numbers for line {line}{more} are withheld"
            yield SOURCE_CHANGED.problem(self.path, message, line=self._within_file(line))
        if self._outdated:
            names, reason, line = self._describe(self._outdated)
            message = f"changed {reason}: numbers for {names} are withheld"
            yield SOURCE_CHANGED.problem(
                self.path, message, line=line, remedy="Profile this build."
            )

    def _describe(self, mismatches: list[Mismatch]) -> tuple[str, str, int]:
        """The functions that do not fit, and the reason and line of the first."""
        expected, reason = min(mismatches, key=lambda entry: entry[0].line)
        others = len({other.line for other, _ in mismatches}) - 1
        more = f" and {others:,} more" if others else ""
        return expected.name + more, reason, self._within_file(expected.line)

    def _within_file(self, line: int) -> int:
        return max(1, min(line, len(self.lines)))
