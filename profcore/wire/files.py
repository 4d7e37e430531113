"""Input files, which builds and runs may rewrite at any moment.

Nothing is mapped or held open between reads: a mapped file that is truncated raises SIGBUS,
and on Windows an open one blocks the linker.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from profcore.errors import FileChanged, TruncatedFile, UnreadableFile, blaming


@dataclass(frozen=True, slots=True)
class InputFile:
    """One state of a file. Reading it fails once the file is no longer in that state."""

    path: Path
    size: int
    mtime_ns: int
    ctime_ns: int  # Tells a rewrite that kept the size and restored the modification time.
    node: int = 0  # The inode, where the file system has them.

    @classmethod
    def at(cls, path: str | os.PathLike[str]) -> InputFile:
        path = Path(path)
        try:
            status = path.stat()
        except (OSError, ValueError) as error:
            raise _unreadable(path, error) from None
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableFile("not a regular file", path)
        return cls(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)

    def is_current(self) -> bool:
        try:
            return InputFile.at(self.path) == self
        except UnreadableFile:
            return False

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Errors raised inside name this file. What was read is good only if none is raised."""
        try:
            with blaming(self.path), self.path.open("rb") as stream:
                try:
                    yield stream
                finally:
                    if not self.is_current():
                        raise FileChanged("changed while it was being read")
        except OSError as error:
            raise _unreadable(self.path, error) from None

    def read(self, offset: int = 0, size: int | None = None, what: str = "data") -> bytes:
        """Exactly `size` bytes, or by default all that follow `offset`."""
        size = self.size - offset if size is None else size
        if offset < 0 or not 0 <= size <= self.size - offset:
            raise TruncatedFile(
                f"truncated: {what} needs {size:,} bytes at byte {offset:,}, "
                f"and the file has {self.size:,}",
                self.path,
            )
        with self.open() as stream:
            stream.seek(offset)
            return stream.read(size)

    def head(self, size: int) -> bytes:
        return self.read(0, min(size, self.size))


def _unreadable(path: Path, error: Exception) -> UnreadableFile:
    return UnreadableFile(f"cannot be read: {getattr(error, 'strerror', None) or error}", path)
