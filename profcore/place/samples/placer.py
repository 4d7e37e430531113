"""Sample profiles on source lines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import errors_as_problems
from profcore.place.base import Pairing, Placement, Sources, SourceText, Stack, StackFrame
from profcore.place.samples import codes
from profcore.place.samples.file import FileSamples
from profcore.place.samples.instances import instances_in, own_samples
from profcore.place.samples.program import Program, key_of
from profcore.problems import Problem, listed
from profcore.sample.names import hash_of
from profcore.sample.profile import SampleProfile
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary


class SamplesPlacer:
    def __init__(self, pairings: Sequence[Pairing[SampleProfile]], sources: Sources) -> None:
        self._programs = [Program(pairing, sources) for pairing in pairings]

    def files(self) -> set[Path]:
        return {path for program in self._programs for path in program.files}

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        return [binary for program in self._programs for binary in program.files.get(path, ())]

    def place(self, source: SourceText) -> Placement:
        samples = FileSamples(source)
        problems: list[Problem] = []
        with collector_paused():
            for program in self._programs:
                with errors_as_problems(problems, program.pairing.path):
                    if _can_place(program, source.path):
                        samples.add(program)
                problems += program.failures.values()
            placement = samples.result(self._programs)
        placement.problems += problems
        return placement

    def stacks(self) -> Iterator[Stack]:
        """Without calling contexts, a stack holds one function and its inlinees."""
        for program in self._programs:
            yield from _stacks(program)

    def problems(self) -> Sequence[Problem]:
        return self._problems

    @cached_property
    def _problems(self) -> list[Problem]:
        problems: list[Problem] = []
        for program in self._programs:
            for binary in program.pairing.binaries:
                with program.sparing(binary):
                    problems += _missing_flags(program, binary)
            with errors_as_problems(problems, program.pairing.path):
                problems += _unknown_functions(program)
            problems += program.failures.values()
        return problems


def _can_place(program: Program, path: Path) -> bool:
    """Where probes are missing, the set's problems say so, and no function needs to."""
    needs_probes = program.profile.traits.probe_based
    return any(not needs_probes or binary.probes for binary in program.files.get(path, ()))


def _missing_flags(program: Program, binary: Binary) -> Iterator[Problem]:
    profile = program.pairing.path.name
    if not binary.dwarf:
        message = f"it has no debug information (-g) to place the samples of {profile}"
        yield codes.MISSING_FLAG.problem(binary.path, message)
        return
    yield from binary.dwarf.problems()
    if program.profile.traits.probe_based and not binary.probes:
        message = (
            f"{profile} counts pseudo probes, and this binary was built "
            "without -fpseudo-probe-for-profiling"
        )
        yield codes.MISSING_FLAG.problem(binary.path, message)


def _unknown_functions(program: Program) -> Iterator[Problem]:
    if not program.pairing.binaries:
        return
    unknown = {key_of(name) for name in program.profile.roots} - program.symbols.keys()
    if program.profile.traits.probe_based:  # Probes outlive code that was optimised away.
        for binary in program.pairing.binaries:
            if probes := binary.probes:
                unknown = {key for key in unknown if not probes.descriptor(hash_of(key))}
    if unknown and (unknown := unknown - program.everywhere.keys()):
        names = listed(sorted({program.readable(name) for name in unknown}))
        message = f"it has samples of functions that are in none of its binaries: {names}"
        yield codes.UNKNOWN_FUNCTIONS.problem(program.pairing.path, message)


def _stacks(program: Program) -> Iterator[Stack]:
    @cache
    def frame(name: str, caller: str | None) -> StackFrame:
        candidates = program.candidates(key_of(name), {}, caller)
        path = candidates[0].path if len(candidates) == 1 else None
        if path and program.sources.in_workspace(path):
            return StackFrame(program.readable(name), path, candidates[0].declaration.decl_line)
        return StackFrame(program.readable(name))

    for copy in instances_in(program.profile.functions):
        if weight := own_samples(copy.function):
            names = [*(name for name, _ in copy.callers), copy.name]
            yield Stack(tuple(map(frame, names, [None, *names])), weight)
