"""Walk folders for candidates: files whose names say that they may be profiles or binaries."""

from __future__ import annotations

import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

# One of these is a problem if its bytes are nothing that we know.
PROFILE_NAME = re.compile(
    r".*\.(profraw|profdata|proftext|memprofraw|memprofdata|afdo)|memprof\.profraw\..*"
    r"|(.*\.)?perf\.data",
    re.IGNORECASE | re.DOTALL,
)
_CANDIDATE_SUFFIXES = frozenset(
    """
    profraw profdata proftext memprofraw memprofdata afdo prof gcov yaml so dylib exe dll debug
    out proflens wasm
    """.split()
)
# These are never programs, which spares most files of a tree a system call.
_PLAIN_SUFFIXES = frozenset(
    """
    c cc cpp cxx c++ h hh hpp hxx inc inl def ipp tcc m mm cu s asm ll td rs go java py pyc pyi
    js mjs cjs ts tsx jsx map css html md rst txt json toml xml yml csv lock log cmake in mk sh
    o obj a lib d dwo rlib rmeta pch gch bc png jpg gif svg pdf gz zip draft
    """.split()
)
_SKIPPED_FOLDERS = frozenset((".git", ".hg", ".svn", "node_modules", "__pycache__"))
# A folder can change twice within one tick of a file system's clock.
_COARSEST_TICK_NS = 2_000_000_000

Listing = tuple[list[str], list[str]]  # A folder's subfolders, and its files.


def walk(
    roots: Iterable[str],
    list_folder: Callable[[str], Listing],
    identity: Callable[[str], str] = str,
) -> Iterator[tuple[str, list[str]]]:
    """Each folder under `roots` with its files, nearest first. `list_folder` does the filtering.

    A folder is visited once. Where `list_folder` does not give real paths, `identity` must.
    """
    pending, seen = deque(roots), set()
    while pending:
        folder = pending.popleft()
        if (key := identity(folder)) not in seen:
            seen.add(key)
            subfolders, files = list_folder(folder)
            pending += sorted(subfolders)
            yield folder, files


def list_candidates(
    folder: str, excluded: Callable[[str], bool] | None = None, denied: set[str] | None = None
) -> Listing:
    """The real paths of a folder's subfolders, and of its candidates.

    A folder that we may not read counts as empty, and is added to `denied`.
    """
    folders, files = [], []
    try:
        os.stat(
            os.path.join(folder, os.curdir)
        )  # Listing works even if its files cannot be opened.
        with os.scandir(folder) as entries:
            for entry in entries:
                name = entry.name
                stem, _, suffix = name.rpartition(".")
                suffix = suffix.lower() if stem else ""
                if suffix in _PLAIN_SUFFIXES and entry.is_file(follow_symlinks=False):
                    continue
                if excluded and excluded(entry.path):
                    continue
                path = os.path.realpath(entry.path) if entry.is_symlink() else entry.path
                if os.path.isdir(path) if entry.is_symlink() else entry.is_dir():
                    # A link to a parent would lead over the whole disk.
                    if name not in _SKIPPED_FOLDERS and not is_above(path, folder):
                        folders.append(path)
                elif _is_candidate(name, suffix, path):
                    files.append(path)
    except OSError as error:
        if denied is not None and isinstance(error, PermissionError):
            denied.add(folder)
    return folders, files


def _is_candidate(name: str, suffix: str, path: str) -> bool:
    return (
        not suffix
        or suffix in _CANDIDATE_SUFFIXES
        or suffix.isdigit()
        or name.startswith(("memprof.profraw.", "perf.data"))
        or name.endswith((".perf.data", ".perf.data.old"))
        or (os.name != "nt" and os.access(path, os.X_OK))
    )


def may_matter(path: str) -> bool:
    """Whether a write to this file could change the workspace's profiles, binaries or settings."""
    suffix = os.path.splitext(path)[1][1:].lower()
    return suffix not in _PLAIN_SUFFIXES or suffix in ("toml", "dwo")


def is_above(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or one of its parents."""
    return (folder + os.sep).startswith(path.rstrip(os.sep) + os.sep)


def is_under(path: Path, roots: tuple[Path, ...]) -> bool:
    return (os.path.normcase(path) + os.sep).startswith(_prefixes(roots))


@cache
def _prefixes(roots: tuple[Path, ...]) -> tuple[str, ...]:
    return tuple(os.path.join(os.path.normcase(root), "") for root in roots)


class _Polled(NamedTuple):
    changed_ns: int
    settled: bool  # Whether another change is sure to give the folder a later time.
    listing: Listing


class Tree:
    """The workspace's folders, polled cheaply: only a folder that changed is listed again."""

    def __init__(self, roots: Sequence[Path], excluded: Callable[[str], bool] | None) -> None:
        self.roots = tuple(roots)
        self.excluded = excluded
        self.denied: set[str] = set()  # The folders that we may not read.
        self._folders: dict[str, _Polled] = {}

    def poll(self) -> list[str]:
        """The real paths of all candidates."""
        before, self._folders, now = self._folders, {}, time.time_ns()

        def list_folder(folder: str) -> Listing:
            try:
                status = os.stat(folder)
            except OSError:
                return [], []
            # Archives restore the modification time, and a change of permissions leaves it alone.
            changed_ns = max(status.st_mtime_ns, status.st_ctime_ns)
            polled = before.get(folder)
            if not (polled and polled.settled and polled.changed_ns == changed_ns):
                settled = abs(now - changed_ns) > _COARSEST_TICK_NS
                self.denied.discard(folder)
                listing = list_candidates(folder, self.excluded, self.denied)
                polled = _Polled(changed_ns, settled, listing)
            self._folders[folder] = polled
            return polled.listing

        found = [path for _, files in walk(map(str, self.roots), list_folder) for path in files]
        self.denied.intersection_update(self._folders)
        return found

    @property
    def folders(self) -> Iterable[str]:
        return self._folders.keys()

    @property
    def stamp(self) -> int:
        """A number that changes when any file is added, removed or renamed."""
        return sum(polled.changed_ns for polled in self._folders.values())

    def holds(self, path: Path) -> bool:
        return is_under(path, self.roots)

    def includes(self, path: Path) -> bool:
        """Whether it is under a root, and the `exclude` setting leaves it in."""
        return self.holds(path) and not (self.excluded and self.excluded(str(path)))

    def files_named(self, names: Set[str]) -> Iterator[Path]:
        """The workspace's own files whose lower-case name is one of `names`."""
        for folder in self._folders:
            with suppress(OSError):
                paths = [Path(folder, n) for n in os.listdir(folder) if n.lower() in names]
                for path in paths:
                    if self.includes(path) and path.is_file():
                        yield path
