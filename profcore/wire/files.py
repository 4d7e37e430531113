"""Input files, which builds and runs may rewrite at any moment.

Nothing is mapped or held open between reads: a mapped file that is truncated raises SIGBUS,
and on Windows an open one blocks the linker.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, repeat
from pathlib import Path
from typing import BinaryIO, NamedTuple

from profcore.errors import FileChanged, TruncatedFile, UnreadableFile, with_error_path

_PIECE = 1 << 18  # It stays in the processor's cache while it is compared.
_CHANGED = "changed while it was being read"


class InputFile(NamedTuple):
    """One state of a file. Reading it fails once the file is no longer in that state."""

    path: Path
    size: int
    mtime_ns: int
    ctime_ns: int  # Tells a rewrite that kept the size and restored the modification time.
    node: int = 0  # The inode, where the file system has them.

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> InputFile:
        path = path if isinstance(path, Path) else Path(path)
        try:
            status = os.stat(path)
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFile("not a regular file", path, remedy="Name a file.")
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    def is_current(self) -> bool:
        try:
            now = os.stat(self.path)
        except OSError:
            return False
        state = self.size, self.mtime_ns, self.ctime_ns, self.node
        return (now.st_size, now.st_mtime_ns, now.st_ctime_ns, now.st_ino) == state

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Errors raised inside name this file. What was read is good only if none is raised."""
        try:
            with with_error_path(self.path), self.path.open("rb") as stream:
                try:
                    yield stream
                finally:
                    if not self.is_current():
                        raise FileChanged(_CHANGED)
        except OSError as error:
            raise _unreadable(self.path, error) from None

    def read(self, offset: int = 0, size: int | None = None, what: str = "data") -> bytes:
        """Exactly `size` bytes, or by default all that follow `offset`."""
        size = self.size - offset if size is None else size
        return self.read_all([range(offset, offset + size)], what)[0]

    def read_all(
        self, spans: Sequence[range], what: str = "data", likely: Sequence[bytes] = ()
    ) -> list[bytes]:
        """Several stretches, for the price of opening the file once.

        `likely` guesses at the first few. Confirming a guess is cheaper than keeping a copy.
        """
        for span in spans:
            if not 0 <= span.start <= span.stop <= self.size:
                raise TruncatedFile(
                    f"truncated: {what} needs {span.stop - span.start:,} bytes at byte "
                    f"{span.start:,}, and the file has {self.size:,}",
                    self.path,
                )
        try:
            with open(self.path, "rb", buffering=0) as stream:
                found = [
                    _read_span(stream, span, guess) if span else b""
                    for span, guess in zip(spans, chain(likely, repeat(b"")), strict=False)
                ]
        except OSError as error:
            raise _unreadable(self.path, error) from None
        if not self.is_current() or sum(map(len, found)) < sum(map(len, spans)):
            raise FileChanged(_CHANGED, self.path)
        return found

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size))


def _read_span(stream: BinaryIO, span: range, guess: bytes) -> bytes:
    stream.seek(span.start)
    if len(guess) == len(span):
        at = 0
        while (piece := stream.read(min(_PIECE, len(span) - at))) and guess.startswith(piece, at):
            if (at := at + len(piece)) == len(span):
                return guess
        stream.seek(span.start)
    data = stream.read(len(span))
    while len(data) < len(span) and (more := stream.read(len(span) - len(data))):
        data += more  # One call gives at most 2 GB.
    return data


def _unreadable(path: Path, error: Exception) -> UnreadableFile:
    return UnreadableFile(f"cannot be read: {getattr(error, 'strerror', None) or error}", path)
