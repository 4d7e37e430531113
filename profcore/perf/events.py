"""One recorded event: its perf_event_attr, and the layout that this gives its samples."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from typing import NamedTuple

from profcore.wire.cursor import ByteOrder

# enum perf_event_sample_format
IP, TID, TIME, ADDR, READ, CALLCHAIN, ID, CPU, PERIOD, STREAM_ID = (1 << n for n in range(10))
RAW, BRANCH_STACK, REGS_USER, STACK_USER = (1 << n for n in range(10, 14))
IDENTIFIER = 1 << 16
# enum perf_event_read_format
READ_ENABLED, READ_RUNNING, READ_ID, READ_GROUP, READ_LOST = (1 << n for n in range(5))
# enum perf_branch_sample_type
BRANCH_PRIVILEGES, BRANCH_ANY, BRANCH_CALL_STACK = 0b111, 1 << 3, 1 << 11
BRANCH_HW_INDEX, BRANCH_COUNTERS = 1 << 17, 1 << 19
# The positions of perf_event_attr's flags.
INHERIT, EXCLUDE_USER, EXCLUDE_KERNEL, FREQUENCY, SAMPLE_ID_ALL = 1, 4, 5, 10, 18
EXCLUDE_CALLCHAIN_USER = 22

DEFAULT_MAX_STACK = 127
_ATTR = "I4xQQQQQ24xQQ20xH"
_NAMES = {  # By type, then by config.
    0: "cycles instructions cache-references cache-misses branches branch-misses bus-cycles "
    "stalled-cycles-frontend stalled-cycles-backend ref-cycles",
    1: "cpu-clock task-clock page-faults context-switches cpu-migrations minor-faults "
    "major-faults alignment-faults emulation-faults dummy",
}
# The fields that start a sample, in their order. Where one is absent, "0s" unpacks as b"".
_LEADING_FIELDS = (
    (IDENTIFIER, "8x", ""),
    (IP, "Q", "0s"),
    (TID, "ii", "0s0s"),
    (TIME, "Q", "0s"),
    (ADDR, "8x", ""),
    (ID, "8x", ""),
    (STREAM_ID, "8x", ""),
    (CPU, "8x", ""),
    (PERIOD, "Q", "0s"),
)


@dataclass(frozen=True, slots=True)
class EventTotal:
    name: str
    samples: int
    period: int  # The sum of the samples' periods: cycles, nanoseconds, page faults and so on.


class Context(NamedTuple):
    """The parts of a sample that say how the program got where it was. Any may be empty."""

    callchain: bytes
    branches: bytes  # (from, to, flags), newest first.
    registers: bytes  # Those of the event's `register_mask`, for a 64-bit process.
    stack: bytes  # The valid part of the copy, from the stack pointer up.


class Event:
    """Methods raise struct.error if a record is too short for its fields."""

    def __init__(self, attr: bytes, order: ByteOrder) -> None:
        self.prefix = "<" if order == "little" else ">"
        layout = struct.Struct(self.prefix + _ATTR)
        fields = layout.unpack_from(attr.ljust(layout.size, b"\0"))  # Older attrs are shorter.
        self._type, self._config, period, self.sample_type, self._read_format = fields[:5]
        flags, self._branch_type, self.register_mask, max_stack = fields[5:]
        # A big-endian compiler allots bit fields from the top.
        self._flags = {n for n in range(64) if flags >> (n if order == "little" else 63 - n) & 1}
        self.name = self._default_name()
        self.max_stack: int = max_stack or DEFAULT_MAX_STACK
        self.fixed_period: int = (
            0 if self.sample_type & PERIOD else 1 if FREQUENCY in self._flags else period
        )
        formats = (on if self.sample_type & bit else off for bit, on, off in _LEADING_FIELDS)
        self.leading = struct.Struct(self.prefix + "".join(formats))  # ip, pid, tid, time, period
        self._u64 = struct.Struct(self.prefix + "Q")
        # Whether samples with the same stack mostly have the same bytes after `leading`.
        self.context_repeats = not self.sample_type & (READ | RAW | BRANCH_STACK | STACK_USER)
        # `-e '{a,b}:S'`: each sample gives the counter of every event in the group.
        self.reads_counters = bool(self.sample_type & READ and self._read_format & READ_ID)

    @property
    def has_times(self) -> bool:
        """Whether its samples and its other records all carry a time."""
        return SAMPLE_ID_ALL in self._flags and bool(self.sample_type & TIME)

    @property
    def has_stacks(self) -> bool:
        return self.walks_frame_pointers or self.copies_stack or self.has_branch_call_stack

    @property
    def walks_frame_pointers(self) -> bool:
        return bool(self.sample_type & CALLCHAIN) and EXCLUDE_CALLCHAIN_USER not in self._flags

    @property
    def copies_stack(self) -> bool:
        """`--call-graph dwarf`."""
        return bool(self.sample_type & STACK_USER and self.sample_type & REGS_USER)

    @property
    def has_branch_call_stack(self) -> bool:
        """`--call-graph lbr`: the branch records hold the calls that have not yet returned."""
        return bool(self.sample_type & BRANCH_STACK and self._branch_type & BRANCH_CALL_STACK)

    @property
    def has_all_branches(self) -> bool:
        """Only if no kind of branch is filtered out does code run straight between two."""
        filters = self._branch_type & ~BRANCH_PRIVILEGES & 0x3FFF
        unfiltered = not filters or (filters & BRANCH_ANY and not filters & BRANCH_CALL_STACK)
        return bool(self.sample_type & BRANCH_STACK and unfiltered)

    @property
    def counts_each_thread(self) -> bool:
        return INHERIT in self._flags

    def id_offset(self) -> int | None:
        """Where a sample has the id of its event. Mirrors __perf_evsel__calc_id_pos."""
        if self.sample_type & IDENTIFIER:
            return 0
        return self._size_of(IP | TID | TIME | ADDR) if self.sample_type & ID else None

    def time_of(self, body: bytes) -> int:
        """Of a record other than a sample, which ends in a struct sample_id."""
        at = -self._size_of(TIME | ID | STREAM_ID | CPU | IDENTIFIER)
        return self._number(body, at)

    def counters(self, body: bytes) -> list[tuple[bytes, int]]:
        """The id and the value of each counter that a sample read."""
        start, step, count, id_at = self._counter_layout(body)
        return [
            (body[at + id_at : at + id_at + 8], self._number(body, at))
            for at in range(start, start + step * count, step)
        ]

    def context(self, body: bytes) -> Context:
        """Mirrors evsel__parse_sample."""
        present, number = self.sample_type, self._u64.unpack_from
        callchain = branches = registers = stack = b""
        at = self.leading.size
        if present & READ:
            start, step, count, _ = self._counter_layout(body)
            at = start + step * count
        if present & CALLCHAIN:
            start, at = at + 8, at + 8 + 8 * number(body, at)[0]
            callchain = body[start:at]
        if present & RAW:
            at += 4 + struct.unpack_from(self.prefix + "I", body, min(at, len(body)))[0]
        if present & BRANCH_STACK:
            count = self._number(body, at)
            start = at + (16 if self._branch_type & BRANCH_HW_INDEX else 8)
            branches = body[start : start + 24 * count]
            at = start + (32 if self._branch_type & BRANCH_COUNTERS else 24) * count
        if present & REGS_USER:
            abi = self._number(body, at)
            start, at = at + 8, at + 8 + (8 * self.register_mask.bit_count() if abi else 0)
            registers = body[start:at] if abi == 2 else b""
        if present & STACK_USER and (size := self._number(body, at)):
            start, at = at + 8, at + 16 + size
            stack = body[start : start + min(size, self._number(body, at - 8))]
        if at > len(body):
            raise struct.error
        return Context(callchain, branches, registers, stack)

    def words(self, data: bytes) -> tuple[int, ...]:
        return struct.unpack_from(f"{self.prefix}{len(data) // 8}Q", data)

    def _counter_layout(self, body: bytes) -> tuple[int, int, int, int]:
        """Where the counters start, the size of one, their number, and where one has its id."""
        times = 8 * (self._read_format & (READ_ENABLED | READ_RUNNING)).bit_count()
        size = 8 + 8 * (self._read_format & (READ_ID | READ_LOST)).bit_count()
        at = self.leading.size
        if self._read_format & READ_GROUP:
            return at + 8 + times, size, self._number(body, at), 8
        return at, size + times, 1, 8 + times

    def _number(self, body: bytes, at: int) -> int:
        value: int = self._u64.unpack_from(body, min(at, len(body)))[0]
        return value

    def _size_of(self, fields: int) -> int:
        size: int = 8 * (self.sample_type & fields).bit_count()
        return size

    def _default_name(self) -> str:
        """For a recording that stores no names. Mirrors evsel__name."""
        names = _NAMES.get(self._type, "").split()
        config = self._config & 0xFFFF_FFFF  # On a hybrid processor, the rest names the PMU.
        name = names[config] if config < len(names) else f"event-{self._type}-{self._config:#x}"
        if EXCLUDE_KERNEL in self._flags:
            return f"{name}:u"
        return f"{name}:k" if EXCLUDE_USER in self._flags else name
