"""Which binaries an indexed or YAML heap profile describes. It records no build id."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from profcore.errors import LimitExceeded, MalformedFile
from profcore.heap.model import Frame, HeapProfile, function_guid
from profcore.report.heap.declarations import declarations_of, fits_of, frames_by_function

if TYPE_CHECKING:
    from profcore.binary import Binary

_MAIN = function_guid("main")


def matching_binaries(profile: HeapProfile, candidates: Sequence[Binary]) -> tuple[Binary, ...]:
    """The binary that defines most of its functions, then each one that defines some of the rest.

    `candidates` are newest first.
    """
    functions = frames_by_function(profile)
    outlined = {guid for guid, frames in functions.items() if any(not f.inlined for f in frames)}
    defined = {binary: _usable_functions(binary) & outlined for binary in candidates}
    chosen: list[Binary] = []
    left = set(outlined)
    while most := max((len(guids & left) for guids in defined.values()), default=0):
        tied = [binary for binary, guids in defined.items() if len(guids & left) == most]
        # Every program has a `main`, so that name alone proves nothing.
        weak = outlined != {_MAIN} and defined[tied[0]] & left == {_MAIN}
        best = tied[0]
        if weak or len(tied) > 1:
            scores = {binary: _fitting_frames(binary, functions, left) for binary in tied}
            best = max(tied, key=lambda binary: (scores[binary], binary.uses_memprof))
            if weak and scores[best] < len(functions[_MAIN]):
                left.remove(_MAIN)
                continue
        chosen.append(best)
        left -= defined[best]
    return tuple(chosen)


def defined_functions(binary: Binary) -> set[int]:
    return {function_guid(symbol.name) for symbol in binary.symbols}


def _usable_functions(binary: Binary) -> set[int]:
    with suppress(MalformedFile, LimitExceeded):  # A damaged binary describes nothing.
        if binary.dwarf:
            return defined_functions(binary)
    return set()


def _fitting_frames(binary: Binary, functions: Mapping[int, set[Frame]], guids: set[int]) -> int:
    fitting: set[Frame] = set()
    with suppress(MalformedFile, LimitExceeded):
        for guid, declared in declarations_of([binary], guids).items():
            for _, declaration in declared:
                fitting.update(frame for frame, _ in fits_of(binary, declaration, functions[guid]))
    return len(fitting)
