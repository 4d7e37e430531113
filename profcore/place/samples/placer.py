"""Put the active sample profiles on one file's lines and functions, or list them as stacks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from profcore.errors import errors_as_problems
from profcore.place.base import (
    Account,
    Pairing,
    Placement,
    SourceOf,
    Sources,
    SourceText,
    Stack,
    StackFrame,
)
from profcore.place.samples import codes
from profcore.place.samples.account import accounts_of
from profcore.place.samples.file import FileSamples
from profcore.place.samples.functions import FunctionIndex
from profcore.place.samples.records import (
    instances_in,
    own_samples,
)
from profcore.place.samples.renames import apply_renames
from profcore.problems import Problem, listed
from profcore.sample.profile import SampleProfile
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.binary import Binary


class SamplesPlacer:
    """Implements `place.base.Placer`."""

    def __init__(self, pairings: Sequence[Pairing[SampleProfile]], sources: Sources) -> None:
        self._indexes = [FunctionIndex(pairing, sources) for pairing in pairings]
        self._errors: list[Problem] = []
        for index in self._indexes:
            with errors_as_problems(self._errors, index.pairing.path):
                apply_renames(index)

    def files(self) -> set[Path]:
        return {path for index in self._indexes for path in index.files}

    def binaries_of(self, path: Path) -> Sequence[Binary]:
        return [binary for index in self._indexes for binary in index.files.get(path, ())]

    def place(self, source: SourceText) -> Placement:
        with collector_paused():
            return FileSamples(source, self._indexes).placement()

    def accounts(self, source_of: SourceOf) -> Sequence[Account]:
        with collector_paused():
            return accounts_of(self._indexes, source_of)

    def stacks(self) -> Iterator[Stack]:
        """Unless the profile is context-sensitive, a stack is one function and its inlinees."""
        for index in self._indexes:
            yield from _stacks(index)

    def problems(self) -> Sequence[Problem]:
        return self._problems

    @cached_property
    def _problems(self) -> list[Problem]:
        problems = list(self._errors)
        for index in self._indexes:
            for binary in index.pairing.binaries:
                with index.reading(binary):
                    problems += _missing_flags(index, binary)
            with errors_as_problems(problems, index.pairing.path):
                problems += _unknown_functions(index)
            problems += index.binary_errors
        return problems


def _missing_flags(index: FunctionIndex, binary: Binary) -> Iterator[Problem]:
    profile = index.pairing.path.name
    if not binary.dwarf:
        message = f"it has no debug information (-g) to place the samples of {profile}"
        yield codes.MISSING_FLAG.problem(binary.path, message)
        return
    yield from binary.dwarf.problems()
    if index.profile.traits.probe_based and not binary.probes:
        message = (
            f"{profile} counts pseudo probes, and this binary was built "
            "without -fpseudo-probe-for-profiling"
        )
        yield codes.MISSING_FLAG.problem(binary.path, message)


def _unknown_functions(index: FunctionIndex) -> Iterator[Problem]:
    if unknown := index.unknown_roots:
        names = listed(sorted({index.display_name(name) for name in unknown}))
        message = f"it has samples of functions that are in none of its binaries: {names}"
        yield codes.UNKNOWN_FUNCTIONS.problem(index.pairing.path, message)


def _stacks(index: FunctionIndex) -> Iterator[Stack]:
    @cache
    def frame(name: str, caller: str | None) -> StackFrame:
        candidates = index.candidates(name, caller, {})
        path = candidates[0].path if len(candidates) == 1 else None
        if path and index.sources.in_workspace(path):
            return StackFrame(index.display_name(name), path, candidates[0].declaration.decl_line)
        return StackFrame(index.display_name(name))

    for instance in instances_in(index.profile.functions):
        if weight := own_samples(instance.record):
            names = [*(name for name, _ in instance.callers), instance.name]
            yield Stack(tuple(map(frame, names, [None, *names])), weight)
