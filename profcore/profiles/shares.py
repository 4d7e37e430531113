"""Divide a merge between processes, where that would make it faster."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from profcore.errors import ProfileError
from profcore.instr.raw.parts import find_parts
from profcore.profiles.inputs import Source
from profcore.wire.files import InputFile
from profcore.wire.forking import can_fork, usable_cores

# A helper has to start, import numpy and hand its sum back, so it needs this much to do.
MIN_SHARE_SECONDS = 0.5

MIN_FORK_SECONDS = 0.02  # A fork has only to hand its sum back.

# Rough costs of adding one more file, by kind and format.
_RAW_COUNTS = ("instr", "raw")
_SECONDS_PER_FILE = 0.0003
_SECONDS_PER_MB = {
    _RAW_COUNTS: 0.025,
    ("instr", "indexed"): 0.012,
    ("heap", "raw"): 0.3,
    ("heap", "indexed"): 0.3,
    ("sample", "extbinary"): 0.5,
}
_OTHER_SECONDS_PER_MB = 0.15
# Runs of one build add up as arrays. They differ in size only if they have value profiles.
_SAME_LAYOUT_SECONDS_PER_MB = 0.0005
_VALUES_SECONDS_PER_MB = 0.003
_LAYOUTS_SAMPLED = 8


def processes_for_runs(sources: Sequence[Source], threads: int | None) -> int:
    """How many forks of this process, counting itself, should share raw runs of one build."""
    if any(_encoding(source) != _RAW_COUNTS for source in sources):
        return 1
    import_module("profcore.instr.merge")  # For the forks to inherit. numpy may start threads.
    worthwhile = int(sum(_costs(sources, of_one_build=True)) / MIN_FORK_SECONDS)
    processes = min(usable_cores(threads), worthwhile)
    return processes if processes > 1 and can_fork() and _are_of_one_build(sources) else 1


def shares_for_cores(sources: Sequence[Source], threads: int | None) -> list[list[Source]]:
    return split(sources, usable_cores(threads), MIN_SHARE_SECONDS)


def split(sources: Sequence[Source], most: int, min_seconds: float = 0) -> list[list[Source]]:
    """From one to `most` shares of about equal cost. Runs of one build stay together."""
    ordered = sorted(sources, key=lambda source: source.size)
    runs = [source for source in ordered if _encoding(source) == _RAW_COUNTS]
    costs = _costs(ordered, of_one_build=most > 1 and _are_of_one_build(runs))
    total, spent = sum(costs), 0.0
    worthwhile = int(total / min_seconds) if min_seconds else most
    shares: list[list[Source]] = [[] for _ in range(max(1, min(most, worthwhile, len(ordered))))]
    for source, cost in zip(ordered, costs, strict=True):
        shares[int((spent + cost / 2) / total * len(shares))].append(source)
        spent += cost
    return [share for share in shares if share] or [[]]


def _are_of_one_build(runs: Sequence[Source]) -> bool:
    """Or of few builds, going by a sample."""
    sample = runs[:: 1 + len(runs) // _LAYOUTS_SAMPLED]
    return 2 * len(set(map(_outline, sample))) <= len(sample)


def _costs(sources: Sequence[Source], *, of_one_build: bool) -> list[float]:
    rates = dict(_SECONDS_PER_MB)
    if of_one_build:
        has_values = len({s.size for s in sources if _encoding(s) == _RAW_COUNTS}) > 1
        rates[_RAW_COUNTS] = _VALUES_SECONDS_PER_MB if has_values else _SAME_LAYOUT_SECONDS_PER_MB
    return [
        _SECONDS_PER_FILE + rates.get(_encoding(source), _OTHER_SECONDS_PER_MB) * source.size / 1e6
        for source in sources
    ]


def _encoding(source: Source) -> tuple[str, str]:
    return source.info.kinds[0], source.info.format


def _outline(run: Source) -> object:
    try:
        return next(iter(find_parts(InputFile.at(run.path)))).outline
    except ProfileError:  # Merging it will say why.
        return None
