"""The workspace at one moment."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from profcore.errors import FileChanged, ProfileError, UnreadableFile
from profcore.kinds.formats import KindName
from profcore.place.base import Stack
from profcore.problems import Problem
from profcore.report.model import FileReport
from profcore.source.history import SourceHistory
from profcore.store import Key, Store, digest
from profcore.wire.files import FileState, InputFile
from profcore.wire.names import encode_name
from profcore.wire.text import read_source
from profcore.workspace.annotations import FileAnnotations, KindAnnotations
from profcore.workspace.codes import NEVER_RAN
from profcore.workspace.discovery import Inputs
from profcore.workspace.last_good import LastGood
from profcore.workspace.status import Accounts, SetSummary, Status

if TYPE_CHECKING:
    from profcore.report.columns import FileCounts
    from profcore.workspace.active import ActiveProfiles
    from profcore.workspace.loading import Loaded
    from profcore.workspace.placing import Purpose

Answer = TypeVar("Answer")

# A report repeats the workspace's problems, since each may mean that a run is missing from it.
_MAX_REPEATED_PROBLEMS = 10  # Of each code.


class Snapshot:
    """It loads the profiles only for an answer that an earlier process has not left on disk.

    A method raises FileChanged once a file that it needs has changed: refresh, and ask the new one.
    """

    def __init__(self, inputs: Inputs, store: Store, last_good: LastGood) -> None:
        self.inputs = inputs
        self._store = store
        self._last_good = last_good
        self._tree_stamp = inputs.tree.stamp
        self._fingerprint = digest(inputs.state, self._tree_stamp)
        self._inputs_of_stored_answers: set[FileState] = set()

    @cached_property
    def status(self) -> Status:
        return self.own_status

    @cached_property
    def own_status(self) -> Status:
        """The status without what a baseline adds to it."""
        return self._stored(Key("status"), lambda: self._loaded.status)

    def status_with_accounts(self, kinds: Sequence[str] | None = None) -> Status:
        """The status, with the `account` of each active set. This checks every source file.

        With `kinds`, only the sets of those get one.
        """

        def compute() -> Accounts:
            from profcore.workspace.accounts import accounts_of

            wanted = (each for each in self._active if kinds is None or each.kind.name in kinds)
            return accounts_of(wanted, self._store.disk)

        accounts, problems, _ = self._stored(
            Key(f"accounts of {kinds}"),
            compute,
            lambda found: all(each.is_current() for each in found.sources),
        )
        sets = tuple(replace(each, account=accounts.get(each.id)) for each in self.status.sets)
        all_problems = tuple(dict.fromkeys((*self.status.problems, *problems)))
        return replace(self.status, sets=sets, problems=all_problems)

    def report(self, path: str | os.PathLike[str], *, brief: bool = False) -> FileReport:
        """The numbers of a source file, as it is on disk.

        A `brief` report is quicker. It has only the counts of lines, conditions and calls.
        """
        path = Path(path)
        text = read_source(path)
        if brief:
            return self._annotate(path, None, "brief").on(text)
        return self._with_baseline(self.annotations(path)).on(text)

    def measure(self, path: Path, text: str | None = None) -> FileAnnotations:
        """The numbers of a file that is open in an editor. `text` is used if it cannot be read."""
        try:
            key = Key("annotations", (InputFile.at(path),))
        except UnreadableFile:
            return self._with_baseline(self._annotate(path, text, "open"))
        return self._with_baseline(self._stored(key, lambda: self._annotate(path, text, "open")))

    def annotations(self, path: Path) -> FileAnnotations:
        """The numbers of a file on the text that was compiled, with no baseline."""
        return self._annotate(path, None, "whole")

    def files(self) -> list[Path]:
        """The workspace's source files that may have numbers, less the excluded ones."""
        files = {path for active in self._active for path in active.placer.files()}
        files |= self._loaded.saved.files()
        return sorted(filter(self.inputs.tree.includes, files))

    def counts(self, paths: Iterable[Path] | None = None) -> Iterator[FileCounts | None]:
        """The brief figures of each of `files` that has counts, or of those among `paths`.

        This is far quicker than a report of each. It yields None between the steps of indexing a
        new build. Unlike a report, each has only its own file's problems, and not the status's.
        """
        from profcore.workspace.counts import counts_of

        active, saved = self.active_counts, self._loaded.saved.files()
        wanted = saved.union(active.placer.files() if active else ())
        wanted.intersection_update(wanted if paths is None else paths)
        files = sorted(filter(self.inputs.tree.includes, wanted))
        yield from counts_of(active, files, saved, self._store, self._own_brief_report)

    @property
    def active_counts(self) -> ActiveProfiles | None:
        """The active sets that `counts` reads, which are those that brief reports have."""
        return next((each for each in self._active if each.kind.in_brief_report), None)

    def idle_programs(self) -> Snapshot | None:
        """The instrumented programs that have no runs on show, with the count 0 on every line."""
        if not (loaded := self._loaded.of_idle_programs()):
            return None
        idle = Snapshot(self.inputs, self._store, LastGood())
        idle._loaded, idle._fingerprint = loaded, digest(self._fingerprint, "idle programs")
        return idle

    def files_beyond_line_counts(self) -> set[Path]:
        """Those of `files` with figures that `counts` lacks, such as samples or IR-level counts."""
        from profcore.workspace.counts import files_without_line_counts

        found = map(files_without_line_counts, self._active)
        return set(filter(self.inputs.tree.includes, self._loaded.saved.files().union(*found)))

    def stacks(self, kind: KindName) -> Iterator[Stack]:
        if active := self._loaded.active.get(kind):
            yield from active.placer.stacks()
        elif saved := self._loaded.saved.active.get(kind):
            yield from saved.stacks(kind)

    def baseline_stacks(self, kind: KindName) -> Iterator[Stack] | None:
        """None unless there is a baseline that has this kind."""
        return None

    def summaries(self) -> list[SetSummary]:
        thresholds = self.inputs.settings.thresholds
        return [
            SetSummary(each.id, each.kind.name, (*each.kind.summary(profile, thresholds).items(),))
            for active in self._active
            for each, profiles in active.sums.items()
            for profile in profiles
        ] + [*self._loaded.saved.summaries()]

    def shown_beside(self, set_id: str) -> list[str]:
        """The active sets of its kind that can stay if this one is shown."""
        return self._loaded.shown_beside(set_id)

    def is_current(self, inputs: Inputs) -> bool:
        """Whether a new snapshot of `inputs` would give the same answers."""
        is_loaded = "_loaded" in vars(self)
        others = self._inputs_of_stored_answers.union(
            self._loaded.other_inputs() if is_loaded else ()
        )
        if inputs.state != self.inputs.state or not all(state.is_current() for state in others):
            return False
        # A source file that came or went can change where recorded paths lead.
        if inputs.tree.stamp != self._tree_stamp:
            if not (is_loaded and all(active.paths_still_hold() for active in self._active)):
                return False
            self._tree_stamp = inputs.tree.stamp
        return True

    @cached_property
    def _loaded(self) -> Loaded:
        from profcore.workspace.loading import Loaded  # Stored answers need none of its imports.

        return Loaded(self.inputs, self._store, self._last_good)

    @property
    def _active(self) -> Iterable[ActiveProfiles]:
        return self._loaded.active.values()

    def _with_baseline(self, annotations: FileAnnotations) -> FileAnnotations:
        """See `ComparingSnapshot`."""
        return annotations

    def _stored(
        self,
        key: Key,
        compute: Callable[[], Answer],
        is_current: Callable[[Answer], bool] = lambda _: True,
    ) -> Answer:
        """An answer is stored with the inputs that were found on the way, such as debug files."""
        key = key._replace(detail=self._fingerprint)
        answer: Answer
        if stored := self._store.load(key):
            other_inputs, answer = stored
            if all(state.is_current() for state in other_inputs) and is_current(answer):
                self._inputs_of_stored_answers |= other_inputs
                return answer
        answer = compute()
        if not self._loaded.held:  # Another process would have no last good view to show.
            self._store.save(key, (self._loaded.other_inputs(), answer))
        return answer

    def _own_brief_report(self, path: Path) -> FileReport:
        try:
            report = self.report(path, brief=True)
        except FileChanged:
            raise
        except ProfileError as error:
            return FileReport(path, problems=(error.problem,))
        own = (problem for problem in report.problems if problem not in self.status.problems)
        return replace(report, problems=tuple(own))

    def _annotate(self, path: Path, stand_in: str | None, purpose: Purpose) -> FileAnnotations:
        real = self._spelled_as_recorded(Path(os.path.realpath(path)))
        try:
            file = InputFile.at(real)
            history = SourceHistory(file, file.read(), self._store.disk)
        except UnreadableFile as error:
            if stand_in is None:
                return FileAnnotations(path, real, problems=(error.problem,))
            history = SourceHistory(
                InputFile(real, 0, 0, 0), encode_name(stand_in), self._store.disk
            )
        results = [
            self._annotate_kind(active, real, history, purpose)
            for active in self._active
            if purpose != "brief" or active.kind.in_brief_report
        ]
        results += self._loaded.saved.annotate(real, stand_in)
        if not self._store.has_failed:
            history.save()

        problems = [result for result in results if isinstance(result, Problem)]
        kinds = tuple(result for result in results if isinstance(result, KindAnnotations))
        problems += _worth_repeating(self.own_status.problems, real, has_numbers=bool(kinds))
        return FileAnnotations(Path(os.path.abspath(path)), real, kinds, tuple(problems))

    def _annotate_kind(
        self, active: ActiveProfiles, path: Path, history: SourceHistory, purpose: Purpose
    ) -> KindAnnotations | Problem | None:
        from profcore.workspace.placing import annotate

        try:
            annotations = annotate(active, path, history, purpose)
        except FileChanged as error:
            if error.path not in self._loaded.held:
                raise
            last = self._last_good.annotations(active.kind.name, path, active.placed_from)
            return last or error.problem
        except ProfileError as error:
            return error.problem
        if annotations and purpose != "brief":
            self._last_good.remember(path, active.placed_from, annotations)
        return annotations

    def _spelled_as_recorded(self, path: Path) -> Path:
        """On a disk that ignores case, the editor's spelling need not be the compiler's."""
        for active in self._active:
            for known in active.paths.spellings(path):
                with suppress(OSError):
                    if known == path or known.samefile(path):
                        return known
        return path


def _worth_repeating(
    problems: Iterable[Problem], path: Path, *, has_numbers: bool
) -> Iterator[Problem]:
    seen: Counter[str] = Counter()
    for problem in problems:
        if has_numbers and problem.code == NEVER_RAN.name:  # It explains only a blank file.
            continue
        seen[problem.code] += 1
        if problem.path == path or seen[problem.code] <= _MAX_REPEATED_PROBLEMS:
            yield problem
