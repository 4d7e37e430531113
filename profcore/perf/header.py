"""What a recording says of itself: its events, its machine and its binaries' build ids."""

from __future__ import annotations

from collections import defaultdict
from typing import cast

from profcore.errors import MalformedFile, TruncatedFile, UnknownFormat
from profcore.perf.events import Event
from profcore.perf.sniff import MAGICS, header_offset
from profcore.wire.cursor import ByteOrder, Cursor
from profcore.wire.files import InputFile
from profcore.wire.limits import check_limit
from profcore.wire.names import decode_name

# The numbers of the feature sections.
BUILD_IDS, ARCHITECTURE, EVENT_NAMES, DIRECTORY = 2, 6, 12, 24

MAX_EVENTS = 1 << 14  # Every tracepoint of a kernel is a few thousand.
MAX_IDS = 1 << 24  # Each event has one for each CPU, or for each thread that perf attached to.
_HEAD_SIZE = 1 << 16
_PIPE_HEADER_SIZE, _FILE_HEADER_SIZE = 16, 104
_MIN_ATTR_SIZE = 64
_BUILD_ID_HAS_SIZE = 1 << 15


class Header:
    """Mirrors perf_session__read_header. In pipe mode it starts empty, and records fill it."""

    def __init__(self, file: InputFile) -> None:
        head = file.head(_HEAD_SIZE)
        if (start := header_offset(head)) is None:
            raise UnknownFormat("not a perf recording", remedy="Check the path.")
        self.order = cast(ByteOrder, MAGICS[head[start : start + 8]])
        self.events: list[Event] = []
        self.events_by_id: dict[bytes, Event] = {}
        self.build_ids: defaultdict[str, list[bytes]] = defaultdict(list)  # By path.
        self.architecture: str | None = None  # As `uname -m` says it.
        self.is_directory = False
        self.is_finished = True
        cursor = Cursor(head, start + 8, order=self.order)
        size = cursor.u64("the header's size")
        self.is_pipe = size == _PIPE_HEADER_SIZE
        if self.is_pipe:
            self.data = range(cursor.offset, file.size)
        elif size >= _FILE_HEADER_SIZE:
            self._read_sections(file, cursor)
        else:
            raise MalformedFile(f"its header has the impossible size {size}")

    def add_event(self, attr: bytes, ids: bytes) -> None:
        check_limit(len(self.events) + 1, MAX_EVENTS, "the number of events")
        event = Event(attr, self.order)
        self.events.append(event)
        self.events_by_id.update((ids[at : at + 8], event) for at in range(0, len(ids), 8))

    def add_attr_record(self, body: bytes) -> None:
        size = Cursor(body, 4, order=self.order).u32("an event's size")
        if not _MIN_ATTR_SIZE <= size <= len(body):
            raise MalformedFile(f"an event has the impossible size {size:,}")
        self.add_event(body[:size], body[size:])

    def add_feature(self, number: int, cursor: Cursor) -> None:
        if number == ARCHITECTURE:
            self.architecture = _string(cursor, "the architecture")
        elif number == EVENT_NAMES:
            self._read_names(cursor)
        elif number == BUILD_IDS:
            while cursor.left:
                cursor.skip(4, "a build id")
                misc, size = cursor.u16("a build id"), cursor.u16("a build id")
                self.add_build_id(misc, cursor.take(size - 8, "a build id"))

    def add_build_id(self, misc: int, body: bytes) -> None:
        """Before Linux 5.10 the size was not stored, and a short id is padded with zeros."""
        cursor = Cursor(body, 4)
        stored = cursor.take(24, "a build id")
        size = min(stored[20], 20) if misc & _BUILD_ID_HAS_SIZE else 20
        if any(stored[:size]):
            self.build_ids[text_of(body[cursor.offset :])].append(stored[:size])

    def _read_sections(self, file: InputFile, cursor: Cursor) -> None:
        entry_size, attrs_at, attrs_size, data_at, data_size, _, _ = cursor.u64s(7, "the header")
        words = cursor.u64s(4, "the header")
        features = [bit for bit in range(256) if words[bit // 64] >> bit % 64 & 1]
        if entry_size < _MIN_ATTR_SIZE + 16:
            raise MalformedFile(f"its events have the impossible size {entry_size}")
        attrs, id_count = Cursor(file.read(attrs_at, attrs_size, "the events"), order=self.order), 0
        while attrs.left:
            attr = attrs.take(entry_size - 16, "an event")
            ids_at, ids_size = attrs.u64s(2, "an event")
            check_limit(id_count := id_count + ids_size // 8, MAX_IDS, "the number of event ids")
            self.add_event(attr, file.read(ids_at, ids_size, "an event's ids"))
        self.is_directory = DIRECTORY in features
        # perf writes the data's size and the features last. A killed one has set only their bits.
        end = data_at + data_size
        self.data = range(min(data_at, file.size), min(end, file.size) if data_size else file.size)
        self.is_finished = bool(data_size) and self._read_features(file, end, features)

    def _read_features(self, file: InputFile, offset: int, features: list[int]) -> bool:
        """Return whether the file holds them all."""
        try:
            table = Cursor(file.read(offset, 16 * len(features)), order=self.order)
        except TruncatedFile:
            return False
        for number in features:
            start, size = table.u64s(2, "a feature")
            if start + size > file.size:
                return False
            if number in (BUILD_IDS, ARCHITECTURE, EVENT_NAMES):
                self.add_feature(number, Cursor(file.read(start, size), order=self.order))
        return True

    def _read_names(self, cursor: Cursor) -> None:
        count, attr_size = cursor.u32("the event names"), cursor.u32("the event names")
        for index in range(count):
            cursor.skip(attr_size, "an event")
            id_count, name = cursor.u32("an event's ids"), _string(cursor, "an event's name")
            event = self.events_by_id.get(cursor.take(8 * id_count, "an event's ids")[:8])
            if event is None and count == len(self.events):
                event = self.events[index]
            if event and name:
                event.name = name


def text_of(padded: bytes) -> str:
    return decode_name(padded.partition(b"\0")[0])


def _string(cursor: Cursor, what: str) -> str:
    return text_of(cursor.take(cursor.u32(what), what)) if cursor.left else ""
