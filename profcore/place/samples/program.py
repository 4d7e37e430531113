"""Which source function a profile's name means. Profiles record no files."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from profcore.binary.demangle import display_name
from profcore.errors import FileChanged, ProfileError, with_error_path
from profcore.place.base import Pairing, Sources
from profcore.problems import Problem
from profcore.sample.names import UNIQUE_SUFFIX, canonical, is_hashed
from profcore.sample.profile import SampleProfile
from profcore.wire.names import guid_of

if TYPE_CHECKING:
    from profcore.binary import Binary
    from profcore.binary.dwarf import Declaration, Dwarf

# Signs of internal linkage in a mangled name. A false sign costs only time.
_MAYBE_INTERNAL = re.compile(r"^(?!_Z)|^_ZZ|L\d|_GLOBAL__N|\$_")


class Build(NamedTuple):
    """A function as one binary knows it."""

    binary: Binary
    dwarf: Dwarf
    declaration: Declaration


@dataclass(eq=False, slots=True)
class Definition:
    """One function, or one instantiation, however many binaries and units hold it."""

    path: Path | None
    builds: list[Build] = field(default_factory=list)

    @property
    def declaration(self) -> Declaration:
        return self.builds[0].declaration

    @property
    def units(self) -> set[tuple[Binary, str]]:
        return {(build.binary, unit) for build in self.builds for unit in build.declaration.units}


Definitions = dict[str, list[Definition]]  # By key.


def keys_of(symbol: str, profile: SampleProfile) -> list[str]:
    """The keys by which `profile` may know a binary's symbol."""
    keys = [symbol]
    if "." in symbol:
        keys = [canonical(symbol, keep_unique=True)]
        if UNIQUE_SUFFIX in symbol and not profile.has_unique_suffixes:
            keys.append(canonical(symbol, keep_unique=False))
    if profile.has_hashed_names:
        keys += [str(guid_of(key)) for key in keys]
    return keys


def key_of(name: str) -> str:
    """A profile's name without the suffixes that optimisation adds."""
    return canonical(name, keep_unique=True) if "." in name else name


def symbols_by_key(binary: Binary, profile: SampleProfile) -> dict[str, str]:
    return {key: s.name for s in binary.symbols for key in keys_of(s.name, profile)}


class Program:
    """A profile's view of its binaries. Damage in one is noted, and the others still serve."""

    def __init__(self, pairing: Pairing[SampleProfile], sources: Sources) -> None:
        self.pairing = pairing
        self.profile = pairing.profile
        self.sources = sources
        self.failures: dict[Binary, Problem] = {}
        self._known: dict[tuple[Path | str, int, str], Definition] = {}

    @cached_property
    def files(self) -> dict[Path, dict[Binary, set[str]]]:
        """How each binary spells the path of each located file."""
        files: dict[Path, dict[Binary, set[str]]] = {}
        for binary in self.pairing.binaries:
            with self.sparing(binary):
                for recorded in binary.dwarf.source_files() if binary.dwarf else ():
                    if path := self.sources.locate(recorded):
                        files.setdefault(path, {}).setdefault(binary, set()).add(recorded)
        return files

    def path_of(self, recorded: str | None) -> Path | None:
        return self._paths.get(recorded or "")

    def defined_in(self, path: Path) -> Definitions:
        return self._definitions(self.files.get(path, {}).items())

    def names_for(self, key: str) -> Iterator[str]:
        """The profile's names that have this key."""
        if key in self.profile.names:
            yield key
        yield from self._suffixed.get(key, ())

    def candidates(self, key: str, local: Definitions, caller: str | None) -> list[Definition]:
        """The functions that a record may describe. `local` has those of one file under `key`."""
        found = local.get(key, [])
        if len(found) == 1 and self._is_unique(found[0].declaration.symbol, key):
            return found
        rivals = self.everywhere.get(key, [])
        if len(rivals) > 1 and caller:
            # A static function is called only from its own unit.
            units = set().union(*(d.units for d in self.everywhere.get(key_of(caller), ())))
            rivals = [rival for rival in rivals if rival.units & units] or rivals
        return rivals

    def readable(self, name: str) -> str:
        if is_hashed(name):
            if symbol := self.symbols.get(name):
                return display_name(symbol)
            if definitions := self.everywhere.get(name):
                return display_name(definitions[0].declaration.symbol)
            return f"function with MD5 {name}"
        return display_name(name)

    @cached_property
    def symbols(self) -> dict[str, str]:
        symbols: dict[str, str] = {}
        for binary in self.pairing.binaries:
            with self.sparing(binary):
                symbols |= symbols_by_key(binary, self.profile)
        return symbols

    @cached_property
    def listed(self) -> set[str]:
        """The profile's symbol list, without suffixes."""
        return {canonical(symbol, keep_unique=False) for symbol in self.profile.symbols}

    @cached_property
    def everywhere(self) -> Definitions:
        """Decodes every unit, so it is asked only when one file cannot answer."""
        return self._definitions((binary, None) for binary in self.pairing.binaries)

    @contextmanager
    def sparing(self, binary: Binary) -> Iterator[None]:
        try:
            with with_error_path(binary.path):
                yield
        except FileChanged:
            raise
        except ProfileError as error:
            self.failures.setdefault(binary, error.problem)

    def _is_unique(self, symbol: str, key: str) -> bool:
        if len(self.pairing.binaries) > 1:
            return False
        return symbol == "main" or UNIQUE_SUFFIX in key or not _MAYBE_INTERNAL.search(symbol)

    @cached_property
    def _suffixed(self) -> dict[str, list[str]]:
        suffixed: dict[str, list[str]] = {}
        for name in self.profile.names:
            if "." in name and (key := key_of(name)) != name:
                suffixed.setdefault(key, []).append(name)
        return suffixed

    def _definitions(self, wanted: Iterable[tuple[Binary, set[str] | None]]) -> Definitions:
        definitions: Definitions = {}
        for binary, paths in wanted:
            with self.sparing(binary):
                if dwarf := binary.dwarf:
                    for found in dwarf.functions() if paths is None else dwarf.functions_in(paths):
                        definition = self._definition(Build(binary, dwarf, found))
                        for key in keys_of(found.symbol, self.profile):
                            if definition not in (same_key := definitions.setdefault(key, [])):
                                same_key.append(definition)
        return definitions

    def _definition(self, build: Build) -> Definition:
        declaration = build.declaration
        path = self.path_of(declaration.file)
        symbol = canonical(declaration.symbol, keep_unique=False)
        identity = (path or declaration.file, declaration.decl_line, symbol)
        definition = self._known.setdefault(identity, Definition(path))
        if build not in definition.builds:
            definition.builds.append(build)
        return definition

    @cached_property
    def _paths(self) -> dict[str, Path]:
        return {
            recorded: path
            for path, spellings in self.files.items()
            for recorded in set().union(*spellings.values())
        }
