"""Input files, which builds and runs may rewrite at any moment.

Nothing is mapped or held open between reads: a mapped file that is truncated raises SIGBUS,
and on Windows an open one blocks the linker.
"""

from __future__ import annotations

import errno
import os
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

from profcore.errors import (
    FileChanged,
    ProfileError,
    TruncatedFile,
    UnreadableFile,
    system_failures,
    with_error_path,
)

StrPath = str | os.PathLike[str]

# Copying a tree gives its files new times in any order, so a smaller difference proves nothing.
COPY_SLACK_NS = 2_000_000_000

# These say something about the system at that moment, and nothing about the file.
_SYSTEM_ERRORS = (
    errno.EIO,
    errno.EMFILE,
    errno.ENFILE,
    errno.ENOMEM,
    errno.ESTALE,
    errno.ETIMEDOUT,
)
_CHANGED = "changed while it was being read"


class InputFile(NamedTuple):
    """One state of a file. Reading it fails once the file is no longer in that state."""

    path: Path
    size: int
    mtime_ns: int
    ctime_ns: int  # Tells a rewrite that kept the size and restored the modification time.
    node: int = 0  # The inode, where the file system has them.

    @classmethod
    def at(cls, path: StrPath) -> InputFile:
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

    def read_all(self, spans: Sequence[range], what: str = "data") -> list[bytes]:
        """Several stretches, for the price of opening the file once."""
        for span in spans:
            if not 0 <= span.start <= span.stop <= self.size:
                raise TruncatedFile(
                    f"truncated: {what} needs {span.stop - span.start:,} bytes at byte "
                    f"{span.start:,}, and the file has {self.size:,}",
                    self.path,
                )
        try:
            with open(self.path, "rb", buffering=0) as stream:
                found = [_read_span(stream, span) if span else b"" for span in spans]
        except OSError as error:
            raise _unreadable(self.path, error) from None
        if not self.is_current() or sum(map(len, found)) < sum(map(len, spans)):
            raise FileChanged(_CHANGED, self.path)
        return found

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size))


class AbsentFile(NamedTuple):
    """A file, or a whole folder, that was looked for and was not there."""

    path: str
    is_folder: bool

    @classmethod
    def at(cls, path: str) -> AbsentFile:
        """Where the folder is missing too, it stands for all that is looked for in it."""
        folder = os.path.dirname(path) or os.curdir
        return cls(path, False) if os.path.isdir(folder) else cls(folder, True)

    def is_current(self) -> bool:
        return not (os.path.isdir if self.is_folder else os.path.isfile)(self.path)


class MappedSpans(NamedTuple):
    """Parts of a file that a running program may change through a memory map.

    That gives the file neither a new size nor a new time, so only a checksum tells.
    """

    file: InputFile
    spans: tuple[range, ...]
    checksum: int

    @classmethod
    def of(cls, file: InputFile, spans: Sequence[range]) -> MappedSpans:
        return cls(file, tuple(spans), zlib.crc32(b"".join(file.read_all(spans))))

    def is_current(self) -> bool:
        try:
            return self == self.of(self.file, self.spans)
        except ProfileError:
            return False


# What an answer was made from, and how to tell later that it is still the same.
FileState = InputFile | AbsentFile | MappedSpans


def _read_span(stream: BinaryIO, span: range) -> bytes:
    stream.seek(span.start)
    data = stream.read(len(span))
    while len(data) < len(span) and (more := stream.read(len(span) - len(data))):
        data += more  # One call gives at most 2 GB.
    return data


def _unreadable(path: Path, error: Exception) -> UnreadableFile:
    system_failures.count += isinstance(error, OSError) and error.errno in _SYSTEM_ERRORS
    return UnreadableFile(f"cannot be read: {getattr(error, 'strerror', None) or error}", path)
