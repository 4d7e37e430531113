"""Stack frames that are resolved to source files, and the call sites that they share."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.place.base import SOURCE_NOT_FOUND
from profcore.source.inference import is_toolchain

if TYPE_CHECKING:
    from profcore.binary import Binary


class Location(NamedTuple):
    """A source file on this machine."""

    path: Path
    in_workspace: bool


SourceFiles = Mapping[str, Location]  # By the path that the compiler recorded.


class Function(NamedTuple):
    """The function that a frame is in."""

    binary: Binary
    symbol: str
    line: int | None  # Of its declaration, if that is in the same file as the frame's call.


@dataclass(eq=False, slots=True)
class CallSite:
    """A call in the source text. In a template or a macro, it is part of several functions."""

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
    symbol: str
    location: Location | None = None
    site: CallSite | None = None  # None where the file or the line is unknown.
    function: Function | None = None
    failure: str | None = None  # Why it may be in the workspace, and yet has no location.


class FrameTable:
    """Interns frames and call sites, so that they can be compared and hashed by identity."""

    def __init__(self, files: SourceFiles) -> None:
        self._files = files
        self._frames: dict[Hashable, ResolvedFrame] = {}
        self._sites: dict[tuple[Path, int, int], CallSite] = {}

    def intern(
        self, function: Function, recorded: str | None, line: int, column: int, inlined: bool
    ) -> ResolvedFrame:
        file = self._files.get(recorded or "")
        key = function, file or recorded, line, column, inlined
        if (frame := self._frames.get(key)) is None:
            frame = self._frames[key] = ResolvedFrame(function.symbol, file, None, function)
            if recorded and not file and not is_toolchain(recorded):
                frame.failure = SOURCE_NOT_FOUND
            if file and line:
                new = CallSite(file.path, line, column, file.in_workspace)
                frame.site = self._sites.setdefault((file.path, line, column), new)
                frame.site.functions.add(function)
        return frame
