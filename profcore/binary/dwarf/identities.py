"""Which function an entry stands for: its names, and where it is declared."""

from __future__ import annotations

from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.units import Entry, Unit
from profcore.binary.paths import join
from profcore.errors import MalformedFile

# An inlined copy refers to its definition, and that to a declaration. LTO can add a step.
MAX_REFERENCE_CHAIN = 16
IDENTIFYING = frozenset((dw.AT_LINKAGE_NAME, dw.AT_NAME, dw.AT_DECL_FILE, dw.AT_DECL_LINE))

# The linkage name, the name, the file and line of the declaration, and whether it is artificial.
Identity = tuple[str | None, str | None, str | None, int | None, bool]
UNKNOWN: Identity = None, None, None, None, False


class Identities:
    """For the entries of one compile unit, and those that they refer to."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._origins: dict[tuple[Unit, int], Identity] = {}

    def of(self, unit: Unit, entry: Entry, depth: int = 0) -> Identity:
        """What an entry leaves out is in the one that it refers to, perhaps in another unit.

        Mirrors `DWARFDie::findRecursively`.
        """
        check_chain(depth)
        origin = UNKNOWN
        target = unit.reference(entry, dw.AT_ABSTRACT_ORIGIN)
        if target := target or unit.reference(entry, dw.AT_SPECIFICATION):
            if target not in self._origins:
                other, offset = target
                self._origins[target] = self.of(other, other.entry(offset), depth + 1)
            origin = self._origins[target]
        values = entry.values
        if IDENTIFYING.isdisjoint(values):
            return origin
        linkage_name, name, file, line, artificial = origin
        return (
            unit.string(entry, dw.AT_LINKAGE_NAME) or linkage_name,
            unit.string(entry, dw.AT_NAME) or name,
            self._file(unit, values.get(dw.AT_DECL_FILE)) or file,
            values.get(dw.AT_DECL_LINE, line),
            bool(values.get(dw.AT_ARTIFICIAL, artificial)),
        )

    def _file(self, unit: Unit, index: int | None) -> str | None:
        file = unit.file(index)
        if file and unit.table is self._unit.table.supplement:
            return join(self._unit.folder, file)
        return file


def check_chain(depth: int) -> None:
    if depth > MAX_REFERENCE_CHAIN:
        raise MalformedFile("the debug information's references to a function form a cycle")
