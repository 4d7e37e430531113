"""Explain why samples have no lines, and why stacks lack callers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from profcore.binary import codes as binary_codes
from profcore.errors import errors_as_problems
from profcore.perf.events import Event
from profcore.perf.mappings import Module
from profcore.perf.stacks import Stacks
from profcore.problems import Problem, listed
from profcore.symbolize.perf import codes
from profcore.symbolize.perf.binaries import RecordedBinaries
from profcore.symbolize.perf.symbolizer import Code
from profcore.symbolize.perf.unwind import Unwinder

# A flaw in fewer stacks than this is not reported: nearly every recording has a few.
_NOTABLE_SHARE = 0.05
_NOTABLE_MODULE_SHARE = 0.01  # Likewise for a library without debug information.
_MAX_MODULE_PROBLEMS = 5


def module_problems(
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


def stack_problems(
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
        # The C library's start-up code is outside the program's, and has no caller to hide.
        own = [depth for depth, index in enumerate(user) if not code[index].is_system]
        user = user[: own[-1] + 1] if own else user
        # On AArch64 perf records the link register, which gives the caller of a leaf function.
        suspects = user[1:] if event.register_mask and len(user) > 1 else user
        if (culprit := next((i for i in suspects if i in omitting), None)) is not None:
            periods[code[culprit].module] += period
    return periods
