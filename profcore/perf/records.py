"""A recording as a stream of records, read a megabyte at a time whatever the file's size."""

from __future__ import annotations

import re
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import Any

from profcore.errors import LimitExceeded, MalformedFile, with_error_path
from profcore.perf.events import Event
from profcore.perf.header import Header
from profcore.perf.sniff import TEXT
from profcore.wire.files import InputFile

# enum perf_event_type, and from 64 on perf_user_event_type
MMAP, LOST, COMM, FORK, SAMPLE, MMAP2, LOST_SAMPLES, CALLCHAIN_DEFERRED = 1, 2, 3, 7, 9, 10, 13, 22
ATTR, TRACING_DATA, BUILD_ID, AUXTRACE, EVENT_UPDATE, FEATURE = 64, 66, 67, 71, 78, 80
COMPRESSED, COMPRESSED2 = 81, 83

# Even a recording of a program that does nothing but spin unpacks to far less: each sample has a
# new time. Each compressed byte may become this many bytes, and a record counts as at least 1 KiB.
MAX_EXPANSION = 1 << 13
_MIN_RECORD_COST = 1 << 10
_FREE_BYTES = 1 << 28
_CHUNK = 1 << 20
_TRAILING_SIZES = {TRACING_DATA: 4, AUXTRACE: 8}  # These start with the size of what follows them.

Record = tuple[int, int, bytes]  # Its type, its `misc` field, and what follows its header.
# The event, `misc`, ip, pid, time and period, then the event whose layout the body has, and the
# body. The two events differ only in a group whose leader alone is sampled.
Sample = tuple[Event, int, int, int, int, int, Event, bytes]


class Records:
    """One pass over a recording, in the order of the file, which is not that of time."""

    def __init__(self, file: InputFile, header: Header) -> None:
        self._file = file
        self._header = header
        self.ends_early = False  # Known once the pass is over.
        self.samples_read = 0

    def samples(self, other: Callable[[int, int, bytes], None]) -> Iterator[Sample]:
        """`other` gets the records between them, and the samples of no known event.

        In a recording without times, a record's time is the number of samples before it.
        """
        events, counters = self._header.events, _Counters(self._header)
        known, event, id_at, has_times = 0, None, None, False
        for kind, misc, body in self._records():
            if kind != SAMPLE:
                other(kind, misc, body)
                continue
            if known != len(events):  # In pipe mode, they arrive among the records.
                known, event, has_times = len(events), events[0], events[0].has_times
                id_at = event.id_offset() if known > 1 else None
            if id_at is not None:
                stored = body[id_at : id_at + 8]
                event = self._header.events_by_id.get(stored, None if any(stored) else events[0])
            if event is None:
                other(kind, misc, body)
                continue
            ip, pid, tid, time, period = event.leading.unpack_from(body)
            ip, pid, time = ip or 0, pid or 0, (time or 0) if has_times else self.samples_read
            self.samples_read += 1
            if event.reads_counters:
                for member, rise in counters.rises(event, tid, body):
                    yield member, misc, ip, pid, time, rise, event, body
            else:
                yield event, misc, ip, pid, time, period or event.fixed_period, event, body

    def _records(self) -> Iterator[Record]:
        parts = parts_of(self._file) if self._header.is_directory else []
        spans = [(self._file, self._header.data), *((part, range(part.size)) for part in parts)]
        return chain.from_iterable(self._of_file(file, span) for file, span in spans)

    def _of_file(self, file: InputFile, span: range) -> Iterator[Record]:
        header = self._header
        outer = _Splitter(header, among_text=header.is_pipe)
        inner = _Decompressor(header)
        with with_error_path(file.path):
            for start in range(span.start, span.stop, _CHUNK):
                for record in outer.split(file.read(start, min(_CHUNK, span.stop - start))):
                    if record[0] in (COMPRESSED, COMPRESSED2):
                        yield from inner.records(record)
                    else:
                        yield record
                if outer.is_broken:
                    if header.is_finished:
                        raise MalformedFile("a record is shorter than its own header")
                    break  # What a killed perf left unwritten may read as zeros.
        self.ends_early |= outer.is_inside_record or inner.splitter.is_inside_record


def parts_of(file: InputFile) -> list[InputFile]:
    """`perf record --threads` makes a folder: the header is in `data`, the samples in `data.N`."""
    paths = file.path.parent.glob("data.*") if file.path.name == "data" else ()
    return [InputFile.at(path) for path in sorted(paths) if re.fullmatch(r"\.\d+", path.suffix)]


@contextmanager
def reading(file: InputFile) -> Iterator[None]:
    """Fields are unpacked unchecked, for speed. This turns a short record into our error."""
    with with_error_path(file.path):
        try:
            yield
        except struct.error:
            raise MalformedFile("a record is too short for the fields that it must have") from None


class _Splitter:
    """Cuts a stream into records. One may start in one chunk and end in a later one."""

    def __init__(self, header: Header, among_text: bool = False) -> None:
        self._order = header.order
        self._unpack = struct.Struct("<IHH" if header.order == "little" else ">IHH").unpack_from
        self._among_text = among_text
        self._rest = b""
        self._to_skip = 0
        self.is_broken = False

    @property
    def is_inside_record(self) -> bool:
        is_text = self._among_text and TEXT.fullmatch(self._rest)
        return bool(self._to_skip or (self._rest and not is_text))

    def split(self, chunk: bytes) -> Iterator[Record]:
        data, at, unpack = self._rest + chunk, self._to_skip, self._unpack
        end = len(data)
        while at + 8 <= end:
            kind, misc, size = unpack(data, at)
            if kind > 0xFF and self._among_text and (after := self._skip_text(data, at)) > at:
                at = after
                continue
            if size < 8:
                self.is_broken = True
                break
            if at + size > end:
                break
            body = data[at + 8 : at + size]
            at += size
            if kind in _TRAILING_SIZES:
                at += int.from_bytes(body[: _TRAILING_SIZES[kind]], self._order)
            else:
                yield kind, misc, body
        self._rest, self._to_skip = data[at:], max(0, at - end)

    def _skip_text(self, data: bytes, at: int) -> int:
        """Text has no zero byte, and a record's type has three."""
        zero = data.find(0, at)
        after = len(data) - 1 if zero < 0 else zero - (self._order == "little")
        return after if after > at and TEXT.fullmatch(data, at, after) else at


class _Decompressor:
    """With `perf record -z`, a file's compressed records are pieces of one endless zstd stream."""

    def __init__(self, header: Header) -> None:
        self._order = header.order
        self._stream: Any = None
        self._allowed = _FREE_BYTES
        self.splitter = _Splitter(header)

    def records(self, record: Record) -> Iterator[Record]:
        kind, _, piece = record
        if kind == COMPRESSED2:
            piece = piece[8 : 8 + int.from_bytes(piece[:8], self._order)]
        self._allowed += MAX_EXPANSION * len(piece)
        for chunk in self._chunks(piece):
            records = list(self.splitter.split(chunk))
            if self.splitter.is_broken:
                raise MalformedFile("a compressed record is shorter than its own header")
            self._allowed -= max(len(chunk), _MIN_RECORD_COST * len(records))
            if self._allowed < 0:
                raise LimitExceeded("its compressed records unpack to far more than real ones do")
            yield from records

    def _chunks(self, piece: bytes) -> Iterator[bytes]:
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        try:
            while piece:
                if self._stream is None or self._stream.eof:
                    self._stream = zstd.ZstdDecompressor()
                unpack = partial(self._stream.decompress, max_length=_CHUNK)
                yield unpack(piece)
                while not (self._stream.eof or self._stream.needs_input):
                    yield unpack(b"")
                piece = self._stream.unused_data if self._stream.eof else b""
        except zstd.ZstdError as error:
            raise MalformedFile(f"cannot decompress its records: {error}") from None


class _Counters:
    """Where only a group's leader is sampled, a member's period is the rise of its counter.

    Mirrors deliver_sample_value in perf's session.c.
    """

    def __init__(self, header: Header) -> None:
        self._events = header.events_by_id
        self._last: dict[tuple[bytes, int], int] = {}

    def rises(self, leader: Event, tid: int, body: bytes) -> Iterator[tuple[Event, int]]:
        for counter, value in leader.counters(body):
            if event := self._events.get(counter):
                key = counter, tid if leader.counts_each_thread else 0
                last, self._last[key] = self._last.get(key, 0), value
                if value > last:
                    yield event, value - last
