"""The distinct coverage records of some binaries, decoded once however many of them hold each."""

from __future__ import annotations

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from profcore.binary.coverage.counters import in_evaluation_order
from profcore.binary.coverage.decode import decode
from profcore.binary.coverage.tables import Array, Expressions, Functions, Mappings, join_mappings
from profcore.binary.coverage.weak import Override, find_overrides
from profcore.binary.demangle import display_name
from profcore.errors import with_error_path
from profcore.place.counts import codes
from profcore.place.counts.profiles import path_parts
from profcore.problems import Problem
from profcore.wire.arrays import group_rows
from profcore.wire.names import encode_name
from profcore.wire.steps import Job

if TYPE_CHECKING:
    from profcore.binary import Binary

# Records are decoded in pieces that stay in the processor's cache, with a pause after each.
BYTES_PER_STEP = 256 << 10
_NAMES_PER_STEP = 4000

Locate = Callable[[str], Path | None]
Blocks = Iterable[tuple[bytes, ...]]


@dataclass(eq=False)
class Catalog:
    """A *function* here is one record: one instantiation, as one unit compiled it."""

    functions: Functions
    expressions: Expressions
    slots: int
    files: list[Path | str]  # Each as located, or else as recorded. `Bodies.file` indexes this.
    held: list[Array]  # For each binary, its functions.
    overrides: list[list[Override]]  # For each binary.
    # What to say in the file of a strong definition that has lost its coverage record.
    lost: dict[Path | None, list[Problem]]
    # The rest have a row for each function.
    names: list[str]
    home: Array  # The file of its own text.
    start: Array
    entry_slot: Array
    shape: Array  # A checksum of all its regions' places.
    # Whether its binary has another static function of this name and hash, in a file of this name.
    has_namesake: Array
    # Each numbers the functions that agree: in the profile's record that they claim; in that and
    # in where they start; and in their name and file.
    same_record: Array
    same_place: Array
    same_name: Array


def read_catalog(
    binaries: Mapping[Binary, Blocks],
    locate: Locate,
    name_in_profile: Callable[[int], str | None],
    path: Path | None = None,
) -> Job[tuple[Catalog, Mappings]]:
    """A name is taken from a profile only if the binary lacks it.

    `path` says that the records are only those of one file.
    """
    files, numbering = _FileNumbers(locate), _RecordNumbers(is_shared=len(binaries) > 1)
    parts = [decode([], "little", lambda unit, index: 0)]
    held, overrides = [], []
    names: list[str] = []  # Still mangled.
    namesakes: list[int] = []
    for binary, blocks in binaries.items():
        with with_error_path(binary.path):
            repeated_names = _repeated_file_names(binary)
            for records in _in_steps(numbering.new_records(blocks)):
                parts.append(decode(records, binary.byte_order, partial(files.number, binary)))
                symbols = _profile_names(binary, records, name_in_profile)
                if repeated_names:
                    rows = _static_namesakes(binary, parts[-1].functions, symbols, repeated_names)
                    namesakes += (len(names) + row for row in rows)
                names += symbols
                yield
            held.append(numbering.of_last_binary)
            suspects = None
            if path:
                suspects = {encode_name(names[n]) for n in held[-1].tolist()}
                suspects.update(_names_compiled_from(binary, path, locate))
            overrides.append(find_overrides(binary, binary.coverage, suspects))
            if not path:
                binary.coverage.names.forget()
        yield

    mappings = join_mappings(parts)
    mappings = mappings._replace(expressions=in_evaluation_order(mappings.expressions))
    # pydemumble leaks a kilobyte for each name. Only now can that reuse the memory of the parts.
    for first in range(0, len(names), _NAMES_PER_STEP):
        step = slice(first, first + _NAMES_PER_STEP)
        names[step] = map(display_name, names[step])
        yield
    functions, bodies = mappings.functions, mappings.bodies
    first_regions = bodies.first_region[functions.main_body]
    shapes, has_namesake = np.zeros(len(names), np.uint64), np.zeros(len(names), bool)
    np.add.at(shapes, bodies.function, bodies.shape)
    has_namesake[namesakes] = True
    home, start = bodies.file[functions.main_body], mappings.regions.start[first_regions]
    same_record = group_rows(functions.guid, functions.hash, functions.is_emitted)[0]
    catalog = Catalog(
        functions=functions,
        expressions=mappings.expressions,
        slots=mappings.slots,
        files=list(files.numbers),
        held=held,
        overrides=overrides,
        lost=_lost_definitions(chain.from_iterable(overrides), locate),
        names=names,
        home=home,
        start=start,
        entry_slot=mappings.regions.slot[first_regions],
        shape=shapes,
        has_namesake=has_namesake,
        same_record=same_record,
        same_place=group_rows(same_record, home, start)[0],
        same_name=group_rows(functions.guid, home)[0],
    )
    return catalog, mappings


class _FileNumbers:
    def __init__(self, locate: Locate) -> None:
        self._locate = locate
        self.numbers: dict[Path | str, int] = {}

    def number(self, binary: Binary, unit: int, index: int) -> int:
        recorded = binary.coverage.file_of(unit, index)
        return self.numbers.setdefault(self._locate(recorded) or recorded, len(self.numbers))


class _RecordNumbers:
    """Records with the same bytes are one function. Only several binaries can share any."""

    def __init__(self, *, is_shared: bool) -> None:
        self._is_shared = is_shared
        self._numbers: dict[bytes, int] = {}
        self._blocks: dict[int, tuple[tuple[bytes, ...], Array]] = {}  # By `id`.
        self.of_last_binary = np.zeros(0, np.int32)

    def new_records(self, blocks: Blocks) -> Iterator[bytes]:
        """Those of one binary that no binary before it had. This sets `of_last_binary`."""
        numbers, found, count = self._numbers, [np.zeros(0, np.int32)], 0
        for block in blocks:
            if not self._is_shared:
                found.append(np.arange(count, count := count + len(block), dtype=np.int32))
                yield from block
                continue
            if id(block) not in self._blocks:
                for record in block:
                    if record not in numbers:
                        numbers[record] = len(numbers)
                        yield record
                self._blocks[id(block)] = block, np.fromiter(map(numbers.get, block), np.int32)
            found.append(self._blocks[id(block)][1])
        self.of_last_binary = np.concatenate(found)


def _in_steps(records: Iterable[bytes]) -> Iterator[list[bytes]]:
    step, size = [], 0
    for record in records:
        step.append(record)
        if (size := size + len(record)) >= BYTES_PER_STEP:
            yield step
            step, size = [], 0
    if step:
        yield step


def _profile_names(
    binary: Binary, records: Sequence[bytes], name_in_profile: Callable[[int], str | None]
) -> list[str]:
    units, name_of = binary.coverage.units, binary.coverage.names.name_of
    return [
        name_of(guid, units[unit].number) or name_in_profile(guid) or f"function {guid:#x}"
        for guid, _, _, unit in map(binary.coverage.header_of, records)
    ]


def _names_compiled_from(binary: Binary, path: Path, locate: Locate) -> Iterator[bytes]:
    compiled, names = binary.coverage.compiled_files(), binary.coverage.names
    units = [n for n, file in enumerate(compiled[: names.chunk_count]) if locate(file) == path]
    return chain.from_iterable(names.by_unit(units))


def _lost_definitions(
    overrides: Iterable[Override], locate: Locate
) -> dict[Path | None, list[Problem]]:
    problems: dict[Path | None, list[Problem]] = {}
    for override in dict.fromkeys(overrides):
        if override.is_certain:
            # If we cannot tell which unit overrides it, the weak one's file gets the problem.
            path = locate(override.strong_file or override.weak_file)
            weak_file = path_parts(override.weak_file)[-1]
            message = (
                f"the strong definition of {display_name(override.name)} has no counts: "
                f"the linker kept the coverage mapping of the weak one, in {weak_file}"
            )
            problems.setdefault(path, []).append(codes.WEAK_OVERRIDDEN.problem(path, message))
    return problems


def _repeated_file_names(binary: Binary) -> set[str]:
    """The names that the main files of several units have, in different folders."""
    paths = {posixpath.normpath("/".join(path_parts(f))) for f in binary.coverage.compiled_files()}
    return {name for name, count in Counter(map(posixpath.basename, paths)).items() if count > 1}


def _static_namesakes(
    binary: Binary, functions: Functions, symbols: Sequence[str], file_names: set[str]
) -> Iterator[int]:
    """A static function is named after its file without the folder, so two can share a record."""
    for row, symbol in enumerate(symbols):
        if symbol.partition(":")[0] in file_names:
            hashes = binary.coverage.names.counted.get(functions.guid.item(row), [])
            if hashes.count(functions.hash.item(row)) > 1:
                yield row
