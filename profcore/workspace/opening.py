"""Open what discovery found. A file that has turned bad keeps its last good content."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from profcore.binary import Binary
from profcore.binary.locate import fullest_copy
from profcore.errors import ProfileError, errors_as_problems, with_error_path
from profcore.kinds.base import Kind
from profcore.kinds.formats import KindName, ProfileInfo, format_of
from profcore.kinds.raw import Builds
from profcore.merging.duplicates import copied_runs
from profcore.problems import Problem
from profcore.store import Key, Store
from profcore.wire.files import InputFile
from profcore.workspace.codes import LAST_GOOD_VIEW
from profcore.workspace.discovery import Found
from profcore.workspace.last_good import LastGood

if TYPE_CHECKING:
    from profcore.binary.remapping import Remapping


class OpenProfile(NamedTuple):
    file: InputFile
    info: ProfileInfo
    named: bool
    contents: dict[KindName, Any]  # A profile, or for a raw file what its format's `scan` gave.


class OpenFiles:
    def __init__(
        self,
        found: Sequence[Found],
        store: Store,
        last_good: LastGood,
        event: str | None,
        remap: tuple[InputFile, ...],
    ) -> None:
        self.profiles: list[OpenProfile] = []
        self.binaries: list[Binary] = []  # Every copy of every build.
        self.held: set[Path] = set()  # The files whose last good content is shown.
        distinct, self.problems = _without_copies(found, store)
        self.remap, self._store = remap, store
        self.remapping = _read_remapping(remap, self.problems) if remap else None
        before, last_good.files = last_good.files, {}
        for each in distinct:
            path = each.file.path
            if isinstance(opened := _open(each, store), Problem):
                self.problems.append(opened)
                if path not in before:
                    continue
                message = "the numbers shown are from before this file changed"
                self.problems.append(LAST_GOOD_VIEW.problem(path, message))
                self.held.add(path)
                opened = before[path]
            last_good.files[path] = opened
            if isinstance(opened, Binary):
                self.binaries += opened.slices
            elif isinstance(opened, OpenProfile):
                self.profiles.append(opened)
        self.builds = _builds(
            self.binaries, {each.file.path for each in distinct if each.named}, store, event
        )

    def remapped(self, kind: Kind[Any], opened: OpenProfile) -> Any:
        """A merged profile, with the names that the `remap` setting finds in the binaries."""
        profile, binaries = opened.contents[kind.name], self.builds.named or self.builds.all
        if self.remapping:
            key = Key("remapped profile", (opened.file, *binaries), (kind.name, self.remap))
            with errors_as_problems(self.problems, opened.file.path):
                return self._store.get(
                    key, partial(kind.remapped, profile, self.remapping, binaries)
                )
        return profile


def _read_remapping(files: Iterable[InputFile], problems: list[Problem]) -> Remapping | None:
    """One bad rule voids them all, as for LLVM."""
    from profcore.binary.remapping import Remapping, read_rules

    with errors_as_problems(problems, None):
        return Remapping(rule for file in files for rule in read_rules(file.path, file.read()))
    return None


def _without_copies(found: Sequence[Found], store: Store) -> tuple[list[Found], list[Problem]]:
    """Leave out hard links and copied runs. Of two, one that a setting names is kept."""
    links: dict[object, Found] = {}
    for each in sorted(found, key=lambda each: not each.named):
        file = each.file
        links.setdefault((file.node or file.path, file.size, file.ctime_ns), each)
    copies, problems = copied_runs([each.file for each in links.values() if _is_run(each)], store)
    kept = {id(each) for each in links.values() if not (copies and each.file in copies)}
    return [each for each in found if id(each) in kept], problems


def _is_run(found: Found) -> bool:
    return isinstance(found.content, ProfileInfo) and format_of(found.content).is_raw


def _open(found: Found, store: Store) -> OpenProfile | Binary | Problem:
    file, info, named = found
    if not isinstance(info, ProfileInfo):
        return info

    def read() -> dict[KindName, Any]:
        formats = (format_of(info, kind) for kind in info.kinds)
        with with_error_path(file.path):
            return {f.kind: f.raw.scan(file) if f.is_raw else f.read(file) for f in formats}

    try:
        return OpenProfile(file, info, named, store.get(Key("profile", (file,)), read))
    except ProfileError as error:
        return error.problem


def _builds(
    binaries: Iterable[Binary], named: set[Path], store: Store, event: str | None
) -> Builds:
    copies = defaultdict(list)
    for binary in sorted(binaries, key=lambda b: (b.path not in named, -b.file.mtime_ns, b.path)):
        copies[binary.build_id or binary].append(binary)
    builds = {fullest_copy(same): same[0].path in named for same in copies.values()}
    return Builds(
        tuple(builds), tuple(b for b, is_named in builds.items() if is_named), store, event
    )
