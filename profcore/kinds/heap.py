"""Heap data: MemProf profiles of where memory is allocated, and how it is used."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from profcore.kinds.base import Encoded, Kind, Merger
from profcore.kinds.codes import WrongOption

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.heap.classify import Thresholds
    from profcore.heap.model import HeapProfile
    from profcore.kinds.options import WriteOptions
    from profcore.kinds.read import Profile
    from profcore.place.base import Pairing, Placer, Sources


class Heap(Kind["HeapProfile"]):
    name = "heap"
    noun = "heap data"
    unit = "bytes"
    container = "profdata"
    written_formats = ("indexed", "yaml", "text", "binary", "extbinary")
    uses_line_offsets = True

    def match(self, profile: HeapProfile, binaries: Sequence[Binary]) -> tuple[Binary, ...]:
        from profcore.place.heap.declarations import matching_binaries

        return matching_binaries(profile, binaries)

    def placer(
        self, pairings: Sequence[Pairing[HeapProfile]], sources: Sources, thresholds: Thresholds
    ) -> Placer:
        from profcore.place.heap.placer import HeapPlacer

        return HeapPlacer(pairings, sources, thresholds)

    def summary(self, profile: HeapProfile, thresholds: Thresholds) -> dict[str, int]:
        summary = profile.summary(thresholds)
        return {
            "Contexts": summary.contexts,
            "Cold contexts": summary.cold_contexts,
            "Hot contexts": summary.hot_contexts,
            "Bytes of the largest cold context": summary.max_cold_size,
        }

    def merger(self, options: WriteOptions) -> Merger[HeapProfile]:
        from profcore.heap import merge

        return merge.Merger()

    def check_options(self, options: WriteOptions) -> None:
        from profcore.kinds.profdata import check_heap_release

        super().check_options(options)
        check_heap_release(options)
        if options.function or options.no_function:
            raise WrongOption("--function and --no-function need names, and heap data has hashes")

    def encode(self, profile: Profile, options: WriteOptions) -> Encoded:
        from profcore.kinds.profdata import encode

        return encode(profile, options)
