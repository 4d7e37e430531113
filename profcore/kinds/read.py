"""Read a profile of any kind and format."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from profcore.binary.locate import BinaryFinder, Places
from profcore.errors import with_error_path
from profcore.kinds.formats import KindName, ProfileInfo, format_of, identify
from profcore.problems import Problem
from profcore.wire.files import InputFile, StrPath

if TYPE_CHECKING:
    from profcore.heap.model import HeapProfile
    from profcore.instr.profile import InstrProfile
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
    problems: tuple[Problem, ...] = ()  # What a merge or a conversion left out or assumed.
    places: Places = field(default=Places(), repr=False)  # Where its binaries may be.

    @classmethod
    def of(cls, info: ProfileInfo, parts: Mapping[KindName, Any], **rest: Any) -> Profile:
        return cls(info, **{str(kind): part for kind, part in parts.items()}, **rest)

    def part(self, kind: KindName) -> Any:
        return getattr(self, kind)


def read(
    path: StrPath,
    binaries: Iterable[StrPath] = (),
    search_roots: Iterable[StrPath] = (),
    *,
    event: str | None = None,
) -> Profile:
    """Read a profile, whose kind and format are told from its bytes.

    Raw heap profiles and correlated raw profiles need the binary that wrote them. It is found by
    build id: among `binaries`, beside the file, and anywhere under `search_roots`.

    A perf recording needs its binaries too. It is converted to a sample profile of `event`, by
    default its first.

    Raises a ProfileError that names the file. Records are decoded on demand, so using the result
    may raise one too.
    """
    file = InputFile.at(path)
    places = Places.around([os.fspath(path)], binaries, search_roots)
    return read_known(file, identify(file), BinaryFinder(places), event=event)


def read_known(
    file: InputFile,
    info: ProfileInfo,
    finder: BinaryFinder,
    cores: int = 1,
    event: str | None = None,
) -> Profile:
    parts = {}
    with with_error_path(file.path):
        for kind in info.kinds:
            format = format_of(info, kind)
            parts[kind] = (
                format.raw.read(file, finder, cores, event) if format.is_raw else format.read(file)
            )
    problems = tuple(parts["sample"].problems) if "sample" in parts else ()
    return Profile.of(info, parts, problems=problems, places=finder.places)
