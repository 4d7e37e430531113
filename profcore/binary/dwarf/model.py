"""What DWARF says of code. A file is a recorded path, joined to its compilation folder."""

from __future__ import annotations

from typing import NamedTuple


class Frame(NamedTuple):
    """One function at an address. In a caller, the place is that of the inlined call.

    Line 0 and column 0 are DWARF's own way to say that there is none.
    """

    linkage_name: str | None  # C functions and `main` have only a name.
    name: str | None  # None where there is a line but no function, as when a .dwo is missing.
    file: str | None
    line: int
    column: int
    discriminator: int
    decl_file: str | None
    decl_line: int | None  # None under -gline-tables-only without -fdebug-info-for-profiling.
    inlined: bool

    @property
    def symbol(self) -> str | None:
        """What profiles call the function."""
        return self.linkage_name or self.name


class Declaration(NamedTuple):
    """Where a function is defined: the line from which profiles count their offsets."""

    linkage_name: str | None
    name: str | None
    file: str
    decl_line: int
    artificial: bool  # The compiler wrote it, so its name need not stand on that line.
    inlined: bool  # It has inlined copies.
    units: tuple[str, ...]  # The files, as given to the compiler, whose units hold it.
    ranges: tuple[tuple[int, int], ...]  # Its own code. Empty if it is only ever inlined.

    @property
    def symbol(self) -> str:
        """What profiles call the function."""
        return self.linkage_name or self.name or ""


class Place(NamedTuple):
    file: str
    line: int
    column: int


class Copy(NamedTuple):
    """A function's out-of-line code, or one inlined copy of it."""

    code: list[tuple[int, int]]  # Its own instructions, without those of inlined callees.
    inlined_calls: list[tuple[int, str]]  # The line and the callee's symbol.


class ProfileVariable(NamedTuple):
    """One function's counters, in a build that leaves their description to the debug info."""

    function: str
    hash: int
    counters: int
    address: int
