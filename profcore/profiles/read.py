"""Read a profile of any kind and format."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING

from profcore.errors import with_error_path
from profcore.problems import Problem
from profcore.profiles.binaries import BinaryFinder, Places
from profcore.profiles.inputs import StrPath
from profcore.profiles.sniff import ProfileInfo, identify
from profcore.wire.files import InputFile

if TYPE_CHECKING:
    from profcore.heap.model import HeapProfile
    from profcore.instr.model import InstrProfile
    from profcore.instr.raw import RawPart
    from profcore.sample.profile import SampleProfile


@dataclass(frozen=True, slots=True)
class Profile:
    """What a file or a merge holds. A kind that it does not hold is None.

    Iterate `instr` for its records; see `heap.contexts` and `sample.functions` for the others.
    """

    info: ProfileInfo
    instr: InstrProfile | None = None
    heap: HeapProfile | None = None
    sample: SampleProfile | None = None
    problems: tuple[Problem, ...] = ()  # What a merge left out or assumed.
    places: Places = field(default=Places(), repr=False)  # Where its binaries may be.


def read(
    path: StrPath, binaries: Iterable[StrPath] = (), search_roots: Iterable[StrPath] = ()
) -> Profile:
    """Read a profile, whose kind and format are told from its bytes.

    Raw heap profiles and correlated raw profiles need the binary that wrote them. It is found by
    build id: among `binaries`, beside the file, and anywhere under `search_roots`.

    Raises a ProfileError that names the file. Records are decoded on demand, so using the result
    may raise one too.
    """
    file = InputFile.at(path)
    places = Places.around([os.fspath(path)], binaries, search_roots)
    return read_known(file, identify(file), BinaryFinder(places))


def read_known(file: InputFile, info: ProfileInfo, finder: BinaryFinder, cores: int = 1) -> Profile:
    """Each reader is imported here, so that a command pays only for the formats that it meets."""
    with with_error_path(file.path):
        return Profile(
            info,
            _read_instr(file, info.format, finder) if "instr" in info.kinds else None,
            _read_heap(file, info.format, finder, cores) if "heap" in info.kinds else None,
            _read_sample(file) if "sample" in info.kinds else None,
            places=finder.places,
        )


def _read_instr(file: InputFile, format: str, finder: BinaryFinder) -> InstrProfile:
    if format == "raw":
        from profcore.instr.raw.profile import read as read_raw

        return read_raw(file, partial(_correlate, finder))
    if format == "indexed":
        from profcore.instr import indexed

        return indexed.read(file)
    from profcore.instr import text

    return text.read(file)


def _correlate(finder: BinaryFinder, part: RawPart) -> RawPart:
    from profcore.symbolize.correlate import correlate

    for binary in finder.modules(part.binary_ids):
        # With no build id to go by, we take the user's word.
        if binary.build_id in part.binary_ids or not (binary.build_id and part.binary_ids):
            return correlate(part, binary)
    raise part.binary_needed()


def _read_heap(file: InputFile, format: str, finder: BinaryFinder, cores: int) -> HeapProfile:
    if format == "raw":
        from profcore.heap import raw
        from profcore.symbolize.heap import symbolize

        run = raw.read(file)
        return symbolize([run], finder.modules(run.build_ids), cores)
    if format == "indexed":
        from profcore.heap import indexed

        return indexed.read(file)
    from profcore.heap import yaml

    return yaml.read(file)


def _read_sample(file: InputFile) -> SampleProfile:
    from profcore.sample import formats

    return formats.read(file)
