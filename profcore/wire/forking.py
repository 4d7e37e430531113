"""Share work with forks of this process. They start at once, and inherit all that is loaded."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_PROCESSES = 8  # Each comes to hold its own copy of much that it inherits.
_BATCHES = 256  # One byte names a batch, and a pipe deals the bytes out.

# The native ids of threads that hold no lock which a fork could need.
harmless_threads: set[int | None] = set()


def usable_cores(limit: int | None = None) -> int:
    """As many as the user allows, or else all."""
    if limit:
        return limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """A fork would never see another thread release its locks. Only Linux lists all threads."""
    try:
        return len({*map(int, os.listdir("/proc/self/task"))} - harmless_threads) == 1
    except OSError:
        return False


def share_with_forks(
    work: Callable[[Iterator[Item]], Result],
    items: Sequence[Item],
    processes: int,
    work_of_forks: Callable[[Iterator[Item]], Result] | None = None,
) -> list[Result]:
    """The result of each process, ours first. Each takes the next items whenever it is free.

    What a fork failed to deliver is done here, which also brings out any error.
    """
    processes = min(processes, _MAX_PROCESSES, len(items))
    if processes < 2 or not can_fork():
        return [work(iter(items))]
    count, parent = min(len(items), _BATCHES), os.getpid()
    taken: set[int] = set()

    def batch(number: int) -> Sequence[Item]:
        return items[len(items) * number // count : len(items) * (number + 1) // count]

    def dealt() -> Iterator[Item]:
        while number := os.read(numbers, 1):
            taken.add(number[0])
            for item in batch(number[0]):
                if parent not in (os.getpid(), os.getppid()):  # It was killed.
                    os._exit(1)
                yield item

    with ExitStack() as stack:
        numbers, filling = os.pipe()
        stack.callback(os.close, numbers)
        os.write(filling, bytes(range(count)))
        os.close(filling)
        replies = []
        with suppress(OSError):  # Fewer will do.
            for _ in range(processes - 1):
                replies.append(_fork(lambda: ((work_of_forks or work)(dealt()), taken), stack))
        results = [work(dealt())]
        for reply in replies:
            with suppress(EOFError, pickle.UnpicklingError):
                result, theirs = pickle.load(reply)
                results.append(result)
                taken |= theirs
    if lost := [item for number in range(count) if number not in taken for item in batch(number)]:
        results.append(work(iter(lost)))
    return results


def map_on_forks(
    function: Callable[[Item], Result], items: Sequence[Item], processes: int
) -> Iterator[Result]:
    """As `map`. One item is done before the forks, so that they inherit what it loads."""
    if min(processes, len(items)) < 2:
        return map(function, items)
    last = len(items) - 1
    done = {last: function(items[last])}
    for share in share_with_forks(
        lambda indexes: {index: function(items[index]) for index in indexes},
        range(last),
        processes,
    ):
        done |= share
    return map(done.pop, range(len(items)))


def _fork(job: Callable[[], object], stack: ExitStack) -> BinaryIO:
    """A process that sends the result of `job`, and ends with `stack` at the latest."""
    reading, writing = os.pipe()
    reply = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    with open(writing, "wb") as stream:
        if not (pid := os.fork()):
            try:
                reply.close()
                pickle.dump(job(), stream, pickle.HIGHEST_PROTOCOL)
                stream.flush()
            finally:
                os._exit(0)
    stack.callback(_stop, pid)
    return reply


def _stop(pid: int) -> None:
    with suppress(ChildProcessError, ProcessLookupError):  # Where SIGCHLD is ignored, it is gone.
        if not os.waitpid(pid, os.WNOHANG)[0]:
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
