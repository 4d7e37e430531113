"""The workspace at one moment."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import FileChanged, ProfileError, UnreadableFile
from profcore.place.base import Stack
from profcore.problems import Problem
from profcore.profiles.sniff import Kind
from profcore.report.model import FileReport
from profcore.wire.files import InputFile
from profcore.wire.names import encode_name
from profcore.workspace.baseline import Purpose, place_on_baseline
from profcore.workspace.cache import Cache, digest
from profcore.workspace.history import History
from profcore.workspace.kinds import figures
from profcore.workspace.measured import Layer, Measured
from profcore.workspace.settings import Settings
from profcore.workspace.sources import read_source
from profcore.workspace.status import SetSummary, Status

if TYPE_CHECKING:
    from profcore.workspace.assembly import Assembly
    from profcore.workspace.view import KindView

# A report repeats the workspace's problems, since each may mean that a run is missing from it.
_MAX_REPEATED_PROBLEMS = 10  # Of each code.


class Snapshot:
    """Answers come from the cache while `fingerprint` is the same, and only otherwise is it loaded.

    A method raises FileChanged once a file that it needs has changed: refresh, and ask the new one.
    """

    def __init__(
        self, fingerprint: str, settings: Settings, cache: Cache, assemble: Callable[[], Assembly]
    ) -> None:
        self._fingerprint = fingerprint
        self._settings = settings
        self._cache = cache
        self._assemble = assemble

    @cached_property
    def status(self) -> Status:
        key = digest("status", self._fingerprint)
        status: Status | None = self._cache.get(key)
        if status is None:
            status = self._assembly.status
            self._remember(key, status)
        return status

    def report(self, path: str | os.PathLike[str], *, brief: bool = False) -> FileReport:
        """The numbers of a source file, as it is on disk.

        A `brief` report is quicker. It has only the counts of lines, conditions and calls.
        """
        path = Path(path)
        text = read_source(path)
        return self._measure(path, None, "brief" if brief else "whole").on(text)

    def measure(self, path: Path, text: str | None = None) -> Measured:
        """`text` stands in for a file that cannot be read."""
        key = None
        with suppress(UnreadableFile):
            key = digest("measured", self._fingerprint, InputFile.at(path))
        measured: Measured | None = self._cache.get(key) if key else None
        if measured is None:
            measured = self._measure(path, text, "open")
            if key:
                self._remember(key, measured)
        return measured

    def files(self) -> list[Path]:
        """The workspace's source files that may have numbers."""
        views = self._assembly.views.values()
        return sorted({f for v in views for f in v.placer.files() if v.locator.in_workspace(f)})

    def stacks(self, kind: Kind) -> Iterator[Stack]:
        if view := self._assembly.views.get(kind):
            yield from view.placer.stacks()

    def summaries(self) -> list[SetSummary]:
        thresholds = self._settings.thresholds
        return [
            SetSummary(each.id, kind, tuple(figures(kind, profile, thresholds).items()))
            for kind, view in self._assembly.views.items()
            for each, sums in view.profiles.items()
            for profile in sums
        ]

    def paths_still_hold(self) -> bool:
        """Whether every recorded path would be found where it was."""
        return "_assembly" in vars(self) and self._assembly.paths_still_hold()

    @cached_property
    def _assembly(self) -> Assembly:
        return self._assemble()

    def _remember(self, key: str, value: object) -> None:
        if not self._assembly.held:  # Another process has no last good view to show.
            self._cache.put(key, value)

    def _measure(self, path: Path, stand_in: str | None, purpose: Purpose) -> Measured:
        real = self._spelled_as_recorded(Path(os.path.realpath(path)))
        try:
            file = InputFile.at(real)
            history = History(file, file.read(), self._cache)
        except UnreadableFile as error:
            if stand_in is None:
                return Measured(path, real, problems=(error.problem,))
            history = History(InputFile(real, 0, 0, 0), encode_name(stand_in), self._cache)
        results = [
            self._layer(view, real, history, purpose)
            for kind, view in self._assembly.views.items()
            if purpose != "brief" or kind == "instr"
        ]
        history.save()

        problems = [result for result in results if isinstance(result, Problem)]
        problems += _worth_repeating(self.status.problems, real)
        layers = tuple(result for result in results if isinstance(result, Layer))
        return Measured(Path(os.path.abspath(path)), real, layers, tuple(problems))

    def _layer(
        self, view: KindView, path: Path, history: History, purpose: Purpose
    ) -> Layer | Problem | None:
        try:
            layer = place_on_baseline(view, path, history, purpose)
        except FileChanged as error:
            if error.path not in self._assembly.held:
                raise
            return view.placing.layers.get(path, error.problem)
        except ProfileError as error:
            return error.problem
        if layer and purpose != "brief":
            view.placing.remember(path, layer)
        return layer

    def _spelled_as_recorded(self, path: Path) -> Path:
        """On a disk that ignores case, the editor's spelling need not be the compiler's."""
        for view in self._assembly.views.values():
            for known in view.locator.spellings(path):
                with suppress(OSError):
                    if known == path or known.samefile(path):
                        return known
        return path


def _worth_repeating(problems: Iterable[Problem], path: Path) -> Iterator[Problem]:
    seen: Counter[str] = Counter()
    for problem in problems:
        seen[problem.code] += 1
        if problem.path == path or seen[problem.code] <= _MAX_REPEATED_PROBLEMS:
            yield problem
