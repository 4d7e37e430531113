"""Look up the functions and source lines at a recorded address."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from functools import cache
from operator import attrgetter
from typing import NamedTuple

from profcore.binary import Binary
from profcore.binary.dwarf import Frame
from profcore.binary.image import Symbol
from profcore.errors import errors_as_problems
from profcore.perf.mappings import Module
from profcore.problems import Problem
from profcore.symbolize.perf import codes
from profcore.symbolize.perf.binaries import RecordedBinaries, link_address

_PLT = "[plt]"

_address = attrgetter("address")


class Code(NamedTuple):
    """What is at one recorded address."""

    module: Module
    is_system: bool
    binary: Binary | None
    address: int | None  # As linked.
    frames: Sequence[Frame]  # Innermost first. Without debug information, one with only a name.
    # The frame at the start of the outermost function, where DWARF has no declaration for that.
    entry: Frame | None = None
    why_no_line: str | None = None  # The code of the problem with its binary, if there is one.


class Symbolizer:
    """Names an address by DWARF, or else by the symbol table, or else by its module."""

    def __init__(self, binaries: RecordedBinaries) -> None:
        self._binaries = binaries
        self._symbols_of = cache(self._read_symbols)
        self._damaged: set[Binary] = set()
        self.problems: list[Problem] = []

    def code_at(self, module: Module, offset: int) -> Code:
        binary, is_system = self._binaries.match(module).binary, self._binaries.is_system(module)
        address = link_address(binary, offset) if binary else None
        if binary is None or address is None:
            problem = self._binaries.problem(module)
            why = problem.code if problem and binary is None else None
            return Code(module, is_system, None, None, [_named(module.label)], None, why)
        *inlined, outermost = ([] if is_system else self._frames(binary, address)) or [_named(None)]
        entry = None
        if not (outermost.linkage_name and outermost.decl_line):
            symbol = self.symbol_at(binary, address)
            if symbol and outermost.file and not outermost.decl_line:
                entry = next(reversed(self._frames(binary, symbol.address)), None)
            outermost = _with_name(
                outermost, symbol.name if symbol else _label(module, binary, address)
            )
        frames = [*inlined, outermost]
        why = None if frames[0].file or outermost.name == _PLT else codes.NO_DEBUG_INFO.name
        return Code(module, is_system, binary, address, frames, entry, why)

    def symbol_at(self, binary: Binary, address: int) -> Symbol | None:
        symbols = self._symbols_of(binary)
        index = bisect_right(symbols, address, key=_address)
        symbol = symbols[index - 1] if index else None
        return symbol if symbol and address < symbol.address + (symbol.size or 0) else None

    def _frames(self, binary: Binary, address: int) -> list[Frame]:
        if binary not in self._damaged:
            with errors_as_problems(self.problems, binary.path):
                return binary.dwarf.frames(address) if binary.dwarf else []
            self._damaged.add(binary)
        return []

    def _read_symbols(self, binary: Binary) -> list[Symbol]:
        """By address. Of aliases the plainest comes last, so `malloc` beats `__libc_malloc`."""
        with errors_as_problems(self.problems, binary.path):
            sized = (_without_version(symbol) for symbol in binary.symbols if symbol.size)
            return sorted(sized, key=lambda s: (s.address, s.name[:1] != "_", -len(s.name), s.name))
        return []


def _without_version(symbol: Symbol) -> Symbol:
    """A library's debug file has names such as `dlopen@GLIBC_2.2.5`."""
    return symbol._replace(name=symbol.name.partition("@")[0]) if "@" in symbol.name else symbol


def _with_name(frame: Frame, symbol: str) -> Frame:
    """Line tables alone have no mangled names, and GCC omits those of local functions."""
    mangled = symbol if symbol.startswith(("_Z", "_R")) else None
    return frame._replace(linkage_name=frame.linkage_name or mangled, name=frame.name or symbol)


def _label(module: Module, binary: Binary, address: int) -> str:
    """For code without a symbol, such as the linker's stubs for calls into libraries."""
    for name in (".plt", ".plt.sec", ".plt.got"):
        if 0 <= address - (binary.section_address(name) or 0) < (binary.section_size(name) or 0):
            return _PLT
    return module.label


def _named(name: str | None) -> Frame:
    return Frame(None, name, None, 0, 0, 0, None, None, False)
