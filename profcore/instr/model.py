"""The records, flags and summary of an instrumentation profile, whatever its encoding."""

from __future__ import annotations

from enum import Enum, IntEnum, IntFlag, auto
from typing import NamedTuple

from profcore.wire.cutoffs import Cutoff

# In place of its first count, a record may say only that the function is hot or warm.
PSEUDO_HOT = 2**64 - 1
PSEUDO_WARM = 2**64 - 2
MAX_COUNT = 2**64 - 3
# No run lasts long enough to count further. This is `MaxCounterValue` in InstrProfReader.h.
MAX_RUN_COUNT = 1 << 56
CONTEXT_HASH_BIT = 1 << 60
MAX_SITE_VALUES = 255  # In a file. A merge keeps them all until it is written.


class Flags(IntFlag):
    """The high bits of a file's version word. With none set, a profile is front-end."""

    LOOP_ENTRIES = 1 << 55
    IR = 1 << 56
    CONTEXT_SENSITIVE = 1 << 57
    ENTRY_FIRST = 1 << 58
    SINGLE_BYTE = 1 << 60
    ENTRY_ONLY = 1 << 61
    TEMPORAL = 1 << 63

    @classmethod
    def of(cls, word: int) -> Flags:
        return cls(word & _KNOWN_FLAGS)


_KNOWN_FLAGS = sum(Flags)


class ValueKind(IntEnum):
    CALL_TARGET = 0
    OPERATION_SIZE = 1
    VTABLE = 2


# (value, count) pairs. A call target or a vtable is a GUID, or 0 if unknown.
Site = tuple[tuple[int, int], ...]
NO_SITES: tuple[tuple[Site, ...], ...] = ((),) * len(ValueKind)


class Record(NamedTuple):
    """One function. `hash` stands for its control flow, so a name can have several records."""

    name: str
    hash: int
    counts: tuple[int, ...]
    bitmap: bytes = b""
    sites: tuple[tuple[Site, ...], ...] = NO_SITES  # By ValueKind.
    uniformity: bytes = b""  # GPU profiles: a bit for each counter that whole waves ran.

    @property
    def call_sites(self) -> tuple[Site, ...]:
        return self.sites[ValueKind.CALL_TARGET]

    @property
    def is_pseudo(self) -> bool:
        """Whether the function is only marked hot or warm: its counts are not counts."""
        return self.counts[0] > MAX_COUNT


class Trace(NamedTuple):
    """The GUIDs of functions, in the order of their first calls."""

    weight: int
    functions: tuple[int, ...]


class Summary(NamedTuple):
    functions: int
    counters: int
    max_function_count: int
    max_count: int
    max_internal_count: int
    total: int
    cutoffs: tuple[Cutoff, ...]


class Hashes(Enum):
    """Which compilers would give a front-end profile's function hashes."""

    ANY_CLANG = auto()
    WIDE = auto()  # Those of clang 21 and older.
    NARROW = auto()  # Those of clang 22 and later.
    RUSTC = auto()


class Origin(NamedTuple):
    """What one input of a merge shows of the compiler behind it. Text has neither version."""

    flags: Flags
    raw_version: int | None
    indexed_version: int | None
    is_empty: bool
    hashes: Hashes
    has_bitmaps: bool
