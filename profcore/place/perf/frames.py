"""Resolve recorded frames to this machine's files, and to functions as they are written."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.demangle import display_name
from profcore.place.base import Sources
from profcore.source.names import without_clone_suffix

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Frame
    from profcore.symbolize.perf.symbolizer import Code

_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<.*")


class Function(NamedTuple):
    """One function of the source: all its instantiations and inlined copies are equal."""

    file: Path | str | None  # A str is a recorded path that was not found.
    line: int
    name: str


class ResolvedFrame(NamedTuple):
    function: Function
    name: str  # Of this instantiation.
    binary: Binary | None
    path: Path | None
    line: int  # 0 if the code has none.
    column: int
    is_declared: bool  # Whether `function.line` is from a declaration, and so has the name on it.


FramesAt = list[list[ResolvedFrame]]  # Those at each of one profile's addresses.


class FrameResolver:
    def __init__(self, sources: Sources) -> None:
        self._locate = cache(sources.locate)
        self._display_name = cache(display_name)

    def resolve(self, code: Code) -> list[ResolvedFrame]:
        """Innermost first."""
        return [self._resolve(code, frame) for frame in code.frames]

    def _resolve(self, code: Code, frame: Frame) -> ResolvedFrame:
        name = self._display_name(without_clone_suffix(frame.symbol or "[unknown]"))
        file, line = frame.decl_file, frame.decl_line
        if not line and code.entry and not frame.inlined:
            file, line = code.entry.file, code.entry.line
        if file and line:
            plain = _TEMPLATE_ARGUMENTS.sub("", frame.name or name)
            function = Function(self._locate(file) or file, line, plain)
        else:
            function = Function(None, 0, name)
        path = self._locate(frame.file) if frame.file else None
        is_declared = bool(frame.decl_line)
        return ResolvedFrame(
            function, name, code.binary, path, frame.line, frame.column, is_declared
        )
