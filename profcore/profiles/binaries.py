"""Find the binaries that wrote raw profiles, by build id."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.errors import BinaryNeeded, ProfileError
from profcore.profiles.candidates import PROFILE_NAME, list_folder
from profcore.profiles.inputs import StrPath
from profcore.wire.files import InputFile

if TYPE_CHECKING:
    from profcore.binary import Binary

# The folders and files that we look at just to learn which compiler built a program.
QUICK_SEARCH_STEPS = 2000
_FIRST_PAGE = 4096
# A search from `/`, where containers often start, must not take in the whole system.
_SYSTEM_FOLDERS = frozenset(("/dev", "/lib", "/lib64", "/proc", "/sys", "/usr"))


class Places(NamedTuple):
    """Where binaries may be: named outright, directly in a folder, or anywhere under a root."""

    named: tuple[Path, ...] = ()
    folders: tuple[str, ...] = ()
    roots: tuple[str, ...] = ()

    @classmethod
    def around(
        cls, profiles: Iterable[str], named: Iterable[StrPath], roots: Iterable[StrPath]
    ) -> Places:
        folders = {os.path.realpath(folder) for folder in set(map(os.path.dirname, profiles))}
        return cls(
            tuple(Path(path).absolute() for path in named),
            tuple(sorted(folders)),
            tuple(os.path.realpath(root) for root in roots),
        )


class BinaryFinder:
    """Searches at most once, and only when asked for what was not named."""

    def __init__(self, places: Places) -> None:
        self.places = places
        self._chosen: dict[bytes, Binary | None] = {}

    @cached_property
    def named(self) -> list[Binary]:
        binaries: list[Binary] = []
        for path in self.places.named:
            if not (slices := _slices_of(path)):
                remedy = "Name the executable, shared library or debug file."
                raise BinaryNeeded("not a linked binary", path, remedy=remedy)
            binaries += slices
        return binaries

    def modules(self, build_ids: Collection[bytes]) -> list[Binary]:
        """The binaries with these ids, and then the other named ones.

        If the user named only wrong ones, no search goes behind their back.
        """
        others = [binary for binary in self.named if binary.build_id not in build_ids]
        if others and others == self.named and all(binary.build_id for binary in others):
            return others
        return [*filter(None, map(self._find, build_ids)), *others]

    def _find(self, build_id: bytes) -> Binary | None:
        if build_id not in self._chosen:
            copies = [binary for binary in self.named if binary.build_id == build_id]
            if not any(binary.has_section(".debug_info") for binary in copies):
                copies += self._found.get(build_id, ())
            self._chosen[build_id] = _fullest(copies)
        return self._chosen[build_id]

    def clang_major(self, build_ids: Collection[bytes]) -> int | None:
        """The newest clang among those that a quick search finds to have built these binaries."""
        missing, majors = set(build_ids), []
        nearby = filter(None, islice(self._candidates(_is_unlikely), QUICK_SEARCH_STEPS))
        binaries = self._open(path for path in nearby if _may_have_id(path, missing))
        while missing and (binary := next(binaries, None)):
            with suppress(ProfileError):
                if binary.build_id in missing and binary.clang_major:
                    majors.append(binary.clang_major)
                    missing.remove(binary.build_id)
        return max(majors, default=None)

    @cached_property
    def _found(self) -> dict[bytes | None, list[Binary]]:
        found: dict[bytes | None, list[Binary]] = {}
        for binary in self._open(filter(None, self._candidates(_SYSTEM_FOLDERS.__contains__))):
            found.setdefault(binary.build_id, []).append(binary)
        return found

    def _open(self, paths: Iterable[str]) -> Iterator[Binary]:
        yield from self.named
        for path in paths:
            with suppress(ProfileError):  # A damaged stranger is no concern of this merge.
                yield from _slices_of(Path(path))

    def _candidates(self, excluded: Callable[[str], bool]) -> Iterator[str | None]:
        """Nearest first. None stands for the step of listing a folder."""
        beside = set(self.places.folders)
        for folder in self.places.folders:
            yield from _not_profiles(list_folder(folder)[1])
            yield None
        pending, seen = deque(self.places.roots), set()
        while pending:
            if (folder := pending.popleft()) not in seen:
                seen.add(folder)
                subfolders, files = list_folder(folder, excluded)
                pending += sorted(subfolders)
                yield from () if folder in beside else _not_profiles(files)
                yield None


def _is_unlikely(path: str) -> bool:
    return path in _SYSTEM_FOLDERS or os.path.basename(path).startswith(".")


def _may_have_id(path: str, build_ids: Collection[bytes]) -> bool:
    """Far cheaper than parsing. Linkers put the id in the first page, except in a PE file."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb", buffering=0) as stream:
            head = stream.read(_FIRST_PAGE)
    except OSError:
        return False
    return head.startswith(b"MZ") or any(build_id in head for build_id in build_ids)


def _not_profiles(paths: Iterable[str]) -> list[str]:
    return sorted(path for path in paths if not PROFILE_NAME.fullmatch(os.path.basename(path)))


def _slices_of(path: Path) -> tuple[Binary, ...]:
    from profcore.binary import open_binary

    binary = open_binary(InputFile.at(path))
    return binary.slices if binary else ()


def _fullest(copies: list[Binary]) -> Binary | None:
    """Stripping keeps the build id, so one build may be several files."""
    if not copies:
        return None
    program = min(copies, key=lambda copy: (copy.is_debug_file, -copy.file.size))
    debug_file = next((copy for copy in copies if copy.is_debug_file), program)
    return program if debug_file is program else program.with_debug_file(debug_file)
