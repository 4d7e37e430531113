"""Find runs that would count twice: copies, and earlier merges that lie among their inputs.

Two runs can write the same bytes, so only an equal time proves a copy. A merge warns of a copy and
adds it, as llvm-profdata would. A workspace leaves it out.
"""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import ProfileError
from profcore.merging.codes import COPY_LEFT_OUT, COUNTED_TWICE, EARLIER_MERGE
from profcore.problems import Problem, listed
from profcore.store import Key, Store
from profcore.wire.files import InputFile

if TYPE_CHECKING:
    from profcore.merging.inputs import MergeInput


def without_earlier_merges(
    inputs: Sequence[MergeInput], output: Path | None
) -> tuple[list[MergeInput], list[Problem]]:
    """Leave out a folder's merged files, which were most likely made from its raw runs."""
    raw_kinds = {each.info.kinds[0] for each in inputs if each.format.is_raw}
    merged = [each for each in inputs if not each.format.is_raw]
    named = {os.path.realpath(each.path) for each in merged if not each.in_folder}
    left_out, problems = set(), []
    for each in (each for each in merged if each.in_folder):
        is_output = output is not None and _is_same_file(each.path, output)
        if not is_output and raw_kinds.isdisjoint(each.info.kinds):
            continue
        if os.path.realpath(each.path) in named:
            left_out.add(each)
            continue
        if not is_output:
            left_out.add(each)
            message = "left out: it lies beside raw runs, and may already hold them"
        elif _predates_the_rest(each, inputs):
            # It may be a running total, and the only copy of runs that were since deleted.
            message = "the old output is added in: it is in an input folder, and no input is older"
        else:
            left_out.add(each)
            message = "left out: it is the old output, and may already hold the other inputs"
        problems.append(EARLIER_MERGE.problem(Path(each.path), message))
    return [each for each in inputs if each not in left_out], problems


def repeats(inputs: Sequence[MergeInput]) -> Iterator[Problem]:
    """Naming a file twice is deliberate. Reaching it or a copy again through a folder is not."""
    in_folder: dict[tuple[int, int], bool] = {}
    repeated, distinct = [], []
    for each in inputs:
        try:
            status = os.stat(each.path)
        except OSError:  # Reading it will report this.
            continue
        identity = status.st_ino, status.st_dev
        if status.st_ino and identity in in_folder:
            if each.in_folder or in_folder[identity]:
                repeated.append(each.path)
        elif each.in_folder:
            distinct.append(
                ((os.path.basename(each.path), each.size, status.st_mtime_ns), each.path)
            )
        in_folder[identity] = each.in_folder
    if repeated:
        message = f"reached more than once, and added each time: {listed(repeated)}"
        yield COUNTED_TWICE.problem(None, message)
    if copies := [path for _, *others in _with_equal_bytes(distinct, Store()) for path in others]:
        message = f"added, though another input has its name, time and bytes: {listed(copies)}"
        yield COUNTED_TWICE.problem(None, message, remedy="If it is a copy, move it away.")


def copied_runs(runs: Sequence[InputFile], store: Store) -> tuple[set[InputFile], list[Problem]]:
    """The runs that a workspace leaves out, because they are copies of an earlier one in `runs`."""
    files = {str(run.path): run for run in runs}
    copies, problems = set(), []
    named = (((run.path.name, run.size), path) for path, run in files.items())
    for paths in _with_equal_bytes(named, store):
        by_time: dict[int, InputFile] = {}
        for run in map(files.__getitem__, paths):
            if (original := by_time.setdefault(run.mtime_ns, run)) is not run:
                copies.add(run)
                message = f"is a copy of {original.path}, so it is not counted again"
                problems.append(COPY_LEFT_OUT.problem(run.path, message))
        if len(by_time) > 1:
            first, second, *_ = by_time.values()
            message = f"has the same name and bytes as {first.path}, and both are counted"
            remedy = "If it is a copy, move it away or name it in the `exclude` setting."
            problems.append(COUNTED_TWICE.problem(second.path, message, remedy=remedy))
    return copies, problems


def _with_equal_bytes(paths: Iterable[tuple[Hashable, str]], store: Store) -> Iterator[list[str]]:
    """Groups of paths that have the same key and the same bytes. Only such suspects are read."""
    suspects = defaultdict(list)
    for key, path in paths:
        suspects[key].append(path)
    for group in suspects.values():
        equal = defaultdict(list)
        for path in group if len(group) > 1 else ():
            with suppress(ProfileError):  # Reading it as a profile will report this.
                equal[_digest(InputFile.at(path), store)].append(path)
        yield from equal.values()


def _digest(file: InputFile, store: Store) -> bytes:
    from hashlib import blake2b

    return store.get(Key("digest", (file,)), lambda: blake2b(file.read()).digest())


def _predates_the_rest(old: MergeInput, inputs: Sequence[MergeInput]) -> bool:
    then = _written(old)
    return all(_written(each) > then for each in inputs if each != old)


def _written(each: MergeInput) -> int:
    return InputFile.at(each.path).mtime_ns


def _is_same_file(path: str, other: Path) -> bool:
    try:
        return os.path.samefile(path, other)
    except OSError:
        return False
