"""Every file's counts from the whole program's index. An unchanged source is not read again."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set
from contextlib import suppress
from dataclasses import replace
from hashlib import sha1
from pathlib import Path
from typing import NamedTuple

from profcore.errors import FileChanged, ProfileError, UnreadableFile
from profcore.place.base import Placement, SourceText
from profcore.place.counts.figures import NameLines
from profcore.place.counts.placer import CountsPlacer
from profcore.place.counts.program import Program
from profcore.report.columns import FileCounts
from profcore.report.model import FileReport, SourceState
from profcore.source.history import SourceHistory
from profcore.store import Key, Store
from profcore.wire.files import InputFile
from profcore.wire.steps import Job
from profcore.wire.text import decode_text
from profcore.workspace.active import ActiveProfiles
from profcore.workspace.placing import annotate

# With more new texts than this and a tenth of all, it is quicker to decode the program again.
_MOST_FILES_APART = 8


class _Checked(NamedTuple):
    """A state of a source file in which it was the compiled text, and every function fitted it."""

    file: InputFile
    digest: bytes
    state: SourceState
    name_lines: NameLines


def counts_of(
    active: ActiveProfiles | None,
    paths: Sequence[Path],
    saved: Set[Path],
    store: Store,
    brief_report: Callable[[Path], FileReport],
) -> Iterator[FileCounts | None]:
    """See `Snapshot.counts`. A file that the index cannot serve as it is gets a `brief_report`.

    `saved` are those that also have figures from a saved file.
    """
    placer = active.placer if active and isinstance(active.placer, CountsPlacer) else None
    figures, checked = None, {}
    try:
        if active and placer and (program := placer.program()):
            index = yield from program.index()
            indexed = [path for path in paths if path not in saved]
            checked = yield from _Checker(active, program, store).check_all(indexed)
            figures = program.figures(index)
            for path in program.files_apart(figures) | placer.files_without_lines():
                checked.pop(path, None)
    except FileChanged:
        raise
    except ProfileError:
        pass  # Each file's own report names the damage, and does without that input.

    for path in paths:
        if figures and (found := checked.get(path)):
            yield replace(figures.of_file(path, found.name_lines), source=found.state)
        else:
            counts = FileCounts.of(brief_report(path))
            missing = placer.missing_line_counts(path) if placer else []
            has_targets = bool(figures and figures.records.has_values.any())
            yield replace(
                counts, problems=(*counts.problems, *missing), has_call_targets=has_targets
            )


def files_without_line_counts(active: ActiveProfiles) -> set[Path]:
    """The files in which these sets have figures that `counts_of` does not give."""
    placer = active.placer
    return placer.files_without_lines() if isinstance(placer, CountsPlacer) else placer.files()


class _Checker:
    """Finds out which files are as they were compiled, and remembers that beside the index."""

    def __init__(self, active: ActiveProfiles, program: Program, store: Store) -> None:
        self._active, self._program, self._store = active, program, store
        self._key = Key("checked sources", (), program.place_on_disk)
        self._passed: dict[Path, _Checked] = {}
        self._failed: dict[Path, InputFile] = {}
        self._trusts_file_states = active.texts_depend_on_builds_alone
        self._has_news = False
        if stored := store.load_arrays(self._key, program.identity):
            debug_files, self._passed, self._failed = stored
            self._trusts_file_states &= all(state.is_current() for state in debug_files)

    def check_all(self, paths: Sequence[Path]) -> Job[dict[Path, _Checked]]:
        """Those that pass. A new text can pass only while the program's regions are decoded."""
        passed = yield from self._check_each(paths)
        failed = self._failed
        new = [p for p in paths if p not in passed and not (p in failed and failed[p].is_current())]
        if len(new) > _MOST_FILES_APART + len(self._program.files) // 10:
            yield from self._program.decode()
            passed |= yield from self._check_each(new)
        self._program.free_regions()
        if self._has_news:
            binaries = self._program.paired.values()
            debug_files = {state for binary in binaries for state in binary.debug_files.states}
            stored = debug_files, self._passed, self._failed
            self._store.save_arrays(self._key, self._program.identity, stored)
        return passed

    def _check_each(self, paths: Sequence[Path]) -> Job[dict[Path, _Checked]]:
        passed = {}
        for path in paths:
            with suppress(UnreadableFile):  # Its own report will say so.
                if checked := self._check(InputFile.at(path)):
                    passed[path] = checked
            yield
        return passed

    def _check(self, file: InputFile) -> _Checked | None:
        before = self._passed.get(file.path)
        if before and before.file == file and self._trusts_file_states:
            return before
        if now := self._check_text(file, before):
            self._has_news |= not before or now[:3] != before[:3]
            self._passed[file.path] = now
        elif self._program.is_decoded:
            self._has_news, self._failed[file.path] = True, file
        return now

    def _check_text(self, file: InputFile, before: _Checked | None) -> _Checked | None:
        program, text = self._program, file.read()
        digest = sha1(text, usedforsecurity=False).digest()
        is_known = before is not None and before.digest == digest
        if not (is_known or program.is_decoded):
            return None
        found: list[NameLines | None] = []

        def place(source: SourceText) -> Placement:
            if before and is_known and not any(map(source.has_other_text, program.binaries)):
                found.append(before.name_lines)
            else:
                found.append(program.check(source).name_lines if program.is_decoded else None)
            return Placement()

        history = SourceHistory(file, text, self._store.disk)
        placed = annotate(self._active, file.path, history, "brief", place)
        if not placed or placed.placement.problems or placed.text != decode_text(text):
            return None
        if len(found) != 1 or found[0] is None:
            return None
        if not self._store.has_failed:
            history.save()
        return _Checked(file, digest, placed.state, found[0])
