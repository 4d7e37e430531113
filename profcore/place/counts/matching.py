"""Which binaries a profile describes."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from profcore.errors import FileChanged, ProfileError
from profcore.instr.model import Flags
from profcore.instr.profile import InstrProfile
from profcore.place.counts.profiles import profile_id

if TYPE_CHECKING:
    from profcore.binary import Binary

SAMPLE_SIZE = 64
# A sparse profile may hold little of a binary. So many records are no coincidence.
TELLING_RECORDS = 3

Key = tuple[int, int]  # GUID and hash.


class _Overlap(NamedTuple):
    binary: Binary
    functions: int
    named: int  # Functions whose name the profile has.
    records: set[Key]  # Those whose hash agrees too.


def matching_binaries(profile: InstrProfile, candidates: Sequence[Binary]) -> tuple[Binary, ...]:
    """By binary id where both sides have one, else by names and hashes. The order is kept.

    An id that no candidate has may be that of an earlier build, so names decide for it too.
    """
    candidates = [binary for binary in candidates if binary.has_coverage or binary.has_counters]
    ids = set(profile.binary_ids)
    certain = [binary for binary in candidates if binary.build_id in ids]
    accounted_for = ids and ids <= {binary.build_id for binary in certain}
    others = [
        binary
        for binary in candidates
        if binary not in certain
        and not (accounted_for and profile_id(binary))
        and _counts_alike(profile, binary)
    ]
    if len(others) == 1 and not certain and _sample_agrees(profile, others[0]):
        return (others[0],)
    chosen = {*certain, *_by_names(profile, others, certain)} if others else {*certain}
    return tuple(binary for binary in candidates if binary in chosen)


def _counts_alike(profile: InstrProfile, binary: Binary) -> bool:
    """Single-byte counters have the same hashes as others, but start as 0xff and mean otherwise."""
    if profile.flags & Flags.IR:
        return not binary.has_coverage
    try:
        counters = binary.section("__llvm_prf_cnts") or b""
    except FileChanged:
        raise
    except ProfileError:
        return False
    return not counters or (b"\xff" in counters[:64]) == bool(profile.flags & Flags.SINGLE_BYTE)


def _sample_agrees(profile: InstrProfile, binary: Binary) -> bool:
    """A quick yes for the usual case: one large program, and its own profile."""
    functions = _functions(binary, 4 * SAMPLE_SIZE)
    found = sum(_has_record(profile, key) for key in functions)
    return len(functions) >= SAMPLE_SIZE and found > 0.9 * len(functions)


def _by_names(
    profile: InstrProfile, candidates: Sequence[Binary], certain: Sequence[Binary]
) -> list[Binary]:
    guids = profile.guids()
    overlaps = [_overlap(profile, guids, binary) for binary in candidates]
    # A profile that holds a function which never ran is not sparse: it holds all that were linked.
    whole = any(not any(record.counts) for record in profile)
    likely = [
        overlap
        for overlap in overlaps
        if 2 * overlap.named > min(overlap.functions, len(guids))
        or (not whole and len(overlap.records) >= TELLING_RECORDS)
    ]
    # With no hash in common, only a rebuilt program is plausible, and only if none fits better.
    if certain or any(overlap.records for overlap in likely):
        likely = [overlap for overlap in likely if overlap.records]
    else:
        likely = [overlap for overlap in likely if overlap.binary.has_coverage][:1]

    # A binary that merely shares a library with those that ran explains nothing more.
    explained = {key for binary in certain for key in _functions(binary)}
    complete = [o for o in likely if len(o.records) == o.functions]
    if whole:
        explained.update(*(overlap.records for overlap in complete))
    return [
        overlap.binary
        for overlap in likely
        if overlap in complete or not overlap.records or not overlap.records <= explained
    ]


def _overlap(profile: InstrProfile, guids: Collection[int], binary: Binary) -> _Overlap:
    functions = _functions(binary)
    named = [key for key in functions if key[0] in guids]
    records = {key for key in named if _has_record(profile, key)}
    return _Overlap(binary, len(functions), len(named), records)


def _has_record(profile: InstrProfile, key: Key) -> bool:
    return any(record.hash == key[1] for record in profile.records_of(key[0]))


def _functions(binary: Binary, sample: int | None = None) -> set[Key]:
    """Those that have counters. A damaged binary has none."""
    try:
        return {key for part in binary.slices for key in part.coverage.emitted(sample)}
    except FileChanged:
        raise
    except ProfileError:
        return set()
