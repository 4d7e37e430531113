"""Find a build's binary and debug file by build id, and choose among its copies."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from profcore.binary.binary import Binary, open_binary
from profcore.errors import BinaryNeeded, ProfileError
from profcore.store import Disk, Key, Store
from profcore.wire.files import InputFile, StrPath
from profcore.wire.folders import PROFILE_NAME, list_candidates, walk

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
        self.store = Store(Disk())
        self._chosen: dict[bytes, Binary | None] = {}

    @cached_property
    def named(self) -> list[Binary]:
        binaries: list[Binary] = []
        for path in self.places.named:
            if not (slices := self._slices_of(path)):
                remedy = "Name the executable, shared library or debug file."
                raise BinaryNeeded("not a linked binary", path, remedy=remedy)
            binaries += slices
        return binaries

    def modules(self, build_ids: Collection[bytes]) -> list[Binary]:
        """The binaries with these ids, and then the other named ones.

        If every named binary has another build id, return those without searching, so that the
        caller reports the mismatch.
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
            self._chosen[build_id] = fullest_copy(copies) if copies else None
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

    def _slices_of(self, path: Path) -> tuple[Binary, ...]:
        binary = open_binary(InputFile.at(path), self.store)
        return binary.slices if binary else ()

    def _open(self, paths: Iterable[str]) -> Iterator[Binary]:
        yield from self.named
        for path in paths:
            with suppress(ProfileError):  # Nobody asked for this file.
                yield from self._slices_of(Path(path))

    def _candidates(self, excluded: Callable[[str], bool]) -> Iterator[str | None]:
        """Nearest first. None stands for the step of listing a folder."""
        beside = self.places.folders
        near = ((folder, list_candidates(folder)[1]) for folder in beside)
        under = walk(self.places.roots, partial(list_candidates, excluded=excluded))
        further = ((folder, [] if folder in beside else files) for folder, files in under)
        for _, files in chain(near, further):
            yield from _not_profiles(files)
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


def fullest_copy(copies: Sequence[Binary]) -> Binary:
    """One binary for the copies, stripped copies and debug files that share a build id.

    Of copies that hold as much as each other, it is the first.
    """

    def contents(copy: Binary) -> tuple[bool, ...]:
        sections = ("__llvm_covmap", ".debug_info", "__llvm_covdata")
        return not copy.is_debug_file, *map(copy.has_section, sections)

    best = max(copies, key=contents)
    with_dwarf = [copy for copy in copies if copy.has_section(".debug_info")]
    if best in with_dwarf or not with_dwarf:
        return best
    key = Key("binary with debug file", (best, with_dwarf[0]))
    return best.store.get(key, lambda: best.with_debug_file(with_dwarf[0]))
