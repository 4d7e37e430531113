"""Which binaries a sample profile describes. It records no build id, only names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from profcore.errors import FileChanged, ProfileError
from profcore.place.samples.program import key_of, keys_of, symbols_by_key
from profcore.sample.names import hash_of
from profcore.sample.profile import SampleProfile

if TYPE_CHECKING:
    from profcore.binary import Binary


@dataclass(eq=False)
class _Candidate:
    binary: Binary
    functions: set[str]  # The profile's outermost functions that it defines.
    usable: bool  # It has what placing needs.
    plain: bool  # Nobody samples an instrumented build.

    @cached_property
    def files(self) -> set[str]:
        return self.binary.dwarf.source_files() if self.binary.dwarf else set()


def matching_binaries(profile: SampleProfile, candidates: Sequence[Binary]) -> tuple[Binary, ...]:
    """One build of each program or library. `candidates` are newest first."""
    left = {key_of(name) for name in profile.roots}
    # Every program has a `main`, so that name alone proves nothing.
    trivial = set(keys_of("main", profile))
    if left <= trivial:
        trivial = set()
    running = [found for binary in candidates if (found := _examine(binary, profile, left))]
    chosen: list[_Candidate] = []
    while running := [c for c in running if c.functions & left - trivial]:
        widest = max((c.functions & left for c in running), key=len)
        builds = [c for c in running if 2 * len(c.functions & widest) > len(widest)]
        best = builds[0] if len(builds) == 1 else _best(builds, profile, left)
        running.remove(best)
        if not _is_another_build(best, chosen):
            chosen.append(best)
            left = left - best.functions
    return tuple(candidate.binary for candidate in chosen)


def _examine(binary: Binary, profile: SampleProfile, roots: set[str]) -> _Candidate | None:
    try:
        if not (functions := roots & symbols_by_key(binary, profile).keys()):
            return None
        usable = bool(binary.dwarf and (not profile.traits.probe_based or binary.probes))
        plain = not (binary.has_counters or binary.uses_memprof)
    except FileChanged:
        raise
    except ProfileError:  # A damaged binary describes nothing.
        return None
    return _Candidate(binary, functions, usable, plain)


def _best(builds: list[_Candidate], profile: SampleProfile, left: set[str]) -> _Candidate:
    def merit(build: _Candidate) -> tuple[int, ...]:
        agreeing = _agreeing_checksums(build, profile) if profile.traits.probe_based else 0
        return build.usable, agreeing, build.plain, len(build.functions & left)

    return max(builds, key=merit)


def _agreeing_checksums(build: _Candidate, profile: SampleProfile) -> int:
    if not (probes := build.binary.probes):
        return 0
    return sum(
        descriptor.checksum == function.checksum
        for context, function in profile.functions.items()
        if (descriptor := probes.descriptor(hash_of(key_of(context[-1][0]))))
    )


def _is_another_build(candidate: _Candidate, chosen: Sequence[_Candidate]) -> bool:
    """Of a chosen program: it may define more functions, having inlined fewer."""
    return any(
        candidate.functions & other.functions and candidate.files <= other.files for other in chosen
    )
