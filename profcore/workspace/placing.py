"""Decide which text of a file was compiled, and place one kind's numbers on it.

Several binaries may hold the file, each built at its own time. The *lead* decides: it is the newest
one built from the file as it is now, or else the newest. The others count where they agree with it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal

from profcore.binary import Binary
from profcore.place.base import Placement, SourceText
from profcore.source.checked import CheckedText, Evidence
from profcore.source.codes import SOURCE_CHANGED
from profcore.source.history import CompiledSource, SourceHistory, has_checksum
from profcore.wire.text import decode_text
from profcore.workspace.active import ActiveProfiles
from profcore.workspace.annotations import KindAnnotations

# An open file is placed again after each run, so we keep the work that no run affects.
# A brief report has only the counts of lines, conditions and calls.
Purpose = Literal["open", "whole", "brief"]


def annotate(
    active: ActiveProfiles,
    path: Path,
    history: SourceHistory,
    purpose: Purpose,
    place: Callable[[SourceText], Placement] | None = None,
) -> KindAnnotations | None:
    """The numbers of one file, less those that do not fit its text. None if no binary holds it.

    `place` stands in for the placer's own method.
    """
    if not (binaries := active.placer.binaries_of(path)):
        return None
    builds = _Builds(active, path, history, binaries)
    for compiled in builds.candidates:
        text = builds.checked(compiled, purpose)
        placement = (place or active.placer.place)(text)
        if text.fits(builds.lead):
            break
    else:
        compiled = builds.after_mismatch(compiled, text)
    builds.record(compiled, text)

    if text.mismatches and builds.lead not in text.mismatches and not place:
        _fill_gaps(placement, active.placer_without(frozenset(text.mismatches)).place(text))
    if text.changed_lines:
        placement.lines = [each for each in placement.lines if each.line not in text.changed_lines]

    placement.problems += text.problems(builds.lead)
    if compiled.state == "changed" and text.fits(builds.lead):
        message = "changed since it was built; numbers are shown where the code still seems to fit"
        placement.problems.append(SOURCE_CHANGED.problem(path, message))
    warnings = builds.warnings if placement.lines else []
    placement.problems += warnings
    unproven = warnings or any(other.state == "assumed" for other in builds.other_texts.values())
    state = "assumed" if unproven and compiled.state == "verified" else compiled.state
    return KindAnnotations(active.kind.name, decode_text(compiled.text), state, placement)


def compiled_text(
    active: ActiveProfiles, path: Path, history: SourceHistory
) -> tuple[CheckedText, Binary]:
    """The text that `annotate` settles on for one of the placer's files, and the lead."""
    builds = _Builds(active, path, history, active.placer.binaries_of(path))
    *likelier, last = builds.candidates
    for compiled in likelier:
        active.placer.place(text := builds.checked(compiled, "whole"))
        if text.fits(builds.lead):
            return text, builds.lead
    return builds.checked(last, "whole"), builds.lead


def stale_build(
    active: ActiveProfiles, path: Path, history: SourceHistory, pair: tuple[Binary, Binary]
) -> Binary | None:
    """If two binaries were built from different texts of a file, the one that is out of date."""
    builds = _Builds(active, path, history, pair)
    (other,) = (binary for binary in pair if binary is not builds.lead)
    if all(builds.checksums.values()):
        return other if builds.checksums[other] != builds.checksums[builds.lead] else None
    ours = builds.candidates[0]
    theirs = builds.other_texts.get(other, ours)
    if theirs.text != ours.text or (theirs.state == "changed" and ours.state != "changed"):
        return other
    # With nothing on record, see whether just one of them fits the text.
    text = CheckedText(path, ours.text, Evidence(set(), {}, {}, set(), False), True, {})
    active.placer.place(text)
    stale = [binary for binary in pair if binary in text.in_doubt]
    return stale[0] if len(stale) == 1 else None


class _Builds:
    """What is known of the texts that some binaries' copies of one file were built from."""

    def __init__(
        self, active: ActiveProfiles, path: Path, history: SourceHistory, binaries: Iterable[Binary]
    ) -> None:
        self._active, self._path, self._history = active, path, history
        self.checksums = {binary: active.checksum(path, binary) for binary in binaries}
        self.lead = self._lead_among(self.checksums)
        self.candidates = history.candidates(self.lead, self.checksums[self.lead])
        self.other_texts = self._other_texts()
        self._profiled, self.warnings = active.profiled_texts(path, self.checksums, history)

    def checked(self, compiled: CompiledSource, purpose: Purpose) -> CheckedText:
        """One of the `candidates`, for a placer to try."""
        text, checksums = compiled.text, self.checksums
        true = {each for each in set(checksums.values()) if each and has_checksum(text, each)}
        verified = {binary for binary, checksum in checksums.items() if checksum in true}
        linked_later = {
            binary
            for binary in checksums
            if compiled.state != "changed" and self._history.text_at(binary.file.mtime_ns) == text
        }
        alone = len(checksums) == 1
        evidence = Evidence(verified, self.other_texts, self._profiled, linked_later, alone)
        kept = self._active.kept_work(self._path, text) if purpose == "open" else {}
        return CheckedText(self._path, text, evidence, purpose == "brief", kept)

    def after_mismatch(self, compiled: CompiledSource, text: CheckedText) -> CompiledSource:
        """The lead fits no candidate. If another binary fits the file as it is, that one leads.

        The lead was then built from an edit that was undone before we saw it.
        """
        unknown = (b for b, checksum in self.checksums.items() if not checksum)
        fitting = [b for b in unknown if b not in self.other_texts and text.fits(b)]
        if not fitting or compiled.text != self._history.text:
            return CompiledSource(compiled.text, "changed")
        self.lead = self._lead_among(fitting)
        return compiled

    def record(self, compiled: CompiledSource, text: CheckedText) -> None:
        """Note in the history which text each binary belongs to, for after the next edit."""
        for binary in self.checksums.keys() - text.mismatches.keys():
            self._history.record_build(binary, self.other_texts.get(binary, compiled))
        self._history.record_build(self.lead, compiled)

    def _lead_among(self, binaries: Iterable[Binary]) -> Binary:
        is_current = self._history.is_current
        return max(binaries, key=lambda b: (is_current(b, self.checksums[b]), b.file.mtime_ns))

    def _other_texts(self) -> dict[Binary, CompiledSource]:
        """The binaries that may have been built from another text than the lead, with that text."""
        others = {}
        for binary, checksum in self.checksums.items():
            if binary is self.lead:
                continue
            likeliest = self._history.candidates(binary, checksum)[0]
            if not checksum and self._history.saved_between(binary, self.lead):
                others[binary] = CompiledSource(likeliest.text, "changed")
            elif likeliest != self.candidates[0]:
                others[binary] = likeliest
        return others


def _fill_gaps(placement: Placement, without_stale: Placement) -> None:
    """Where a stale binary cost a function its numbers, use those of the other sets alone."""
    lines = {line.line for line in placement.lines}
    functions = {function.line for function in placement.functions}
    placement.lines += [line for line in without_stale.lines if line.line not in lines]
    placement.functions += [f for f in without_stale.functions if f.line not in functions]
