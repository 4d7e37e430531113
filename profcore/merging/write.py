"""Write a profile of any kind, or counts and heap data in one file."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from profcore.instr.trim import InstrOptions
from profcore.kinds import KINDS
from profcore.kinds.codes import UNUSED_OPTION, WrongOption
from profcore.kinds.formats import KindName
from profcore.kinds.options import WriteOptions
from profcore.kinds.read import Profile
from profcore.problems import Problem
from profcore.wire.atomic import write_atomically
from profcore.wire.bulk import collector_paused
from profcore.wire.files import StrPath

if TYPE_CHECKING:
    from profcore.heap.options import HeapOptions
    from profcore.sample.options import SampleOptions


def write(
    profile: Profile,
    path: StrPath,
    *,
    format: str | None = None,
    for_llvm: int | None = None,
    instr: InstrOptions | None = None,
    heap: HeapOptions | None = None,
    sample: SampleOptions | None = None,
    function: str | None = None,
    no_function: str | None = None,
) -> list[Problem]:
    """Write what `read` or `merge` gave, and return what that lost or assumed.

    The file is replaced all at once: whatever goes wrong, the old one stays whole.

    format: for counts and heap data, "indexed" (the default) or "text", which is YAML for heap
        data. For samples, "extbinary" (the default), "binary" or "text".
    for_llvm: the LLVM release, from 12 to 23, that has to read the file. By default the version
        follows the inputs.
    instr, heap, sample: the options of each kind, such as `InstrOptions(sparse=True)`.
    function, no_function: regular expressions for the functions to keep, and to drop, of counts
        or samples.
    """
    options = WriteOptions(
        format=format,
        for_llvm=for_llvm,
        instr=instr or InstrOptions(),
        heap=heap,
        sample=sample,
        function=function,
        no_function=no_function,
    )
    return write_to(Path(path), profile, options)


def write_to(output: Path | BinaryIO, profile: Profile, options: WriteOptions) -> list[Problem]:
    kinds = profile.info.kinds
    check_options(kinds, options)
    with collector_paused():
        chunks, problems = KINDS[kinds[0]].encode(profile, options)
        if isinstance(output, Path):
            write_atomically(output, chunks)
        else:
            output.writelines(chunks)
    return [*_unused_options(kinds, options), *problems]


def check_options(kinds: Collection[KindName], options: WriteOptions) -> None:
    """Refuse what cannot be done. A merge asks before it begins."""
    for kind in map(KINDS.__getitem__, sorted(kinds)):
        if options.format not in (None, *kind.written_formats):
            remedy = f"Choose one of {', '.join(kind.written_formats)}."
            raise WrongOption(f"{kind.noun} cannot be written as {options.format}", remedy=remedy)
        kind.check_options(options)


def _unused_options(kinds: Collection[KindName], options: WriteOptions) -> Iterator[Problem]:
    for name, kind in KINDS.items():
        given = getattr(options, name)
        if given and name not in kinds and given != type(given)():
            message = f"options for {kind.noun} have no effect: the inputs hold none"
            yield UNUSED_OPTION.problem(None, message)
