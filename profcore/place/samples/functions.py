"""Look a sample profile's function names up in the debug information of its binaries.

Names are compared by *key*: a name without the suffixes of clones and parts or, in a profile
with MD5 names, the hash of that in decimal.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.demangle import display_name
from profcore.errors import errors_as_problems
from profcore.place.base import Pairing, Sources
from profcore.problems import Problem
from profcore.sample.model import Function, Location, with_inlinees
from profcore.sample.names import UNIQUE_SUFFIX, canonical, hash_of, is_hashed
from profcore.sample.profile import SampleProfile
from profcore.source.names import without_clone_suffix
from profcore.wire.names import guid_of

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Declaration, Dwarf
    from profcore.binary.dwarf.units import Unit

# Symbols that may have internal linkage: C names, and C++ names that are local, static, in an
# anonymous namespace or of a lambda. A false match only causes a slower look-up.
_MAYBE_INTERNAL = re.compile(r"^(?!_Z)|^_ZZ|L\d|_GLOBAL__N|\$_")
_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<.*")
# A flow-sensitive discriminator has the block in its low 8 bits, and the copy of it above them
# (Discriminator.h). The compiler marks a binary that has them with a symbol.
_COPY_BITS = 0xFFFF_FF00
_FLOW_SENSITIVE_MARK = "__llvm_fs_discriminator__"
_RECORDS_TO_INSPECT = 32  # For whether a profile lists code without samples.


class Subprogram(NamedTuple):
    """A function's DW_TAG_subprogram in one binary."""

    binary: Binary
    dwarf: Dwarf
    declaration: Declaration


class SourceFunction(NamedTuple):
    """A function as the source file has it. All instantiations of a template are one."""

    line: int
    name: str
    path: Path | None


@dataclass(eq=False, slots=True)
class Definition:
    """One function or template instantiation, with its subprogram in each binary that has it."""

    path: Path | None  # None if its source file is not on this machine.
    subprograms: list[Subprogram] = field(default_factory=list)

    @property
    def declaration(self) -> Declaration:
        return self.subprograms[0].declaration

    @property
    def display_name(self) -> str:
        return display_name(key_of(self.declaration.symbol))

    @property
    def source_function(self) -> SourceFunction:
        name = _TEMPLATE_ARGUMENTS.sub("", self.declaration.name or "")
        return SourceFunction(self.declaration.decl_line, name, self.path)

    @property
    def compile_units(self) -> set[tuple[Binary, str]]:
        return {(s.binary, unit) for s in self.subprograms for unit in s.declaration.units}


DefinitionsByKey = dict[str, list[Definition]]


def key_of(name: str) -> str:
    """The key of a name in a profile."""
    return without_clone_suffix(name)


def plain_symbol(symbol: str) -> str:
    """Without any suffix, not even `.__uniq.N`."""
    return canonical(without_clone_suffix(symbol), keep_unique=False) if "." in symbol else symbol


def keys_of(symbol: str, profile: SampleProfile) -> list[str]:
    """The keys under which `profile` may list a binary's symbol.

    As in `FunctionSamples::getCanonicalFnName` (SampleProf.h), `.__uniq.N` is optional only if no
    name in the profile has it.
    """
    keys = [key_of(symbol)]
    if UNIQUE_SUFFIX in symbol and not profile.has_unique_suffixes:
        keys.append(plain_symbol(symbol))
    if profile.has_hashed_names:  # A hash may be of the name with its suffix.
        keys += [str(guid_of(name)) for name in dict.fromkeys((*keys, symbol))]
    return keys


def symbols_by_key(binary: Binary, profile: SampleProfile) -> dict[str, str]:
    return {key: s.name for s in binary.symbols for key in keys_of(s.name, profile)}


class FunctionIndex:
    """The functions in one profile's binaries, by key. Debug information is decoded on demand.

    A damaged binary is recorded in `binary_errors` and skipped, so that the others still serve.
    """

    def __init__(self, pairing: Pairing[SampleProfile], sources: Sources) -> None:
        self.pairing = pairing
        self.profile = pairing.profile
        self.sources = sources
        self.renamed: set[str] = set()  # The keys of functions that were profiled as others.
        self._errors: dict[Binary, list[Problem]] = {binary: [] for binary in pairing.binaries}
        self._definitions: dict[tuple[Path | str, int, str], Definition] = {}
        self._mangled_symbols: dict[Binary, dict[int, str]] = {}
        self._includers: dict[Unit, dict[str, list[Declaration]]] = {}

    def reading(self, binary: Binary) -> AbstractContextManager[None]:
        """Wrap each read of `binary` in this."""
        return errors_as_problems(self._errors[binary], binary.path)

    @property
    def binary_errors(self) -> list[Problem]:
        """The first error so far of each damaged binary."""
        return [errors[0] for errors in self._errors.values() if errors]

    @cached_property
    def files(self) -> dict[Path, dict[Binary, set[str]]]:
        """For each source file on this machine, the paths under which each binary records it."""
        files: dict[Path, dict[Binary, set[str]]] = {}
        for binary in self.pairing.binaries:
            with self.reading(binary):
                for recorded in binary.dwarf.source_files() if binary.dwarf else ():
                    if path := self.sources.locate(recorded):
                        files.setdefault(path, {}).setdefault(binary, set()).add(recorded)
        return files

    def can_place(self, binary: Binary) -> bool:
        """A lack of probes is reported once for the binary, and not for each function."""
        return not self.profile.traits.probe_based or bool(binary.probes)

    def path_of(self, recorded: str | None) -> Path | None:
        return self._paths_by_recorded.get(recorded or "")

    def defined_in(self, path: Path) -> DefinitionsByKey:
        return self._read_definitions(self.files.get(path, {}).items())

    def included_in(self, path: Path) -> DefinitionsByKey:
        """The sampled functions that are defined in other files, and have code in `path`.

        Such code is an `#include` inside a function, or a default member initializer.
        """
        found: DefinitionsByKey = {}
        for binary, recorded in self.files.get(path, {}).items():
            symbols_by_file: dict[str, set[str]] = {}
            with self.reading(binary):
                assert binary.dwarf
                for unit in binary.dwarf.units_naming(recorded):
                    includers = self._includers_in(binary.dwarf, unit)
                    for each in (d for file in recorded for d in includers.get(file, ())):
                        symbols_by_file.setdefault(each.file, set()).add(each.symbol)
            for file, symbols in symbols_by_file.items():
                keys = {key for symbol in symbols for key in keys_of(symbol, self.profile)}
                definitions = self._read_definitions([(binary, {file})])
                found |= {key: definitions[key] for key in keys & definitions.keys()}
        return found

    def blocks(self, record: Function) -> Mapping[Location, int]:
        """A record's samples by basic block of the source.

        Flow-sensitive discriminators count each copy of an unrolled or duplicated block on its own.
        They are added up, as by `llvm-profdata --fs-discriminator-pass=Base`.
        """
        if not self._is_flow_sensitive:
            return record.lines
        blocks: Counter[Location] = Counter()
        for location, count in record.lines.items():
            blocks[location & ~_COPY_BITS] += count
        return blocks

    @cached_property
    def all_definitions(self) -> DefinitionsByKey:
        """This decodes every compile unit, so use it only when `defined_in` cannot answer."""
        return self._read_definitions((binary, None) for binary in self.pairing.binaries)

    def profile_names(self, key: str) -> Iterator[str]:
        """The profile's names that have this key."""
        if key in self.profile.names:
            yield key
        yield from self._suffixed_names.get(key, ())

    def is_named(self, key: str) -> bool:
        return any(self.profile_names(key))

    def key_for(self, definition: Definition) -> str:
        """The key that the profile would have for a function."""
        key = key_of(definition.declaration.symbol)
        return str(hash_of(key)) if self.profile.has_hashed_names else key

    def rename(self, new_keys: Mapping[str, str]) -> None:
        names = {name: new for old, new in new_keys.items() for name in self.profile_names(old)}
        self.profile = self.profile.with_names(names)
        self.renamed.update(new_keys.values())
        del self._suffixed_names
        self.unknown_roots -= new_keys.keys()

    @cached_property
    def unknown_roots(self) -> set[str]:
        """The keys of top-level records that no binary knows. The cheapest look-ups come first."""
        if not self.pairing.binaries:
            return set()
        unknown = {key_of(name) for name in self.profile.roots} - self.symbols.keys()
        unknown = {key for key in unknown if not self.has_probes_of(key)}
        return unknown and unknown - self.all_definitions.keys()

    def can_find_calls_to(self, key: str) -> bool:
        """Not if it has code but no symbol, nor if it is only a call target and may be anywhere."""
        if key in self.symbols:
            return True
        has_record = bool(self.profile.mentioning(self.profile_names(key)))
        return has_record and not any(
            d.declaration.ranges for d in self.all_definitions.get(key, ())
        )

    @cached_property
    def lists_unsampled_code(self) -> bool:
        """Whether the profile gives a function's other lines a count of 0, as llvm-profgen does."""
        some = self.profile.mentioning(sorted(self.profile.roots)[:_RECORDS_TO_INSPECT])
        return any(0 in record.lines.values() for record in with_inlinees(some.values()))

    def candidates(
        self, name: str, caller: str | None, in_file: DefinitionsByKey
    ) -> list[Definition]:
        """The functions that a profile's `name` may mean, when `caller` calls it.

        `in_file` is a result of `defined_in`. It settles names that can have only one definition.
        """
        key = key_of(name)
        found = in_file.get(key, [])
        if len(found) == 1 and self._is_unique(found[0].declaration.symbol, key):
            return found
        found = self.all_definitions.get(key, [])
        if len(found) > 1 and caller:
            # A static function is called only from its own compile unit.
            callers = self.all_definitions.get(key_of(caller), ())
            units = set().union(*(definition.compile_units for definition in callers))
            found = [each for each in found if each.compile_units & units] or found
        return found

    def display_name(self, name: str) -> str:
        """A profile's name, demangled. An MD5 is looked up in the binaries first."""
        if is_hashed(name):
            if symbol := self.symbols.get(name):
                return display_name(key_of(symbol))
            if definitions := self.all_definitions.get(name):
                return definitions[0].display_name
            return f"function with MD5 {name}"
        return display_name(key_of(name))

    @cached_property
    def symbols(self) -> dict[str, str]:
        """The binaries' symbol tables, by key."""
        symbols: dict[str, str] = {}
        for binary in self.pairing.binaries:
            with self.reading(binary):
                symbols |= symbols_by_key(binary, self.profile)
        return symbols

    def has_probes_of(self, key: str) -> bool:
        """A function that was optimised away has no symbol or line, but keeps its descriptor."""
        return self.profile.traits.probe_based and any(
            binary.probes and binary.probes.descriptor(hash_of(key))
            for binary in self.pairing.binaries
        )

    def is_in_symbol_list(self, symbol: str) -> bool:
        """Whether the profile lists `symbol` as a function of the binary that was profiled."""
        return plain_symbol(symbol) in self._symbol_list

    def _is_unique(self, symbol: str, key: str) -> bool:
        """Whether the linker allows no other function with this key."""
        if len(self.pairing.binaries) > 1:
            return False
        return symbol == "main" or UNIQUE_SUFFIX in key or not _MAYBE_INTERNAL.search(symbol)

    def _includers_in(self, dwarf: Dwarf, unit: Unit) -> dict[str, list[Declaration]]:
        """A unit's sampled functions, by each file besides their own in which they have code."""
        if unit not in self._includers:
            includers: dict[str, list[Declaration]] = {}
            for each in dwarf.functions_of_unit(unit):
                if any(map(self.is_named, keys_of(each.symbol, self.profile))):
                    for file in {place.file for place in dwarf.places_in(unit, each)} - {each.file}:
                        includers.setdefault(file, []).append(each)
            self._includers[unit] = includers
        return self._includers[unit]

    def _read_definitions(
        self, wanted: Iterable[tuple[Binary, set[str] | None]]
    ) -> DefinitionsByKey:
        """`wanted` gives the recorded paths to read in each binary, or None for all."""
        definitions: DefinitionsByKey = {}
        for binary, paths in wanted:
            with self.reading(binary):
                if dwarf := binary.dwarf:
                    for found in dwarf.functions() if paths is None else dwarf.functions_in(paths):
                        definition = self._definition_of(Subprogram(binary, dwarf, found))
                        names = found.symbol, *self._unrecorded_symbols(binary, found)
                        for key in (k for name in names for k in keys_of(name, self.profile)):
                            if definition not in (same_key := definitions.setdefault(key, [])):
                                same_key.append(definition)
        return definitions

    def _unrecorded_symbols(self, binary: Binary, declaration: Declaration) -> list[str]:
        """GCC gives a static C++ function no linkage name, so find its symbols by address."""
        if declaration.linkage_name or not declaration.name:
            return []
        if binary not in self._mangled_symbols:
            mangled = {s.address: s.name for s in binary.symbols if s.name.startswith("_Z")}
            self._mangled_symbols[binary] = mangled
        symbols = (self._mangled_symbols[binary].get(start, "") for start, _ in declaration.ranges)
        name = declaration.name.partition("<")[0]
        return [symbol for symbol in symbols if f"{len(name)}{name}" in symbol]

    def _definition_of(self, subprogram: Subprogram) -> Definition:
        """Subprograms of one file, line and name share a `Definition`. So do their clones."""
        declaration = subprogram.declaration
        path = self.path_of(declaration.file)
        symbol = plain_symbol(declaration.symbol)
        identity = (path or declaration.file, declaration.decl_line, symbol)
        definition = self._definitions.setdefault(identity, Definition(path))
        if subprogram not in definition.subprograms:
            definition.subprograms.append(subprogram)
        return definition

    @cached_property
    def _is_flow_sensitive(self) -> bool:
        """Only extbinary profiles have a flag for it. llvm-profgen goes by the same symbol."""
        for binary in self.pairing.binaries:
            with self.reading(binary):
                if binary.mentions(_FLOW_SENSITIVE_MARK):
                    return True
        return self.profile.traits.flow_sensitive

    @cached_property
    def _symbol_list(self) -> set[str]:
        return set(map(plain_symbol, self.profile.symbols))

    @cached_property
    def _suffixed_names(self) -> dict[str, list[str]]:
        """The profile's names that differ from their keys, by key."""
        suffixed: dict[str, list[str]] = {}
        for name in self.profile.names:
            if "." in name and (key := key_of(name)) != name:
                suffixed.setdefault(key, []).append(name)
        return suffixed

    @cached_property
    def _paths_by_recorded(self) -> dict[str, Path]:
        return {
            recorded: path
            for path, by_binary in self.files.items()
            for recorded in set().union(*by_binary.values())
        }
