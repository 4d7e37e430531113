"""A merge in a process of its own, so that it slows no hover and cancelling really ends it."""

from __future__ import annotations

import asyncio
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from profcore.errors import ProfileError
from profcore.merging.inputs import WeightedInput
from profcore.problems import Problem
from profcore.processes import Child, Parent
from profcore.wire.atomic import draft_path
from proflens.worker.failures import WorkerStopped, as_profile_error
from proflens.worker.listening import listen

_PROGRESS_SECONDS = 0.1


@dataclass(frozen=True)
class MergeOrder:
    inputs: Sequence[WeightedInput]
    output: Path
    format: str | None
    roots: Sequence[Path]  # Where to look for binaries.


@dataclass(frozen=True)
class Merged:
    inputs: int
    problems: Sequence[Problem]


async def merge_apart(order: MergeOrder, progress: Callable[[int, int], None]) -> Merged:
    outcome: asyncio.Future[Merged] = asyncio.get_running_loop().create_future()

    def receive(message: Merged | ProfileError | tuple[int, int]) -> None:
        if outcome.done():
            return
        if isinstance(message, Merged):
            outcome.set_result(message)
        elif isinstance(message, ProfileError):
            outcome.set_exception(message)
        else:
            progress(*message)

    def ended(status: int) -> None:
        remedy = "It may have run out of memory. Merge fewer programs' profiles at once."
        receive(WorkerStopped(f"the merge stopped with status {status}", remedy=remedy))

    child = Child(__name__)
    try:
        child.send(order)
        listen(child, receive, ended)
        return await outcome
    finally:
        child.kill()
        _remove_draft(order.output, child.pid)


def main() -> None:
    from profcore.kinds.options import MergeOptions
    from profcore.merging.run import merge_files

    parent = Parent.on_standard_streams()
    order: MergeOrder = parent.receive()
    parent.tidy = lambda: _remove_draft(order.output, os.getpid())
    due = 0.0

    def progress(done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due or done == total:
            due = time.monotonic() + _PROGRESS_SECONDS
            parent.send((done, total))

    try:
        options = MergeOptions(format=order.format, search_roots=order.roots)
        result = merge_files(order.inputs, order.output, options, progress)
        parent.send(Merged(result.inputs, result.problems))
    except Exception as error:  # No traceback reaches the user.
        parent.send(as_profile_error(error))


def _remove_draft(output: Path, pid: int) -> None:
    with suppress(OSError):
        draft_path(Path(os.path.realpath(output)), pid).unlink()
