"""A profile's records as copies of functions, whether it nests them or lists their contexts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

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
    """A function's samples in one place: its own code, an inlined copy or a calling context."""

    name: str
    function: Function
    callers: Context
    host: InlineInstance | None  # The copy whose record holds this one, at `site`.

    @property
    def site(self) -> Location:
        return self.callers[-1][1]

    @property
    def caller(self) -> str | None:
        return self.callers[-1][0] if self.callers else None

    @property
    def is_inlined(self) -> bool:
        """The pre-inliner also nests calls that it only recommends inlining."""
        advice = self.function.attributes & (WAS_INLINED | SHOULD_BE_INLINED)
        return advice != SHOULD_BE_INLINED and bool(self.host or advice)

    def hosted(self) -> Iterator[tuple[InlineInstance, Location]]:
        """Each copy that holds this one, with the place of the call."""
        copy = self
        while copy.host:
            yield copy.host, copy.site
            copy = copy.host


def instances_in(functions: Functions) -> list[InlineInstance]:
    """Each sample is in exactly one copy's own lines."""
    copies = [
        InlineInstance(context[-1][0], function, context[:-1], None)
        for context, function in _with_inlined_contexts_nested(functions).items()
    ]
    for copy in copies:
        for (place, name), inlinee in copy.function.inlinees.items():
            if not inlinee.attributes & COPIED_TO_BASE:
                copies.append(
                    InlineInstance(name, inlinee, (*copy.callers, (copy.name, place)), copy)
                )
    return copies


def _with_inlined_contexts_nested(functions: Functions) -> Functions:
    nested = dict(functions)
    inlined = [key for key, f in functions.items() if len(key) > 1 and f.attributes & WAS_INLINED]
    for context in sorted(inlined, key=len, reverse=True):
        *outer, (caller, place), (name, _) = context
        parent = (*outer, (caller, 0))
        if host := nested.get(parent):
            if host is functions[parent]:
                host = nested[parent] = replace(host, inlinees=dict(host.inlinees))
            host.inlinees[place, name] = nested.pop(context)
    return nested


def own_samples(function: Function) -> int:
    """Without counts of 2^64-1, which mean that the real count is unknown."""
    return sum(count for count in function.lines.values() if count < MAX_COUNT)


def all_samples(function: Function) -> int:
    return sum(map(own_samples, with_inlinees([function])))
