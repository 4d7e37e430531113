"""Function names. One that is known only by its MD5 is that number in decimal, as in text."""

from __future__ import annotations

from collections.abc import Iterable

from profcore.sample.model import MAX_COUNT, Context, Function, Functions, with_inlinees
from profcore.wire.names import guid_of

UNIQUE_SUFFIX = ".__uniq."
_SUFFIXES = (".llvm.", ".part.", UNIQUE_SUFFIX)  # In the order that the compiler removes them.


def is_hashed(name: str) -> bool:
    return name.isdecimal() and len(name) <= 20 and int(name) <= MAX_COUNT


def hash_of(name: str) -> int:
    return int(name) if is_hashed(name) else guid_of(name)


def canonical(name: str, *, keep_unique: bool) -> str:
    """The name under which the compiler looks a function up: `getCanonicalFnName`."""
    for suffix in _SUFFIXES[:-1] if keep_unique else _SUFFIXES:
        stem, found, tail = name.rpartition(suffix)
        if found and "." not in tail:
            name = stem
    return name


def names_in(functions: Functions) -> set[str]:
    """Of functions, callers, inlinees, call targets and vtables."""
    names = {name for context in functions for name, _ in context}
    for record in with_inlinees(functions.values()):
        for _, name in record.inlinees:
            names.add(name)
        names.update(*record.targets.values(), *record.vtables.values())
    return names


class Order:
    """The order in which LLVM lists things. Hashes come before names, by value."""

    def __init__(self, names: Iterable[str]) -> None:
        ordered = sorted(names)
        if hashed := sorted(filter(is_hashed, ordered), key=int):
            ordered = hashed + [name for name in ordered if not is_hashed(name)]
        self._has_hashes = bool(hashed)
        self.names = ordered
        self.index = {name: index for index, name in enumerate(ordered)}

    def of_context(self, context: Context) -> list[tuple[int, int]]:
        return [(self.index[name], place) for name, place in context]

    def functions(self, functions: Functions) -> list[tuple[Context, Function]]:
        """Largest total first."""
        return sorted(
            functions.items(), key=lambda item: (-item[1].total, self.of_context(item[0]))
        )

    def targets(self, counts: dict[str, int]) -> Iterable[tuple[str, int]]:
        """Largest count first."""
        if len(counts) == 1:
            return counts.items()
        return sorted(counts.items(), key=lambda item: (-item[1], self.index[item[0]]))

    def vtables(self, counts: dict[str, int]) -> Iterable[tuple[str, int]]:
        return sorted(counts.items(), key=lambda item: self.index[item[0]])

    def inlinees(self, function: Function) -> Iterable[tuple[tuple[int, str], Function]]:
        if len(function.inlinees) < 2:
            return function.inlinees.items()
        if not self._has_hashes:
            return sorted(function.inlinees.items())
        return sorted(function.inlinees.items(), key=lambda i: (i[0][0], self.index[i[0][1]]))

    def call_sites(self, function: Function) -> list[tuple[int, list[tuple[str, Function]]]]:
        """The inlinees by location: an indirect call may have several."""
        sites: dict[int, list[tuple[str, Function]]] = {}
        for (place, name), inlinee in self.inlinees(function):
            sites.setdefault(place, []).append((name, inlinee))
        return list(sites.items())
