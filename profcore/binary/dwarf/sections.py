"""The debug sections of one file, read when they are first needed."""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import TracebackType
from typing import BinaryIO

from profcore.binary.image import Image, StringTable
from profcore.errors import LimitExceeded, MalformedFile, ProfileError, TruncatedFile

# In a damaged file, entries can refer to the same bytes over and over. This bounds the work.
MAX_REREADS = 16


class Decoding:
    """Adds the file's path to our errors, and turns an unchecked read past the end into one."""

    def __init__(self, path: Path) -> None:
        self._path = path

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if isinstance(error, ProfileError):
            error.path = error.path or self._path
        elif isinstance(error, (IndexError, OverflowError, struct.error)):
            raise MalformedFile(
                "the debug information is damaged: it points outside its sections", self._path
            ) from error


class Sections:
    def __init__(self, image: Image, suffix: str = "") -> None:
        """Split DWARF adds the `suffix` .dwo to each name."""
        self.image = image
        self.decoding = Decoding(image.file.path)
        self._suffix = suffix
        self._whole: dict[str, bytes] = {}
        self._spent: Counter[str] = Counter()
        self._stream: BinaryIO | None = None

    @cached_property
    def strings(self) -> StringTable:
        return StringTable(self.whole(".debug_str"))

    @cached_property
    def line_strings(self) -> StringTable:
        return StringTable(self.whole(".debug_line_str"))

    def whole(self, name: str) -> bytes:
        if name not in self._whole:
            self._whole[name] = self.image.read(name + self._suffix)
        return self._whole[name]

    def size(self, name: str) -> int:
        section = self.image.sections.get(name + self._suffix)
        if section is None or section.offset is None:
            return 0
        return len(self.whole(name)) if section.compressed else section.size

    def part(self, name: str, offset: int, size: int) -> bytes:
        """Exactly these bytes. The rest of the section stays on disk, unless it is compressed."""
        if offset < 0 or not 0 < size <= self.size(name) - offset:
            raise TruncatedFile(
                f"truncated: {name} has {self.size(name):,} bytes, "
                f"and {size:,} are needed at byte {offset:,}"
            )
        section = self.image.sections[name + self._suffix]
        if section.compressed or section.offset is None:
            return self.whole(name)[offset : offset + size]
        if self._stream is None:
            return self.image.file.read(section.offset + offset, size, name)
        self._stream.seek(section.offset + offset)
        return self._stream.read(size)

    def peek(self, name: str, offset: int, size: int) -> bytes:
        """As `part`, but stops at the section's end."""
        return self.part(name, offset, max(1, min(size, self.size(name) - offset)))

    @contextmanager
    def held_open(self) -> Iterator[None]:
        """For a run of small reads."""
        with self.image.file.open() as stream:
            outer, self._stream = self._stream, stream
            try:
                yield
            finally:
                self._stream = outer

    def charge(self, name: str, size: int) -> None:
        """Count bytes as decoded, which bounds the work by the size of the file."""
        self._spent[name] += size
        if self._spent[name] > 1 << 20 and self._spent[name] > MAX_REREADS * self.size(name):
            raise LimitExceeded(f"the debug information refers to {name} {MAX_REREADS} times over")
