"""One event of a recording, with the functions and source lines of all its stacks."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from profcore.perf.events import EventTotal
from profcore.perf.stacks import read_stacks
from profcore.problems import Problem
from profcore.symbolize.perf.binaries import RecordedBinaries
from profcore.symbolize.perf.problems import module_problems, stack_problems
from profcore.symbolize.perf.symbolizer import Code, Symbolizer
from profcore.symbolize.perf.unwind import Unwinder
from profcore.wire.bulk import collector_paused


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
        doubts = list(stack_problems(recording.path, event, stacks, code, unwinder))
    problems = [*module_problems(binaries, stacks, code), *symbolizer.problems, *doubts]
    problems += [*unwinder.problems, *recording.problems(), *recording.other_cores(total)]
    return PerfProfile(
        recording.path, total, code, stacks.weights, event.has_stacks, bool(doubts), problems
    )
