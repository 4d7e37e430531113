"""Which of the candidate files are profiles or binaries. Only their first bytes are read."""

from __future__ import annotations

import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from profcore.binary import Binary, open_binary
from profcore.errors import EmptyFile, UnknownFormat, UnreadableFile
from profcore.problems import Problem
from profcore.profiles.candidates import PROFILE_NAME
from profcore.profiles.sniff import ProfileInfo, sniff
from profcore.wire.files import InputFile
from profcore.workspace.codes import BAD_SETTING
from profcore.workspace.globs import expand
from profcore.workspace.memo import Memo
from profcore.workspace.settings import Settings
from profcore.workspace.tree import Tree

# Half a text profile reads as well as a whole one, so it must rest before it is believed.
_TEXT_REST_NS = 1_000_000_000


class Found(NamedTuple):
    file: InputFile
    content: ProfileInfo | Binary | Problem
    named: bool  # By the `profiles` or `binaries` setting.


class Discovery:
    def __init__(self) -> None:
        self._memo = Memo()
        self._found: dict[Path, Found] = {}

    def find(
        self, tree: Tree, settings: Settings, patient: bool
    ) -> tuple[tuple[Found, ...], tuple[Problem, ...]]:
        """A `patient` search leaves a text profile as it was while it may still be growing."""
        problems: list[Problem] = []
        profiles = dict(_configured("profiles", settings.profiles, tree, problems))
        binaries = dict(_configured("binaries", settings.binaries, tree, problems))
        found: dict[Path, Found] = {}
        self._memo.turn()
        for path in {*map(Path, tree.poll()), *profiles, *binaries}:
            try:
                file = InputFile.at(path)
            except UnreadableFile:  # Gone, or a pipe.
                continue
            expected = (
                "binary"
                if binaries.get(path)
                else "profile"
                if profiles.get(path) or PROFILE_NAME.fullmatch(path.name)
                else None
            )
            content = self._memo.call(_identify, file, expected)
            before = self._found.get(path)
            if patient and _may_be_growing(file, content):
                if before:
                    found[path] = before
            elif content is not None:
                named = path in (binaries if isinstance(content, Binary) else profiles)
                found[path] = Found(file, content, named)
            elif before and not file.size:  # A linker is writing it again.
                found[path] = Found(file, EmptyFile("the file is empty", path).problem, False)
        self._found = found
        return tuple(found[path] for path in sorted(found, key=str)), tuple(problems)


def _configured(
    key: str, patterns: tuple[str, ...], tree: Tree, problems: list[Problem]
) -> Iterator[tuple[Path, bool]]:
    for pattern in patterns:
        matches = list(expand(pattern))
        if key == "binaries" and len(matches) > 1:  # `build/*` matches object files too.
            matches = [(path, False) for path, _ in matches]
        if not matches and len(tree.roots) == 1:
            problems.append(BAD_SETTING.problem(None, f"`{key}`: nothing matches {pattern}"))
        yield from (m for m in matches if not (tree.excluded and tree.excluded(str(m[0]))))


def _identify(file: InputFile, expected: str | None) -> ProfileInfo | Binary | None:
    """A file that nothing is expected of may be anything else, or empty, without a word."""
    try:
        if content := open_binary(file) or sniff(file):
            return content
    except (EmptyFile, UnreadableFile):
        if expected:
            raise
    if expected:
        raise UnknownFormat(f"not a {expected} in any format that we know", file.path)
    return None


def _may_be_growing(file: InputFile, content: object) -> bool:
    is_text = isinstance(content, ProfileInfo) and content.format in ("text", "yaml")
    return is_text and 0 <= time.time_ns() - file.mtime_ns < _TEXT_REST_NS
