"""Add a file's samples up by line and by function, over inline instances and profiles.

A line can have several basic blocks, which a profile tells apart by discriminator or probe id. The
line's `samples` are those of its busiest block, since a sum would count one pass through the line
several times. Its share counts all blocks, so that the shares of all lines add up to the whole.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from profcore.place.samples.functions import FunctionIndex
from profcore.place.samples.records import InlineInstance, inclusive_samples, own_samples
from profcore.report.model import FunctionSamples, LineSamples, SampleCopy, Target
from profcore.sample.model import MAX_COUNT, Context, Location, offset_of
from profcore.sample.profile import SampleProfile
from profcore.sample.summary import largest_count
from profcore.source.names import common_name
from profcore.wire.cutoffs import Heat, heat_of

MAX_INSTANCES = 20  # Listed for one line.
MAX_CALLERS = 8  # Listed for one instance.
_HOTTEST_FIRST: tuple[Heat, ...] = ("hot", "warm", "cold")


class _InstanceSamples(NamedTuple):
    """The samples of a line's busiest block in one instance."""

    samples: int
    instance: InlineInstance
    functions: FunctionIndex


@dataclass
class LineTotals:
    instances: list[_InstanceSamples] = field(default_factory=list)
    inclusive: int = 0  # The busiest blocks, and the callees inlined on the line.
    all_blocks: int = 0
    all_blocks_inclusive: int = 0
    targets: Counter[str] = field(default_factory=Counter)
    approximate: bool = False
    matched: bool = False

    def report(self, total: int | None) -> LineSamples:
        by_profile: Counter[SampleProfile] = Counter()
        for count, _, index in self.instances:
            by_profile[index.profile] += count
        samples = by_profile.total() if self.instances else None
        targets = sorted(self.targets.items(), key=lambda target: (-target[1], target[0]))
        return LineSamples(
            samples=samples,
            inclusive_samples=self.inclusive,
            sample_share=_share(self.all_blocks, total) if self.instances else None,
            inclusive_share=_share(self.all_blocks_inclusive, total),
            sample_heat=_heat(by_profile) if total else None,
            sample_targets=tuple(Target(*target) for target in targets),
            sample_copies=self._by_callers(),
            samples_approximate=self.approximate or None,
            samples_matched=self.matched or None,
            block_samples=self.all_blocks if self.all_blocks > (samples or 0) else None,
        )

    def _by_callers(self) -> tuple[SampleCopy, ...]:
        """The largest instances. Template instantiations with the same callers are one entry."""
        if not any(each.instance.callers for each in self.instances):
            return ()
        samples: Counter[Context] = Counter()
        examples = {}
        for count, instance, index in self.instances:
            samples[instance.callers] += count
            examples[instance.callers] = instance, index
        entries = []
        for callers in sorted(examples, key=lambda key: (-samples[key], key))[:MAX_INSTANCES]:
            if samples[callers]:
                instance, index = examples[callers]
                names = (index.display_name(name) for name, _ in callers[::-1][:MAX_CALLERS])
                entries.append(SampleCopy(samples[callers], tuple(names), instance.is_inlined))
        return tuple(entries)


def add_to_lines(
    totals: defaultdict[int, LineTotals],
    index: FunctionIndex,
    line_maps: Mapping[InlineInstance, Mapping[int, int]],
    matched: Set[InlineInstance],
) -> None:
    """Add one profile's instances to the `totals` of a file's lines. A map is by offset."""
    for instance, line_map in line_maps.items():
        record = instance.record
        busiest_block: dict[int, int] = {}
        all_blocks: Counter[int] = Counter()
        for location, count in index.blocks(record).items():
            if count < MAX_COUNT and (line := line_map.get(offset_of(location))):
                busiest_block[line] = max(busiest_block.get(line, 0), count)
                all_blocks[line] += count
        for location, targets in record.targets.items():
            if record.lines[location] < MAX_COUNT and (line := line_map.get(offset_of(location))):
                for name, calls in targets.items():
                    totals[line].targets[index.display_name(name)] += calls
        inlined: Counter[int] = Counter()
        for (location, _), inlinee in record.inlinees.items():
            if line := line_map.get(offset_of(location)):
                inlined[line] += inclusive_samples(inlinee)
        # The lines that this instance is inlined at include its samples already. That matters when
        # it has code on one of them too, as a one-line lambda or a recursive function does.
        call_lines = {
            line_maps[ancestor].get(offset_of(call))
            for ancestor, call in instance.ancestors()
            if ancestor in line_maps
        }
        for line in busiest_block.keys() | inlined.keys():
            total = totals[line]
            total.all_blocks += all_blocks[line]
            if line not in call_lines:
                total.inclusive += busiest_block.get(line, 0) + inlined[line]
                total.all_blocks_inclusive += all_blocks[line] + inlined[line]
            total.approximate |= index.profile.traits.probe_based
            total.matched |= instance in matched
            if line in busiest_block:
                total.instances.append(_InstanceSamples(busiest_block[line], instance, index))


@dataclass
class FunctionTotals:
    # The samples of each template instantiation, with its inlined callees, by display name.
    instantiations: Counter[str] = field(default_factory=Counter)
    own: int = 0  # Of all instances, without any callee.
    # The count that decides its heat in each profile. Empty if no profile has a record of it.
    max_counts: Counter[SampleProfile] = field(default_factory=Counter)
    # What the symbol list of each profile without such a record says.
    unsampled: set[Literal["never-sampled", "new"]] = field(default_factory=set)
    matched: bool = False

    def add(self, index: FunctionIndex, names: Mapping[InlineInstance, str]) -> None:
        """Add all of the function's instances in one profile, given with their display names."""
        by_location: Counter[Location] = Counter()
        for instance, name in names.items():
            by_location.update(index.blocks(instance.record))
            self.own += own_samples(instance.record)
            # Where a function is inlined into itself, the outermost instance includes the others.
            if not any(ancestor in names for ancestor, _ in instance.ancestors()):
                self.instantiations[name] += inclusive_samples(instance.record)
        counts = (*by_location.values(), *(largest_count(each.record) for each in names))
        self.max_counts[index.profile] = max(counts)

    @property
    def name(self) -> str:
        samples = self.instantiations
        return common_name(sorted(samples, key=lambda name: (-samples[name], name)))

    def report(self, total: int | None) -> FunctionSamples:
        if not self.max_counts:
            is_new = self.unsampled == {"new"}
            return FunctionSamples(unsampled="new" if is_new else "never-sampled")
        samples = self.instantiations.total()
        heat = _heat(self.max_counts) if total else None
        share, own_share = _share(samples, total), _share(self.own, total)
        return FunctionSamples(
            samples,
            share,
            heat,
            own_samples=self.own,
            own_share=own_share,
            samples_matched=self.matched or None,
        )


def total_samples(profiles: Sequence[SampleProfile]) -> int | None:
    """What shares are shares of. None if a count is unknown, which spoils heat thresholds too."""
    summaries = [profile.summary for profile in profiles]
    if any(MAX_COUNT in (summary.max_count, summary.total) for summary in summaries):
        return None
    return sum(summary.total for summary in summaries)


def _share(samples: int, total: int | None) -> float | None:
    return samples / total if total and samples <= total else None


def _heat(counts: Mapping[SampleProfile, int]) -> Heat | None:
    """The hottest of the profiles' verdicts. Each has the thresholds of its own summary."""
    heats = {heat_of(count, profile.summary.cutoffs) for profile, count in counts.items()}
    return next((heat for heat in _HOTTEST_FIRST if heat in heats), None)
