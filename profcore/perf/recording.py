"""The first pass over a recording: its events with their totals, and what each process mapped."""

from __future__ import annotations

import re
import struct
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from profcore.errors import MalformedFile
from profcore.perf import codes, records
from profcore.perf.events import IDENTIFIER, Event, EventTotal
from profcore.perf.header import Header, text_of
from profcore.perf.mappings import (
    GENERATED,
    VDSO_PATH,
    Inode,
    Mapped,
    Mapping,
    Module,
    Processes,
    Started,
)
from profcore.perf.records import Records, reading
from profcore.problems import Problem, listed
from profcore.wire.cursor import Cursor
from profcore.wire.files import InputFile

# Bits of a record's `misc` field. Their meaning depends on its type.
CPU_MODE, MODE_KERNEL, MODE_USER = 7, 1, 2
_MMAP_DATA = _COMM_EXEC = _FORK_SYNTHESIZED = 1 << 13
_MMAP_BUILD_ID, _LOST_TO_FILTER = 1 << 14, 1 << 15
_PROT_EXEC = 4
_UPDATE_NAME = 2
_CORE_PMUS = ("cpu_", "armv", "apple_")
_NO_FILE = re.compile(r"//anon|/dev/zero|/anon_hugepage|/memfd:|/SYSV|[^/]|$")


@dataclass(frozen=True, eq=False)
class Recording:
    file: InputFile
    header: Header
    events: tuple[EventTotal, ...]  # In the order of `header.events`. Names are distinct.
    processes: Processes
    modules: dict[Module, int]  # Each was first mapped no later than this, in Unix nanoseconds.
    lost: int  # Samples, or records of any kind, that the kernel had to drop.
    is_complete: bool

    @property
    def path(self) -> Path:
        """The file, or the folder that `perf record --threads` made."""
        is_folder = self.header.is_directory and self.file.path.name == "data"
        return self.file.path.parent if is_folder else self.file.path

    def event_named(self, name: str | None) -> int:
        """Its index. The default is the first with samples, and `cycles` also names `cycles:u`."""
        sampled = {index: each.name for index, each in enumerate(self.events) if each.samples}
        exact = [index for index, full in sampled.items() if name in (None, full)]
        loose = [index for index, full in sampled.items() if name in re.split(r"[:/,]", full)]
        if exact or loose:
            return (exact + loose)[0]
        if not sampled:
            remedy = "Record a longer run, or at a higher rate (-F)."
            raise codes.NoSamples("it holds no samples", self.path, remedy=remedy)
        events = listed([*sampled.values()], 10)
        raise codes.NoSamples(f"it has no samples of the event {name}, only of {events}", self.path)

    def other_cores(self, shown: EventTotal) -> Iterator[Problem]:
        """On a hybrid processor perf makes one event for each kind of core: `cpu_atom/cycles/`."""
        _, slash, name = shown.name.partition("/")
        for other in self.events if slash and shown.name.startswith(_CORE_PMUS) else ():
            if other != shown and other.samples and other.name.partition("/")[2] == name:
                message = (
                    f"{shown.name} has the {shown.samples:,} samples of one kind of core only, "
                    f"and {other.name} has {other.samples:,} more"
                )
                yield codes.OTHER_CORES.problem(self.path, message)

    def problems(self) -> Iterator[Problem]:
        samples = sum(event.samples for event in self.events)
        if not self.is_complete:
            message = (
                "perf was killed or is still running, or the file was cut short: "
                f"its {samples:,} whole samples are used"
            )
            yield codes.INCOMPLETE.problem(self.path, message)
        if self.lost:
            message = (
                f"the kernel dropped {self.lost:,} samples, "
                f"{self.lost / (self.lost + samples):.1%} of all, so the shares are less sure"
            )
            yield codes.LOST_SAMPLES.problem(self.path, message)


def read_recording(file: InputFile) -> Recording:
    with reading(file):
        header = Header(file)
        stream = Records(file, header)
        others = _OtherRecords(header, stream)
        samples: Counter[Event] = Counter()
        periods: Counter[Event] = Counter()
        last = 0
        for event, _, _, _, time, period, _, _ in stream.samples(others.add):
            samples[event] += 1
            periods[event] += period
            if time > last:
                last = time
        if not header.events:
            raise MalformedFile("it describes no event")
        _make_names_distinct(header.events)
        changes = others.changes_with_build_ids()
        modules: dict[Module, int] = {}
        for change in changes:
            if isinstance(change, Mapped):
                # perf's clock has no date, but the file was written just after the last sample.
                # What was mapped before perf attached has no time.
                known = change.time and header.events[0].has_times
                mapped = file.mtime_ns - (max(last - change.time, 0) if known else 0)
                module = change.mapping.module
                modules[module] = min(mapped, modules.get(module, mapped))
        return Recording(
            file,
            header,
            tuple(EventTotal(each.name, samples[each], periods[each]) for each in header.events),
            Processes(changes),
            modules,
            max(others.lost_records, others.lost_samples),  # Newer perfs report one loss as both.
            header.is_finished and not stream.ends_early,
        )


def _make_names_distinct(events: list[Event]) -> None:
    seen: Counter[str] = Counter()
    for event in events:
        seen[event.name] += 1
        if seen[event.name] > 1:
            event.name += f"#{seen[event.name]}"


def _inode_numbers_agree(one: Inode | None, other: Inode | None) -> bool:
    """Mappings that perf read from /proc have no generation."""
    if one is None or other is None:
        return True
    generations = {one.generation, other.generation} - {0}
    return one.number == other.number and len(generations) < 2


class _OtherRecords:
    """Collects all that is not a sample."""

    def __init__(self, header: Header, stream: Records) -> None:
        self._header = header
        self._stream = stream
        self._prefix = "<" if header.order == "little" else ">"
        self._changes: list[Mapped | Started] = []
        self._modules: dict[Module, Module] = {}  # So that equal ones are one object.
        self.lost_records = self.lost_samples = 0

    def add(self, kind: int, misc: int, body: bytes) -> None:
        header = self._header
        match kind:
            case records.MMAP | records.MMAP2:
                if misc & CPU_MODE in (0, MODE_USER) and not misc & _MMAP_DATA:
                    self._add_mapping(kind, misc, body)
            case records.FORK:
                pid, parent = self._unpack("ii", body)
                if pid != parent and not misc & _FORK_SYNTHESIZED:
                    self._changes.append(Started(self._time_of(body), pid, parent))
            case records.COMM if misc & _COMM_EXEC:
                self._changes.append(Started(self._time_of(body), self._unpack("i", body)[0], None))
            case records.LOST:
                self.lost_records += self._unpack("8xQ", body)[0]
            case records.LOST_SAMPLES if not misc & _LOST_TO_FILTER:
                self.lost_samples += self._unpack("Q", body)[0]
            case records.SAMPLE:
                self.lost_samples += 1
            case records.ATTR if header.is_pipe:
                header.add_attr_record(body)
            case records.FEATURE:
                header.add_feature(self._unpack("Q", body)[0], Cursor(body, 8, order=header.order))
            case records.BUILD_ID:
                header.add_build_id(misc, body)
            case records.EVENT_UPDATE if self._unpack("Q", body)[0] == _UPDATE_NAME:
                if event := header.events_by_id.get(body[8:16]):
                    event.name = text_of(body[16:]) or event.name

    def changes_with_build_ids(self) -> list[Mapped | Started]:
        """The list of build ids goes by path, and may come after the mappings.

        perf reads the ids as it finishes. So of the files that had one path in turn, they describe
        at best the last.
        """
        self._changes.sort(key=lambda change: change.time)
        mapped = (each.mapping.module for each in self._changes if isinstance(each, Mapped))
        last = {module.path: module for module in mapped}
        named = {}
        for module in self._modules:
            ids = set(self._header.build_ids.get(module.path, ()))
            is_last = _inode_numbers_agree(module.inode, last[module.path].inode)
            listed = ids.pop() if len(ids) == 1 and is_last else None
            named[module] = module._replace(build_id=module.build_id or listed)
        return [
            change._replace(mapping=change.mapping._replace(module=named[change.mapping.module]))
            if isinstance(change, Mapped)
            else change
            for change in self._changes
        ]

    def _add_mapping(self, kind: int, misc: int, body: bytes) -> None:
        pid, start, size, offset = self._unpack("i4xQQQ", body)
        build_id = inode = None
        if kind == records.MMAP2:
            *identity, protection = self._unpack("32xIIQQI", body)
            if not protection & _PROT_EXEC:
                return
            if misc & _MMAP_BUILD_ID:
                build_id = body[36 : 36 + min(body[32], 20)] or None
            elif identity[2]:
                inode = Inode(*identity)
        path = text_of(body[32 if kind == records.MMAP else 64 :])
        module = Module(path.removesuffix(" (deleted)"), build_id, inode)
        if path != VDSO_PATH and _NO_FILE.match(path):
            module, offset = GENERATED, start
        if size and pid != -1:
            module = self._modules.setdefault(module, module)
            mapping = Mapping(start, start + size, start - offset, module)
            self._changes.append(Mapped(self._time_of(body), pid, mapping))

    def _time_of(self, body: bytes) -> int:
        """Mirrors evlist__event2evsel: events differ in layout only if records end in an id."""
        events = self._header.events
        if not events or not events[0].has_times:
            return self._stream.samples_read
        event = events[0]
        if event.sample_type & IDENTIFIER:
            event = self._header.events_by_id.get(body[-8:], event)
        return event.time_of(body) if event.has_times else 0

    def _unpack(self, layout: str, body: bytes) -> tuple[int, ...]:
        return struct.unpack_from(self._prefix + layout, body)
