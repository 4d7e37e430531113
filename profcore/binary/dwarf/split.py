"""Split DWARF: the units that stayed in .dwo files, or were packed into a .dwp file."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from profcore.binary.debug_files import DebugFiles
from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.moved import moved_paths
from profcore.binary.dwarf.sections import Sections
from profcore.binary.dwarf.units import INFO, Unit, UnitTable
from profcore.binary.paths import join
from profcore.errors import MalformedFile
from profcore.wire.cursor import Cursor

INDEX = ".debug_cu_index"
# By the index's version. 2 is the GNU extension to DWARF 4.
COLUMNS = {
    2: {1: INFO, 3: ".debug_abbrev", 6: ".debug_str_offsets"},
    5: {1: INFO, 3: ".debug_abbrev", 6: ".debug_str_offsets", 8: ".debug_rnglists"},
}


class SplitUnits:
    """Finds the split unit that has a skeleton unit's id."""

    def __init__(self, binaries: Sequence[Path], code: range, debug_files: DebugFiles) -> None:
        self._given = binaries
        self._code = code
        self._debug_files = debug_files
        self._files: dict[str, dict[int | None, Unit]] = {}

    def unit_for(self, skeleton: Unit) -> Unit | None:
        for units in self._candidates(skeleton):
            if (unit := units.get(skeleton.dwo_id)) and unit.skeleton in (unit, skeleton):
                unit.skeleton = skeleton
                return unit
        return None

    def _candidates(self, skeleton: Unit) -> Iterator[dict[int | None, Unit]]:
        for package, index in self._packages:
            if shares := index.get(skeleton.dwo_id):
                yield _by_id(UnitTable(package, self._code, shares))
        for path in moved_paths(recorded_dwo(skeleton) or "", self._binaries):
            if path not in self._files:
                sections = self._open(path)
                self._files[path] = _by_id(UnitTable(sections, self._code)) if sections else {}
            yield self._files[path]

    def _open(self, path: str) -> Sections | None:
        images = self._debug_files.images_at(path)
        return Sections(images[0], ".dwo") if images else None

    @cached_property
    def _binaries(self) -> list[Path]:
        """Split units may lie beside a link, or beside its target."""
        ways = os.path.abspath, os.path.realpath
        return list(dict.fromkeys(Path(way(path)) for path in self._given for way in ways))

    @cached_property
    def _packages(self) -> list[tuple[Sections, dict[int | None, dict[str, range]]]]:
        packages = []
        for binary in self._binaries:
            if sections := self._open(f"{binary}.dwp"):
                with sections.decoding:
                    packages.append((sections, _read_index(sections)))
        return packages


def recorded_dwo(unit: Unit) -> str | None:
    """None unless the unit is a skeleton."""
    name = unit.string(unit.root, dw.AT_DWO_NAME)
    return join(unit.folder, name) if name else None


def _by_id(table: UnitTable) -> dict[int | None, Unit]:
    return {unit.dwo_id: unit for unit in table.units if unit.dwo_id is not None}


def _read_index(sections: Sections) -> dict[int | None, dict[str, range]]:
    """For each unit's id, its part of each section. Mirrors `DWARFUnitIndex::parseImpl`."""
    order, what = sections.image.byte_order, "the package's index"
    cursor = Cursor(sections.image.read(INDEX), order=order)
    version = max(cursor.u16(what), cursor.u16(what))  # Version 2 is one 32-bit word.
    width, count, slots = (cursor.u32(what) for _ in range(3))
    if version not in COLUMNS or not 0 < width <= 8:
        raise MalformedFile(f"{what} has version {version} and {width:,} columns")
    ids = cursor.u64s(slots, what)
    rows = [cursor.u32(what) for _ in range(slots)]
    names = [COLUMNS[version].get(cursor.u32(what)) for _ in range(width)]
    starts, sizes = ([cursor.u32(what) for _ in range(count * width)] for _ in range(2))
    if INFO not in names:
        raise MalformedFile(f"{what} does not say where the units are")
    return {
        unit_id: {
            name: range(starts[at], starts[at] + sizes[at])
            for at, name in enumerate(names, (row - 1) * width)
            if name
        }
        for unit_id, row in zip(ids, rows, strict=True)
        if row
    }
