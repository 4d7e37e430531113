"""What the branch records of `perf record -b` say was executed."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from profcore.perf.mappings import AddressSpace, Module
from profcore.perf.recording import Recording
from profcore.perf.records import Records, reading

Pairs = Counter[tuple[int, int]]


@dataclass
class Branches:
    """Of one module, by offsets in its file."""

    ranges: Pairs = field(default_factory=Counter)  # The first and last instruction of each run.
    taken: Counter[tuple[int | None, int]] = field(default_factory=Counter)  # None: from outside.


def read_branches(recording: Recording, event: int) -> dict[Module, Branches]:
    """Mirrors PerfScriptReader::computeCounterFromLBR in llvm-profgen."""
    wanted = recording.header.events[event]
    ranges: defaultdict[AddressSpace, Pairs] = defaultdict(Counter)
    taken: defaultdict[AddressSpace, Pairs] = defaultdict(Counter)
    with reading(recording.file):
        samples = Records(recording.file, recording.header).samples(lambda *_: None)
        for sampled, _, _, pid, time, _, layout, body in samples:
            if sampled is wanted:
                space = recording.processes.space_at(pid, time)
                words = layout.words(layout.context(body).branches)
                sources, targets = words[::3], words[1::3]
                taken[space].update(zip(sources, targets, strict=True))
                # From one branch's target, code ran straight on to the next newer branch.
                ranges[space].update(zip(targets[1:], sources, strict=False))
    found: defaultdict[Module, Branches] = defaultdict(Branches)
    for space, counts in ranges.items():
        for (first, last), count in counts.items():
            if (mapping := space.find(first)) and first <= last < mapping.end:
                found[mapping.module].ranges[first - mapping.bias, last - mapping.bias] += count
    for space, counts in taken.items():
        for (source, target), count in counts.items():
            if mapping := space.find(target):
                origin = space.find(source)
                offset = (
                    source - origin.bias if origin and origin.module == mapping.module else None
                )
                found[mapping.module].taken[offset, target - mapping.bias] += count
    return dict(found)
