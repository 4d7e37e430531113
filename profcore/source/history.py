"""The texts of one source file that we have seen, and which build came from which.

It is kept in the cache folder, so that numbers follow their lines across saves and restarts. Unlike
the rest of that folder it cannot be worked out again, so it outlives an upgrade.
"""

from __future__ import annotations

import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import lru_cache
from hashlib import md5
from typing import Any, NamedTuple

from profcore.binary import Binary
from profcore.report.model import SourceState
from profcore.store import Disk, digest
from profcore.wire.files import COPY_SLACK_NS, InputFile

_VERSIONS_KEPT = 8
_BUILDS_KEPT = 512
_TEXTS_OF_BUILDS_KEPT = 10  # Many builds share one text, and a text can be megabytes.


class CompiledSource(NamedTuple):
    """The text that a binary was built from, and how sure we are of that."""

    text: bytes
    state: SourceState


class _Version(NamedTuple):
    text: bytes
    saved_ns: int
    seen_ns: int


class SourceHistory:
    def __init__(self, file: InputFile, text: bytes, disk: Disk | None) -> None:
        self._disk = disk
        self._key = digest("history", 1, str(file.path))
        # Plain tuples are stored, which any release can read.
        self._stored: Any = (disk and disk.read(self._key)) or ([], {})
        versions, builds = self._stored
        self._versions = [_Version(*version) for version in versions]
        self._builds = {build: CompiledSource(*compiled) for build, compiled in builds.items()}
        if not self._versions or self._versions[-1][:2] != (text, file.mtime_ns):
            self._versions.append(_Version(text, file.mtime_ns, time.time_ns()))

    @property
    def text(self) -> bytes:
        """The file as it is now."""
        return self._versions[-1].text

    def is_current(self, binary: Binary, checksum: bytes | None) -> bool:
        """Whether `binary` was built from the file as it is now, by its checksum or our record."""
        if checksum:
            return has_checksum(self.text, checksum)
        likeliest = self.candidates(binary, None)[0]
        is_known = _link(binary) in self._builds or self.text_at(binary.file.mtime_ns) is not None
        return is_known and likeliest.text == self.text and likeliest.state != "changed"

    def saved_between(self, earlier: Binary, later: Binary) -> bool:
        """Whether `earlier` was built from a text that we never saw, as make would judge it."""
        unseen = _link(earlier) not in self._builds and self.first_saved_after(
            earlier.file.mtime_ns
        )
        return unseen and self.text_at(later.file.mtime_ns) is not None

    def first_saved_after(self, time_ns: int) -> bool:
        return all(version.saved_ns > time_ns + COPY_SLACK_NS for version in self._versions)

    def text_at(self, time_ns: int) -> bytes | None:
        return next((v.text for v in reversed(self._versions) if v.saved_ns <= time_ns), None)

    def candidates(self, binary: Binary, checksum: bytes | None) -> list[CompiledSource]:
        """What `binary` may have been built from, likeliest first. If none fits, take the last."""
        recorded = self._builds.get(_link(binary))
        now = self._versions[-1]
        if checksum:
            for text in self._texts():
                if has_checksum(text, checksum):
                    return [CompiledSource(text, "verified")]
            return [CompiledSource(recorded.text if recorded else now.text, "changed")]
        if recorded:
            return (
                [CompiledSource(now.text, "assumed"), recorded]
                if recorded.state == "changed"
                else [recorded]
            )
        built_ns = binary.file.mtime_ns
        then = next((v for v in reversed(self._versions) if v.saved_ns <= built_ns), now)
        # A copy of the binary, or a rebuild after an edit that left the code as it was.
        if same_code := self._builds.get(binary.build_id):
            return (
                [same_code]
                if same_code.text == then.text
                else [CompiledSource(then.text, "assumed"), same_code]
            )
        if then.text != now.text:
            return [CompiledSource(then.text, "assumed"), CompiledSource(now.text, "assumed")]
        # If we saw this text before the build and it is still there, the build must have read it.
        witnessed = then is now and now.saved_ns <= now.seen_ns <= built_ns <= time.time_ns()
        return [CompiledSource(now.text, "verified" if witnessed else "assumed")]

    def record_build(self, binary: Binary, compiled: CompiledSource) -> None:
        for build in filter(None, (_link(binary), binary.build_id)):
            self._builds.pop(build, None)  # The latest in use come last, and are kept longest.
            self._builds[build] = compiled

    def save(self) -> None:
        shared = {text: text for text in self._texts()}  # One object is pickled once.
        versions = [(shared[v.text], v.saved_ns, v.seen_ns) for v in self._versions]
        latest_first = dict.fromkeys(each.text for each in reversed(self._builds.values()))
        kept = set(list(latest_first)[:_TEXTS_OF_BUILDS_KEPT])
        builds = [
            (build, (shared[b.text], b.state))
            for build, b in self._builds.items()
            if b.text in kept
        ]
        stored = versions[-_VERSIONS_KEPT:], dict(builds[-_BUILDS_KEPT:])
        if self._disk and stored != self._stored:
            self._disk.write(self._key, stored)

    def _texts(self) -> Iterator[bytes]:
        yield from (version.text for version in reversed(self._versions))
        yield from (compiled.text for compiled in self._builds.values())


def _link(binary: Binary) -> tuple[bytes | str, int, int]:
    """Identifies one run of the linker. The build id alone stays the same after some edits."""
    return binary.build_id or str(binary.path), binary.file.size, binary.file.mtime_ns


@lru_cache(maxsize=4)  # Each binary that holds a file asks the same.
def has_checksum(text: bytes, checksum: bytes) -> bool:
    """A checkout or an editor may have changed the line ends or the byte order mark."""

    def forms() -> Iterator[bytes]:
        yield text
        unix = text.removeprefix(BOM_UTF8).replace(b"\r\n", b"\n")
        for form in (unix, unix.replace(b"\n", b"\r\n")):
            yield from (form, BOM_UTF8 + form)

    return any(md5(form, usedforsecurity=False).digest() == checksum for form in forms())
