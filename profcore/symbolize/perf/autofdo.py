"""Turn a recording into the sample profile that `clang -fprofile-sample-use` reads."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise

from profcore.binary import Binary
from profcore.binary.dwarf import Frame
from profcore.errors import BinaryNeeded
from profcore.perf.branches import Branches, read_branches
from profcore.perf.codes import NoSamples
from profcore.perf.mappings import Module
from profcore.perf.stacks import read_stacks
from profcore.problems import Problem
from profcore.sample.model import (
    MAX_OFFSET,
    Function,
    Functions,
    Location,
    Traits,
    base_context,
    location,
)
from profcore.sample.names import canonical
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.symbolize.perf import codes
from profcore.symbolize.perf.binaries import RecordedBinaries, link_address
from profcore.symbolize.perf.symbolizer import Symbolizer

_FLOW_SENSITIVE_SYMBOL = "__llvm_fs_discriminator__"


def to_sample_profile(binaries: RecordedBinaries, event: int) -> SampleProfile:
    """It holds the functions of all recorded binaries other than the system's."""
    recording, builder = binaries.recording, _Builder(binaries)
    if has_branches := recording.header.events[event].has_all_branches:
        for module, branches in read_branches(recording, event).items():
            if binary := builder.binary_for(module):
                builder.add_branches(binary, branches)
    else:
        for module, counts in _counts_by_offset(binaries, event).items():
            if binary := builder.binary_for(module):
                builder.add_samples(binary, counts)
        message = (
            "it has no branch records, so the profile is coarser: "
            "slow instructions look frequent, and calls are not counted"
        )
        builder.problems.append(codes.COARSE_PROFILE.problem(recording.path, message))
    if not builder.functions:
        for why in builder.unusable or ([] if binaries.own else binaries.why_none()):
            raise BinaryNeeded(why.message, why.path, remedy=why.remedy)
        cause = "none of its samples is in code with debug information"
        raise NoSamples(cause, recording.path, remedy="Build with -g, and record a longer run.")
    profile = DecodedProfile(builder.functions, Traits(flow_sensitive=builder.is_flow_sensitive))
    profile.event = "branches" if has_branches else recording.events[event].name
    profile.problems = [*recording.problems(), *builder.unusable, *builder.problems]
    return profile


def _counts_by_offset(binaries: RecordedBinaries, event: int) -> dict[Module, Counter[int]]:
    """A count is a period in units of the average one, so with a fixed period it is the samples."""
    stacks, total = read_stacks(binaries.recording, event, None), binaries.recording.events[event]
    periods: Counter[int] = Counter()
    for stack, (_, period) in stacks.weights.items():
        periods[stack[0]] += period
    counts: dict[Module, Counter[int]] = {}
    for index, period in periods.items():
        module, offset = stacks.addresses[index]
        count = max(1, round(period * total.samples / max(total.period, 1)))
        counts.setdefault(module, Counter())[offset] = count
    return counts


class _Builder:
    """Mirrors `ProfileGenerator::generateLineNumBasedProfile` in llvm-profgen."""

    def __init__(self, binaries: RecordedBinaries) -> None:
        self._binaries = binaries
        self._symbolizer = Symbolizer(binaries)
        self.functions: Functions = {}
        self.is_flow_sensitive = False
        self.unusable: list[Problem] = []  # Why a binary's samples were left out.
        self.problems: list[Problem] = []

    def binary_for(self, module: Module) -> Binary | None:
        if self._binaries.is_system(module):
            return None
        binary = self._binaries.match(module).binary
        if problem := self._binaries.problem(module):
            (self.problems if binary else self.unusable).append(problem)
        if binary is None:
            return None
        if binary.dwarf is None:
            message = "it has no debug information, so its samples are left out"
            self.unusable.append(codes.NO_DEBUG_INFO.problem(binary.path, message))
            return None
        if binary.probes:
            message = "it has pseudo probes, and proflens writes profiles of lines only"
            self.unusable.append(codes.HAS_PROBES.problem(binary.path, message))
            return None
        self.problems += binary.dwarf.problems()
        self.is_flow_sensitive |= binary.mentions(_FLOW_SENSITIVE_SYMBOL)
        return binary

    def add_samples(self, binary: Binary, counts: Counter[int]) -> None:
        """Samples measure time, so those of one location add up."""
        for offset, count in counts.items():
            if frames := _frames_at(binary, link_address(binary, offset)):
                lines, place = self._record_of(frames, count).lines, self._location(frames[0])
                lines[place] = lines.get(place, 0) + count

    def add_branches(self, binary: Binary, branches: Branches) -> None:
        self._add_ranges(binary, branches)
        for (source, target), count in branches.taken.items():
            address = link_address(binary, target)
            symbol = self._symbolizer.symbol_at(binary, address) if address else None
            frames = _frames_at(binary, address) if symbol and symbol.address == address else []
            # The cold part of a split function has a symbol too, but is no entry.
            if not (symbol and frames) or ".cold" in symbol.name:
                continue
            callee = canonical(frames[-1].symbol or "", keep_unique=True)
            self.functions.setdefault(base_context(callee), Function()).head += count
            if source is not None and (calling := _frames_at(binary, link_address(binary, source))):
                record, place = self._record_of(calling, 0), self._location(calling[0])
                record.lines.setdefault(place, 0)
                targets = record.targets.setdefault(place, {})
                targets[callee] = targets.get(callee, 0) + count
        # Mirrors `FunctionSamples::updateCallsiteSamples`, which leaves inlined calls alone.
        for record in self.functions.values():
            for place, targets in record.targets.items():
                record.lines[place] = max(record.lines[place], sum(targets.values()))

    def _add_ranges(self, binary: Binary, branches: Branches) -> None:
        """A location's count is that of its busiest instruction, and 0 if none of them ran."""
        steps: Counter[int] = Counter()  # By how much the count changes at each address.
        symbols = set()
        for (first, last), count in branches.ranges.items():
            start, end = link_address(binary, first), link_address(binary, last)
            if start is not None and end is not None:
                steps[start] += count
                steps[end + 1] -= count
                symbols.add(self._symbolizer.symbol_at(binary, start))
        changes = sorted(steps)
        counts = [0, *accumulate(steps[address] for address in changes)]
        for symbol in sorted(filter(None, symbols)):
            start, end = symbol.address, symbol.address + (symbol.size or 0)
            inside = changes[bisect_right(changes, start) : bisect_right(changes, end)]
            for address, following in pairwise(sorted({*inside, *_borders(binary, start, end)})):
                if frames := _frames_at(binary, address):
                    count = counts[bisect_right(changes, address)]
                    lines = self._record_of(frames, count * (following - address)).lines
                    place = self._location(frames[0])
                    if not self.is_flow_sensitive:
                        count *= _duplication_factor(frames[0].discriminator)
                    lines[place] = max(lines.get(place, 0), count)

    def _record_of(self, frames: Sequence[Frame], total: int) -> Function:
        """That of the innermost frame. `total` is added to it, and to those it is inlined into."""
        record = self.functions.setdefault(base_context(frames[-1].symbol or ""), Function())
        record.total += total
        for caller, callee in pairwise(reversed(frames)):
            site = self._location(caller), callee.symbol or ""
            record = record.inlinees.setdefault(site, Function())
            record.total += total
        return record

    def _location(self, frame: Frame) -> Location:
        offset = (frame.line - (frame.decl_line or 0)) & MAX_OFFSET
        if self.is_flow_sensitive:
            return location(offset, frame.discriminator)
        return location(offset, _component(frame.discriminator))


def _frames_at(binary: Binary, address: int | None) -> list[Frame]:
    """Empty unless each frame has a name."""
    frames = binary.dwarf.frames(address) if binary.dwarf and address is not None else []
    return frames if all(frame.symbol for frame in frames) else []


def _borders(binary: Binary, start: int, end: int) -> Iterator[int]:
    """The addresses at which the frames may change, which spares us a disassembler.

    They are the line table's rows, except that one row of line 0 can span several inlined calls.
    """
    assert binary.dwarf
    for row, following in pairwise([start, *binary.dwarf.row_starts(start, end), end]):
        frames = _frames_at(binary, row)
        yield from range(row, following) if frames and not frames[0].line else [row]
    yield end


def _component(bits: int) -> int:
    """The first of a discriminator's three numbers, which is its base.

    Each takes 1, 7 or 14 bits. Mirrors `getUnsignedFromPrefixEncoding` in Discriminator.h.
    """
    if bits & 1:
        return 0
    return (bits >> 1 & 0x1F) | (bits >> 2 & 0xFE0 if bits & 0x40 else 0)


def _duplication_factor(discriminator: int) -> int:
    """How many iterations one pass through an unrolled or vectorized loop stands for."""
    width = 1 if discriminator & 1 else 14 if discriminator & 0x40 else 7
    return _component(discriminator >> width) or 1
