"""From a GUID, a line offset and a column to a place, for profiles that hold no addresses.

Neither a file nor a checksum is recorded. So a frame is placed only where the binary has code,
and only if every frame of its function can be.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.demangle import display_name
from profcore.errors import LimitExceeded, MalformedFile, with_error_path
from profcore.heap.model import Frame, HeapProfile, function_guid
from profcore.place.heap import codes
from profcore.place.heap.frames import Function, Locations, ResolvedFrame, ResolvedFrames
from profcore.problems import Problem

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Declaration


class Fit(NamedTuple):
    """Where a frame would lie if it belonged to one declaration."""

    binary: Binary
    declaration: Declaration
    file: str
    line: int  # 0 for a call to which the compiler gave no line.


@dataclass
class Resolved:
    places: dict[Frame, ResolvedFrame] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    doubtful_lines: set[tuple[Path, int]] = field(default_factory=set)


def frames_by_function(profile: HeapProfile) -> dict[int, set[Frame]]:
    frames = defaultdict(set)
    for frame in set().union(*profile.contexts):
        frames[frame.function].add(frame)
    return dict(frames)


def declarations_of(
    binaries: Iterable[Binary], guids: Collection[int]
) -> dict[int, list[tuple[Binary, Declaration]]]:
    found = defaultdict(list)
    for binary in binaries:
        with with_error_path(binary.path):
            for declaration in binary.dwarf.functions(initializers=True) if binary.dwarf else ():
                if (guid := function_guid(declaration.symbol)) in guids:
                    found[guid].append((binary, declaration))
    return dict(found)


def fits_of(
    binary: Binary, declaration: Declaration, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, Fit]]:
    wanted = defaultdict(list)
    for frame in frames:
        if line := (declaration.decl_line + frame.line_offset) & 0xFFFF_FFFF:
            wanted[line, frame.column].append(frame)
        else:
            yield frame, Fit(binary, declaration, declaration.file, 0)
    assert binary.dwarf
    with with_error_path(binary.path):
        for file, line, column in binary.dwarf.places_of(declaration) if wanted else ():
            # A profile of a build without columns has 0 for each.
            for frame in (*wanted.pop((line, column), ()), *wanted.pop((line, 0), ())):
                yield frame, Fit(binary, declaration, file, line)
            if not wanted:
                return


def resolve(
    profile: HeapProfile,
    path: Path,
    binaries: Sequence[Binary],
    where: Locations,
    places: ResolvedFrames,
) -> Resolved:
    """`path` is the profile's, for problems to name."""
    resolved = Resolved()
    functions = frames_by_function(profile)
    declared = declarations_of(binaries, functions)
    for guid, frames in functions.items():
        candidates = declared.get(guid, [])
        fits = _fits_by_frame(candidates, frames, where)
        symbol = candidates[0][1].symbol if candidates else f"{guid:#x}"
        if len(fits) < len(frames):
            fits = {}
            message = f"{display_name(symbol)} has changed since {path.name} was recorded"
            resolved.problems += (
                codes.OUT_OF_DATE.problem(where[d.file].path, message, line=d.decl_line or None)
                for _, d in candidates
                if d.file in where
            )
        for frame in frames:
            options = fits.get(frame, [])
            if len(options) == 1:
                resolved.places[frame] = _place(frame, options[0], where, places)
            else:
                resolved.places[frame] = ResolvedFrame(symbol)
                _note_ambiguity(resolved, options, path, where)
    return resolved


def _fits_by_frame(
    candidates: Iterable[tuple[Binary, Declaration]], frames: Collection[Frame], where: Locations
) -> Mapping[Frame, list[Fit]]:
    """One fit for each source function, however many binaries and spellings it has."""
    fits: dict[Frame, dict[object, Fit]] = defaultdict(dict)
    for binary, declaration in candidates:
        source = where.get(declaration.file, declaration.file), declaration.decl_line
        for frame, fit in fits_of(binary, declaration, frames):
            fits[frame].setdefault(source, fit)
    return {frame: list(by_source.values()) for frame, by_source in fits.items()}


def _place(frame: Frame, fit: Fit, where: Locations, places: ResolvedFrames) -> ResolvedFrame:
    binary, declaration, file, line = fit
    declared_here = where.get(declaration.file) == where.get(file)
    decl_line = declaration.decl_line or None if declared_here else None
    function = Function(binary, declaration.symbol, decl_line)
    return places.at(function, where.get(file), line, frame.column, frame.inlined)


def _note_ambiguity(resolved: Resolved, fits: Sequence[Fit], path: Path, where: Locations) -> None:
    for fit in fits:
        if fit.line and (location := where.get(fit.file)):
            name = display_name(fit.declaration.symbol)
            message = f"{path.name} cannot tell {len(fits)} functions named {name} apart"
            resolved.problems.append(codes.AMBIGUOUS.problem(location.path, message, line=fit.line))
            resolved.doubtful_lines.add((location.path, fit.line))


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
