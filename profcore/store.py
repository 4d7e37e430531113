"""The one cache. A workspace or a merge owns a `Store`, and passes it down.

Three rules keep it from ever giving a wrong answer:

- A key names every input of its value, by content: a file is an `InputFile`, with its size and
  times. A changed input therefore makes a new key, and nothing needs to be invalidated.
- An error is never stored. Nor is anything that was computed after the system failed us, as by
  running out of memory, since the value may lack what could not be read.
- Whatever goes wrong with the cache's own folder is a miss.
"""

from __future__ import annotations

import os
import pickle
import zlib
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Set
from contextlib import suppress
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from profcore.errors import CannotWrite, system_failures
from profcore.wire.atomic import write_atomically
from profcore.wire.pickles import dumps

Value = TypeVar("Value")

MAX_MEMORY_BYTES = 1 << 30
MAX_DISK_BYTES = 1 << 30
_SMALL_VALUE_BYTES = 1 << 10
_DIGEST_SIZE = 16
_SUFFIX = ".entry"


class Key(NamedTuple):
    """On disk, a key goes by its `repr`, which must then tell any two keys apart."""

    name: str
    # The files, binaries and profiles that the value is made from. It is freed with any of them.
    inputs: tuple[Hashable, ...] = ()
    detail: Hashable = None  # Whatever else decides the value.
    on_disk: bool = False  # Whether later processes should find it too.


class Store:
    """Values in memory, and on disk if it is given one. Each drops the least recently used."""

    def __init__(self, disk: Disk | None = None, max_bytes: int = MAX_MEMORY_BYTES) -> None:
        self.disk = disk
        self._max_bytes = max_bytes
        self._entries: OrderedDict[Key, tuple[Any, int]] = OrderedDict()
        self._bytes = 0
        self._failures = system_failures.count

    def get(
        self,
        key: Key,
        compute: Callable[[], Value],
        size: int = _SMALL_VALUE_BYTES,
        is_current: Callable[[Value], bool] = lambda _: True,
    ) -> Value:
        """The stored value, or else `compute()`. `size` estimates its bytes in memory.

        `is_current` checks inputs that the value found for itself, such as debug files.
        """
        value: Value
        if entry := self._entries.get(key):
            if is_current(value := entry[0]):
                self._entries.move_to_end(key)
                return value
            self._drop(key)
        elif key.on_disk and (value := self.load(key)) is not None and is_current(value):
            return self._keep(key, value, size)
        value = compute()
        if key.on_disk:
            self.save(key, value)
        return self._keep(key, value, size)

    def peek(self, key: Key) -> Any:
        """From memory alone, for a value that is computed in steps. None is a miss."""
        return self._entries[key][0] if key in self._entries else None

    def load(self, key: Key) -> Any:
        """From the disk alone. None is a miss."""
        return self.disk.read(digest(_own_code(), key)) if self.disk else None

    def save(self, key: Key, value: object) -> None:
        """To the disk alone."""
        if self.disk and not self.has_failed:
            self.disk.write(digest(_own_code(), key), value)

    def load_arrays(self, key: Key, version: str) -> Any:
        """What `save_arrays` was given, if it was for this `version`. Arrays are read-only."""
        name, stamp = digest(key), digest(_own_code(), version)
        return self.disk.read_arrays(name, stamp) if self.disk else None

    def save_arrays(self, key: Key, version: str, value: object) -> None:
        """For a large value that is mostly numpy arrays. It replaces any other version of `key`."""
        if self.disk and not self.has_failed:
            self.disk.write_arrays(digest(key), digest(_own_code(), version), value)

    def keep_only(self, inputs: Set[Hashable]) -> set[Hashable]:
        """Free every value that has an input other than these, and return those other inputs."""
        gone = {each for key in self._entries for each in key.inputs if each not in inputs}
        for key in [key for key in self._entries if gone and not gone.isdisjoint(key.inputs)]:
            self._drop(key)
        return gone

    @property
    def has_failed(self) -> bool:
        """Whether the system has failed us since this store was made. It then takes nothing in."""
        return system_failures.count != self._failures

    def _keep(self, key: Key, value: Value, size: int) -> Value:
        if size <= self._max_bytes and not self.has_failed:
            self._entries[key] = value, size
            self._bytes += size
            while self._bytes > self._max_bytes:
                self._drop(next(iter(self._entries)))
        return value

    def _drop(self, key: Key) -> None:
        self._bytes -= self._entries.pop(key)[1]


class Disk:
    """Pickles in the user's cache folder, each with a checksum."""

    def __init__(self, max_bytes: int = MAX_DISK_BYTES) -> None:
        self._max_bytes = max_bytes
        self._room = 0  # What may still be written before the folder is measured again.

    def read(self, name: str) -> Any:
        """None if the entry is absent or damaged."""
        path = self.path(name)
        try:
            stored = path.read_bytes()
            checksum, packed = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if checksum != _hash(name.encode() + packed):
                return None
            os.utime(path)
        except OSError:
            return None
        return pickle.loads(zlib.decompress(packed))

    def write(self, name: str, value: object) -> None:
        """`name` is a `digest`."""
        packed = zlib.compress(dumps(value), 1)
        self._write_entry(name, [_hash(name.encode() + packed), packed])

    def read_arrays(self, name: str, stamp: str) -> Any:
        """None if the entry is absent or damaged, or has another stamp."""
        path = self.path(name)
        try:
            with path.open("rb", buffering=0) as stream:
                if stream.read(len(stamp)) != stamp.encode():
                    return None
                stored = memoryview(stream.read())
            os.utime(path)
        except OSError:
            return None
        if stored[-4:] != zlib.crc32(stored[:-4]).to_bytes(4):
            return None
        parts, at = [], 0
        while at < len(stored) - 4:
            size = int.from_bytes(stored[at : at + 8])
            parts.append(stored[at + 8 : at + 8 + size])
            at += 8 + size + -size % 8
        return pickle.loads(parts[0], buffers=parts[1:])

    def write_arrays(self, name: str, stamp: str, value: object) -> None:
        """Arrays are written as they are, beside the pickle: compressing them would take longer
        than computing them. Each part has its size before it, and is padded to 8 bytes."""
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(value, 5, buffer_callback=buffers.append)
        chunks: list[bytes | memoryview] = []
        for part in (memoryview(pickled), *(buffer.raw() for buffer in buffers)):
            chunks += len(part).to_bytes(8), part, bytes(-len(part) % 8)
        checksum = reduce(lambda crc, chunk: zlib.crc32(chunk, crc), chunks, 0)
        if sum(map(len, chunks)) <= self._max_bytes // 2:  # Or it would push out all else.
            self._write_entry(name, [stamp.encode(), *chunks, checksum.to_bytes(4)])

    def _write_entry(self, name: str, entry: list[bytes | memoryview]) -> None:
        with suppress(OSError, CannotWrite):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self.path(name), entry, sync=False)
            self._room -= sum(map(len, entry))
            if self._room < 0:
                self._trim()

    def path(self, name: str) -> Path:
        """The file of an entry. One that is written there directly is trimmed like any other."""
        return self._folder / (name + _SUFFIX)

    def _trim(self) -> None:
        """Delete the entries that were used longest ago, down to three quarters of the limit."""
        with os.scandir(self._folder) as listing:
            entries = [(e.stat(), e.path) for e in listing if e.name.endswith(_SUFFIX)]
        size = sum(status.st_size for status, _ in entries)
        for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime_ns):
            if size <= self._max_bytes * 3 // 4:
                break
            os.unlink(path)
            size -= status.st_size
        self._room = self._max_bytes - size

    @cached_property
    def _folder(self) -> Path:
        if named := os.environ.get("PROFLENS_CACHE_DIR"):
            return Path(named)
        from platformdirs import user_cache_dir

        return Path(user_cache_dir("proflens", appauthor=False))


def digest(*parts: object) -> str:
    return _hash(ascii(parts).encode()).hex()


def _hash(data: bytes) -> bytes:
    from hashlib import blake2b

    return blake2b(data, digest_size=_DIGEST_SIZE).digest()


@cache
def _own_code() -> str:
    """profcore's own source is an input of every value. A version number would miss edits."""

    def states(folder: str) -> Iterator[tuple[str, int, int]]:
        for entry in os.scandir(folder):
            if entry.name.endswith(".py"):
                status = entry.stat()  # On Windows, ctime is the time of creation.
                yield entry.path, status.st_size, max(status.st_ctime_ns, status.st_mtime_ns)
            elif entry.is_dir() and entry.name != "__pycache__":
                yield from states(entry.path)

    return digest(sorted(states(os.path.dirname(__file__))))
