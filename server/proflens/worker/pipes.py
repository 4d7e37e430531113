"""A child process, and pickles over its standard input and output.

The child's input ends when its parent does, however that came about, and the child ends with it.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

import profcore
import proflens
from profcore.wire.forking import harmless_threads

_SIZE_BYTES = 8
_BOOT = "import sys; sys.path[:] = sys.argv[1:]; from {} import main; main()"


class Child:
    """The parent's end. Threads only move bytes, so no call here waits for the child."""

    def __init__(self, module: str) -> None:
        """Run `module.main()`."""
        command = [sys.executable, "-I", "-c", _BOOT.format(module), *_import_path()]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self.pid = self._process.pid
        Thread(target=self._write, daemon=True).start()

    def send(self, message: object) -> None:
        self._outbox.put(_framed(message))

    def listen(self, receive: Callable[[Any], None], ended: Callable[[int], None]) -> None:
        """Have the running event loop call `receive` for each message, and `ended` at last."""
        import asyncio  # The child is started before anything that slow is imported.

        loop = asyncio.get_running_loop()

        def read() -> None:
            assert self._process.stdout
            with self._process.stdout as stream, suppress(RuntimeError):  # The loop has closed.
                for data in _frames(stream):
                    loop.call_soon_threadsafe(lambda data: receive(pickle.loads(data)), data)
                loop.call_soon_threadsafe(ended, self.kill())

        Thread(target=read, daemon=True).start()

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


class Parent:
    """The child's end."""

    def __init__(self) -> None:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to act on.
        self.tidy: Callable[[], None] = lambda: None  # Runs if the parent goes first.
        self._inbox: SimpleQueue[bytes] = SimpleQueue()
        self._input, self._output = (
            os.fdopen(os.dup(0), "rb"),
            os.fdopen(os.dup(1), "wb"),
        )
        # Neither a stray print nor a process of our own may get at the pipes.
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
        os.dup2(2, 1)
        reader = Thread(target=self._read, daemon=True)
        reader.start()
        harmless_threads.add(reader.native_id)  # Forks use neither the pipes nor the inbox.

    def send(self, message: object) -> None:
        data = _framed(message)
        try:
            self._output.write(data)
            self._output.flush()
        except OSError:
            self._leave()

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


def _import_path() -> list[str]:
    """Ours, which `-I` alone would lose for a user install, but never the current folder."""
    here = {"", os.getcwd()}
    packages = (str(Path(package.__path__[0]).parent) for package in (profcore, proflens))
    return list(dict.fromkeys([*(entry for entry in sys.path if entry not in here), *packages]))


def _framed(message: object) -> bytes:
    data = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return len(data).to_bytes(_SIZE_BYTES) + data


def _frames(stream: IO[bytes]) -> Iterator[bytes]:
    while len(head := stream.read(_SIZE_BYTES)) == _SIZE_BYTES:
        size = int.from_bytes(head)
        if len(data := stream.read(size)) < size:
            return
        yield data
