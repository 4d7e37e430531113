"""One function of many items, on every core. The helpers are forks, which need to load nothing."""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import takewhile
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_PROCESSES = 8  # Each comes to hold its own copy of much of the workspace.
_ITEMS_PER_PROCESS = 8
_BATCHES = 256  # One byte names a batch, and a pipe deals the bytes out.


def map_on_cores(function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`. What a helper failed to deliver is done here, which also brings out any error."""
    cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1
    processes = min(cores, _MAX_PROCESSES, len(items) // _ITEMS_PER_PROCESS)
    done = _share(function, items, processes - 1) if processes > 1 else {}
    for index, item in enumerate(items):
        yield done.pop(index) if index in done else function(item)


def _share(
    function: Callable[[Item], Result], items: Sequence[Item], helpers: int
) -> dict[int, Result]:
    last = len(items) - 1
    done = {last: function(items[last])}  # What this loads, every helper inherits.

    def work() -> Iterator[tuple[int, Result]]:
        while batch := os.read(batches, 1):
            for index in range(last * batch[0] // _BATCHES, last * (batch[0] + 1) // _BATCHES):
                yield index, function(items[index])

    with ExitStack() as stack:
        batches, filling = os.pipe()
        stack.callback(os.close, batches)
        os.write(filling, bytes(range(_BATCHES)))
        os.close(filling)
        replies = []
        with suppress(OSError):  # Fewer helpers will do.
            for _ in range(helpers):
                replies.append(_fork(work(), stack))
        done.update(work())
        for reply in replies:
            with suppress(EOFError, pickle.UnpicklingError):
                done.update(pickle.load(reply))
    return done


def _fork(results: Iterator[object], stack: ExitStack) -> BinaryIO:
    """A helper that sends the list of `results`. It ends with `stack`, or with its parent."""
    parent = os.getpid()
    reading, writing = os.pipe()
    reply = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    with open(writing, "wb") as stream:
        if not (pid := os.fork()):
            try:
                reply.close()
                pickle.dump(list(takewhile(lambda _: os.getppid() == parent, results)), stream)
                stream.flush()
            finally:
                os._exit(0)
    stack.callback(os.waitpid, pid, 0)
    stack.callback(os.kill, pid, signal.SIGKILL)
    return reply
