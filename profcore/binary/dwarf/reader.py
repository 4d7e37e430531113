"""The questions that profiles ask of debug information. Each decodes only the units it needs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from profcore.binary import codes
from profcore.binary.debug_files import DebugFiles
from profcore.binary.dwarf import constants as dw
from profcore.binary.dwarf.checksums import Checksums
from profcore.binary.dwarf.functions import Functions
from profcore.binary.dwarf.model import Copy, Declaration, Frame, Place, ProfileVariable
from profcore.binary.dwarf.ranges import RangeMap
from profcore.binary.dwarf.sections import Sections
from profcore.binary.dwarf.split import SplitUnits, recorded_dwo
from profcore.binary.dwarf.supplement import Link, find_supplement, link_of
from profcore.binary.dwarf.units import Unit, UnitTable
from profcore.binary.dwarf.variables import profile_variables
from profcore.binary.image import Image
from profcore.binary.paths import join
from profcore.problems import Problem, listed

# DWARF's numbers for the frame pointer and the stack pointer.
FRAME_REGISTERS = {"x86_64": (6, 7), "i386": (5, 4), "aarch64": (29, 31)}
_MOV_RSP_TO_RBP = b"\x48\x89\xe5"


class Dwarf:
    """Any method may raise a ProfileError, since any may be the first to read a damaged part."""

    def __init__(self, debug: Image, program: Image, debug_files: DebugFiles) -> None:
        """`debug` holds the debug sections of `program`. They are often one file."""
        self._program = program
        self._debug_files = debug_files
        self._sections = Sections(debug)
        self._decoding = self._sections.decoding
        self._code = debug.code_span()
        self._split = SplitUnits([program.file.path, debug.file.path], self._code, debug_files)
        self._checksums = Checksums(self._sections, self._code)
        self._full_units: dict[Unit, Unit | None] = {}
        self._functions: dict[Unit, Functions] = {}
        self._with_frame_pointer: set[int] = set()  # Addresses, as noted by `frames_at`.
        self._declared: dict[Unit, dict[str, list[Declaration]]] = {}

    def frames(self, address: int) -> list[Frame]:
        """The function at a link-time address, and those it is inlined into, innermost first."""
        if (unit := self._units_by_address.get(address)) is None:
            return []
        functions = self._functions_of(unit)
        with functions.unit.sections.decoding:
            return functions.frames(address)

    def row_starts(self, start: int, end: int) -> Sequence[int]:
        """The addresses inside one function at which the line table starts a new row."""
        unit = self._units_by_address.get(start)
        with self._decoding:
            return unit.lines.row_starts(start, end) if unit and unit.lines else ()

    def frames_at(self, addresses: Sequence[int]) -> dict[int, list[Frame]]:
        """The `frames` of each address. For many, it is twice as quick, and takes less memory."""
        from profcore.binary.dwarf.bulk import frames_at  # It imports numpy.

        by_unit = defaultdict(list)
        for address in addresses:
            by_unit[self._units_by_address.get(address)].append(address)
        frames: dict[int, list[Frame]] = {address: [] for address in by_unit.pop(None, ())}
        full = {self._full(unit) or unit: inside for unit, inside in by_unit.items() if unit}
        register, _ = FRAME_REGISTERS.get(self._program.architecture, (None, None))
        with self._decoding:
            found = frames_at(full, register)
        self._with_frame_pointer.update(found.with_frame_base)
        return frames | found.frames

    def source_files(self) -> set[str]:
        return set(self._units_by_file)

    def compiled_files(self) -> list[str]:
        """The main file of each unit that has code. A path can stand twice."""
        with self._decoding:
            return [join(unit.folder, unit.name) for unit in self._units if unit.code]

    def checksum(self, path: str) -> bytes | None:
        """The file's MD5 when it was compiled. None if the units give none, or disagree."""
        checksums = self._checksums.of(path)
        return min(checksums) if len(checksums) == 1 else None

    def functions_in(self, paths: Iterable[str], initializers: bool = False) -> list[Declaration]:
        """The functions defined in these files, each once, whether inlined or not.

        The `initializers` of globals are declared on line 0.
        """
        paths = set(paths)
        return _merged(
            declaration
            for unit in self.units_naming(paths)
            for path, declarations in self._declarations(unit).items()
            if path in paths
            for declaration in declarations
            if declaration.decl_line or initializers
        )

    def functions(self, initializers: bool = False) -> list[Declaration]:
        return self.functions_in(self._units_by_file, initializers)

    def places_of(self, declaration: Declaration) -> Iterator[Place]:
        """Where each copy of a function has instructions or inlined calls. Lazy, unit by unit."""
        for unit in self.units_naming([declaration.file]):
            yield from self.places_in(unit, declaration)

    def units_naming(self, paths: Iterable[str]) -> list[Unit]:
        """The compile units whose line tables list any of these files."""
        units = {unit for path in paths for unit in self._units_by_file.get(path, ())}
        return sorted(units, key=lambda unit: unit.offset)

    def functions_of_unit(self, unit: Unit) -> Iterator[Declaration]:
        for declarations in self._declarations(unit).values():
            yield from declarations

    def places_in(self, unit: Unit, declaration: Declaration) -> list[Place]:
        functions = self._functions_of(unit)
        with functions.unit.sections.decoding:
            return functions.places_of(declaration)

    def copies_in(self, unit: Unit, declaration: Declaration) -> list[Copy]:
        functions = self._functions_of(unit)
        with functions.unit.sections.decoding:
            return functions.copies_of(declaration)

    def lines_of_copies(self, unit: Unit, declaration: Declaration) -> list[set[int]]:
        functions = self._functions_of(unit)
        with functions.unit.sections.decoding:
            return functions.lines_of_copies(declaration)

    def line_at(self, address: int) -> int:
        """That of the innermost frame, or 0."""
        unit = self._units_by_address.get(address)
        with self._decoding:
            row = unit.lines.row_at(address) if unit and unit.lines else None
        return row[1] if row else 0

    def profile_variables(self) -> list[ProfileVariable]:
        """In the order of their addresses, without those that the linker discarded."""
        counters = self._sections.image.sections.get("__llvm_prf_cnts")
        found: dict[int, ProfileVariable] = {}
        for skeleton in self._units:
            unit = self._full(skeleton) or skeleton
            with unit.sections.decoding:
                for variable in profile_variables(unit):
                    if counters and 0 <= variable.address - counters.address < counters.size:
                        found.setdefault(variable.address, variable)
        return [found[address] for address in sorted(found)]

    def producer(self) -> str:
        """What the units say of their compilers, one to a line."""
        with self._decoding:
            producers = (unit.string(unit.root, dw.AT_PRODUCER) for unit in self._units)
            return "\n".join(dict.fromkeys(filter(None, producers)))

    def keeps_frame_pointer(self, address: int) -> bool | None:
        """Whether the function at the address does. None where the binary does not show it."""
        if address in self._with_frame_pointer:
            return True
        unit = self._units_by_address.get(address)
        registers = FRAME_REGISTERS.get(self._program.architecture)
        if unit is None or registers is None:
            return None
        functions = self._functions_of(unit)
        with functions.unit.sections.decoding:
            if (entry := functions.entry_at(address)) is None:
                return None
            frame, stack = (bytes([dw.OP_REG0 + register]) for register in registers)
            if (base := entry.values.get(dw.AT_FRAME_BASE)) in (frame, stack):
                return bool(base == frame)
            return self._sets_frame_pointer(functions.unit.ranges(entry))

    def problems(self) -> Sequence[Problem]:
        """Why some of the code has lines but no functions, or no lines to count offsets from."""
        return self._problems

    @cached_property
    def _problems(self) -> list[Problem]:
        missing, bare = [], []
        for skeleton in self._units:
            unit = self._full(skeleton)
            with (unit or skeleton).sections.decoding:
                if unit is None:
                    missing.append(recorded_dwo(skeleton) or "")
                elif skeleton.code and not (_has_declaration_lines(unit) or _is_runtime(unit)):
                    bare.append(unit.name)
        path, problems = self._program.file.path, []
        if self._link and self._supplement is None:
            message = f"its shared debug information is missing or out of date: {self._link.path}"
            problems.append(codes.MISSING_SUPPLEMENT.problem(path, message))
        if missing:
            message = f"its split debug information is missing or out of date: {listed(missing, 1)}"
            problems.append(codes.MISSING_SPLIT_DWARF.problem(path, message))
        if bare:
            message = (
                f"it has no declaration lines for {listed(bare, 1)}: "
                "-gline-tables-only was given without -fdebug-info-for-profiling"
            )
            problems.append(codes.LINE_TABLES_ONLY.problem(path, message))
        return problems

    def _sets_frame_pointer(self, ranges: list[tuple[int, int]]) -> bool | None:
        """Line tables alone name no frame base, but x86-64 has one way to set it."""
        text = self._program.sections.get(".text")
        if self._program.architecture != "x86_64" or text is None or text.offset is None:
            return None
        for start, end in ranges:
            if not text.address <= start < end <= text.address + text.size:
                return None
            code = self._program.file.read(text.offset + start - text.address, end - start)
            if _MOV_RSP_TO_RBP in code:
                return True
        return False

    @cached_property
    def _units(self) -> list[Unit]:
        """Empty without the supplementary file: it has most names, so the rest would mislead."""
        if self._link and self._supplement is None:
            return []
        table = UnitTable(self._sections, self._code, supplement=self._supplement)
        return [unit for unit in table.units if not unit.is_partial]

    @cached_property
    def _link(self) -> Link | None:
        return link_of(self._sections.image)

    @cached_property
    def _supplement(self) -> UnitTable | None:
        image = self._link and find_supplement(self._sections.image, self._link, self._debug_files)
        return UnitTable(Sections(image), self._code) if image else None

    @cached_property
    def _units_by_address(self) -> RangeMap[Unit]:
        with self._decoding:
            return RangeMap((*span, unit) for unit in self._units for span in unit.code)

    @cached_property
    def _units_by_file(self) -> dict[str, list[Unit]]:
        units = defaultdict(list)
        with self._decoding, self._sections.held_open():
            for unit in self._units:
                files = unit.lines.files if unit.lines else {}
                self._sections.charge(".debug_line", len(files))
                for path in set(files.values()):
                    units[path].append(unit)
        return dict(units)

    def _full(self, unit: Unit) -> Unit | None:
        """The unit that holds this one's entries: itself, unless it was split."""
        if unit not in self._full_units:
            with self._decoding:
                self._full_units[unit] = self._split.unit_for(unit) if recorded_dwo(unit) else unit
        return self._full_units[unit]

    def _functions_of(self, unit: Unit) -> Functions:
        if unit not in self._functions:
            full = self._full(unit) or unit
            with full.sections.decoding:
                self._functions[unit] = Functions(full)
        return self._functions[unit]

    def _declarations(self, unit: Unit) -> dict[str, list[Declaration]]:
        if unit not in self._declared:
            functions = self._functions_of(unit)
            with functions.unit.sections.decoding:
                self._declared[unit] = functions.declarations(self._imported_by(functions))
        return self._declared[unit]

    def _imported_by(self, functions: Functions) -> Iterator[Functions]:
        """The partial units that a unit imports, and those that they import."""
        pending, seen = [functions], set()
        while pending:
            for unit in pending.pop().imports:
                if unit not in seen:
                    seen.add(unit)
                    pending.append(self._functions_of(unit))
                    yield pending[-1]


def _merged(declarations: Iterable[Declaration]) -> list[Declaration]:
    groups = defaultdict(list)
    for declaration in declarations:
        groups[declaration[:4]].append(declaration)
    return [
        same[0]._replace(
            inlined=any(one.inlined for one in same),
            units=tuple(dict.fromkeys(unit for one in same for unit in one.units)),
            ranges=tuple(dict.fromkeys(span for one in same for span in one.ranges)),
        )
        if len(same) > 1
        else same[0]
        for same in groups.values()
    ]


def _has_declaration_lines(unit: Unit) -> bool:
    """Bare line tables give some too, but only for the functions that the unit calls."""
    return any(
        tag == dw.TAG_IMPORTED_UNIT  # dwz may have moved them all.
        or dw.AT_SPECIFICATION in layout.meanings
        or (dw.AT_DECL_LINE in layout.meanings and dw.AT_DECLARATION not in layout.meanings)
        for tag, _, layout, *_ in unit.abbreviations.all()
    )


def _is_runtime(unit: Unit) -> bool:
    """LLVM's runtimes and the C library's assembly, which the user's flags do not reach."""
    return (
        unit.root.values.get(dw.AT_LANGUAGE) == dw.LANG_MIPS_ASSEMBLER
        or "compiler-rt" in unit.name + unit.skeleton.folder
    )
