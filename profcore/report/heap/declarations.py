"""From a GUID, a line offset and a column to a place, for profiles that hold no addresses.

Neither a file nor a checksum is recorded. So a frame is placed only where the binary has code,
and only if every frame of its function can be.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.demangle import display_name
from profcore.errors import blaming
from profcore.heap.model import Frame, HeapProfile, function_guid
from profcore.problems import Problem
from profcore.report.heap import codes
from profcore.report.heap.places import Function, Locations, Place, Places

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
    places: dict[Frame, Place] = field(default_factory=dict)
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
        with blaming(binary.path):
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
    with blaming(binary.path):
        for file, line, column in binary.dwarf.places_of(declaration) if wanted else ():
            # A profile of a build without columns has 0 for each.
            for frame in (*wanted.pop((line, column), ()), *wanted.pop((line, 0), ())):
                yield frame, Fit(binary, declaration, file, line)
            if not wanted:
                return


def resolve(
    profile: HeapProfile, path: Path, binaries: Sequence[Binary], where: Locations, places: Places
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
                resolved.places[frame] = Place(symbol)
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


def _place(frame: Frame, fit: Fit, where: Locations, places: Places) -> Place:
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
