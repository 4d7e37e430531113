"""Encode counts, heap data or both. They share the indexed container, and so its version."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from profcore.binary.locate import BinaryFinder
from profcore.heap.codes import DATA_LOST
from profcore.instr import indexed, versions
from profcore.instr.profile import InstrProfile
from profcore.instr.trim import trim
from profcore.kinds.base import Encoded
from profcore.kinds.codes import UNUSED_OPTION, WrongOption
from profcore.kinds.options import WriteOptions
from profcore.kinds.read import Profile
from profcore.problems import Problem

if TYPE_CHECKING:
    from profcore.heap.options import HeapOptions

# The MemProf versions that LLVM reads, from each release on.
_HEAP_VERSIONS = {16: range(1), 19: range(4), 20: range(2, 4), 21: range(2, 5)}


def check_heap_release(options: WriteOptions) -> None:
    if options.for_llvm and options.for_llvm < min(_HEAP_VERSIONS):
        raise WrongOption(f"--for-llvm: LLVM {options.for_llvm} reads no heap data")


def encode(profile: Profile, options: WriteOptions) -> Encoded:
    counts = None
    problems: list[Problem] = []
    if profile.instr is not None:
        from profcore.instr.merge import as_merged

        merged, problems = as_merged(profile.instr)
        counts = trim(merged, options.instr, options.function, options.no_function)
    encode = _as_text if options.format in ("text", "yaml") else _as_indexed
    chunks, lost = encode(counts, profile, options)
    return chunks, problems + lost


def _as_text(counts: InstrProfile | None, profile: Profile, _: WriteOptions) -> Encoded:
    if counts is None:
        from profcore.heap import yaml

        assert profile.heap is not None
        return yaml.write(profile.heap)
    from profcore.instr import text

    chunks, problems = text.write(counts)
    if profile.heap is not None:
        message = "text cannot hold both counts and heap data, so the heap data is left out"
        problems.append(DATA_LOST.problem(None, message, remedy="Write an indexed file."))
    return chunks, problems


def _as_indexed(counts: InstrProfile | None, profile: Profile, options: WriteOptions) -> Encoded:
    section, minimum = None, 0
    problems: list[Problem] = []
    if profile.heap is not None:
        from profcore.heap.indexed import write as write_heap

        heap, problems = _heap_options(options)
        section, lost = write_heap(profile.heap, heap)
        problems += lost
        # Beside counts, the version is part of their meaning, so raise it no more than we must.
        minimum = heap.container_version if counts is None else versions.RELEASES[15]
    clang_major = None
    if counts is not None and versions.wants_compiler(counts):
        clang_major = BinaryFinder(profile.places).clang_major(counts.binary_ids)
    version, assumed = versions.choose_version(
        counts,
        for_llvm=options.for_llvm,
        previous=options.write_prev_version,
        clang_major=clang_major,
        minimum=minimum,
    )
    chunks, lost = indexed.write(counts, version, section)
    return chunks, problems + assumed + lost


def _heap_options(options: WriteOptions) -> tuple[HeapOptions, list[Problem]]:
    from profcore.heap.options import HeapOptions

    heap = options.heap or HeapOptions()
    wanted, release = heap.memprof_version, options.for_llvm
    if release is None:
        return heap, []
    known = _HEAP_VERSIONS[max(since for since in _HEAP_VERSIONS if since <= release)]
    if wanted in known:
        return heap, []
    nearest = min(known, key=lambda version: abs(version - wanted))
    message = f"LLVM {release} does not read MemProf version {wanted}, so {nearest} is written"
    problem = UNUSED_OPTION.problem(
        None, message, remedy=f"Use `proflens merge --memprof-version={nearest}`."
    )
    return replace(heap, memprof_version=nearest), [problem]
