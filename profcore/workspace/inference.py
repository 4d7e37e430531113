"""Work out where the folders that one binary records lie in the workspace.

Each workspace file with a recorded file's name proposes a move: the recorded path and its own,
less their common ending. The move that explains the most files wins.
"""

from __future__ import annotations

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

Parts = tuple[str, ...]

_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|[^/]*\\")
# A project's `src/lib.rs` or `string.h` is not the toolchain's.
_TOOLCHAIN = re.compile(
    r"^/usr/(local/)?(include|lib\w*)/|^/rustc/|^/rust/deps/|/\.rustup/|/include/c\+\+/"
    r"|/\.?cargo/(registry|git)/|/lib\w*/(clang|gcc)/|/compiler-rt/lib/|\.sdk/usr/|/sysroot/usr/"
    r"|/Windows Kits/|/VC/Tools/"
)


class Move(NamedTuple):
    prefix: Parts
    folder: Path

    @property
    def recorded(self) -> str:
        return "/" if self.prefix == ("",) else "/".join(self.prefix) or "."


def plain(recorded: str) -> str:
    """With forward slashes and without `.` or `..` inside, whatever system recorded it."""
    return posixpath.normpath(recorded.replace("\\", "/") if is_windows(recorded) else recorded)


def is_windows(recorded: str) -> bool:
    return _WINDOWS.match(recorded) is not None


def is_toolchain(recorded: str) -> bool:
    return _TOOLCHAIN.search(plain(recorded)) is not None


def file_name(recorded: str) -> str:
    return posixpath.basename(plain(recorded)).lower()


def infer(
    strays: Collection[str],
    namesakes: Mapping[str, Sequence[Path]],
    roots: Collection[Path],
    partly_at_home: bool,
) -> dict[str, dict[Move, Path]]:
    """Give each stray path that can be placed its best moves. More than one is a tie.

    `partly_at_home` says that other paths of the binary were found as they are.
    """
    parts = {stray: tuple(plain(stray).split("/")) for stray in strays}
    proposals: dict[Move, dict[str, Path]] = defaultdict(dict)
    for stray in strays:
        for path in namesakes.get(file_name(stray), ()):
            if move := _move(parts[stray], path, is_windows(stray)):
                proposals[move][stray] = path
    under: dict[Parts, set[str]] = defaultdict(set)
    for stray, words in parts.items():
        for length in range(bool(words[0] == ""), len(words)):
            under[words[:length]].add(stray)

    ranks: dict[tuple[int, int, bool], list[Move]] = defaultdict(list)
    for move, found in proposals.items():
        ranks[len(found), -len(move.prefix), move.folder in roots].append(move)

    placed: dict[str, dict[Move, Path]] = defaultdict(dict)
    settled: set[str] = set()
    for _, moves in sorted(ranks.items(), reverse=True):
        needs_proof = partly_at_home or bool(placed)
        accepted = [
            move
            for move in moves
            if not needs_proof or _is_convincing(move, proposals[move], under[move.prefix])
        ]
        for move in accepted:
            for stray in proposals[move].keys() - settled:
                placed[stray][move] = proposals[move][stray]
        for move in accepted:
            # A file that is missing from a moved folder is gone, and not its namesake elsewhere.
            settled.update(under[move.prefix] if _names_a_folder(move) else proposals[move])
    return placed


def _move(recorded: Parts, path: Path, ignore_case: bool) -> Move | None:
    shared = 0
    for theirs, ours in zip(reversed(recorded), reversed(path.parts[1:]), strict=False):
        if theirs != ours and not (ignore_case and theirs.lower() == ours.lower()):
            break
        shared += 1
    return Move(recorded[:-shared], path.parents[shared - 1]) if shared else None


def _is_convincing(move: Move, found: Collection[str], recorded: Iterable[str]) -> bool:
    """Beside the project's own files, a library's may share a name with one by chance."""
    if not _names_a_folder(move):
        return True
    elsewhere = any(os.path.isabs(s) and os.path.isdir(os.path.dirname(s)) for s in found)
    return not elsewhere and 2 * len(found) > len(list(recorded))


def _names_a_folder(move: Move) -> bool:
    return any(word not in ("", "..") for word in move.prefix)
