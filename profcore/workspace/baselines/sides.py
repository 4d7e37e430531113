"""The sides of a comparison: a snapshot's figures, or those of a file or folder that is named."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.compare.codes import NothingMeasured
from profcore.compare.columns import columns_of_counts, to_columns
from profcore.compare.saved import SavedFile
from profcore.compare.side import Details, FileFigures, Roots, Summary
from profcore.kinds.formats import KindName, identify
from profcore.place.base import Stack
from profcore.problems import Problem
from profcore.source.codes import SOURCE_CHANGED
from profcore.source.edits import comparable
from profcore.store import Disk, Store
from profcore.wire.files import InputFile
from profcore.wire.steps import Job
from profcore.wire.text import read_source
from profcore.workspace.annotations import FileAnnotations, KindAnnotations
from profcore.workspace.baselines.naming import SAVED_SUFFIX
from profcore.workspace.codes import NO_PROFILE
from profcore.workspace.discovery import Discovery
from profcore.workspace.last_good import LastGood
from profcore.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from profcore.report.columns import FileCounts


class SnapshotSide:
    """Implements `Side`. Figures are on the text that was compiled, or else on the text on disk."""

    def __init__(self, snapshot: Snapshot, *, on_disk: bool = False) -> None:
        self.snapshot, self._on_disk = snapshot, on_disk
        self.roots = Roots(snapshot.inputs.tree.roots)

    @cached_property
    def summary(self) -> Summary:
        status = self.snapshot.own_status
        events = [each.event for each in status.sets if each.active and each.event]
        samples = sum(event.samples for event in events)
        return Summary(
            tuple(dict.fromkeys(each.kind for each in status.sets if each.active)),
            events[0].name if events else None,  # Active recordings all have the same.
            sum(event.period for event in events) / samples if samples else None,
            thresholds=self.snapshot.inputs.settings.thresholds,
            problems=self.portable(status.problems),
        )

    @cached_property
    def paths(self) -> list[Path]:
        return self.snapshot.files()

    def file(self, path: Path) -> FileFigures:
        annotations = self.snapshot.annotations(path)
        text = read_source(path) if self._on_disk and annotations.kinds else None
        return self.figures(annotations, text)

    def brief_counts(self) -> Job[dict[Path, FileCounts]]:
        """For the files that have nothing but counts, and are as they were compiled."""
        found, paths = {}, set(self.paths) - self.snapshot.files_beyond_line_counts()
        for counts in self.snapshot.counts(paths):
            if counts and counts.source != "changed" and not counts.problems:
                found[counts.path] = counts
            yield
        return found

    def brief_file(self, counts: FileCounts) -> FileFigures:
        whole = Details(read_source(counts.path), *columns_of_counts(counts))
        return FileFigures.of(counts.path, self.roots, whole, source=counts.source)

    def stacks(self, kind: KindName) -> Iterator[Stack]:
        return self.snapshot.stacks(kind)

    def figures(self, annotations: FileAnnotations, text: str | None = None) -> FileFigures:
        """`text` defaults to the compiled one. Of several, that is the nearest to the disk's."""
        if text is None:
            text = _newest_text(annotations)
        report = annotations.on(text)
        problems = [p for p in report.problems if p not in self.snapshot.own_status.problems]
        incomplete = [each.kind for each in annotations.kinds if _is_incomplete(each, text)]
        if any(problem in annotations.problems for problem in problems):  # A whole kind failed.
            incomplete = list(self.summary.kinds)
        if any(comparable(each.text) != comparable(text) for each in annotations.kinds):
            message = "was edited after it was measured, so the edited lines have no figures"
            problems.append(SOURCE_CHANGED.problem(annotations.real_path, message))
        lines = to_columns(report.lines, self.roots.name_of)
        functions = to_columns(report.functions, self.roots.name_of)
        file = FileFigures.of(
            annotations.real_path,
            self.roots,
            Details(text, lines, functions),
            source=report.source,
            incomplete=tuple(incomplete),
            problems=self.portable(problems),
        )
        return replace(file, thresholds=self.summary.thresholds)

    def portable(self, problems: Sequence[Problem]) -> tuple[Problem, ...]:
        """A path outside the workspace cannot be saved as one, so it joins the message."""
        return tuple(
            replace(p, path=None, line=None, message=str(p))
            if p.path and not self.roots.holds(p.path)
            else p
            for p in problems
        )

    def require_profiles(self, path: Path | None = None) -> None:
        """A saved file that is shown for want of profiles must not pass for a new measurement."""
        status, inputs = self.snapshot.own_status, self.snapshot.inputs
        unasked = {file.path for file, is_named in inputs.saved.items() if not is_named}
        active = [each for each in status.sets if each.active]
        if all(s.profiles[0] in unasked and s.id not in inputs.chosen for s in active):
            problems = [p for p in status.problems if p.code != NO_PROFILE.name][:1]
            causes = [p.message if p.path == path else str(p) for p in problems]
            subject = "it has" if path else "the workspace has"
            message = "; ".join([f"{subject} no profile that can be shown", *causes])
            raise NothingMeasured(message, path)


def open_side(path: Path, snapshot: Snapshot) -> SavedFile | SnapshotSide:
    """A profile or a folder of runs is placed with the binaries and sources of the workspace."""
    inputs = snapshot.inputs
    settings = replace(inputs.settings, baseline=None, problems=(), only_named_profiles=True)
    pattern = str(path)  # A name that exists means itself.
    if path.is_dir():
        settings = replace(settings, profiles=(pattern,), binaries=(*settings.binaries, pattern))
    else:
        file = InputFile.at(path)
        if path.suffix == SAVED_SUFFIX or file.head(4) == b"PK\3\4":
            return SavedFile(path, Roots(inputs.tree.roots))
        identify(file)
        settings = replace(settings, profiles=(pattern,))
    store = Store(Disk())
    found = Discovery(inputs.tree.roots).find(settings, (), store, rescan=False)
    side = SnapshotSide(Snapshot(found, store, LastGood()))
    side.require_profiles(path)
    return side


def _newest_text(annotations: FileAnnotations) -> str:
    texts = [each.text for each in annotations.kinds]
    if len(set(texts)) < 2:
        return "".join(texts[:1])
    now = set(read_source(annotations.path).splitlines())
    return min(texts, key=lambda text: len(now.symmetric_difference(text.splitlines())))


def _is_incomplete(kind: KindAnnotations, text: str) -> bool:
    is_stale = kind.state == "changed" or comparable(kind.text) != comparable(text)
    # A heap profile's general warnings are repeated in every file, and withhold nothing.
    return is_stale or any(p.line or kind.kind != "heap" for p in kind.placement.problems)
