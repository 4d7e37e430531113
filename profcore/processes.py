"""The one way to use other processes: a `Child`, and `map_reduce`, which shares work among some.

Parent and child exchange pickles over two pipes. A child's input ends when its parent does, however
that came about, and the child ends with it. multiprocessing would not do: it imports the caller's
script again, leaves a tracker process behind, and refuses to run inside a daemon.
"""

from __future__ import annotations

import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from itertools import pairwise
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any, Generic, TypeVar

from profcore.wire.pickles import dumps

Item = TypeVar("Item")
Result = TypeVar("Result")
Work = Callable[[Iterable[Item]], Result]

MAX_FORKS = 8  # Each comes to hold its own copy of much that it inherits.
_MAX_BATCHES = 256  # One byte numbers a batch.
_PIPE_BYTES = 1 << 20
_SIZE_BYTES = 8
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from {} import main; main()"

# The native ids of threads that hold no lock which a fork could need.
_harmless_threads: set[int | None] = set()


def usable_cores(limit: int | None = None) -> int:
    """As many as the user allows, or else all."""
    if limit:
        return limit
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def can_fork() -> bool:
    """A fork would never see another thread release its locks. Only Linux lists all threads."""
    if sys.platform != "linux":
        return False
    try:
        return len({*map(int, os.listdir("/proc/self/task"))} - _harmless_threads) == 1
    except OSError:
        return False


def shards_for_forks(items: Sequence[Item], processes: int) -> list[Sequence[Item]]:
    """Equal slices, for work that only forks can share. Just one where nothing can fork."""
    count = min(processes, MAX_FORKS, len(items))
    if count < 2 or not can_fork():
        return [items]
    return _slices(items, count)


def map_reduce(
    work: Work[Item, Result],
    shards: Sequence[Sequence[Item]],
    combine: Callable[[Result, Result], Result],
    advance: Callable[[int], None] = lambda _: None,
) -> Result:
    """Run `work` on each shard, and combine the results in order. `advance` counts items done.

    This process takes the first shard, and a helper each of the others. A helper is a fork where
    that is safe, which starts at once and inherits all that is loaded. Otherwise it is a new Python
    process, and `work` is pickled. The shard of a helper that fails is done here, which also brings
    out any error.
    """
    with ExitStack() as stack:
        forks = len(shards) > 1 and can_fork()
        helpers = [stack.enter_context(_Helper(work, shard, forks)) for shard in shards[1:]]
        for helper in helpers:  # Only now, since these are threads.
            helper.listen()

        def one_done() -> None:
            advance(1 + sum(helper.take_progress() for helper in helpers))

        total = work(_reporting(shards[0], one_done))
        for helper in helpers:
            total = combine(total, helper.result(advance))
        return total


def deal_to_forks(
    work: Work[Item, Result],
    items: Sequence[Item],
    processes: int,
    combine: Callable[[Result, Result], Result],
    advance: Callable[[int], None],
) -> Result:
    """`map_reduce` for processes whose pace differs: each takes more items whenever it is free.

    The order of the items must not matter to the result, and this process must be able to fork.
    """
    batches = _slices(items, min(len(items), _MAX_BATCHES))
    numbers, filling = os.pipe()  # Only one process gets each byte of a pipe.
    os.write(filling, bytes(range(len(batches))))
    os.close(filling)
    parent, counted = os.getpid(), 0

    def count_up_to(end: int) -> None:
        nonlocal counted
        if os.getpid() == parent:
            advance(sum(map(len, batches[counted:end])))
            counted = end

    def dealt(taken: set[int]) -> Iterator[Item]:
        while number := os.read(numbers, 1):
            taken.add(number[0])
            count_up_to(number[0])
            yield from batches[number[0]]
        count_up_to(len(batches))

    def share(_: object) -> tuple[Result, set[int]]:
        taken: set[int] = set()
        return work(dealt(taken)), taken

    try:
        total, taken = map_reduce(
            share, [()] * processes, lambda a, b: (combine(a[0], b[0]), a[1] | b[1])
        )
    finally:
        os.close(numbers)
    lost = [item for n, batch in enumerate(batches) if n not in taken for item in batch]
    return combine(total, work(lost)) if lost else total


def take_standard_input() -> int:
    """Move it to a new descriptor, for a thread to wait on, and leave the null device behind.

    On Windows, some libraries, such as numpy's, look at standard input as they load. They would
    wait for that thread's read to end.
    """
    descriptor = os.dup(0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    return descriptor


class Child:
    """The parent's end. A thread does the writing, so `send` never waits for the child."""

    def __init__(self, module: str, *, quiet: bool = False) -> None:
        """Run `module.main()` in a new Python process. A `quiet` one has no standard error."""
        from subprocess import DEVNULL, PIPE, Popen

        command = [sys.executable, "-I", "-c", _BOOT.format(module), *_import_path(module)]
        self._process = Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL if quiet else None)
        assert self._process.stdout
        self._replies: IO[bytes] = self._process.stdout
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self.pid = self._process.pid
        Thread(target=self._write, daemon=True).start()

    def send(self, message: object) -> None:
        self._outbox.put(b"".join(_frame(message)))

    def messages(self) -> Iterator[bytes]:
        """Wait for each message, until the child ends. They are still pickled."""
        with self._replies:
            yield from _frames(self._replies)

    def kill(self) -> int:
        """End the child if it still runs, and return its exit status."""
        self._outbox.put(b"")
        self._process.kill()
        return self._process.wait()

    def _write(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stream:
            while data := self._outbox.get():
                stream.write(data)
                stream.flush()


class _Fork(Child):
    """A child that is a copy of this process, and so needs no message from it."""

    def __init__(self, run: Callable[[Parent], None]) -> None:
        (their_input, self._lifeline), (replies, their_output) = os.pipe(), os.pipe()
        self._replies = os.fdopen(replies, "rb")
        with suppress(OSError):  # A large result then takes fewer turns, and half the time.
            import fcntl

            fcntl.fcntl(replies, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        try:
            self.pid = os.fork()
            if not self.pid:
                try:
                    os.close(self._lifeline)
                    run(Parent(their_input, their_output))
                finally:
                    os._exit(0)
        finally:
            os.close(their_input)
            os.close(their_output)

    def kill(self) -> int:
        os.close(self._lifeline)
        with suppress(ChildProcessError, ProcessLookupError):  # Gone, where SIGCHLD is ignored.
            if not os.waitpid(self.pid, os.WNOHANG)[0]:
                os.kill(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
        return 0


class Parent:
    """The child's end."""

    def __init__(self, reading: int, writing: int) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on.
        self.tidy: Callable[[], None] = lambda: None  # Runs if the parent goes first.
        self._inbox: SimpleQueue[bytes] = SimpleQueue()
        self._input, self._output = os.fdopen(reading, "rb"), os.fdopen(writing, "wb")
        reader = Thread(target=self._read, daemon=True)
        reader.start()
        _harmless_threads.add(reader.native_id)  # Forks use neither these pipes nor the inbox.

    @classmethod
    def on_standard_streams(cls) -> Parent:
        """In a new process. Neither a stray print nor a child of its own can reach the pipes."""
        reading, writing = take_standard_input(), os.dup(1)
        os.dup2(2, 1)
        return cls(reading, writing)

    def send(self, message: object) -> None:
        frame = _frame(message)
        try:
            self._output.writelines(frame)
            self._output.flush()
        except OSError:
            self._leave()

    def post(self, message: object) -> None:
        """Hand a message to `receive` from another thread of this process."""
        self._inbox.put(dumps(message))

    def receive(self, timeout: float | None = None) -> Any:
        """Raises `queue.Empty` when the time is up."""
        return pickle.loads(self._inbox.get(timeout=timeout))

    def _read(self) -> None:
        for data in _frames(self._input):
            self._inbox.put(data)
        self._leave()

    def _leave(self) -> None:
        self.tidy()
        os._exit(0)


class _Helper(Generic[Item, Result]):
    """One shard of a `map_reduce`. Its child sends a message for each item, and then the result."""

    def __init__(self, work: Work[Item, Result], shard: Sequence[Item], forks: bool) -> None:
        self._work, self._shard = work, shard
        self._inbox: SimpleQueue[bytes] = SimpleQueue()  # An empty message stands for the end.
        self._listener = Thread(target=self._receive)
        self._done = 0
        self._child: Child | None = None
        with suppress(OSError):  # Then `result` does the work.
            if forks:
                self._child = _Fork(partial(_help, work, shard))
            else:
                self._child = Child(__name__, quiet=True)
                self._child.send((work, shard))

    def __enter__(self) -> _Helper[Item, Result]:
        return self

    def __exit__(self, *_: object) -> None:
        if self._child:
            self._child.kill()
        if self._listener.is_alive():
            self._listener.join()

    def listen(self) -> None:
        self._listener.start()

    def take_progress(self, *, wait: bool = False) -> int:
        """How many more items it has done."""
        before = self._done
        while self._done < len(self._shard) and (wait or not self._inbox.empty()):
            wait = False
            if not self._inbox.get():
                self._inbox.put(b"")
                break
            self._done += 1
        return self._done - before

    def result(self, advance: Callable[[int], None]) -> Result:
        while items := self.take_progress(wait=True):
            advance(items)
        if pickled := self._inbox.get():
            result: Result = pickle.loads(pickled)
        else:
            result = self._work(self._shard)
            advance(len(self._shard) - self._done)
        self._done = len(self._shard)
        return result

    def _receive(self) -> None:
        for message in self._child.messages() if self._child else ():
            self._inbox.put(message)
        self._inbox.put(b"")


def main() -> None:
    """The life of a helper that is no fork."""
    parent = Parent.on_standard_streams()
    work, shard = parent.receive()
    _help(work, shard, parent)


def _help(work: Work[Item, object], shard: Sequence[Item], parent: Parent) -> None:
    parent.send(work(_reporting(shard, partial(parent.send, None))))
    os._exit(0)  # Freeing a large result object by object takes seconds.


def _slices(items: Sequence[Item], count: int) -> list[Sequence[Item]]:
    return [items[a:b] for a, b in pairwise(len(items) * n // count for n in range(count + 1))]


def _reporting(items: Iterable[Item], one_done: Callable[[], None]) -> Iterator[Item]:
    for item in items:
        yield item
        one_done()


def _import_path(module: str) -> list[str]:
    """Ours, which `-I` alone would lose for a user install, but never the current folder."""
    here = {"", os.getcwd()}
    packages = (sys.modules[name.partition(".")[0]] for name in (__name__, module))
    homes = (os.path.dirname(package.__path__[0]) for package in packages)
    return list(dict.fromkeys([*(entry for entry in sys.path if entry not in here), *homes]))


def _frame(message: object) -> tuple[bytes, bytes]:
    data = dumps(message)
    return len(data).to_bytes(_SIZE_BYTES), data


def _frames(stream: IO[bytes]) -> Iterator[bytes]:
    while len(head := stream.read(_SIZE_BYTES)) == _SIZE_BYTES:
        size = int.from_bytes(head)
        if len(data := stream.read(size)) < size:
            return
        yield data
