"""Adding a file's samples up over copies, contexts and profiles."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from profcore.place.samples.instances import InlineInstance, all_samples
from profcore.place.samples.offsets import Lines
from profcore.place.samples.program import Program
from profcore.report.model import FunctionSamples, LineSamples, SampleCopy, Target
from profcore.sample.model import MAX_COUNT
from profcore.sample.summary import largest_count
from profcore.wire.cutoffs import Heat, heat_of

MAX_COPIES = 20
MAX_CALLERS = 8
_HOTTEST_FIRST: tuple[Heat, ...] = ("hot", "warm", "cold")


@dataclass
class LineTally:
    inclusive: int = 0
    blocks: int = 0  # The samples of all blocks, and not only of the busiest.
    inclusive_blocks: int = 0
    copies: list[tuple[int, InlineInstance, Program]] = field(default_factory=list)
    targets: Counter[str] = field(default_factory=Counter)
    approximate: bool = False

    def result(self, total: int | None) -> LineSamples:
        by_program: Counter[Program] = Counter()
        for count, _, program in self.copies:
            by_program[program] += count
        samples = by_program.total() if self.copies else None
        targets = sorted(self.targets.items(), key=lambda target: (-target[1], target[0]))
        return LineSamples(
            samples,
            self.inclusive,
            _share(self.blocks, total) if self.copies else None,
            _share(self.inclusive_blocks, total),
            _heat(by_program) if total else None,
            tuple(Target(*target) for target in targets),
            self._split(),
            self.approximate or None,
            self.blocks if self.blocks > (samples or 0) else None,
        )

    def _split(self) -> tuple[SampleCopy, ...]:
        if not any(copy.callers for _, copy, _ in self.copies):
            return ()
        counts: Counter[object] = Counter()
        examples = {}
        for count, copy, program in self.copies:  # Instantiations with one caller are one entry.
            counts[copy.callers] += count
            examples[copy.callers] = copy, program
        largest = sorted(examples, key=lambda callers: (-counts[callers], callers))[:MAX_COPIES]
        return tuple(_copy(counts[key], *examples[key]) for key in largest if counts[key])


def _copy(samples: int, copy: InlineInstance, program: Program) -> SampleCopy:
    callers = (program.readable(name) for name, _ in copy.callers[::-1][:MAX_CALLERS])
    return SampleCopy(samples, tuple(callers), copy.is_inlined)


def tally_lines(
    tallies: defaultdict[int, LineTally], program: Program, placed: Mapping[InlineInstance, Lines]
) -> None:
    for copy, lines in placed.items():
        function = copy.function
        own: dict[int, int] = {}
        blocks: Counter[int] = Counter()
        for place, count in function.lines.items():
            if count < MAX_COUNT and (line := lines.of(place)):
                # Discriminators are blocks of one line: their sum would count it several times.
                own[line] = max(own.get(line, 0), count)
                blocks[line] += count
                for name, calls in function.targets.get(place, {}).items():
                    tallies[line].targets[program.readable(name)] += calls
        inlined: Counter[int] = Counter()
        for (place, _), inlinee in function.inlinees.items():
            if line := lines.of(place):
                inlined[line] += all_samples(inlinee)
        # A lambda on its caller's line, or a recursive call, is already in that line's cost.
        covered = {placed[host].of(site) for host, site in copy.hosted() if host in placed}
        for line in own.keys() | inlined.keys():
            tally = tallies[line]
            tally.blocks += blocks[line]
            if line not in covered:
                tally.inclusive += own.get(line, 0) + inlined[line]
                tally.inclusive_blocks += blocks[line] + inlined[line]
            tally.approximate |= program.profile.traits.probe_based
            if line in own:
                tally.copies.append((own[line], copy, program))


@dataclass
class FunctionTally:
    names: Counter[str] = field(default_factory=Counter)  # Of its instantiations, by samples.
    largest: Counter[Program] = field(default_factory=Counter)
    unsampled: set[Literal["never-sampled", "new"]] = field(default_factory=set)

    def add(self, program: Program, copies: Mapping[InlineInstance, str]) -> None:
        """`copies` gives the name to show for each."""
        by_place: Counter[int] = Counter()
        for copy, name in copies.items():
            by_place.update(copy.function.lines)
            if not any(host in copies for host, _ in copy.hosted()):
                self.names[name] += all_samples(copy.function)
        counts = (*by_place.values(), *(largest_count(copy.function) for copy in copies))
        self.largest[program] = max(counts)

    def result(self, total: int | None) -> FunctionSamples:
        if not self.largest:
            is_new = self.unsampled == {"new"}
            return FunctionSamples(unsampled="new" if is_new else "never-sampled")
        samples = self.names.total()
        heat = _heat(self.largest) if total else None
        return FunctionSamples(samples, _share(samples, total), heat)


def has_unknown_counts(copies: Iterable[InlineInstance]) -> bool:
    return any(MAX_COUNT in copy.function.lines.values() for copy in copies)


def grand_total(programs: Sequence[Program]) -> int | None:
    """None if a count is unknown, which also spoils the thresholds of heat."""
    summaries = [program.profile.summary for program in programs]
    if any(MAX_COUNT in (summary.max_count, summary.total) for summary in summaries):
        return None
    return sum(summary.total for summary in summaries)


def _share(samples: int, total: int | None) -> float | None:
    return samples / total if total and samples <= total else None


def _heat(counts: Mapping[Program, int]) -> Heat | None:
    """Each profile has thresholds of its own. The hottest verdict wins."""
    heats = {heat_of(count, program.profile.summary.cutoffs) for program, count in counts.items()}
    return next((heat for heat in _HOTTEST_FIRST if heat in heats), None)
