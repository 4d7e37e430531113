"""Decide which of a sample profile's records belong to each function of a source file.

A function has one record for its out-of-line code, and one more for each place that it was inlined
into or, in a context-sensitive profile, for each calling context.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from profcore.place.samples.functions import (
    Definition,
    DefinitionsByKey,
    FunctionIndex,
    SourceFunction,
    key_of,
)
from profcore.sample.model import (
    COPIED_TO_BASE,
    MAX_COUNT,
    SHOULD_BE_INLINED,
    WAS_INLINED,
    Context,
    Function,
    Functions,
    Location,
    with_inlinees,
)


@dataclass(eq=False, slots=True)
class InlineInstance:
    """One record (LLVM's `FunctionSamples`), with its position in the profile."""

    name: str
    record: Function
    callers: Context  # Outermost first. Empty for a top-level record without a context.
    parent: InlineInstance | None  # The instance whose record holds this one as an inlinee.

    @property
    def caller(self) -> str | None:
        return self.callers[-1][0] if self.callers else None

    @property
    def is_inlined(self) -> bool:
        """Whether the profiled binary had it inlined.

        Nesting alone does not prove that: llvm-profgen's pre-inliner (CSPreInliner.cpp) also nests
        the calls that it recommends inlining.
        """
        attributes = self.record.attributes & (WAS_INLINED | SHOULD_BE_INLINED)
        return attributes != SHOULD_BE_INLINED and bool(self.parent or attributes)

    def ancestors(self) -> Iterator[tuple[InlineInstance, Location]]:
        """Each instance that this one is nested in, innermost first, with the call's location."""
        instance = self
        while instance.parent:
            yield instance.parent, instance.callers[-1][1]
            instance = instance.parent


InstancesByDefinition = dict[Definition, list[InlineInstance]]


@dataclass
class RecordMatches:
    """What one profile holds for the functions that have code in one source file."""

    definitions: DefinitionsByKey  # Every function defined in the file, with samples or not.
    matched: dict[SourceFunction, InstancesByDefinition] = field(default_factory=dict)
    # Functions that share a record's name with others, and how many functions have that name.
    ambiguous: dict[SourceFunction, tuple[Definition, int]] = field(default_factory=dict)
    # Functions that the profile names anywhere, if only as a caller or a call target.
    mentioned: set[SourceFunction] = field(default_factory=set)


def match_records(index: FunctionIndex, path: Path) -> RecordMatches:
    """Match by name alone. Whether a record's offsets fit the function is checked in `lines`."""
    matches = RecordMatches(index.defined_in(path))
    definitions = {key: list(same_key) for key, same_key in matches.definitions.items()}
    for key, same_key in index.included_in(path).items():
        definitions[key] = list(dict.fromkeys((*definitions.get(key, ()), *same_key)))
    names = {name for key in definitions for name in index.profile_names(key)}
    matches.mentioned = {d.source_function for name in names for d in definitions[key_of(name)]}
    for instance in instances_in(index.profile.mentioning(names)):
        if instance.name not in names:
            continue
        candidates = index.candidates(instance.name, instance.caller, definitions)
        for definition in (
            each for each in candidates if each in definitions[key_of(instance.name)]
        ):
            function = definition.source_function
            if len(candidates) == 1:
                matches.matched.setdefault(function, {}).setdefault(definition, []).append(instance)
            else:
                matches.ambiguous.setdefault(function, (definition, len(candidates)))
    return matches


def instances_in(functions: Functions) -> list[InlineInstance]:
    """Every record at any depth, such that each sample is in the own lines of exactly one."""
    instances = [
        InlineInstance(context[-1][0], record, context[:-1], None)
        for context, record in _nest_inlined_contexts(functions).items()
    ]
    for parent in instances:  # The list grows as we go.
        for (location, name), inlinee in parent.record.inlinees.items():
            if not inlinee.attributes & COPIED_TO_BASE:
                callers = (*parent.callers, (parent.name, location))
                instances.append(InlineInstance(name, inlinee, callers, parent))
    return instances


def _nest_inlined_contexts(functions: Functions) -> Functions:
    """Make each context that was inlined an inlinee of its caller's record. `functions` is kept.

    A context-sensitive profile lists them all at the top level, but the cost of a call's line
    includes what was inlined there.
    """
    nested = dict(functions)
    inlined = [key for key, f in functions.items() if len(key) > 1 and f.attributes & WAS_INLINED]
    for context in sorted(inlined, key=len, reverse=True):
        *outer, (caller, location), (name, _) = context
        caller_context = (*outer, (caller, 0))
        if parent := nested.get(caller_context):
            if parent is functions[caller_context]:
                parent = nested[caller_context] = replace(parent, inlinees=dict(parent.inlinees))
            parent.inlinees[location, name] = nested.pop(context)
    return nested


def own_samples(record: Function) -> int:
    """The samples of a record's own lines. A count of 2^64-1 means "unknown", and is left out."""
    return sum(count for count in record.lines.values() if count < MAX_COUNT)


def inclusive_samples(record: Function) -> int:
    """The samples of a record's own lines and of its inlinees'."""
    return sum(map(own_samples, with_inlinees([record])))
