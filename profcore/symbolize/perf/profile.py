"""One event of a recording, with the functions and source lines of all its stacks."""

from __future__ import annotations

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

from profcore.binary import Binary
from profcore.binary import codes as binary_codes
from profcore.binary.dwarf import Frame
from profcore.binary.image import Symbol
from profcore.errors import errors_as_problems
from profcore.perf.events import Event, EventTotal
from profcore.perf.mappings import Module
from profcore.perf.stacks import Stacks, read_stacks
from profcore.problems import Problem, listed
from profcore.symbolize.perf import codes
from profcore.symbolize.perf.binaries import RecordedBinaries, link_address
from profcore.symbolize.perf.unwind import Unwinder
from profcore.wire.bulk import collector_paused

# A flaw in fewer stacks than this is not reported: nearly every recording has a few.
_NOTABLE_SHARE = 0.05
_NOTABLE_MODULE_SHARE = 0.01  # Likewise for a library without debug information.
_MAX_MODULE_PROBLEMS = 5
_PLT = "[plt]"

_address = attrgetter("address")


class Code(NamedTuple):
    """What is at one recorded address."""

    module: Module
    is_system: bool
    binary: Binary | None
    address: int | None  # As linked.
    frames: Sequence[Frame]  # Innermost first. Without debug information, one with only a name.
    # The frame at the start of the outermost function, where DWARF has no declaration for that.
    entry: Frame | None = None
    why_no_line: str | None = None  # The code of the problem with its binary, if there is one.


@dataclass(frozen=True, eq=False)
class PerfProfile:
    path: Path
    event: EventTotal
    code: list[Code]
    # The samples and period of each stack. A stack holds indexes into `code`, innermost first.
    weights: dict[tuple[int, ...], list[int]]
    has_stacks: bool
    misses_callers: bool  # In a notable share of the stacks. A problem says why.
    problems: list[Problem]


def symbolize(binaries: RecordedBinaries, event_index: int) -> PerfProfile:
    recording = binaries.recording
    event, total = recording.header.events[event_index], recording.events[event_index]
    with collector_paused():
        unwinder = Unwinder(binaries)
        stacks = read_stacks(recording, event_index, unwinder)
        symbolizer = Symbolizer(binaries)
        code = [symbolizer.code_at(*address) for address in stacks.addresses]
        doubts = list(_stack_problems(recording.path, event, stacks, code, unwinder))
    problems = [*_module_problems(binaries, stacks, code), *symbolizer.problems, *doubts]
    problems += [*unwinder.problems, *recording.problems(), *recording.other_cores(total)]
    return PerfProfile(
        recording.path, total, code, stacks.weights, event.has_stacks, bool(doubts), problems
    )


class Symbolizer:
    """Names an address by DWARF, or else by the symbol table, or else by its module."""

    def __init__(self, binaries: RecordedBinaries) -> None:
        self._binaries = binaries
        self._symbols_of = cache(self._read_symbols)
        self._damaged: set[Binary] = set()
        self.problems: list[Problem] = []

    def code_at(self, module: Module, offset: int) -> Code:
        binary, is_system = self._binaries.match(module).binary, self._binaries.is_system(module)
        address = link_address(binary, offset) if binary else None
        if binary is None or address is None:
            problem = self._binaries.problem(module)
            why = problem.code if problem and binary is None else None
            return Code(module, is_system, None, None, [_named(module.label)], None, why)
        frames = [] if is_system else self._frames(binary, address)
        entry = None
        if not (frames and frames[-1].linkage_name and frames[-1].decl_line):
            symbol = self.symbol_at(binary, address)
            outermost = frames.pop() if frames else _named(None)
            if symbol and not outermost.decl_line and outermost.file:
                entry = next(reversed(self._frames(binary, symbol.address)), None)
            # Line tables alone have no mangled names, and GCC omits those of local functions.
            if symbol and not outermost.linkage_name and (symbol.name[:2] in ("_Z", "_R")):
                outermost = outermost._replace(linkage_name=symbol.name)
            name = outermost.name or (symbol.name if symbol else _label(module, binary, address))
            frames.append(outermost._replace(name=name))
        why = None if frames[0].file or frames[0].name == _PLT else codes.NO_DEBUG_INFO.name
        return Code(module, is_system, binary, address, frames, entry, why)

    def symbol_at(self, binary: Binary, address: int) -> Symbol | None:
        symbols = self._symbols_of(binary)
        index = bisect_right(symbols, address, key=_address)
        symbol = symbols[index - 1] if index else None
        return symbol if symbol and address < symbol.address + (symbol.size or 0) else None

    def _frames(self, binary: Binary, address: int) -> list[Frame]:
        if binary not in self._damaged:
            with errors_as_problems(self.problems, binary.path):
                return binary.dwarf.frames(address) if binary.dwarf else []
            self._damaged.add(binary)
        return []

    def _read_symbols(self, binary: Binary) -> list[Symbol]:
        """By address. Of aliases the plainest comes last, so `malloc` beats `__libc_malloc`."""
        with errors_as_problems(self.problems, binary.path):
            sized = (symbol for symbol in binary.symbols if symbol.size)
            return sorted(sized, key=lambda s: (s.address, s.name[:1] != "_", -len(s.name), s.name))
        return []


def _label(module: Module, binary: Binary, address: int) -> str:
    """For code without a symbol, such as the linker's stubs for calls into libraries."""
    for name in (".plt", ".plt.sec", ".plt.got"):
        if 0 <= address - (binary.section_address(name) or 0) < (binary.section_size(name) or 0):
            return _PLT
    return module.label


def _named(name: str | None) -> Frame:
    return Frame(None, name, None, 0, 0, 0, None, None, False)


def _module_problems(
    binaries: RecordedBinaries, stacks: Stacks, code: Sequence[Code]
) -> Iterator[Problem]:
    """For the modules that are on some stack, those with the most samples first."""
    samples = Counter({each.module: 0 for each in code if not each.is_system})
    for stack, (count, _) in stacks.weights.items():
        if (module := code[stack[0]].module) in samples:
            samples[module] += count
    with_lines = {each.module for each in code if each.frames[0].file}
    least = _NOTABLE_MODULE_SHARE * sum(count for count, _ in stacks.weights.values())
    problems: list[Problem] = []
    for module, count in samples.most_common():
        what = f"its {count:,} samples" if count > 1 else "its samples"
        if problem := binaries.problem(module, what):
            problems.append(problem)
        if binary := binaries.match(module).binary:
            with errors_as_problems(problems, binary.path):
                if binary.dwarf:
                    missing = binary_codes.MISSING_SPLIT_DWARF.name
                    problems += (p for p in binary.dwarf.problems() if p.code == missing)
                if count >= least and module not in with_lines:
                    message = f"it has no debug information for {what}, so they have no lines"
                    problems.append(codes.NO_DEBUG_INFO.problem(binary.path, message))
    yield from problems[:_MAX_MODULE_PROBLEMS]


def _stack_problems(
    path: Path, event: Event, stacks: Stacks, code: Sequence[Code], unwinder: Unwinder
) -> Iterator[Problem]:
    whole = sum(period for _, period in stacks.weights.values())
    in_main = {index for index, each in enumerate(code) if each.frames[-1].name == "main"}
    cut = sum(period for stack, period in stacks.cut.items() if in_main.isdisjoint(stack))
    if cut > _NOTABLE_SHARE * whole:
        message = (
            f"{cut / whole:.0%} of the stacks end before their outermost caller, "
            "so the totals of outer functions are too low"
        )
        deeper = "" if event.copies_stack else "Raise the sysctl kernel.perf_event_max_stack."
        yield codes.STACKS_CUT.problem(path, message, remedy=unwinder.obstacle or deeper)
    if event.walks_frame_pointers and not event.copies_stack:
        periods = _periods_without_frame_pointers(event, stacks, code, unwinder)
        if periods.total() > _NOTABLE_SHARE * whole:
            message = (
                f"{periods.total() / whole:.0%} of the stacks pass through code with no frame "
                f"pointer, in {listed([module.name for module, _ in periods.most_common()])}, "
                "so callers are missing and totals are too low"
            )
            is_system = {each.module: each.is_system for each in code}
            only_system = all(is_system[module] for module in periods)
            remedy = "Record with `--call-graph dwarf`." if only_system else ""
            yield codes.NO_FRAME_POINTERS.problem(path, message, remedy=remedy)


def _periods_without_frame_pointers(
    event: Event, stacks: Stacks, code: Sequence[Code], unwinder: Unwinder
) -> Counter[Module]:
    """Each stack counts for the module of its innermost function that hides its caller."""
    omitting = {
        index
        for index, each in enumerate(code)
        if each.binary and each.address and unwinder.omits_frame_pointer(each.binary, each.address)
    }
    periods: Counter[Module] = Counter()
    for stack, (_, period) in stacks.weights.items():
        if omitting.isdisjoint(stack):
            continue
        user = [index for index in stack if code[index].binary]
        # The C library's start-up code is at the root of every stack, and has no caller.
        while len(user) > 1 and code[user[-1]].is_system:
            user.pop()
        # On AArch64 perf records the link register, which gives the caller of a leaf function.
        suspects = user[1:] if event.register_mask and len(user) > 1 else user
        if (culprit := next((i for i in suspects if i in omitting), None)) is not None:
            periods[code[culprit].module] += period
    return periods
