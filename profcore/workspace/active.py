"""The shown sets of one kind, and how their numbers get onto the text that was compiled."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple

from profcore.binary import Binary
from profcore.errors import ProfileError, errors_as_problems
from profcore.kinds.base import Kind
from profcore.place.base import Pairing, Placement, Placer, SourceText
from profcore.problems import Problem
from profcore.source.checked import CheckedText, Evidence
from profcore.source.codes import SOURCE_CHANGED
from profcore.source.history import CompiledSource, SourceHistory, has_checksum
from profcore.source.inference import SourceList
from profcore.source.paths import SourcePaths, resolve_paths
from profcore.store import Key, Store
from profcore.wire.files import InputFile
from profcore.wire.text import decode_text
from profcore.workspace.annotations import KindAnnotations
from profcore.workspace.codes import OLDER_BUILD
from profcore.workspace.discovery import Inputs
from profcore.workspace.sets import ProfileSet, source_list

# An open file is placed again after each run, so we keep the work that no run affects.
# A brief report has only the counts of lines, conditions and calls.
Purpose = Literal["open", "whole", "brief"]

_DECODED_BYTES_PER_BYTE_OF_TEXT = 200


class _Candidates(NamedTuple):
    """The texts that a file's numbers may belong to.

    The lead binary decides among them. It is one built from the file as it is now, or else the
    newest. Other binaries count where they agree with its text.
    """

    lead: Binary
    checksums: dict[Binary, bytes | None]  # Of the file, in each binary that holds it.
    texts: list[tuple[CompiledSource, CheckedText]]  # Likeliest first.
    other_texts: dict[Binary, CompiledSource]
    warnings: list[Problem]


class ActiveProfiles:
    def __init__(
        self, kind: Kind[Any], sums: dict[ProfileSet, list[Any]], inputs: Inputs, store: Store
    ) -> None:
        self.kind = kind
        self.sums = sums
        self.problems: list[Problem] = []
        self._inputs, self._store = inputs, store
        self.binaries = tuple(dict.fromkeys(b for each in sums for b in each.binaries))
        self._pairings = tuple(
            Pairing(profile, each.binaries, each.newest.path, each.older_build)
            for each, profiles in sums.items()
            for profile in profiles
        )
        self._recorded: dict[Path, SourceList] = {}
        for binary in self.binaries:
            with errors_as_problems(self.problems, binary.path):
                self._recorded[binary.path] = source_list(kind, binary)
        self.paths = self._resolve_paths()
        self._located = frozenset(self.paths.located.items()), self.paths.excluded
        # While this is the same, so are the numbers on the same text.
        self.placed_from: Hashable = self._pairings, self._located, inputs.settings.thresholds
        self.placer = self.placer_without(frozenset())
        self.problems += (*self.paths.problems, *self.placer.problems())

    def paths_still_hold(self) -> bool:
        """Whether every recorded path would be found where it was."""
        return self.paths == self._resolve_paths()

    @property
    def texts_depend_on_builds_alone(self) -> bool:
        """Whether the profiles have no say in which text a file's numbers belong to."""
        return not any(map(self._profile_older_than, self.binaries))

    def annotate(
        self,
        path: Path,
        history: SourceHistory,
        purpose: Purpose,
        place: Callable[[SourceText], Placement] | None = None,
    ) -> KindAnnotations | None:
        """Place the numbers of one file, withholding those that do not fit its text.

        `place` stands in for the placer's own method.
        """
        if not (candidates := self._candidates(path, history, purpose)):
            return None
        lead, checksums, texts, other_texts, warnings = candidates
        for compiled, text in texts:  # noqa: B007
            placement = (place or self.placer.place)(text)
            if text.fits(lead):
                break
        else:
            # An edit that only `lead` was built from may have been undone before we saw it.
            fitting = {
                b: c
                for b, c in checksums.items()
                if not c and b not in other_texts and text.fits(b)
            }
            if fitting and compiled.text == history.text:
                lead = _leading(fitting, history)
            else:
                compiled = CompiledSource(compiled.text, "changed")

        if text.mismatches and lead not in text.mismatches and not place:
            _fill_gaps(placement, self.placer_without(frozenset(text.mismatches)).place(text))
        if text.changed_lines:
            placement.lines = [
                each for each in placement.lines if each.line not in text.changed_lines
            ]
        for binary in checksums.keys() - text.mismatches.keys():
            history.record_build(binary, other_texts.get(binary, compiled))
        history.record_build(lead, compiled)

        placement.problems += text.problems(lead)
        if compiled.state == "changed" and text.fits(lead):
            message = (
                "changed since it was built; numbers are shown where the code still seems to fit"
            )
            placement.problems.append(SOURCE_CHANGED.problem(path, message))
        warnings = warnings if placement.lines else []
        placement.problems += warnings
        unproven = warnings or any(other.state == "assumed" for other in other_texts.values())
        state = "assumed" if unproven and compiled.state == "verified" else compiled.state
        return KindAnnotations(self.kind.name, decode_text(compiled.text), state, placement)

    def compiled_text(self, path: Path, history: SourceHistory) -> tuple[CheckedText, Binary]:
        """The text that `annotate` settles on for one of the placer's files, and the lead."""
        candidates = self._candidates(path, history, "whole")
        assert candidates
        *likelier, (_, last) = candidates.texts
        for _, text in likelier:
            self.placer.place(text)
            if text.fits(candidates.lead):
                return text, candidates.lead
        return last, candidates.lead

    def _candidates(
        self, path: Path, history: SourceHistory, purpose: Purpose
    ) -> _Candidates | None:
        checksums = {
            binary: self.checksum(path, binary) for binary in self.placer.binaries_of(path)
        }
        if not checksums:
            return None
        lead = _leading(checksums, history)
        candidates = history.candidates(lead, checksums[lead])
        other_texts = _other_texts(lead, candidates[0], checksums, history)
        profiled_texts, warnings = self._profiled_texts(path, checksums, history)

        def checked(compiled: CompiledSource) -> CheckedText:
            verified = _verified(compiled, checksums)
            later = {binary for binary in checksums if _is_older(compiled, binary, history)}
            evidence = Evidence(verified, other_texts, profiled_texts, later, len(checksums) == 1)
            kept = self._kept_work(path, compiled.text) if purpose == "open" else {}
            return CheckedText(path, compiled.text, evidence, purpose == "brief", kept)

        texts = [(compiled, checked(compiled)) for compiled in candidates]
        return _Candidates(lead, checksums, texts, other_texts, warnings)

    def sources_of(self, binary: Binary) -> set[Path]:
        """The workspace's files that a binary was built from."""
        located = map(self.paths.locate, self._recorded.get(binary.path, SourceList()).paths)
        return {path for path in located if path and self.paths.in_workspace(path)}

    def stale_of(
        self, old: Binary, new: Binary, path: Path, history: SourceHistory
    ) -> Binary | None:
        """If two binaries were built from different texts of a file, the one that does not lead."""
        checksums = {binary: self.checksum(path, binary) for binary in (old, new)}
        lead = _leading(checksums, history)
        other = old if lead is new else new
        if all(checksums.values()):
            return other if checksums[old] != checksums[new] else None
        compiled = history.candidates(lead, checksums[lead])[0]
        theirs = _other_texts(lead, compiled, checksums, history).get(other, compiled)
        if theirs.text != compiled.text or theirs.state == "changed" != compiled.state:
            return other
        # With nothing on record, see whether just one of them fits the text.
        text = CheckedText(path, compiled.text, Evidence(set(), {}, {}, set(), False), True, {})
        self.placer.place(text)
        stale = [binary for binary in checksums if binary in text.in_doubt]
        return stale[0] if len(stale) == 1 else None

    def _resolve_paths(self) -> SourcePaths:
        return resolve_paths(self._recorded, self._inputs.tree, self._inputs.settings.path_map)

    def placer_without(self, stale: frozenset[Binary]) -> Placer:
        """The placer of the sets that describe none of these binaries.

        A later snapshot reuses it, with all that it has decoded, if only other kinds have changed.
        """

        def make() -> tuple[Hashable, Placer]:
            pairings = [each for each in self._pairings if stale.isdisjoint(each.binaries)]
            thresholds = self._inputs.settings.thresholds
            return self.placed_from, self.kind.placer(pairings, self.paths, thresholds)

        key = Key("placer", self.binaries, (self.kind.name, stale))
        return self._store.get(key, make, is_current=lambda made: made[0] == self.placed_from)[1]

    def _kept_work(self, path: Path, text: bytes) -> dict[Hashable, Any]:
        key = Key("work on a text", self.binaries, (self.kind.name, self._located, path, text))
        return self._store.get(key, dict, size=_DECODED_BYTES_PER_BYTE_OF_TEXT * len(text))

    def checksum(self, path: Path, binary: Binary) -> bytes | None:
        """The file's MD5 in DWARF 5. Counts do not need DWARF, so damage to it costs only this."""
        with suppress(ProfileError):
            if dwarf := binary.dwarf:
                return next(filter(None, map(dwarf.checksum, self.paths.recorded_as(path))), None)
        return None

    def _profiled_texts(
        self, path: Path, binaries: Iterable[Binary], history: SourceHistory
    ) -> tuple[dict[Binary, bytes], list[Problem]]:
        """For each binary that is newer than its profile: the file's text when it was profiled.

        Where we never saw that text, there is a warning instead.
        """
        texts, warnings = {}, []
        for binary in binaries:
            if not (profile := self._profile_older_than(binary)):
                continue
            if (text := history.text_at(profile.mtime_ns)) is not None:
                texts[binary] = text
            elif history.first_saved_after(profile.mtime_ns):
                message = (
                    f"was saved and built after {profile.path.name} was written, "
                    "so numbers in any function that was edited may be on the wrong lines"
                )
                warnings.append(OLDER_BUILD.problem(path, message, remedy="Profile this build."))
        return texts, warnings

    def _profile_older_than(self, binary: Binary) -> InputFile | None:
        """A profile of `binary` that names no build id, and was written before it was linked."""
        for each in self.sums:
            names_no_build = not each.raw and not each.build_ids and binary in each.binaries
            if names_no_build and each.newest.mtime_ns < binary.file.mtime_ns:
                return each.newest
        return None


def _leading(checksums: Mapping[Binary, bytes | None], history: SourceHistory) -> Binary:
    """The newest binary known to be built from the file as it is now, or else the newest."""
    return max(checksums, key=lambda b: (history.is_current(b, checksums[b]), b.file.mtime_ns))


def _verified(compiled: CompiledSource, checksums: Mapping[Binary, bytes | None]) -> set[Binary]:
    """The binaries whose checksum is that of the text."""
    true = {each for each in set(checksums.values()) if each and has_checksum(compiled.text, each)}
    return {binary for binary, checksum in checksums.items() if checksum in true}


def _is_older(compiled: CompiledSource, binary: Binary, history: SourceHistory) -> bool:
    return compiled.state != "changed" and history.text_at(binary.file.mtime_ns) == compiled.text


def _other_texts(
    lead: Binary,
    lead_text: CompiledSource,
    checksums: Mapping[Binary, bytes | None],
    history: SourceHistory,
) -> dict[Binary, CompiledSource]:
    """The binaries that may have been built from another text than `lead`, with that text."""
    others = {}
    for binary, checksum in checksums.items():
        if binary is lead:
            continue
        likeliest = history.candidates(binary, checksum)[0]
        if not checksum and history.saved_between(binary, lead):
            others[binary] = CompiledSource(likeliest.text, "changed")
        elif likeliest != lead_text:
            others[binary] = likeliest
    return others


def _fill_gaps(placement: Placement, without_stale: Placement) -> None:
    """Where a stale binary cost a function its numbers, use those of the other sets alone."""
    lines = {line.line for line in placement.lines}
    functions = {function.line for function in placement.functions}
    placement.lines += [line for line in without_stale.lines if line.line not in lines]
    placement.functions += [f for f in without_stale.functions if f.line not in functions]
