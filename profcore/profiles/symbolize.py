"""From the addresses of raw heap profiles to functions and lines, through every module."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from itertools import chain
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from profcore.errors import BinaryNeeded
from profcore.heap import codes
from profcore.heap.model import (
    Allocation,
    Calls,
    Context,
    Frame,
    HeapProfile,
    Record,
    Stack,
    function_guid,
    holders_of,
    records_of,
)
from profcore.heap.stats import ALL_FIELDS, Stats, add, with_estimated_density
from profcore.profiles import heap_flags
from profcore.profiles.heap_modules import Module, has_program, modules_of, program_needed
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Frame as SourceFrame
    from profcore.heap.raw import RawHeapProfile
    from profcore.problems import Problem

_RUNTIME_FILES = ("memprof_malloc_linux.cpp", "memprof_interceptors.cpp", "memprof_new_delete.cpp")
_SAMPLED_ADDRESSES = 12
_CHECKED_CALLS_PER_FILE = 3

_guid = lru_cache(maxsize=1 << 16)(function_guid)

_Frames = tuple[Sequence["SourceFrame"], Stack]
# Each run of a merge is symbolized on its own, and most of its addresses are not new.
_known_addresses: WeakKeyDictionary[Binary, dict[int, _Frames | None]] = WeakKeyDictionary()


@dataclass(eq=False, slots=True)
class Call:
    """One call instruction. Its frames are innermost first, as DWARF and as a profile has them."""

    binary: Binary
    address: int
    sources: Sequence[SourceFrame]
    frames: Stack


Chain = tuple[Call, ...]


def symbolize(raws: Sequence[RawHeapProfile], binaries: Sequence[Binary]) -> SymbolizedProfile:
    """Pair each run's modules with `binaries` now. Addresses are looked up when first needed."""
    runs = [(raw, modules_of(raw, binaries)) for raw in raws]
    for raw, modules in runs:
        if not any(heap_flags.has_own_debug_information(module.binary) for module in modules):
            cause = (
                f"{modules[0].binary.path} has no debug information: "
                "it was built without -g, or stripped"
            )
            raise BinaryNeeded(cause, raw.file.path, remedy=heap_flags.DEBUG_REMEDY)
    return SymbolizedProfile(runs)


class SymbolizedProfile(HeapProfile):
    """Raw runs with their binaries. Unlike a file, it knows names, files and addresses."""

    def __init__(self, runs: Sequence[tuple[RawHeapProfile, Sequence[Module]]]) -> None:
        super().__init__({}, ALL_FIELDS.intersection(*(raw.fields for raw, _ in runs)))
        self._runs = runs
        self._calls: defaultdict[Binary, dict[int, Call]] = defaultdict(dict)
        self.raws = tuple(raw for raw, _ in runs)
        self.binaries = tuple(dict.fromkeys(m.binary for _, modules in runs for m in modules))

    @cached_property
    def chains(self) -> Mapping[Chain, Stats]:
        """The runs added up, by call instruction."""
        totals: dict[Chain, Stats] = {}
        estimates = self.estimates_density
        with collector_paused():
            for calls, recorded in self._entries():
                stats = with_estimated_density(recorded) if estimates else recorded
                totals[calls] = add(totals[calls], stats) if calls in totals else stats
        return totals

    @cached_property
    def contexts(self) -> Mapping[Stack, Context]:
        contexts: dict[Stack, Context] = {}
        holders = cache(lambda call: tuple(sorted(holders_of(call.frames))))
        with collector_paused():
            for calls, stats in self.chains.items():
                context = Context(stats, holders(calls[0]))
                kept = contexts.setdefault(stack := _stack_of(calls), context)
                if kept is not context:
                    contexts[stack] = Context(add(kept.stats, stats), kept.holders)
        return contexts

    @cached_property
    def calls(self) -> Calls:
        """Every frame makes one, but that of the allocation itself."""
        callers = set(chain.from_iterable(calls[1:] for calls in self.chains))
        calls: dict[Stack, dict[int, tuple[int, ...]]] = {}
        for call in self._distinct_calls:
            if calling := call.frames if call in callers else call.frames[1:]:
                listers = calls.setdefault(call.frames, {})
                for frame in calling:
                    listers[frame.function] = ()
        return calls

    @cached_property
    def _distinct_calls(self) -> list[Call]:
        return list(dict.fromkeys(chain.from_iterable(self.chains)))

    @cached_property
    def records(self) -> Mapping[int, Record]:
        """One allocation for each stack of addresses, even where their frames are equal."""
        allocations = (Allocation(_stack_of(calls), stats) for calls, stats in self._entries())
        held = ((guid, each) for each in allocations for guid in holders_of(each.stack))
        return records_of(held, self.calls)

    def names(self) -> dict[int, str]:
        return {
            frame.function: source.symbol or ""
            for call in self._distinct_calls
            for frame, source in zip(call.frames, call.sources, strict=True)
        }

    def problems(self) -> list[Problem]:
        """`quick_problems`, and those that show only once every address is looked up."""
        by_file: defaultdict[tuple[Binary, str | None], list[int]] = defaultdict(list)
        for call in self._distinct_calls:
            by_file[call.binary, call.sources[-1].file].append(call.address)
        problems = list(self._build_problems)
        for (binary, file), addresses in by_file.items():
            if not heap_flags.is_runtime_source(file):
                checked = addresses[:_CHECKED_CALLS_PER_FILE]
                problems += heap_flags.frame_pointer_problems(binary, checked)
        return list(dict.fromkeys(problems))

    @cached_property
    def quick_problems(self) -> list[Problem]:
        """What the binaries and a few addresses of one run show."""
        problems = list(self._build_problems)
        for raw, modules in self._runs[:1]:
            for module, inside in _by_module(raw.contexts(), modules):
                spread = inside[:: len(inside) // _SAMPLED_ADDRESSES + 1]
                calls = self._calls_at(module, spread).values()
                own = [c for c in calls if not heap_flags.is_runtime_source(c.sources[-1].file)]
                problems += heap_flags.frame_pointer_problems(
                    module.binary, [c.address for c in own]
                )
        return problems

    @cached_property
    def _build_problems(self) -> list[Problem]:
        problems = [p for binary in self.binaries for p in heap_flags.debug_problems(binary)]
        if raw := next((raw for raw in self.raws if raw.dumps > 1), None):
            message = (
                f"holds {raw.dumps:,} dumps, and the runtime counts a block again "
                "in each one that finds it alive"
            )
            problems.append(codes.SEVERAL_DUMPS.problem(raw.file.path, message))
        for raw, modules in self._runs:
            if not has_program(raw, modules):
                needed = program_needed(raw, ()).problem
                message = f"{needed.message}; without it, only its libraries' frames are kept"
                return [*problems, replace(needed, message=message)]
        return problems

    def _entries(self) -> Iterator[tuple[Chain, Stats]]:
        for raw, modules in self._runs:
            contexts = raw.contexts()
            calls: dict[int, Call] = {}
            for module, inside in _by_module(contexts, modules):
                calls.update(self._calls_at(module, inside))
            for stack, stats in contexts:
                if kept := tuple(filter(None, map(calls.get, stack))):
                    yield kept, stats

    def _calls_at(self, module: Module, addresses: Iterable[int]) -> dict[int, Call]:
        """By address in the process, without those that have no frames."""
        binary, bias = module.binary, module.bias
        made, known = self._calls[binary], _known_addresses.setdefault(binary, {})
        calls = {}
        for loaded_at in addresses:
            address = loaded_at - bias
            if address not in known:
                known[address] = _frames_at(binary, address)
            if found := known[address]:
                if address not in made:
                    made[address] = Call(binary, address, *found)
                calls[loaded_at] = made[address]
        return calls


def _by_module(
    contexts: Iterable[tuple[Sequence[int], Stats]], modules: Iterable[Module]
) -> Iterator[tuple[Module, list[int]]]:
    """The distinct addresses in each module, in order."""
    addresses = sorted(set(chain.from_iterable(stack for stack, _ in contexts)))
    for module in modules:
        first, last = (bisect_right(addresses, bound) for bound in (module.start, module.end))
        yield module, addresses[first:last]


def _stack_of(calls: Chain) -> Stack:
    frames: list[Frame] = []
    for call in calls:
        frames += call.frames
    return tuple(frames)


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
