"""A file's text at a git revision. dulwich reads the repository, so no git, hook or filter is run.

Importing this module takes a tenth of a second.
"""

from __future__ import annotations

import os
import re
import stat
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

from dulwich.errors import ChecksumMismatch, FileFormatException, NotGitRepository
from dulwich.graph import find_merge_base
from dulwich.object_store import iter_tree_contents
from dulwich.objects import S_ISGITLINK, ObjectID, TreeEntry
from dulwich.objectspec import AmbiguousShortId, parse_commit, parse_object
from dulwich.repo import Repo, UnsupportedExtension, UnsupportedVersion

from profcore.errors import ProfileError
from profcore.problems import Code
from profcore.wire.text import decode_text, split_lines

_RENAME_SIMILARITY = 0.5  # As for `git diff --find-renames`.
# Past this, a line as common as `}` cannot start a match, or matching would take minutes.
_MOST_LINES_MATCHED_IN_FULL = 2000
_DAMAGE = (ChecksumMismatch, FileFormatException, OSError, ValueError, zlib.error)


class UnknownRevision(ProfileError):
    code = Code(
        "unknown-revision",
        "Name a commit, branch or tag of the workspace's repository. A shallow or partial clone "
        "must fetch it first.",
    )


class Revision:
    """One commit of the repository that holds `folder`.

    `name` is spelled as for git: `v1.2`, `origin/main`, `HEAD~3` or a hash. `main...` is the commit
    at which HEAD branched off `main`.
    """

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        self._folder = folder
        with self._repository() as repository:
            self._top = Path(os.path.realpath(repository.path))
            commit = parse_commit(repository, self._find_commit(repository))
            self.commit = commit.id.decode()
            self._tree = commit.tree
        self._submodules: dict[str, Revision] = {}

    def __repr__(self) -> str:
        return f"Revision({self._top!r}, {self.commit!r})"  # It is part of keys on disk.

    def __eq__(self, other: object) -> bool:
        return repr(self) == repr(other)

    def __hash__(self) -> int:
        return hash(self.commit)

    def holds(self, path: Path) -> bool:
        """Whether `path` lies in the repository's working tree."""
        return path.is_relative_to(self._top)

    def text_of(self, path: Path, text_now: str = "") -> str | None:
        """None if there was no such file. Given `text_now`, a file that was renamed is found."""
        former = self.former_path(path, text_now)
        return None if former is None else self._owner(former)._read(former)

    def former_path(self, path: Path, text_now: str = "") -> Path | None:
        """`path` itself, or else the file that is gone and was most like `text_now`."""
        if not self.holds(path):
            return None
        owner = self._owner(path)
        if owner._relative(path) in owner._blobs:
            return path
        if not (lines := _line_counts(text_now)):
            return None
        scores = {
            gone: (old & lines).total() / max(old.total(), lines.total())
            for gone, old in owner._deleted_files.items()
        }
        best = max(scores, key=scores.__getitem__, default=None)
        return best if best and scores[best] >= _RENAME_SIMILARITY else None

    def changed_lines(self, path: Path, text_now: str) -> set[int]:
        """The lines of `text_now` that were added or edited since. Line ends make no difference."""
        before = self.text_of(path, text_now)
        old, new = split_lines(before) if before else [], split_lines(text_now)
        head = _common_start(old, new)
        tail = _common_start(old[head:][::-1], new[head:][::-1])
        old, new = old[head : len(old) - tail], new[head : len(new) - tail]
        matcher = SequenceMatcher(None, old, new, autojunk=len(new) > _MOST_LINES_MATCHED_IN_FULL)
        edits = (range(j, end) for tag, _, _, j, end in matcher.get_opcodes() if tag != "equal")
        return {head + index + 1 for edit in edits for index in edit}

    def _find_commit(self, repository: Repo) -> ObjectID:
        name, dots, other = self.name.partition("...")
        names = [name or "HEAD", other or "HEAD"] if dots else [name]
        try:
            commits = [_commit_named(repository, each) for each in names]
            return find_merge_base(repository, commits)[0]
        except (AmbiguousShortId, AssertionError, LookupError, ValueError):
            raise UnknownRevision(f"git has no revision `{self.name}`", self._top) from None

    def _owner(self, path: Path) -> Revision:
        """This revision, or that of the submodule which holds `path`."""
        for link, commit in self._links.items():
            if path.is_relative_to(self._top / link) and (self._top / link / ".git").exists():
                if link not in self._submodules:
                    self._submodules[link] = Revision(self._top / link, commit.decode())
                return self._submodules[link]._owner(path)
        return self

    @cached_property
    def _entries(self) -> list[TreeEntry]:
        with self._repository() as repository:
            return list(iter_tree_contents(repository.object_store, self._tree))

    @cached_property
    def _blobs(self) -> dict[str, ObjectID]:
        return {os.fsdecode(e.path): e.sha for e in self._entries if stat.S_ISREG(e.mode)}

    @cached_property
    def _links(self) -> dict[str, ObjectID]:
        return {os.fsdecode(e.path): e.sha for e in self._entries if S_ISGITLINK(e.mode)}

    @cached_property
    def _deleted_files(self) -> dict[Path, Counter[str]]:
        paths = (self._top / name for name in self._blobs)
        return {path: _line_counts(self._read(path)) for path in paths if not os.path.lexists(path)}

    def _relative(self, path: Path) -> str:
        return path.relative_to(self._top).as_posix()

    def _read(self, path: Path) -> str:
        with self._repository() as repository:
            data = repository[self._blobs[self._relative(path)]].as_raw_string()
        return decode_text(data, partial=data.startswith((b"\xff\xfe", b"\xfe\xff")))

    @contextmanager
    def _repository(self) -> Iterator[Repo]:
        """Opened for each read, because `git gc` replaces the packs that it maps."""
        try:
            with Repo.discover(self._folder) as repository:
                yield repository
        except NotGitRepository:
            raise UnknownRevision("is not in a git repository", self._folder) from None
        except KeyError:
            message = f"the repository lacks part of revision `{self.name}`"
            raise UnknownRevision(message, self._folder) from None
        except (UnsupportedExtension, UnsupportedVersion, *_DAMAGE) as error:
            message = f"its git repository cannot be read: {error}"
            raise UnknownRevision(message, self._folder, remedy="Run `git fsck`.") from None


def _commit_named(repository: Repo, name: str) -> ObjectID:
    """`parse_commit` knows short hashes and tags, and `parse_object` knows `~` and `^`."""
    start, *rest = re.split("(?=[~^])", name, maxsplit=1)
    commit = parse_commit(repository, os.fsencode(start)).id
    if rest:
        commit = parse_object(repository, commit + os.fsencode(rest[0])).id
    return parse_commit(repository, commit).id


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b)
    return next(differing, min(len(old), len(new)))


def _line_counts(text: str) -> Counter[str]:
    return Counter(filter(None, map(str.strip, split_lines(text))))
