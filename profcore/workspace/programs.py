"""Two checks on the binaries as a whole: builds that a newer one replaces, and those with no runs.

Either would change the numbers without a trace in any one file.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from profcore.binary import Binary
from profcore.errors import ProfileError, UnreadableFile
from profcore.kinds.base import Kind
from profcore.kinds.raw import Builds
from profcore.problems import Problem, listed
from profcore.source.codes import SOURCE_CHANGED
from profcore.source.history import SourceHistory
from profcore.source.inference import file_name, is_toolchain, normalized
from profcore.wire.files import InputFile
from profcore.workspace.active import ActiveProfiles
from profcore.workspace.codes import NEVER_RAN, OLDER_BUILD
from profcore.workspace.placing import stale_build
from profcore.workspace.sets import ProfileSet, source_list

# Without checksums, comparing two builds means placing a file. The latest saves are the likeliest.
_FILES_COMPARED = 8
_CARGO_HASH = re.compile(r"-[0-9a-f]{16}\b")


class Outdated(NamedTuple):
    """`binary` and `rival` are builds of one program, from different texts of `source`."""

    binary: Binary
    rival: Binary
    source: Path

    def problem(self, each: ProfileSet) -> Problem:
        if self.rival in each.binaries:
            message = (
                f"adds up the runs of two builds of one program: {self.binary.path} and "
                f"{self.rival.path} were built from different texts of {self.source.name}"
            )
            return OLDER_BUILD.problem(each.newest.path, message, remedy="Merge each on its own.")
        message = (
            f"{self.binary.path} was built from another text of this file than "
            f"{self.rival.path}, so its runs are not counted in any file"
        )
        remedy = "Rebuild and run it too, or exclude it. `proflens diff` compares their runs."
        return SOURCE_CHANGED.problem(self.source, message, remedy=remedy)


def outdated_builds(active: ActiveProfiles, builds: Builds) -> Iterator[Outdated]:
    """Compare each binary with the newest other build of its program.

    An edit to a caller changes how often an unedited file runs, so a build is out of date as a
    whole. Different programs that share code are never compared.
    """
    if len(active.binaries) < 2:
        return
    sources = {binary: active.sources_of(binary) for binary in active.binaries}
    newest_first = sorted(active.binaries, key=lambda binary: -binary.file.mtime_ns)
    state = cache(_state_of)
    for position, old in enumerate(newest_first):
        rivals = (new for new in newest_first[:position] if _same_program(old, new, sources))
        if not (new := next(rivals, None)):
            continue
        shared = filter(None, map(state, sources[old] & sources[new]))
        for file in _suspects(shared, old, new, active)[:_FILES_COMPARED]:
            builds.watched.add(file)  # Undoing the edit would make the other build the current one.
            with suppress(ProfileError):  # The file's own report will say what is wrong.
                history = SourceHistory(file, file.read(), builds.store.disk)
                if stale := stale_build(active, file.path, history, (old, new)):
                    yield Outdated(stale, new if stale is old else old, file.path)
                    break


def _same_program(one: Binary, other: Binary, sources: dict[Binary, set[Path]]) -> bool:
    """Different programs each have a file of their own, if only for `main`."""
    ours, theirs = sources[one], sources[other]
    if one.is_library != other.is_library or not (ours and theirs):
        return False
    same_name = _CARGO_HASH.sub("", one.path.name) == _CARGO_HASH.sub("", other.path.name)
    return ours <= theirs or theirs <= ours or (same_name and _mostly_shared(ours, theirs))


def _mostly_shared(ours: set[Path], theirs: set[Path]) -> bool:
    """A change may replace a file by another. Two `main.c` in two folders are two programs."""
    own_names = [{path.name for path in paths} for paths in (ours - theirs, theirs - ours)]
    return own_names[0].isdisjoint(own_names[1]) and 2 * len(ours & theirs) >= len(ours | theirs)


def _suspects(
    files: Iterable[InputFile], old: Binary, new: Binary, active: ActiveProfiles
) -> list[InputFile]:
    """Files whose checksums differ, then those without any that were saved since `old`.

    Copying a build folder resets its times, so under one name every file is a suspect.
    """
    certain, likely = [], []
    for file in files:
        before, after = active.checksum(file.path, old), active.checksum(file.path, new)
        if before and after:
            certain += [file] * (before != after)
        elif file.mtime_ns > old.file.mtime_ns or old.path.name == new.path.name:
            likely.append(file)
    return [*sorted(certain), *sorted(likely, key=lambda file: -file.mtime_ns)]


def _state_of(path: Path) -> InputFile | None:
    with suppress(UnreadableFile):
        return InputFile.at(path)
    return None


def programs_to_run(kind: Kind[Any], builds: Builds) -> list[Binary]:
    """The binaries that should each leave a profile. CMake's tests of the compiler should not."""
    binaries = filter(kind.is_built_to_run, builds.named or builds.all)
    return [binary for binary in binaries if "CMakeFiles" not in binary.path.parts]


def never_ran(
    active: ActiveProfiles, sets: Sequence[ProfileSet], builds: Builds
) -> Iterator[Problem]:
    """Instrumented binaries that left no profile, and hold source files that no other one does."""
    have_runs = {binary for each in sets for binary in each.binaries}
    idle = [binary for binary in programs_to_run(active.kind, builds) if binary not in have_runs]

    def recorded(binary: Binary) -> set[str]:
        with suppress(ProfileError):  # A damaged binary matters only once it has runs.
            return set(source_list(active.kind, binary).paths)
        return set()

    covered = {normalized(path) for b in have_runs for path in recorded(b)} if idle else set()
    for binary in idle:
        own = {p for p in recorded(binary) if normalized(p) not in covered and not is_toolchain(p)}
        if own:
            names = listed(sorted(set(map(file_name, own))))
            message = f"left no profile: it crashed or never ran, so totals leave out {names}"
            yield NEVER_RAN.problem(binary.path, message)
