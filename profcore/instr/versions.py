"""Which indexed version to write.

The version is part of a front-end profile's meaning: clang computes its function hashes, and
places its counters, in the way that the version names. See `getPGOHashVersion` in CodeGenPGO.cpp.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from profcore.errors import CannotWrite
from profcore.instr.codes import COUNTS_DATA_LOST, FUNCTIONS_UNMATCHED, VERSION_ASSUMED
from profcore.instr.indexed.formats import WRITTEN, Since
from profcore.instr.model import Flags, Hashes, Origin
from profcore.instr.profile import InstrProfile
from profcore.problems import Problem

# The newest indexed version that each LLVM release reads.
RELEASES = {
    12: 7,
    13: 7,
    14: 7,
    15: 8,
    16: 9,
    17: 10,
    18: 11,
    19: 12,
    20: 12,
    21: 12,
    22: 13,
    23: 14,
}
# What the oldest release with each raw version reads.
FOR_RAW = {1: 2, 4: 4, 5: 5, 7: 7, 8: 7, 9: 11, 11: 14}
# These releases all write raw version 10, but do not all hash alike.
AMBIGUOUS_RAW, AMBIGUOUS_RELEASES = 10, range(19, 23)
PREVIOUS = 11  # What llvm-profdata's --write-prev-version means.
# The versions at which clang changed its front-end hashes or counters.
FRONT_END_CHANGES = (5, 6, 7, Since.NARROW_HASHES)
FLAG_RELEASES = {
    Flags.SINGLE_BYTE: ("single-byte counters", 14),
    Flags.LOOP_ENTRIES: ("loop entry counters", 20),
}


def wants_compiler(profile: InstrProfile) -> bool:
    """Whether knowing the compiler behind `profile` could change the version."""
    return any(o.raw_version == AMBIGUOUS_RAW and not _is_rust(o) for o in _origins(profile))


def choose_version(
    profile: InstrProfile | None,
    *,
    for_llvm: int | None = None,
    previous: bool = False,
    clang_major: int | None = None,
    minimum: int = WRITTEN[0],
) -> tuple[int, list[Problem]]:
    """`clang_major` is from the binary of the raw inputs; `minimum` is what heap data needs."""
    if for_llvm is not None and for_llvm not in RELEASES:
        raise CannotWrite(f"we write for LLVM {min(RELEASES)} to {max(RELEASES)}, not {for_llvm}")
    origins = () if profile is None else _origins(profile)
    known = {origin: _known_version(origin, clang_major) for origin in origins}
    unknown = [origin for origin, version in known.items() if version is None]
    assumed, reason = _assume(unknown)
    needs = {origin: version or assumed for origin, version in known.items()}
    problems = []
    if for_llvm is not None:
        version = RELEASES[for_llvm]
        # The version that was only assumed for hashes that suit every release tells nothing.
        telling = {o: need for o, need in needs.items() if known[o] or o.hashes != Hashes.ANY_CLANG}
        if version >= Since.NARROW_HASHES and _all_hashed_the_old_way(telling):
            version = Since.NARROW_HASHES - 1
            message = f"writing indexed version {version}: LLVM {for_llvm} reads it, and under "
            message += "a newer one clang would not match these front-end hashes"
            problems.append(VERSION_ASSUMED.problem(None, message, remedy="Nothing needs doing."))
        problems += _unknown_flags(origins, for_llvm)
    elif previous:
        version = PREVIOUS
    else:
        version = max(minimum, WRITTEN[0], *needs.values())
        if unknown and version == assumed:
            message = f"assuming indexed version {version}, since {reason}"
            problems.append(VERSION_ASSUMED.problem(None, message))
    return version, [*problems, *_misreadings(needs, version)]


def _origins(profile: InstrProfile) -> Collection[Origin]:
    from profcore.instr.merge import as_merged

    return as_merged(profile)[0].origins


def _known_version(origin: Origin, clang_major: int | None) -> int | None:
    if _is_rust(origin) and origin.raw_version == AMBIGUOUS_RAW:
        # Any clang that the binary names built only the runtime, and may be newer than rustc.
        return RELEASES[AMBIGUOUS_RELEASES[0]]
    if origin.raw_version == AMBIGUOUS_RAW:
        return RELEASES[clang_major] if clang_major and clang_major in AMBIGUOUS_RELEASES else None
    if origin.raw_version is None:
        return origin.indexed_version
    # Only a release that can index traces records them.
    return max(FOR_RAW[origin.raw_version], Since.TRACES * (Flags.TEMPORAL in origin.flags))


def _assume(origins: Collection[Origin]) -> tuple[int, str]:
    narrow = Since.NARROW_HASHES.value
    if any(Flags.IR in origin.flags for origin in origins):
        return narrow - 1, "the profile is IR-level, and LLVM 19 and later read that version"
    hashes = {origin.hashes for origin in origins}
    if Hashes.WIDE in hashes:
        return narrow - 1, "the function hashes are not those of clang 22 or later"
    if Hashes.NARROW in hashes:
        return narrow, "the function hashes look like those of clang 22 or later"
    return (
        narrow - 1,
        "the function hashes suit any release, and LLVM 19 and later read that version",
    )


def _is_rust(origin: Origin) -> bool:
    return origin.hashes == Hashes.RUSTC


def _is_front_end(origin: Origin) -> bool:
    """Whether it is from clang's front end, which will look its functions up by their hashes."""
    return Flags.IR not in origin.flags and not origin.is_empty and not _is_rust(origin)


def _all_hashed_the_old_way(needs: dict[Origin, int]) -> bool:
    versions = [version for origin, version in needs.items() if _is_front_end(origin)]
    return bool(versions) and max(versions) < Since.NARROW_HASHES


def _unknown_flags(origins: Collection[Origin], release: int) -> Iterator[Problem]:
    for flag, (what, since) in FLAG_RELEASES.items():
        if release < since and any(flag in origin.flags for origin in origins):
            message = f"LLVM {release} does not know {what}, and cannot use this profile"
            yield FUNCTIONS_UNMATCHED.problem(None, message)


def _misreadings(needs: dict[Origin, int], version: int) -> Iterator[Problem]:
    """Warnings of what clang will misread, where inputs need another version than `version`."""
    unmatched, bitmaps = set(), set()
    for origin, need in needs.items():
        if origin.raw_version == AMBIGUOUS_RAW and origin.hashes == Hashes.WIDE:
            need = min(need, Since.NARROW_HASHES - 1)  # The hashes outrank the binary's word.
        changes = {at for at in FRONT_END_CHANGES if _across(at, need, version)}
        if origin.hashes == Hashes.ANY_CLANG:
            changes.discard(Since.NARROW_HASHES)
        if changes and _is_front_end(origin):
            unmatched.add(need)
        if origin.has_bitmaps and _across(Since.NEW_BITMAP_MEANING, need, version):
            bitmaps.add(need)
    for need in sorted(unmatched):
        yield FUNCTIONS_UNMATCHED.problem(
            None,
            f"front-end counts made for indexed version {need} are written as version {version}: "
            "clang will leave some of their functions unmatched",
        )
    if bitmaps and version >= Since.BITMAPS:
        yield COUNTS_DATA_LOST.problem(
            None,
            f"MC/DC bitmaps made for indexed version {min(bitmaps)} mean something else in "
            f"version {version}",
            remedy="Write the version that the compiler's own release does.",
        )


def _across(change: int, one: int, other: int) -> bool:
    return (one >= change) != (other >= change)
