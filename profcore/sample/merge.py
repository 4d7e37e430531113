"""A merge whose result does not depend on the order or the grouping of its inputs."""

from __future__ import annotations

from dataclasses import astuple, replace
from pathlib import Path

from profcore.errors import IncompatibleProfiles
from profcore.problems import Problem, listed
from profcore.sample import codes
from profcore.sample.combine import add, renamed, settle
from profcore.sample.model import Functions, Traits
from profcore.sample.names import is_hashed, names_in
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.wire.bulk import collector_paused
from profcore.wire.names import guid_of

_EXCLUSIVE_TRAITS = {
    "context_sensitive": ("has no calling contexts", "is context-sensitive"),
    "probe_based": ("counts lines", "counts pseudo probes"),
}


class Merger:
    def __init__(self) -> None:
        self._traits = Traits()
        self._example: Path | None = None  # An input with records, to name in a refusal.
        self._symbols: set[str] = set()
        self._sum: Functions = {}
        self._events: dict[str, Path] = {}  # Of the recordings among the inputs.
        self._problems: list[Problem] = []
        # The first input is kept as it is, so that converting one file copies nothing.
        self._only: SampleProfile | None = None

    def add(self, profile: SampleProfile, weight: int, path: Path) -> None:
        is_empty, symbols = profile.is_empty, profile.symbols  # Decoding may fail: do it first.
        self._admit_events({profile.event: path} if profile.event else {})
        self._problems += profile.problems
        first = self._example is None
        if not is_empty:
            self._admit(profile.traits, path)
            if first and weight == 1:
                self._only = profile
            else:
                self._add(profile.functions, weight)
        self._symbols |= symbols

    def absorb(self, other: Merger) -> None:
        self._admit_events(other._events)
        self._problems += other._problems
        if other._example is not None:
            self._admit(other._traits, other._example)
            self._add(other._only.functions if other._only else other._sum, 1)
        self._symbols |= other._symbols

    def finish(self) -> tuple[SampleProfile, list[Problem]]:
        only, functions = self._only, self._sum
        names = only.names if only else names_in(functions)
        known = {}
        if hashed := set(filter(is_hashed, names)):
            known = {str(guid_of(name)): name for name in sorted(names - hashed)}
        if not hashed.isdisjoint(known):
            functions = renamed(only.functions if only else functions, known)
        elif only:
            return only.replace(self._traits, frozenset(self._symbols)), self._problems
        problems = [*sorted(self._problems, key=str), *settle_and_explain(functions)]
        return DecodedProfile(functions, self._traits, frozenset(self._symbols)), problems

    def _admit_events(self, events: dict[str, Path]) -> None:
        self._events |= events
        if len(self._events) > 1:
            (one, first), (other, second), *_ = self._events.items()
            remedy = "Merge recordings of one event, or name it with `proflens merge --event`."
            raise IncompatibleProfiles(
                f"counts {other}, but {first} counts {one}", second, remedy=remedy
            )

    def _admit(self, traits: Traits, path: Path) -> None:
        for trait, wordings in _EXCLUSIVE_TRAITS.items():
            ours, theirs = getattr(self._traits, trait), getattr(traits, trait)
            if self._example and ours != theirs:
                raise IncompatibleProfiles(
                    f"{wordings[theirs]}, but {self._example} {wordings[ours]}", path
                )
        self._example = self._example or path
        united = Traits(*map(max, astuple(self._traits), astuple(traits)))
        self._traits = replace(united, partial=False)  # As in LLVM, only the writer's option says.

    def _add(self, functions: Functions, weight: int) -> None:
        if self._only:
            only, self._only = self._only, None
            self._add(only.functions, 1)
        with collector_paused():
            for context, function in functions.items():
                add(self._sum, context, function, weight, unite=True)


def settle_and_explain(functions: Functions) -> list[Problem]:
    losses = settle(functions)
    problems = []
    if losses.conflicting:
        message = (
            f"the checksums of {listed(sorted(losses.conflicting))} differ between records; "
            "those with the most samples were kept"
        )
        problems.append(codes.CHECKSUM_CONFLICT.problem(None, message))
    if losses.capped:
        message = f"counts of {listed(sorted(losses.capped))} overflowed and were capped at 2^64-1"
        problems.append(codes.COUNT_CAPPED.problem(None, message))
    return problems
