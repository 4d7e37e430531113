"""The workspace's folders, polled cheaply: only a folder that changed is listed again."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator, Sequence, Set
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from profcore.profiles.candidates import list_folder
from profcore.workspace.globs import matcher

# A folder can change twice within one tick of a file system's clock.
_COARSEST_TICK_NS = 2_000_000_000
# Copying a tree stamps its files in any order.
COPY_SLACK_NS = 2_000_000_000


class _Listing(NamedTuple):
    stamp: int
    settled: bool
    folders: list[str]
    candidates: list[str]


class Tree:
    def __init__(self, roots: Sequence[Path], exclude: Sequence[str]) -> None:
        self.roots = tuple(roots)
        self.exclude = tuple(exclude)
        self.excluded = matcher(exclude)
        self._listings: dict[str, _Listing] = {}

    def poll(self) -> list[str]:
        """The real paths of all candidates."""
        listings: dict[str, _Listing] = {}
        pending = [str(root) for root in self.roots]
        now = time.time_ns()
        while pending:
            folder = pending.pop()
            if folder in listings:
                continue
            try:
                stamp = _stamp(folder)
            except OSError:
                continue
            listing = self._listings.get(folder)
            if not (listing and listing.settled and listing.stamp == stamp):
                settled = abs(now - stamp) > _COARSEST_TICK_NS
                listing = _Listing(stamp, settled, *list_folder(folder, self.excluded))
            listings[folder] = listing
            pending += listing.folders
        self._listings = listings
        return [path for listing in listings.values() for path in listing.candidates]

    @property
    def shape(self) -> int:
        """Changes when any file is added, removed or renamed."""
        return sum(listing.stamp for listing in self._listings.values())

    def holds(self, path: Path) -> bool:
        return is_under(path, self.roots)

    def files_named(self, names: Set[str]) -> Iterator[Path]:
        """The workspace's own files whose lower-case name is one of `names`."""
        for folder in self._listings:
            with suppress(OSError):
                paths = [Path(folder, n) for n in os.listdir(folder) if n.lower() in names]
                for path in paths:
                    hidden = self.excluded and self.excluded(str(path))
                    if not hidden and path.is_file() and self.holds(path):
                        yield path


def is_under(path: Path, roots: tuple[Path, ...]) -> bool:
    return (os.path.normcase(path) + os.sep).startswith(_prefixes(roots))


@cache
def _prefixes(roots: tuple[Path, ...]) -> tuple[str, ...]:
    return tuple(os.path.join(os.path.normcase(root), "") for root in roots)


def _stamp(folder: str) -> int:
    status = os.stat(folder)
    # Archives restore the modification time, and permissions leave it alone.
    return max(status.st_mtime_ns, status.st_ctime_ns)
