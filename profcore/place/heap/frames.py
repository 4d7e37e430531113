"""Frames as places in source files."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from profcore.binary import Binary


class Location(NamedTuple):
    path: Path
    in_workspace: bool


Locations = Mapping[str, Location]  # By recorded path.


class Function(NamedTuple):
    binary: Binary
    symbol: str
    line: int | None  # Of its declaration, if that is in the same file as the place.


@dataclass(eq=False, slots=True)
class CallSite:
    """A column of a line. A template or a macro makes many frames of one spot."""

    path: Path
    line: int
    column: int
    in_workspace: bool
    functions: set[Function] = field(default_factory=set)

    @property
    def symbol(self) -> str:
        return min(function.symbol for function in self.functions)


@dataclass(eq=False, slots=True)
class ResolvedFrame:
    """One frame. Frames that are equal share a place, so that stacks compare by identity."""

    symbol: str
    location: Location | None = None
    spot: CallSite | None = None  # None where the line is unknown.
    function: Function | None = None


class ResolvedFrames:
    def __init__(self) -> None:
        self._places: dict[Hashable, ResolvedFrame] = {}
        self._spots: dict[tuple[Path, int, int], CallSite] = {}

    def at(
        self, function: Function, location: Location | None, line: int, column: int, key: Hashable
    ) -> ResolvedFrame:
        """`key` holds whatever else tells two frames apart."""
        key = function, location, line, column, key
        if (place := self._places.get(key)) is None:
            place = self._places[key] = ResolvedFrame(function.symbol, location, None, function)
            if location and line:
                new = CallSite(location.path, line, column, location.in_workspace)
                place.spot = self._spots.setdefault((location.path, line, column), new)
                place.spot.functions.add(function)
        return place
