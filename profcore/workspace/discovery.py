"""Find a workspace's profiles and binaries. Only the first bytes of each candidate are read."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary import Binary, open_binary
from profcore.errors import (
    EmptyFile,
    ProfileError,
    UnknownFormat,
    UnreadableFile,
    errors_as_problems,
)
from profcore.kinds.formats import ProfileInfo, format_of, sniff
from profcore.problems import Problem
from profcore.store import Key, Store
from profcore.wire import globs
from profcore.wire.files import InputFile
from profcore.wire.folders import PROFILE_NAME, Tree
from profcore.wire.pickles import shared_path
from profcore.workspace.baselines.naming import SAVED_SUFFIX, find_side
from profcore.workspace.codes import BAD_SETTING
from profcore.workspace.settings import Settings

if TYPE_CHECKING:
    from profcore.source.git import Revision

# Half a text profile parses as well as a whole one, so we wait until it has stopped growing.
_TEXT_REST_NS = 1_000_000_000


class Found(NamedTuple):
    file: InputFile
    content: ProfileInfo | Binary | Problem
    named: bool  # By the `profiles` or `binaries` setting.


class Inputs(NamedTuple):
    """All that a snapshot is made from."""

    settings: Settings  # Its problems include those of the search.
    chosen: tuple[str, ...]  # The ids of the sets that the user picked.
    found: tuple[Found, ...]
    files: list[tuple[object, ...]]  # Their states as plain values, which are quick to compare.
    candidates: Collection[Path]  # Also those that are neither profiles nor binaries.
    tree: Tree
    saved: dict[InputFile, bool]  # The .proflens files, each with whether `profiles` names it.
    baseline: tuple[InputFile, ...]  # The files that the `baseline` setting stands for.
    remap: tuple[InputFile, ...]
    revisions: tuple[Revision, ...]

    @property
    def state(self) -> tuple[object, ...]:
        """Equal, in any process, for equal inputs."""
        named = self.saved, self.baseline, self.remap, self.revisions
        return self.tree.roots, self.settings, self.chosen, self.files, *named


class Discovery:
    def __init__(self, roots: tuple[Path, ...]) -> None:
        self._tree = Tree(roots, None)
        self._settings = Settings()
        self._found: dict[Path, Found] | None = None

    def find(
        self, settings: Settings, chosen: tuple[str, ...], store: Store, rescan: bool
    ) -> Inputs:
        roots = self._tree.roots
        if rescan or settings.exclude != self._settings.exclude:
            self._tree = Tree(roots, globs.matcher(settings.exclude))
        same_settings, self._settings = settings == self._settings, settings
        problems = list(settings.problems)
        denied: set[str] = set()
        profiles = self._named("profiles", settings.profiles, problems, denied)
        binaries = self._named("binaries", settings.binaries, problems, denied)
        problems += (UnreadableFile("not a folder", r).problem for r in roots if not r.is_dir())

        candidates = {*map(shared_path, self._tree.poll()), *profiles, *binaries}
        problems += map(_unreadable_folder, sorted(denied | self._tree.denied))
        # The first search and a rescan have no later poll to count on, so they do not wait.
        waits, before = self._found is not None and not rescan, self._found or {}
        self._found, saved = {}, {}
        for path in sorted(candidates, key=str):
            if same_settings and (known := before.get(path)) and _is_unchanged_profile(known):
                self._found[path] = known
                continue
            try:
                file = InputFile.at(path)
            except UnreadableFile:  # It is gone, or is a pipe.
                continue
            if path.suffix == SAVED_SUFFIX:
                if not settings.only_named_profiles:
                    saved[file] = profiles.get(path, False)
                continue
            is_profile = profiles.get(path) or PROFILE_NAME.fullmatch(path.name)
            expected = "binary" if binaries.get(path) else "profile" if is_profile else None
            content = _content_of(file, expected, store)
            if settings.only_named_profiles and not (
                path in profiles or isinstance(content, Binary)
            ):
                continue
            if isinstance(content, Problem) and "perf.data" in path.name:
                content = _about_recording(content)
            if waits and _may_be_growing(file, content):
                if path in before:
                    self._found[path] = before[path]
            elif content is not None:
                named = path in (binaries if isinstance(content, Binary) else profiles)
                self._found[path] = Found(file, content, named)
            elif path in before and not file.size:  # A linker is writing it again.
                empty = EmptyFile("the file is empty", path, remedy="Let the build finish.")
                self._found[path] = Found(file, empty.problem, False)
        remap = tuple(_remap_files(settings, problems))
        revisions = tuple(_revisions(settings, problems))
        settings = replace(settings, problems=tuple(problems))
        found, baseline = tuple(self._found.values()), _baseline_files(settings.baseline, roots)
        files: list[tuple[object, ...]] = [
            (str(file.path), *file[1:], named, isinstance(content, Problem))
            for file, content, named in found
        ]
        tree = self._tree
        return Inputs(
            settings, chosen, found, files, candidates, tree, saved, baseline, remap, revisions
        )

    def _named(
        self, setting: str, patterns: tuple[str, ...], problems: list[Problem], denied: set[str]
    ) -> dict[Path, bool]:
        """The files that a setting names, each with whether it must be a profile or a binary."""
        named: dict[Path, bool] = {}
        excluded = self._tree.excluded
        for pattern in patterns:
            matches = globs.expand(pattern, denied)
            if setting == "binaries" and len(matches) > 1:  # `build/*` matches object files too.
                matches = dict.fromkeys(matches, False)
            if not matches and len(self._tree.roots) == 1:
                problems.append(
                    BAD_SETTING.problem(None, f"`{setting}`: nothing matches {pattern}")
                )
            named |= {p: must for p, must in matches.items() if not (excluded and excluded(str(p)))}
        return named


def _is_unchanged_profile(found: Found) -> bool:
    """The shortcut for a workspace with thousands of runs."""
    return isinstance(found.content, ProfileInfo) and found.file.is_current()


def _baseline_files(name: str | None, roots: tuple[Path, ...]) -> tuple[InputFile, ...]:
    """Only so that a change is noticed. The snapshot reports a baseline that is missing."""
    with suppress(UnreadableFile):
        paths = globs.expand(str(find_side(name, roots, roots))) if name else ()
        return tuple(map(InputFile.at, sorted(paths)))
    return ()


def _remap_files(settings: Settings, problems: list[Problem]) -> Iterator[InputFile]:
    for path in settings.remap:
        with errors_as_problems(problems, path):
            yield InputFile.at(path)


def _revisions(settings: Settings, problems: list[Problem]) -> Iterator[Revision]:
    for root, name in settings.profile_revisions:
        from profcore.source.git import Revision  # It imports dulwich.

        with errors_as_problems(problems, root):
            yield Revision(root, name)


def _unreadable_folder(folder: str) -> Problem:
    cause = "this folder cannot be read, so any runs in it are left out"
    remedy = "Give yourself access to it, or name it in the `exclude` setting."
    return UnreadableFile(cause, Path(folder), remedy=remedy).problem


def _content_of(
    file: InputFile, expected: str | None, store: Store
) -> ProfileInfo | Binary | Problem | None:
    def is_current(stored: tuple[InputFile, ProfileInfo | Binary | None]) -> bool:
        then, content = stored
        debug_files = content.debug_files.states if isinstance(content, Binary) else ()
        return then == file and all(state.is_current() for state in debug_files)

    def identify() -> tuple[InputFile, ProfileInfo | Binary | None]:
        return file, open_binary(file, store) or sniff(file, expected=bool(expected))

    try:
        key = Key("file type", (file.path,), bool(expected))
        _, content = store.get(key, identify, is_current=is_current)
    except ProfileError as error:
        # A file that we expect nothing of may be empty or private, and that is no problem.
        is_harmless = not expected and isinstance(error, EmptyFile | UnreadableFile)
        return None if is_harmless else error.problem
    if expected and not content:
        return UnknownFormat(f"not a {expected} in any format that we know", file.path).problem
    return content


def _about_recording(problem: Problem) -> Problem:
    """The usual remedies are for profiles that a program writes itself."""
    if problem.code == UnreadableFile.code.name:
        return replace(
            problem, remedy="If it was recorded with sudo, give it to yourself with chown."
        )
    if problem.code in (EmptyFile.code.name, UnknownFormat.code.name):
        return replace(problem, remedy="See what `perf record` printed, and record again.")
    return problem


def _may_be_growing(file: InputFile, content: object) -> bool:
    is_text = isinstance(content, ProfileInfo) and format_of(content).is_text
    return is_text and 0 <= time.time_ns() - file.mtime_ns < _TEXT_REST_NS
