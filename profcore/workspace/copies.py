"""Runs that lie in the workspace more than once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from hashlib import blake2b

from profcore.problems import Problem
from profcore.profiles.codes import COUNTED_TWICE
from profcore.profiles.sniff import ProfileInfo
from profcore.wire.files import InputFile
from profcore.workspace.codes import COPY_LEFT_OUT
from profcore.workspace.discovery import Found
from profcore.workspace.memo import Memo


def without_copies(found: Sequence[Found], memo: Memo) -> tuple[list[Found], list[Problem]]:
    """Two runs can write the same bytes, so only an equal time proves a copy."""
    named_first = sorted(found, key=lambda entry: not entry.named)
    kept = dict.fromkeys(_without_hard_links(named_first))
    problems = []
    for first, *others in _equal_runs(list(kept), memo):
        times = {first.file.mtime_ns: first}
        for other in others:
            original = times.setdefault(other.file.mtime_ns, other)
            if original is not other:
                del kept[other]
                message = f"is a copy of {original.file.path}, so it is not counted again"
                problems.append(COPY_LEFT_OUT.problem(other.file.path, message))
        if len(times) > 1:
            message = f"has the same name and bytes as {first.file.path}, and both are counted"
            remedy = "If it is a copy, delete it or name it in the `exclude` setting."
            path = [*times.values()][1].file.path
            problems.append(COUNTED_TWICE.problem(path, message, remedy=remedy))
    return [entry for entry in found if entry in kept], problems


def _without_hard_links(found: Sequence[Found]) -> Iterator[Found]:
    seen = set()
    for entry in found:
        identity = entry.file.node or entry.file.path, entry.file.size, entry.file.ctime_ns
        if identity not in seen:
            seen.add(identity)
            yield entry


def _equal_runs(found: Sequence[Found], memo: Memo) -> Iterator[list[Found]]:
    """Groups of raw files with one name and the same bytes."""
    namesakes = defaultdict(list)
    for entry in found:
        if isinstance(entry.content, ProfileInfo) and entry.content.format == "raw":
            namesakes[entry.file.path.name, entry.file.size].append(entry)
    for group in namesakes.values():
        equals = defaultdict(list)
        for entry in group if len(group) > 1 else ():
            equals[memo.call(_digest, entry.file)].append(entry)
        yield from equals.values()


def _digest(file: InputFile) -> bytes:
    return blake2b(file.read()).digest()
