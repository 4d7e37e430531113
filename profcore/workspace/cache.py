"""A disposable store in the user's cache folder. Whatever goes wrong with it is a miss."""

from __future__ import annotations

import hashlib
import os
import pickle
import zlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from profcore.errors import CannotWrite
from profcore.wire.atomic import write_atomically

MAX_BYTES = 256 << 20
_DIGEST_SIZE = 16
_SUFFIX = ".entry"


def digest(*parts: object) -> str:
    return _digest(ascii(parts).encode()).hex()


def _digest(data: bytes) -> bytes:
    return hashlib.blake2b(data, digest_size=_DIGEST_SIZE).digest()


class Cache:
    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self._folder = Path(os.environ.get("PROFLENS_CACHE_DIR") or _user_folder())
        self._max_bytes = max_bytes
        self._room = 0  # What may still be written before the size is checked again.

    def get(self, key: str) -> Any:
        path = self._folder / (key + _SUFFIX)
        try:
            stored = path.read_bytes()
            check, packed = stored[:_DIGEST_SIZE], stored[_DIGEST_SIZE:]
            if check != _digest(key.encode() + packed):
                return None
            os.utime(path)
        except OSError:
            return None
        return pickle.loads(zlib.decompress(packed))

    def put(self, key: str, value: object) -> None:
        """`key` is a `digest`, and covers whatever decides the value's classes."""
        packed = zlib.compress(pickle.dumps(value), 1)
        entry = [_digest(key.encode() + packed), packed]
        with suppress(OSError, CannotWrite):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_atomically(self._folder / (key + _SUFFIX), entry, sync=False)
            self._room -= _DIGEST_SIZE + len(packed)
            if self._room < 0:
                self._trim()

    def _trim(self) -> None:
        """Drop the entries that were used longest ago."""
        with os.scandir(self._folder) as listing:
            entries = [(e.stat(), e.path) for e in listing if e.name.endswith(_SUFFIX)]
        size = sum(status.st_size for status, _ in entries)
        for status, path in sorted(entries, key=lambda entry: entry[0].st_mtime_ns):
            if size <= self._max_bytes * 3 // 4:
                break
            os.unlink(path)
            size -= status.st_size
        self._room = self._max_bytes - size


def _user_folder() -> str:
    from platformdirs import user_cache_dir

    return user_cache_dir("proflens", appauthor=False)
