"""Work on the whole program, for the editor and the terminal alike.

Each job yields between files, which is where the worker gives way to an opened one.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from profcore.errors import FileChanged, ProfileError
from profcore.kinds.formats import KindName, identify
from profcore.merging.inputs import WeightedInput, files_of
from profcore.place.base import Stack, StackFrame
from profcore.problems import Problem
from profcore.report.coverage import Coverage
from profcore.report.model import FileReport
from profcore.wire.files import InputFile
from profcore.wire.steps import Job
from profcore.wire.text import read_source
from profcore.workspace import Snapshot
from proflens.present.stacks import Flame, Folded, Search

_STACKS_PER_STEP = 2000


def flame(
    snapshot: Snapshot, kind: KindName, buffers: Mapping[Path, str], zoom: Sequence[str] = ()
) -> Job[dict[str, Any] | None]:
    """Its lines follow the edits of the files that are open."""
    root = Flame(StackFrame("all"))
    yield from add_stacks(snapshot, kind, root)
    moves = {path: snapshot.measure(path, text).moves(kind, text) for path, text in buffers.items()}
    if (stacks := snapshot.baseline_stacks(kind)) is not None:
        before = Flame(root.frame)
        yield from _add_all(stacks, before)
        root.compare_with(before)
    partial = {"partial": True} if root.keep_widest(zoom) else {}
    return root.to_json(kind, root.value, moves) | partial if root.value else None


def search_stacks(snapshot: Snapshot, kind: KindName, text: str) -> Job[str]:
    yield from add_stacks(snapshot, kind, search := Search(text))
    return search.message(kind)


def kinds_in(snapshot: Snapshot, inputs: Sequence[Path]) -> dict[Path, Sequence[str]]:
    """What each file among these, or in these folders, holds."""
    known = {str(profile.path): profile.kinds for profile in snapshot.status.profiles}
    kinds: dict[Path, Sequence[str]] = {}
    for path, _, _ in files_of(map(WeightedInput, inputs)):
        with suppress(ProfileError):  # The merge will name it.
            kinds[Path(path)] = known.get(path) or identify(InputFile.at(path)).kinds
    return kinds


def reports(
    snapshot: Snapshot, paths: Iterable[Path], problems: dict[Problem, None], brief: bool = False
) -> Iterator[tuple[FileReport, str]]:
    """Each file's report and text. What goes wrong is added to `problems`."""
    for path in paths:
        try:
            text = read_source(path)
        except FileChanged:
            raise
        except ProfileError as error:
            problems[error.problem] = None
        else:
            report = snapshot.report(path, brief=brief)
            problems.update(dict.fromkeys(report.problems))
            yield report, text


def add_stacks(snapshot: Snapshot, kind: KindName, total: Flame | Search | Folded) -> Job[None]:
    return _add_all(snapshot.stacks(kind), total)


def _add_all(stacks: Iterable[Stack], total: Flame | Search | Folded) -> Job[None]:
    for number, stack in enumerate(stacks, 1):
        total.add(stack)
        if number % _STACKS_PER_STEP == 0:
            yield


def coverage(snapshot: Snapshot) -> Job[Coverage | None]:
    from profcore.workspace.coverage.covering import covered_files  # It imports numpy.

    covered = yield from covered_files(snapshot)
    return covered.summary if covered else None


def file_coverage(snapshot: Snapshot, path: Path) -> Job[dict[str, Any]]:
    """The lines and functions behind one file of `coverage`."""
    from profcore.workspace.coverage.covering import covered_files

    covered = yield from covered_files(snapshot, [path])
    return (
        covered.files[0].to_json() if covered and covered.files else {"lines": [], "functions": []}
    )
