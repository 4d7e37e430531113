"""Recognise functions that were renamed since the profile was made, by their calls.

A name that no binary has is paired with a function that the profile never names, if they call much
the same functions, and either the same caller calls them or only their signatures differ. LLVM
does the like under `-salvage-unused-profile`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from profcore.place.samples.functions import Definition, FunctionIndex, key_of, keys_of
from profcore.place.samples.outlines import Outline, add_calls_by_line, profiled_outline, units_of
from profcore.place.samples.records import InlineInstance, instances_in
from profcore.source.names import identifier, outline

_MIN_COMMON_CALLEES = 2
_MIN_SIMILARITY = 0.7  # Common callees, over those of either that the profile names.


def apply_renames(index: FunctionIndex) -> None:
    """Give the index's profile today's names.

    Looking decodes all debug information, so we do it only if a top-level record's name is gone.
    Calling contexts may all start in `main`, so for them it is enough that the binary is newer.
    """
    has_old_contexts = index.profile.traits.context_sensitive and index.pairing.predates_build
    if (index.unknown_roots or has_old_contexts) and (renames := _Renames(index).find()):
        index.rename(renames)


class _Renames:
    def __init__(self, index: FunctionIndex) -> None:
        self._index = index
        self._found: dict[str, str] = {}  # New keys by old key.
        self._callees: dict[Definition, set[str]] = {}
        self._callers: defaultdict[str, set[str]] = defaultdict(set)
        gone: defaultdict[str, list[InlineInstance]] = defaultdict(list)
        for instance in instances_in(index.profile.functions):
            key = key_of(instance.name)
            if key not in index.all_definitions and key not in index.symbols:
                gone[key].append(instance)
                self._callers[key].update([key_of(instance.caller)] if instance.caller else ())
            for targets in instance.record.targets.values():
                for callee in targets:
                    self._callers[key_of(callee)].add(key)
        self._old_callees = {key: profiled_outline(group).callees for key, group in gone.items()}
        self._by_word: defaultdict[str | None, set[Definition]] = defaultdict(set)
        for definitions in index.all_definitions.values():
            for definition in definitions:
                self._by_word[definition.source_function.name].add(definition)

    def find(self) -> dict[str, str]:
        """One renaming can bring out others, among its callers and callees."""
        while True:
            by_old = {key: self._similar(key) for key in self._old_callees.keys() - self._found}
            by_new: defaultdict[str, dict[str, float]] = defaultdict(dict)
            for old, similar in by_old.items():
                for new in similar.keys() - self._found.values():
                    by_new[new][old] = similar[new]
            best = {old: _only_best(similar) for old, similar in by_old.items()}
            found = {
                old: new for old, new in best.items() if new and _only_best(by_new[new]) == old
            }
            if not found:
                return self._found
            self._found |= found

    def _similar(self, key: str) -> dict[str, float]:
        """The keys of the new functions that may be the old one, with their similarity."""
        old = {self._found.get(callee, callee) for callee in self._old_callees[key] - {key}}
        if len(old) < _MIN_COMMON_CALLEES:
            return {}
        similar = {}
        for definition in set(filter(self._is_new, self._candidates(key))):
            callees = self._callees_of(definition)
            common, either = old & callees, old.union(filter(self._index.is_named, callees))
            if len(common) >= max(_MIN_COMMON_CALLEES, _MIN_SIMILARITY * len(either)):
                similar[self._index.key_for(definition)] = len(common) / len(either)
        return similar

    def _candidates(self, key: str) -> Iterator[Definition]:
        definitions = self._index.all_definitions
        for caller in self._callers[key]:
            for definition in definitions.get(self._found.get(caller, caller), ()):
                for callee in self._callees_of(definition):
                    yield from definitions.get(callee, ())
        name = self._index.display_name(key)
        same_word = self._by_word[identifier(name)]
        yield from (each for each in same_word if outline(each.display_name) == outline(name))

    def _is_new(self, definition: Definition) -> bool:
        index, symbol = self._index, definition.declaration.symbol
        is_named = any(map(index.is_named, keys_of(symbol, index.profile)))
        return not (is_named or index.is_in_symbol_list(symbol))

    def _callees_of(self, definition: Definition) -> set[str]:
        if definition not in self._callees:
            calls = Outline()
            for subprogram, unit in units_of(definition.subprograms):
                with self._index.reading(subprogram.binary):
                    add_calls_by_line(calls, self._index, subprogram, unit)
                if calls.calls:  # The copies in other units make the same calls.
                    break
            self._callees[definition] = calls.callees
        return self._callees[definition]


def _only_best(similarities: dict[str, float]) -> str | None:
    highest = max(similarities.values(), default=0)
    best = [key for key, similarity in similarities.items() if similarity == highest]
    return best[0] if len(best) == 1 else None
