"""The little that the workspace knows of each kind. A kind's code loads only if it is there."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import Any

from profcore.binary import Binary
from profcore.heap.classify import Thresholds
from profcore.place.base import Pairing, Placer, Sources
from profcore.profiles.sniff import Kind


def matching_binaries(kind: Kind, profile: Any, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
    if kind == "instr":
        from profcore.place.counts import matching as counts

        return counts.matching_binaries(profile, binaries)
    if kind == "heap":
        from profcore.place.heap import declarations as heap

        return heap.matching_binaries(profile, binaries)
    from profcore.place.samples import matching as samples

    return samples.matching_binaries(profile, binaries)


def make_placer(
    kind: Kind, pairings: Sequence[Pairing[Any]], sources: Sources, thresholds: Thresholds
) -> Placer:
    if kind == "instr":
        from profcore.place.counts.placer import CountsPlacer

        return CountsPlacer(pairings, sources)
    if kind == "heap":
        from profcore.place.heap.placer import HeapPlacer

        return HeapPlacer(pairings, sources, thresholds)
    from profcore.place.samples.placer import SamplesPlacer

    return SamplesPlacer(pairings, sources)


def recorded_paths(kind: Kind, binary: Binary) -> Collection[str]:
    if kind == "instr" and binary.has_coverage:
        return binary.coverage.source_files()
    return binary.dwarf.source_files() if binary.dwarf else ()


def figures(kind: Kind, profile: Any, thresholds: Thresholds) -> dict[str, int]:
    """A profile's summary, by label."""
    if kind == "instr":
        counts = profile.summary()
        return {
            "Functions": counts.functions,
            "Counters": counts.counters,
            "Total count": counts.total,
            "Largest count": counts.max_count,
        }
    if kind == "heap":
        heap = profile.summary(thresholds)
        return {
            "Contexts": heap.contexts,
            "Cold contexts": heap.cold_contexts,
            "Hot contexts": heap.hot_contexts,
            "Bytes of the largest cold context": heap.max_cold_size,
        }
    samples = profile.summary
    return {
        "Functions": samples.functions,
        "Total samples": samples.total,
        "Largest count": samples.max_count,
    }
