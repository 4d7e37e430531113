"""The MD5 of each source file. Only DWARF 5 has them, in line tables that need no unit."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from profcore.binary.dwarf.lines import SECTION, LineTable
from profcore.binary.dwarf.sections import Sections
from profcore.binary.paths import normalized
from profcore.errors import MalformedFile
from profcore.wire.names import encode_name

MAX_SEARCHES = 8  # After this many paths, decoding every table's files is quicker.
_MAX_SPELLINGS = 64
_HEAD_SIZE = 512
_LEAST_LENGTH = 11
_PATH_IN_DEBUG_STR = b"\x01\x0e"  # Such a table cannot be searched, so it is always decoded.


class Checksums:
    def __init__(self, sections: Sections, code: range) -> None:
        self._sections = sections
        self._code = code
        self._searched: dict[str, set[bytes]] = {}
        self._all: dict[str, set[bytes]] | None = None

    def of(self, path: str) -> set[bytes]:
        """The checksums that units give for a file, whatever `.` and `..` are in its path."""
        path = normalized(path)
        if self._all is None and path not in self._searched:
            pattern = self._pattern_for(path) if len(self._searched) < MAX_SEARCHES else None
            if pattern:
                self._searched[path] = self._decode(pattern).get(path, set())
            else:
                self._all = self._decode(None)
        return self._searched[path] if self._all is None else self._all.get(path, set())

    def _decode(self, pattern: re.Pattern[bytes] | None) -> dict[str, set[bytes]]:
        checksums = defaultdict(set)
        with self._sections.decoding, self._sections.held_open():
            for offset, header in self._headers:
                if pattern is None or pattern.search(header):
                    for path, checksum in LineTable(self._sections, offset, self._code).checksums():
                        checksums[normalized(path)].add(checksum)
        return dict(checksums)

    @cached_property
    def _headers(self) -> list[tuple[int, bytes]]:
        return list(self._read_headers())

    def _read_headers(self) -> Iterator[tuple[int, bytes]]:
        """Where each table of DWARF 5 is, and its header, which LineTable has yet to check."""
        sections, order = self._sections, self._sections.image.byte_order
        offset, size = 0, sections.size(SECTION)
        while offset < size:
            head = sections.part(SECTION, offset, min(_HEAD_SIZE, size - offset))
            start, width = (12, 8) if head.startswith(b"\xff" * 4) else (4, 4)
            length = int.from_bytes(head[start - width : start], order)
            version = int.from_bytes(head[start : start + 2], order)
            if version < 2 or length < _LEAST_LENGTH:
                raise MalformedFile(f"the line table at byte {offset:,} is damaged")
            if version >= 5:
                files = start + 4 + width
                end = files + min(int.from_bytes(head[files - width : files], order), length)
                yield (
                    offset,
                    head[:end] if end <= len(head) else sections.peek(SECTION, offset, end),
                )
            offset += start + length

    def _pattern_for(self, path: str) -> re.Pattern[bytes] | None:
        """Matches the headers that may name the file: by its name, or by a string's offset."""
        name = encode_name(re.split(r"[\\/]", path)[-1]) + b"\0"
        strings, order = self._sections.whole(".debug_line_str"), self._sections.image.byte_order
        choices = [re.escape(name), _PATH_IN_DEBUG_STR]
        at = -1
        while (at := strings.find(name, at + 1)) >= 0:
            # Linkers let strings share their ends, so one may start anywhere up to the name.
            first = strings.rfind(0, 0, at) + 1
            if len(choices) + (at - first >> 8) > _MAX_SPELLINGS:
                return None
            for page in range(first >> 8, (at >> 8) + 1):
                low = b"[\\x%02x-\\x%02x]" % (
                    max(first - (page << 8), 0),
                    min(at - (page << 8), 255),
                )
                high = re.escape((page & 0xFFFFFF).to_bytes(3, order))
                choices.append(low + high if order == "little" else high + low)
        return re.compile(b"|".join(choices))
