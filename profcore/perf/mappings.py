"""Which file each process had at each address, at each time."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from operator import attrgetter
from typing import NamedTuple

from profcore.wire.limits import check_limit

MAX_COPIED_MAPPINGS = 1 << 26  # Over all forks, and all libraries that replaced another.

_start, _end = attrgetter("start"), attrgetter("end")


class Inode(NamedTuple):
    major: int  # Of the device.
    minor: int
    number: int
    generation: int  # Tells apart the files that had one number in turn. 0 if unknown.


class Module(NamedTuple):
    """A program or library that was mapped. Code without a file has a name in brackets."""

    path: str
    build_id: bytes | None = None
    inode: Inode | None = None  # None if the kernel gave the build id in its place.

    @property
    def is_file(self) -> bool:
        return not self.path.startswith("[")

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def label(self) -> str:
        """Stands in for a function whose name is unknown: `[libc.so.6]`."""
        return f"[{self.name}]" if self.is_file else self.path


KERNEL = Module("[kernel]")
GUEST = Module("[virtual machine]")
GENERATED = Module("[generated code]")
UNKNOWN = Module("[unknown]")
VDSO_PATH = "[vdso]"


class Mapping(NamedTuple):
    start: int
    end: int
    bias: int  # An address, less this, is an offset in the file.
    module: Module


class Mapped(NamedTuple):
    time: int
    pid: int
    mapping: Mapping


class Started(NamedTuple):
    """A fork, which inherits the mappings of `parent`, or an exec, which has no parent."""

    time: int
    pid: int
    parent: int | None


class AddressSpace:
    """The code of a process, over a stretch of time in which no address changes its meaning."""

    def __init__(self, mappings: Iterable[Mapping] = ()) -> None:
        self.mappings = list(mappings)  # In order, and disjoint.
        self.is_shared = False  # By a parent and its children.

    def find(self, address: int) -> Mapping | None:
        index = bisect_right(self.mappings, address, key=_start)
        found = self.mappings[index - 1] if index else None
        return found if found and address < found.end else None

    def contradicts(self, new: Mapping) -> bool:
        overlapped = self.mappings[self._overlap(new)]
        return any((old.module, old.bias) != (new.module, new.bias) for old in overlapped)

    def add(self, new: Mapping) -> None:
        """Mirrors maps__fixup_overlap_and_insert."""
        overlap = self._overlap(new)
        old = self.mappings[overlap]
        before = [each._replace(end=new.start) for each in old[:1] if each.start < new.start]
        after = [each._replace(start=new.end) for each in old[-1:] if each.end > new.end]
        self.mappings[overlap] = [*before, new, *after]

    def _overlap(self, new: Mapping) -> slice:
        first = bisect_right(self.mappings, new.start, key=_end)
        return slice(first, bisect_left(self.mappings, new.end, key=_start))


class Processes:
    """Every address space that each process had. So samples can be read in any order."""

    def __init__(self, changes: Iterable[Mapped | Started]) -> None:
        """`changes` are in order of time."""
        self._times: dict[int, list[int]] = {}
        self._spaces: dict[int, list[AddressSpace]] = {}
        self._empty = AddressSpace()
        self._empty.is_shared = True
        copied = 0
        for change in changes:
            if isinstance(change, Started):
                space = self._latest(change.parent)
                space.is_shared = True
            else:
                space = self._latest(change.pid)
                if space.is_shared or space.contradicts(change.mapping):
                    copied += len(space.mappings)
                    check_limit(copied, MAX_COPIED_MAPPINGS, "the number of mappings")
                    space = AddressSpace(space.mappings)
                space.add(change.mapping)
            if space is not self._latest(change.pid):
                self._times.setdefault(change.pid, []).append(change.time)
                self._spaces.setdefault(change.pid, []).append(space)

    def space_at(self, pid: int, time: int) -> AddressSpace:
        index = bisect_right(self._times.get(pid, ()), time)
        return self._spaces[pid][index - 1] if index else self._empty

    def _latest(self, pid: int | None) -> AddressSpace:
        return self._spaces[pid][-1] if pid in self._spaces else self._empty
