"""Samples: LLVM's profiles for AutoFDO, and recordings of perf."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from profcore.kinds.base import Encoded, Kind, Merger
from profcore.kinds.codes import UNUSED_OPTION, WrongOption
from profcore.problems import Problem

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.remapping import Remapping
    from profcore.heap.classify import Thresholds
    from profcore.kinds.options import WriteOptions
    from profcore.kinds.read import Profile
    from profcore.place.base import Pairing, Placer, Sources
    from profcore.sample.profile import SampleProfile


class Samples(Kind["SampleProfile"]):
    name = "sample"
    noun = "samples"
    unit = "samples"
    container = "afdo"
    written_formats = ("extbinary", "binary", "text")
    uses_line_offsets = True

    def remapped(
        self, profile: SampleProfile, remapping: Remapping, binaries: Sequence[Binary]
    ) -> SampleProfile:
        from profcore.place.samples.remap import remapped

        return remapped(profile, remapping, binaries)

    def match(self, profile: SampleProfile, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
        from profcore.place.samples.matching import matching_binaries

        return matching_binaries(profile, binaries)

    def placer(
        self, pairings: Sequence[Pairing[Any]], sources: Sources, thresholds: Thresholds
    ) -> Placer:
        """Recordings and LLVM's profiles are never shown together."""
        if pairings and _is_recording(pairings[0].profile):
            from profcore.place.perf.placer import PerfPlacer

            return PerfPlacer(pairings, sources)
        from profcore.place.samples.placer import SamplesPlacer

        return SamplesPlacer(pairings, sources)

    def summary(self, profile: Any, thresholds: Thresholds) -> dict[str, int]:
        if _is_recording(profile):
            return {
                "Total samples": profile.event.samples,
                "Total period": profile.event.period,
                "Distinct stacks": len(profile.weights),
            }
        summary = profile.summary
        return {
            "Functions": summary.functions,
            "Total samples": summary.total,
            "Largest count": summary.max_count,
        }

    def merger(self, options: WriteOptions) -> Merger[SampleProfile]:
        from profcore.sample import merge

        return merge.Merger()

    def check_options(self, options: WriteOptions) -> None:
        chosen = options.sample
        if chosen and not chosen.match_to and (chosen.remap or chosen.profile_revision):
            raise WrongOption("--remap and --profile-revision need --match-to")

    def encode(self, profile: Profile, options: WriteOptions) -> Encoded:
        from profcore.sample import formats
        from profcore.sample.options import SampleOptions

        assert profile.sample is not None
        format, chosen = options.format or "extbinary", options.sample or SampleOptions()
        chosen = replace(
            chosen,
            only_functions=options.function or chosen.only_functions,
            skip_functions=options.no_function or chosen.skip_functions,
        )
        samples, problems = profile.sample, list[Problem]()
        if chosen.match_to:
            from profcore.kinds.match_to import matched

            samples, problems = matched(samples, chosen)
        chunks, losses = formats.write(samples, format, chosen)
        if format != "extbinary" and (chosen.use_md5 or chosen.compress):
            message = "--use-md5 and --compress-all-sections have no effect without --extbinary"
            problems.insert(0, UNUSED_OPTION.problem(None, message))
        return chunks, problems + losses


def _is_recording(profile: object) -> bool:
    from profcore.sample.profile import SampleProfile

    return not isinstance(profile, SampleProfile)
