"""Pick the binaries that a sample profile describes. It has no build id, so names decide."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from profcore.errors import FileChanged, ProfileError
from profcore.place.samples.functions import key_of, keys_of, symbols_by_key
from profcore.sample.names import hash_of
from profcore.sample.profile import SampleProfile

if TYPE_CHECKING:
    from profcore.binary import Binary


@dataclass(eq=False)
class _Candidate:
    binary: Binary
    functions: set[str]  # The keys of the profile's top-level records that it defines.
    can_place: bool  # It has debug information, and probes if the profile counts them.
    uninstrumented: bool

    @cached_property
    def files(self) -> set[str]:
        return self.binary.dwarf.source_files() if self.binary.dwarf else set()


def matching_binaries(profile: SampleProfile, candidates: Sequence[Binary]) -> tuple[Binary, ...]:
    """One build of each program or library, until the profile's functions are all defined.

    `candidates` are newest first, and a tie goes to the newer.
    """
    unmatched = {key_of(name) for name in profile.roots}
    # Every program has a `main`, so that name alone proves nothing.
    trivial = set(keys_of("main", profile))
    if unmatched <= trivial:
        trivial = set()
    remaining = [
        found for binary in candidates if (found := _candidate_of(binary, profile, unmatched))
    ]
    chosen: list[_Candidate] = []
    while remaining := [c for c in remaining if c.functions & unmatched - trivial]:
        largest = max((c.functions & unmatched for c in remaining), key=len)
        # Binaries that define more than half of these are taken for builds of the same program.
        builds = [c for c in remaining if 2 * len(c.functions & largest) > len(largest)]
        best = builds[0] if len(builds) == 1 else _best(builds, profile, unmatched)
        remaining.remove(best)
        if not _is_another_build(best, chosen):
            chosen.append(best)
            unmatched = unmatched - best.functions
    return tuple(candidate.binary for candidate in chosen)


def _candidate_of(binary: Binary, profile: SampleProfile, roots: set[str]) -> _Candidate | None:
    try:
        if not (functions := roots & symbols_by_key(binary, profile).keys()):
            return None
        can_place = bool(binary.dwarf and (not profile.traits.probe_based or binary.probes))
        uninstrumented = not (binary.has_counters or binary.uses_memprof)
    except FileChanged:
        raise
    except ProfileError:  # A damaged binary is no candidate.
        return None
    return _Candidate(binary, functions, can_place, uninstrumented)


def _best(builds: list[_Candidate], profile: SampleProfile, unmatched: set[str]) -> _Candidate:
    """Prefer an uninstrumented build, since one for PGO or MemProf is rarely the one sampled."""

    def rank(build: _Candidate) -> tuple[int, ...]:
        agreeing = _agreeing_checksums(build, profile) if profile.traits.probe_based else 0
        return build.can_place, agreeing, build.uninstrumented, len(build.functions & unmatched)

    return max(builds, key=rank)


def _agreeing_checksums(build: _Candidate, profile: SampleProfile) -> int:
    if not (probes := build.binary.probes):
        return 0
    return sum(
        descriptor.checksum == function.checksum
        for context, function in profile.functions.items()
        if (descriptor := probes.descriptor(hash_of(key_of(context[-1][0]))))
    )


def _is_another_build(candidate: _Candidate, chosen: Sequence[_Candidate]) -> bool:
    """Whether it builds a chosen program again. With less inlining, it can have more symbols."""
    return any(
        candidate.functions & other.functions and candidate.files <= other.files for other in chosen
    )
