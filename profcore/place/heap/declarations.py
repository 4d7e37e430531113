"""Resolve the frames of an indexed or YAML heap profile through the binaries' debug information.

Such a frame (`memprof::Frame` in MemProf.h) is a function's GUID, a line offset and a column, with
no file name and no checksum. So a frame is resolved only if the function has code at that line and
column, and only if all the function's other frames can be resolved too. Given the old text, `moves`
first carries the frames to where their lines are now.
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
from profcore.place.base import Pairing
from profcore.place.heap import codes
from profcore.place.heap.frames import FrameTable, Function, ResolvedFrame, SourceFiles
from profcore.place.heap.moves import FrameMover
from profcore.problems import Problem

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Declaration


class FrameMatch(NamedTuple):
    """A function with a frame's GUID that has code at the frame's line offset and column."""

    binary: Binary
    declaration: Declaration
    file: str
    line: int  # 0 for a call to which the compiler gave no line.


@dataclass
class Resolution:
    frames: dict[Frame, ResolvedFrame] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    # Lines that a frame may or may not belong to. Their totals would be unreliable.
    ambiguous_lines: set[tuple[Path, int]] = field(default_factory=set)
    matched_lines: set[tuple[Path, int]] = field(default_factory=set)  # In changed functions.


def frames_by_function(profile: HeapProfile) -> dict[int, set[Frame]]:
    frames = defaultdict(set)
    for frame in set().union(*profile.contexts):
        frames[frame.function].add(frame)
    return dict(frames)


def declarations_of(
    binaries: Iterable[Binary], guids: Collection[int]
) -> dict[int, list[tuple[Binary, Declaration]]]:
    """The functions that each GUID may mean. Static functions of one name share a GUID."""
    found = defaultdict(list)
    for binary in binaries:
        with with_error_path(binary.path):
            for declaration in binary.dwarf.functions(initializers=True) if binary.dwarf else ():
                if (guid := function_guid(declaration.symbol)) in guids:
                    found[guid].append((binary, declaration))
    return dict(found)


def match_frames(
    binary: Binary, declaration: Declaration, frames: Iterable[Frame]
) -> Iterator[tuple[Frame, FrameMatch]]:
    """The `frames` at whose positions the function has code."""
    wanted = defaultdict(list)
    for frame in frames:
        if line := (declaration.decl_line + frame.line_offset) & 0xFFFF_FFFF:
            wanted[line, frame.column].append(frame)
        else:
            yield frame, FrameMatch(binary, declaration, declaration.file, 0)
    assert binary.dwarf
    with with_error_path(binary.path):
        for file, line, column in binary.dwarf.places_of(declaration) if wanted else ():
            # Column 0 matches any column: the profiled build may have had -gno-column-info.
            for frame in (*wanted.pop((line, column), ()), *wanted.pop((line, 0), ())):
                yield frame, FrameMatch(binary, declaration, file, line)
            if not wanted:
                return


def resolve_frames(
    pairing: Pairing[HeapProfile], files: SourceFiles, table: FrameTable
) -> Resolution:
    """Resolve every frame of the profile. One that fails keeps only its symbol."""
    resolution, path = Resolution(), pairing.path
    functions = frames_by_function(pairing.profile)
    declared = declarations_of(pairing.binaries, functions)
    mover = FrameMover(pairing.revisions, files)
    for guid, frames in functions.items():
        candidates = declared.get(guid, [])
        matches = _matches_by_frame(candidates, frames, files)
        fits = len(matches) == len(frames)
        may_have_changed = pairing.predates_build or not fits
        if may_have_changed and (moved := _moved(mover, candidates, frames, files)) is not None:
            matches = moved
            resolution.matched_lines |= {
                (files[each.file].path, each.line)
                for found in moved.values()
                for each in found
                if each.file in files
            }
        elif not fits:
            matches = {}
        symbol = candidates[0][1].symbol if candidates else f"{guid:#x}"
        failure: str | None = codes.AMBIGUOUS.name
        if len(matches) < len(frames):
            failure = (codes.OUT_OF_DATE if candidates else codes.UNKNOWN_FUNCTIONS).name
            message = f"{display_name(symbol)} has changed since {path.name} was recorded"
            resolution.problems += (
                codes.OUT_OF_DATE.problem(files[d.file].path, message, line=d.decl_line or None)
                for _, d in candidates
                if d.file in files
            )
        if candidates and all(_is_outside(d.file, files) for _, d in candidates):
            failure = None
        for frame in frames:
            found = matches.get(frame, [])
            if len(found) == 1:
                resolution.frames[frame] = _resolved_frame(frame, found[0], files, table)
            else:
                resolution.frames[frame] = ResolvedFrame(symbol, failure=failure)
                _report_ambiguity(resolution, found, path, files)
    return resolution


def _moved(
    mover: FrameMover,
    candidates: Sequence[tuple[Binary, Declaration]],
    frames: Collection[Frame],
    files: SourceFiles,
) -> Mapping[Frame, list[FrameMatch]] | None:
    """The matches of a changed function's frames, if each one that a diff follows has code."""
    sources = {(files.get(each.file), each.decl_line) for _, each in candidates}
    if len(sources) != 1 or (moves := mover.moves(*candidates[0], frames)) is None:
        return None
    matches = _matches_by_frame(candidates, moves.values(), files)
    if len(matches) < len(moves):
        return None
    return {frame: matches[moved] for frame, moved in moves.items()}


def _is_outside(recorded: str, files: SourceFiles) -> bool:
    return recorded in files and not files[recorded].in_workspace


def _matches_by_frame(
    candidates: Iterable[tuple[Binary, Declaration]], frames: Collection[Frame], files: SourceFiles
) -> Mapping[Frame, list[FrameMatch]]:
    """One match for each source function, even if several binaries or recorded paths have it."""
    matches: dict[Frame, dict[object, FrameMatch]] = defaultdict(dict)
    for binary, declaration in candidates:
        source = files.get(declaration.file, declaration.file), declaration.decl_line
        for frame, match in match_frames(binary, declaration, frames):
            matches[frame].setdefault(source, match)
    return {frame: list(by_source.values()) for frame, by_source in matches.items()}


def _resolved_frame(
    frame: Frame, match: FrameMatch, files: SourceFiles, table: FrameTable
) -> ResolvedFrame:
    binary, declaration, file, line = match
    declared_here = files.get(declaration.file) == files.get(file)
    decl_line = declaration.decl_line or None if declared_here else None
    function = Function(binary, declaration.symbol, decl_line)
    return table.intern(function, file, line, frame.column, frame.inlined)


def _report_ambiguity(
    resolution: Resolution, matches: Sequence[FrameMatch], path: Path, files: SourceFiles
) -> None:
    for match in matches:
        if match.line and (file := files.get(match.file)):
            name = display_name(match.declaration.symbol)
            message = f"{path.name} cannot tell {len(matches)} functions named {name} apart"
            resolution.problems.append(codes.AMBIGUOUS.problem(file.path, message, line=match.line))
            resolution.ambiguous_lines.add((file.path, match.line))


_MAIN = function_guid("main")


def matching_binaries(profile: HeapProfile, candidates: Sequence[Binary]) -> tuple[Binary, ...]:
    """The binary that defines most of the profile's functions, then those that define the rest.

    `candidates` are newest first. A tie goes to the binary in which more frames can be resolved.
    """
    functions = frames_by_function(profile)
    out_of_line = {guid for guid, frames in functions.items() if any(not f.inlined for f in frames)}
    defined = {binary: _functions_if_debuggable(binary) & out_of_line for binary in candidates}
    chosen: list[Binary] = []
    unmatched = set(out_of_line)
    while most := max((len(guids & unmatched) for guids in defined.values()), default=0):
        tied = [binary for binary, guids in defined.items() if len(guids & unmatched) == most]
        # Every program has a `main`, so that name alone proves nothing.
        only_main = out_of_line != {_MAIN} and defined[tied[0]] & unmatched == {_MAIN}
        best = tied[0]
        if only_main or len(tied) > 1:
            scores = {
                binary: _count_matching_frames(binary, functions, unmatched) for binary in tied
            }
            best = max(tied, key=lambda binary: (scores[binary], binary.uses_memprof))
            if only_main and scores[best] < len(functions[_MAIN]):
                unmatched.remove(_MAIN)
                continue
        chosen.append(best)
        unmatched -= defined[best]
    return tuple(chosen)


def defined_functions(binary: Binary) -> set[int]:
    """The GUIDs of the binary's symbols."""
    return {function_guid(symbol.name) for symbol in binary.symbols}


def _functions_if_debuggable(binary: Binary) -> set[int]:
    with suppress(MalformedFile, LimitExceeded):  # A damaged binary is no candidate.
        if binary.dwarf:
            return defined_functions(binary)
    return set()


def _count_matching_frames(
    binary: Binary, functions: Mapping[int, set[Frame]], guids: set[int]
) -> int:
    matching: set[Frame] = set()
    with suppress(MalformedFile, LimitExceeded):
        for guid, declared in declarations_of([binary], guids).items():
            for _, declaration in declared:
                matching.update(
                    frame for frame, _ in match_frames(binary, declaration, functions[guid])
                )
    return len(matching)
