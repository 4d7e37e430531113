"""Counts: instrumentation profiles, from the front end or from IR."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from profcore.kinds.base import Encoded, Kind, Merger

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.remapping import Remapping
    from profcore.heap.classify import Thresholds
    from profcore.instr.profile import InstrProfile
    from profcore.kinds.options import WriteOptions
    from profcore.kinds.read import Profile
    from profcore.place.base import Pairing, Placer, Sources
    from profcore.source.inference import SourceList


class Counts(Kind["InstrProfile"]):
    name = "instr"
    noun = "counts"
    unit = "counts"
    container = "profdata"
    # llvm-profdata writes an indexed file for --binary and --extbinary alike.
    written_formats = ("indexed", "text", "binary", "extbinary")
    in_brief_report = True

    def build_ids(self, profile: InstrProfile) -> Collection[bytes]:
        return profile.binary_ids

    def remapped(
        self, profile: InstrProfile, remapping: Remapping, binaries: Sequence[Binary]
    ) -> InstrProfile:
        from profcore.place.counts.remap import remapped

        return remapped(profile, remapping, binaries)

    def match(self, profile: InstrProfile, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
        from profcore.place.counts.matching import matching_binaries

        return matching_binaries(profile, binaries)

    def source_list(self, binary: Binary) -> SourceList:
        from profcore.source.inference import SourceList

        if not binary.has_coverage:
            return super().source_list(binary)
        coverage = binary.coverage
        return SourceList(coverage.source_files(), coverage.compiled_files, all_measured=True)

    def is_built_to_run(self, binary: Binary) -> bool:
        return binary.has_coverage

    def placer(
        self, pairings: Sequence[Pairing[InstrProfile]], sources: Sources, thresholds: Thresholds
    ) -> Placer:
        from profcore.place.counts.placer import CountsPlacer

        return CountsPlacer(pairings, sources)

    def summary(self, profile: InstrProfile, thresholds: Thresholds) -> dict[str, int]:
        summary = profile.summary()
        return {
            "Functions": summary.functions,
            "Counters": summary.counters,
            "Total count": summary.total,
            "Largest count": summary.max_count,
        }

    def merger(self, options: WriteOptions) -> Merger[InstrProfile]:
        from profcore.instr import merge

        return merge.Merger(options.instr.max_traces)

    def unchecked_merger(self, options: WriteOptions) -> Merger[InstrProfile]:
        from profcore.instr import merge

        return merge.Merger(options.instr.max_traces, check_names=False)

    def encode(self, profile: Profile, options: WriteOptions) -> Encoded:
        from profcore.kinds.profdata import encode

        return encode(profile, options)
