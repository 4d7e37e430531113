"""Find the files that may be profiles or binaries. Names choose them; bytes decide later."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

# One of these is a problem if its bytes are nothing that we know.
PROFILE_NAME = re.compile(
    r".*\.(profraw|profdata|proftext|memprofraw|memprofdata|afdo)|memprof\.profraw\..*",
    re.IGNORECASE | re.DOTALL,
)
_CANDIDATE_SUFFIXES = frozenset(
    """
    profraw profdata proftext memprofraw memprofdata afdo prof gcov yaml so dylib exe dll debug
    out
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


def walk(roots: Iterable[Path], excluded: Callable[[str], bool] | None = None) -> Iterator[Path]:
    """Yield the candidates under `roots`, each real folder's once."""
    seen: set[str] = set()
    pending = [os.path.realpath(root) for root in roots]
    while pending:
        folder = pending.pop()
        if folder not in seen:
            seen.add(folder)
            listing = list_folder(folder, excluded)
            pending += listing[0]
            yield from map(Path, listing[1])


def list_folder(
    folder: str, excluded: Callable[[str], bool] | None = None
) -> tuple[list[str], list[str]]:
    """The real paths of a folder's subfolders, and of its candidates. Unreadable means empty."""
    folders, files = [], []
    try:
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
                    if name not in _SKIPPED_FOLDERS and not _is_above(path, folder):
                        folders.append(path)
                elif _is_candidate(name, suffix, path):
                    files.append(path)
    except OSError:
        pass
    return folders, files


def _is_candidate(name: str, suffix: str, path: str) -> bool:
    return (
        not suffix
        or suffix in _CANDIDATE_SUFFIXES
        or suffix.isdigit()
        or name.startswith("memprof.profraw.")
        or (os.name != "nt" and os.access(path, os.X_OK))
    )


def _is_above(path: str, folder: str) -> bool:
    return (folder + os.sep).startswith(path.rstrip(os.sep) + os.sep)
