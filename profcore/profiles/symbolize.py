"""From the addresses of raw heap profiles to functions and lines, through every module."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from profcore.errors import BinaryNeeded, blaming
from profcore.heap import codes
from profcore.heap.model import (
    Allocation,
    CallSite,
    Context,
    Frame,
    HeapProfile,
    Record,
    Stack,
    function_guid,
    holders_of,
    records_of,
)
from profcore.heap.stats import ALL_FIELDS, Stats, add
from profcore.profiles.heap_modules import Module, has_program, modules_of, program_needed
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Frame as SourceFrame
    from profcore.heap.raw import RawHeapProfile
    from profcore.problems import Problem

_RUNTIME_FILES = ("memprof_malloc_linux.cpp", "memprof_interceptors.cpp", "memprof_new_delete.cpp")
_DEBUG_REMEDY = "Build with -g, and keep the binary's debug file or .dwo files where it names them."

_guid = lru_cache(maxsize=1 << 16)(function_guid)

_Frames = tuple[Sequence["SourceFrame"], Stack]
# Each run of a merge is symbolized on its own, and most of its addresses are not new.
_known_addresses: WeakKeyDictionary[Binary, dict[int, _Frames | None]] = WeakKeyDictionary()


@dataclass(eq=False, slots=True)
class Call:
    """One call instruction. Its frames are innermost first, as DWARF and as a profile has them."""

    binary: Binary
    sources: Sequence[SourceFrame]
    frames: Stack


Chain = tuple[Call, ...]


def symbolize(raws: Sequence[RawHeapProfile], binaries: Sequence[Binary]) -> SymbolizedProfile:
    """Pair each run's modules with `binaries` now. Addresses are looked up when first needed."""
    runs = [(raw, modules_of(raw, binaries)) for raw in raws]
    for raw, modules in runs:
        if not any(module.binary.dwarf for module in modules):
            cause = f"{modules[0].binary.path} has no debug information: -g is missing"
            raise BinaryNeeded(cause, raw.file.path, remedy=_DEBUG_REMEDY)
    return SymbolizedProfile(runs)


class SymbolizedProfile(HeapProfile):
    """Raw runs with their binaries. Unlike a file, it knows names, files and addresses."""

    def __init__(self, runs: Sequence[tuple[RawHeapProfile, Sequence[Module]]]) -> None:
        super().__init__({}, ALL_FIELDS.intersection(*(raw.fields for raw, _ in runs)))
        self._runs = runs
        self._calls: dict[tuple[Binary, int], Call | None] = {}
        self.raws = tuple(raw for raw, _ in runs)
        self.binaries = tuple(dict.fromkeys(m.binary for _, modules in runs for m in modules))

    @cached_property
    def chains(self) -> Mapping[Chain, Stats]:
        """The runs added up, by call instruction."""
        totals: dict[Chain, Stats] = {}
        with collector_paused():
            for calls, stats in self._entries():
                stats = self._completed(stats)
                totals[calls] = add(totals[calls], stats) if calls in totals else stats
        return totals

    @cached_property
    def contexts(self) -> Mapping[Stack, Context]:
        contexts: dict[Stack, Context] = {}
        holders: dict[Call, frozenset[int]] = {}
        with collector_paused():
            for calls, stats in self.chains.items():
                if calls[0] not in holders:
                    holders[calls[0]] = frozenset(holders_of(calls[0].frames))
                context = Context(stats, holders[calls[0]])
                kept = contexts.setdefault(stack := _stack_of(calls), context)
                if kept is not context:
                    contexts[stack] = Context(add(kept.stats, stats), kept.holders)
        return contexts

    def call_sites(self) -> Iterator[tuple[int, CallSite]]:
        """Every frame is one, but that of the allocation itself."""
        callers = set(chain.from_iterable(calls[1:] for calls in self.chains))
        for call in dict.fromkeys(chain.from_iterable(self.chains)):
            site = CallSite(call.frames)
            calling = call.frames if call in callers else call.frames[1:]
            for guid in dict.fromkeys([frame.function for frame in calling]):
                yield guid, site

    @cached_property
    def records(self) -> Mapping[int, Record]:
        """One allocation for each stack of addresses, even where their frames are equal."""
        allocations = (Allocation(_stack_of(calls), stats) for calls, stats in self._entries())
        held = ((guid, each) for each in allocations for guid in holders_of(each.stack))
        return records_of(held, self.call_sites())

    def names(self) -> dict[int, str]:
        return {
            frame.function: source.symbol or ""
            for call in set(chain.from_iterable(self.chains))
            for frame, source in zip(call.frames, call.sources, strict=True)
        }

    def problems(self) -> list[Problem]:
        problems = [problem for binary in self.binaries for problem in _missing_flags(binary)]
        for raw, modules in self._runs:
            if not has_program(raw, modules):
                needed = program_needed(raw, ()).problem
                message = f"{needed.message}; until then, only its libraries' frames are kept"
                problems.append(replace(needed, message=message))
        return problems

    def _entries(self) -> Iterator[tuple[Chain, Stats]]:
        for raw, modules in self._runs:
            contexts = raw.contexts()
            addresses = sorted(set(chain.from_iterable(stack for stack, _ in contexts)))
            calls: dict[int, Call | None] = {}
            for start, end, bias, binary in modules:
                inside = addresses[
                    bisect_left(addresses, start + 1) : bisect_left(addresses, end + 1)
                ]
                with blaming(binary.path):
                    calls |= {address: self._call(binary, address - bias) for address in inside}
            if any(_lacks_debug_information(m.binary) for m in modules) and not any(calls.values()):
                cause = f"{modules[0].binary.path} has no debug information for any of its frames"
                raise BinaryNeeded(cause, raw.file.path, remedy=_DEBUG_REMEDY)
            for stack, stats in contexts:
                if kept := tuple(filter(None, map(calls.get, stack))):
                    yield kept, stats

    def _call(self, binary: Binary, address: int) -> Call | None:
        if (binary, address) not in self._calls:
            known = _known_addresses.setdefault(binary, {})
            if address not in known:
                known[address] = _frames_at(binary, address)
            found = known[address]
            self._calls[binary, address] = Call(binary, *found) if found else None
        return self._calls[binary, address]


def _stack_of(calls: Chain) -> Stack:
    return tuple([frame for call in calls for frame in call.frames])


def _frames_at(binary: Binary, address: int) -> _Frames | None:
    """None for the runtime's own frames, and where DWARF knows no function."""
    sources = binary.dwarf.frames(address) if binary.dwarf else []
    if not sources or not sources[0].symbol:
        return None
    if (sources[0].file or "").rpartition("/")[2] in _RUNTIME_FILES:
        return None
    frames = [
        Frame(
            _guid(source.symbol or ""),
            (source.line - (source.decl_line or 0)) & 0xFFFF_FFFF,
            source.column & 0xFFFF_FFFF,
            source.inlined,
        )
        for source in sources
    ]
    return sources, tuple(frames)


def _lacks_debug_information(binary: Binary) -> bool:
    return binary.dwarf is None


def _missing_flags(binary: Binary) -> Iterator[Problem]:
    if binary.dwarf is None:
        yield codes.MISSING_FLAG.problem(binary.path, "-g is missing")
