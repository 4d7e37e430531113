"""From the addresses of raw heap profiles to functions and lines, through every module."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import BinaryNeeded
from profcore.heap import codes
from profcore.heap.forks import fork_problems
from profcore.heap.merge import TableProfile
from profcore.heap.model import (
    Allocation,
    Calls,
    Context,
    Frame,
    HeapProfile,
    Record,
    Stack,
    holders_of,
    records_of,
)
from profcore.heap.stats import ALL_FIELDS, Stats, add, with_estimated_density
from profcore.symbolize import flags
from profcore.symbolize.frames import Frames, known_frames, look_up
from profcore.symbolize.modules import (
    Module,
    absent_libraries,
    has_program,
    modules_of,
    program_needed,
)
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Frame as SourceFrame
    from profcore.heap.raw import RawHeapProfile
    from profcore.problems import Problem

MIN_BYTES_FOR_ARRAYS = 1 << 16
_SAMPLED_ADDRESSES = 12
_SYSTEM_BYTES = 256 << 10  # More than libc and libstdc++ allocate for themselves in one run.


@dataclass(eq=False, slots=True)
class Call:
    """One call instruction. Its frames are innermost first, as DWARF and as a profile has them."""

    binary: Binary
    address: int
    sources: Sequence[SourceFrame]
    frames: Stack


Chain = tuple[Call, ...]


def symbolize(
    raws: Sequence[RawHeapProfile], binaries: Sequence[Binary], processes: int = 1
) -> SymbolizedProfile:
    """Pair each run's modules with `binaries` now.

    Addresses are looked up when first needed, by up to `processes` processes.
    """
    runs = [(raw, modules_of(raw, binaries)) for raw in raws]
    for raw, modules in runs:
        if not any(flags.has_own_debug_information(module.binary) for module in modules):
            cause = (
                f"{modules[0].binary.path} has no debug information: "
                "it was built without -g, or stripped"
            )
            raise BinaryNeeded(cause, raw.file.path, remedy=flags.DEBUG_REMEDY)
    return SymbolizedProfile(runs, processes)


class SymbolizedProfile(HeapProfile):
    """Raw runs with their binaries. Unlike a file, it knows names, files and addresses."""

    def __init__(
        self, runs: Sequence[tuple[RawHeapProfile, Sequence[Module]]], processes: int
    ) -> None:
        super().__init__({}, ALL_FIELDS.intersection(*(raw.fields for raw, _ in runs)))
        self._runs = runs
        self._processes = processes
        self._calls: defaultdict[Binary, dict[int, Call]] = defaultdict(dict)
        self.bytes_without_frames = 0  # Of the stacks that `chains` has left out, once it is read.
        self._is_looked_up = False
        # Allocated in libraries without frame pointers, by run. Known once `chains` is read.
        self._bytes_with_cut_stacks: dict[Path, int] = {}
        self.raws = tuple(raw for raw, _ in runs)
        self.lineages = frozenset(raw.lineage for raw in self.raws if raw.lineage)
        self.binaries = tuple(dict.fromkeys(m.binary for _, modules in runs for m in modules))
        self._known = {binary: known_frames(binary) for binary in self.binaries}

    @cached_property
    def chains(self) -> Mapping[Chain, Stats]:
        """The runs added up, by call instruction."""
        totals: dict[Chain, Stats] = {}
        estimates, frameless = self.estimates_density, 0
        with collector_paused():
            for calls, recorded in self._all_entries():
                if not calls:
                    frameless += recorded.total_size
                    continue
                stats = with_estimated_density(recorded) if estimates else recorded
                totals[calls] = add(totals[calls], stats) if calls in totals else stats
        self.bytes_without_frames = frameless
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
        if not self._is_looked_up:
            _ = self.chains
        return self._problems_so_far()

    def cut_stacks(self) -> Problem | None:
        """That many bytes lack the frame of the line that asked for them, if so."""
        _ = self.chains
        if not (cut := self._bytes_with_cut_stacks):
            return None
        message = (
            f"{sum(cut.values()):,} bytes were allocated inside libraries that keep no frame "
            "pointers, such as libstdc++, so they are on no line, or on a caller further out"
        )
        return codes.STACKS_CUT.problem(min(cut), message)

    def as_arrays(self) -> HeapProfile:
        (raw, modules), *others = self._runs
        if others or self.estimates_density or raw.file.size < MIN_BYTES_FOR_ARRAYS:
            return self
        from profcore.symbolize.heap_table import table_of  # It imports numpy.

        if (table := table_of(raw, modules, self._frames_at)) is None:
            return self
        self._is_looked_up = True
        return TableProfile(table, self.fields)

    @cached_property
    def quick_problems(self) -> list[Problem]:
        """What the binaries and a few addresses of one run show."""
        for raw, modules in self._runs[:1]:
            for module, inside in _by_module(raw.contexts(), modules):
                self._calls_at(module, inside[:: len(inside) // _SAMPLED_ADDRESSES + 1])
        return self._problems_so_far()

    def _problems_so_far(self) -> list[Problem]:
        bare = (binary for binary, known in self._known.items() if known.omits_frame_pointers)
        return [*self._build_problems, *map(flags.frame_pointer_problem, bare)]

    @cached_property
    def _build_problems(self) -> list[Problem]:
        problems = [p for binary in self.binaries for p in flags.debug_problems(binary)]
        problems += fork_problems(self.lineages)
        if raw := next((raw for raw in self.raws if raw.dumps > 1), None):
            message = (
                f"holds {raw.dumps:,} dumps, and the runtime counts a block again "
                "in each one that finds it alive"
            )
            problems.append(codes.SEVERAL_DUMPS.problem(raw.file.path, message))
        if absent := absent_libraries(self.binaries):
            cause = (
                f"needs the build of {', '.join(absent)} that it ran with; "
                "without it, what the library allocates is charged to its callers"
            )
            remedy = "Put that library in the workspace or name it, or run the current build."
            problems.append(BinaryNeeded(cause, self.raws[0].file.path, remedy=remedy).problem)
        for raw, modules in self._runs:
            if not has_program(raw, modules):
                needed = program_needed(raw, ()).problem
                message = f"{needed.message}; without it, only its libraries' frames are kept"
                return [*problems, replace(needed, message=message)]
        return problems

    def _entries(self) -> Iterator[tuple[Chain, Stats]]:
        return (entry for entry in self._all_entries() if entry[0])

    def _all_entries(self) -> Iterator[tuple[Chain, Stats]]:
        for raw, modules in self._runs:
            contexts = raw.contexts()
            calls: dict[int, Call] = {}
            ours: set[int] = set()
            for module, inside in _by_module(contexts, modules):
                calls.update(self._calls_at(module, inside))
                ours.update(inside)
            if cut := _bytes_with_cut_stacks(contexts, ours, calls):
                self._bytes_with_cut_stacks[raw.file.path] = cut
            for stack, stats in contexts:
                yield tuple(filter(None, map(calls.get, stack))), stats

    def _calls_at(self, module: Module, addresses: Sequence[int]) -> dict[int, Call]:
        """By address in the process, without those that have no frames."""
        binary, bias, made = module.binary, module.bias, self._calls[module.binary]
        linked = [address - bias for address in addresses]
        for address, found in zip(linked, self._look_up(binary, linked), strict=True):
            if found and address not in made:
                made[address] = Call(binary, address, *found)
        return {address + bias: made[address] for address in linked if address in made}

    def _frames_at(self, module: Module, addresses: Sequence[int]) -> list[Stack]:
        linked = [address - module.bias for address in addresses]
        return [found[1] if found else () for found in self._look_up(module.binary, linked)]

    def _look_up(self, binary: Binary, linked: Sequence[int]) -> Iterator[Frames | None]:
        look_up(self._known[binary], binary, linked, self._processes)
        return map(self._known[binary].frames.__getitem__, linked)


def _by_module(
    contexts: Iterable[tuple[Sequence[int], Stats]], modules: Iterable[Module]
) -> Iterator[tuple[Module, list[int]]]:
    """The distinct addresses in each module, in order."""
    addresses = sorted(set(chain.from_iterable(stack for stack, _ in contexts)))
    for module in modules:
        first, last = (bisect_right(addresses, bound) for bound in (module.start, module.end))
        yield module, addresses[first:last]


def _bytes_with_cut_stacks(
    contexts: Sequence[tuple[Sequence[int], Stats]], ours: Set[int], calls: Mapping[int, Call]
) -> int:
    """What other libraries allocated, if that is much and the unwinder does not get through them.

    `ours` are the addresses in our binaries. Those that are no `calls` are the runtime's own, or
    `_start`, which an unwinder reaches only if it gets through libc.
    """
    foreign = 0
    for stack, stats in contexts:
        if (
            len(stack) > 2
            and stack[-2] not in ours
            and stack[-1] in ours
            and stack[-1] not in calls
        ):
            return 0
        for address in stack[1:]:  # The first is in the runtime, which may be a library too.
            if address in calls:
                break
            if address not in ours:
                foreign += stats.total_size
                break
    is_much = foreign > _SYSTEM_BYTES and foreign * 100 > sum(s.total_size for _, s in contexts)
    return foreign if is_much else 0


def _stack_of(calls: Chain) -> Stack:
    frames: list[Frame] = []
    for call in calls:
        frames += call.frames
    return tuple(frames)
