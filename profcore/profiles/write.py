"""Write a profile of any kind, or counts and heap data in one file."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from profcore.instr.trim import InstrOptions, trim
from profcore.problems import Problem
from profcore.profiles import codes
from profcore.profiles.binaries import BinaryFinder
from profcore.profiles.inputs import StrPath
from profcore.profiles.options import WriteOptions
from profcore.profiles.read import Profile
from profcore.profiles.sniff import KIND_NAMES, Kind
from profcore.wire.atomic import Chunk, write_atomically
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.heap.options import HeapOptions
    from profcore.instr.model import InstrProfile
    from profcore.sample.options import SampleOptions

Encoded = tuple[Iterable[Chunk], list[Problem]]

# llvm-profdata writes an indexed file for --binary and --extbinary alike.
_FORMATS: dict[Kind, tuple[str, ...]] = {
    "instr": ("indexed", "text", "binary", "extbinary"),
    "heap": ("indexed", "yaml", "text", "binary", "extbinary"),
    "sample": ("extbinary", "binary", "text"),
}
# The MemProf versions that LLVM reads, from each release on.
_HEAP_VERSIONS = {16: range(1), 19: range(4), 20: range(2, 4), 21: range(2, 5)}


def write(
    profile: Profile,
    path: StrPath,
    *,
    format: str | None = None,
    for_llvm: int | None = None,
    instr: InstrOptions | None = None,
    heap: HeapOptions | None = None,
    sample: SampleOptions | None = None,
) -> list[Problem]:
    """Write what `read` or `merge` gave, and return what that lost or assumed.

    The file is replaced all at once: whatever goes wrong, the old one stays whole.

    format: for counts and heap data, "indexed" (the default) or "text", which is YAML for heap
        data. For samples, "extbinary" (the default), "binary" or "text".
    for_llvm: the LLVM release, from 12 to 23, that has to read the file. By default the version
        follows the inputs.
    instr, heap, sample: the options of each kind, such as `InstrOptions(sparse=True)`.
    """
    options = WriteOptions(
        format=format,
        for_llvm=for_llvm,
        instr=instr or InstrOptions(),
        heap=heap,
        sample=sample,
    )
    return write_to(Path(path), profile, options)


def write_to(output: Path | BinaryIO, profile: Profile, options: WriteOptions) -> list[Problem]:
    check_options(profile.info.kinds, options)
    with collector_paused():
        chunks, problems = _encode(profile, options)
        if isinstance(output, Path):
            write_atomically(output, chunks)
        else:
            output.writelines(chunks)
    return [*_unused_options(profile.info.kinds, options), *problems]


def check_options(kinds: Collection[Kind], options: WriteOptions) -> None:
    """Refuse what cannot be done. A merge asks before it begins."""
    sample = options.sample
    picks_functions = sample and (sample.renames or sample.only_functions or sample.skip_functions)
    for kind in sorted(kinds):
        if options.format not in (None, *_FORMATS[kind]):
            remedy = f"Choose one of {', '.join(_FORMATS[kind])}."
            cause = f"{KIND_NAMES[kind]} cannot be written as {options.format}"
            raise codes.WrongOption(cause, remedy=remedy)
        if kind != "sample" and picks_functions:
            raise codes.WrongOption(
                "--remapping-file, --function and --no-function are supported only for samples"
            )
    if "heap" in kinds and options.for_llvm and options.for_llvm < min(_HEAP_VERSIONS):
        raise codes.WrongOption(f"--for-llvm: LLVM {options.for_llvm} reads no heap data")


def _encode(profile: Profile, options: WriteOptions) -> Encoded:
    if profile.sample is not None:
        from profcore.sample import formats
        from profcore.sample.options import SampleOptions

        chosen = options.sample or SampleOptions()
        return formats.write(profile.sample, options.format or "extbinary", chosen)
    counts = None
    problems: list[Problem] = []
    if profile.instr is not None:
        from profcore.instr.merge import as_merged

        merged, problems = as_merged(profile.instr)
        counts = trim(merged, options.instr)
    encode = _as_text if options.format in ("text", "yaml") else _as_indexed
    chunks, lost = encode(counts, profile, options)
    return chunks, problems + lost


def _as_text(counts: InstrProfile | None, profile: Profile, _: WriteOptions) -> Encoded:
    from profcore.heap.codes import DATA_LOST

    if counts is None:
        from profcore.heap import yaml

        assert profile.heap is not None
        return yaml.write(profile.heap)
    from profcore.instr import text

    chunks, problems = text.write(counts)
    if profile.heap is not None:
        message = "text cannot hold both counts and heap data, so the heap data is left out"
        problems.append(DATA_LOST.problem(None, message, remedy="Write an indexed file."))
    return chunks, problems


def _as_indexed(counts: InstrProfile | None, profile: Profile, options: WriteOptions) -> Encoded:
    from profcore.instr import indexed, versions

    section, minimum = None, 0
    problems: list[Problem] = []
    if profile.heap is not None:
        from profcore.heap.indexed import write as write_heap

        heap, problems = _heap_options(options)
        section, lost = write_heap(profile.heap, heap)
        problems += lost
        # Beside counts, the version is part of their meaning, so raise it no more than we must.
        minimum = heap.container_version if counts is None else versions.RELEASES[15]
    clang_major = None
    if counts is not None and versions.wants_compiler(counts):
        clang_major = BinaryFinder(profile.places).clang_major(counts.binary_ids)
    version, assumed = versions.choose_version(
        counts,
        for_llvm=options.for_llvm,
        previous=options.write_prev_version,
        clang_major=clang_major,
        minimum=minimum,
    )
    chunks, lost = indexed.write(counts, version, section)
    return chunks, problems + assumed + lost


def _heap_options(options: WriteOptions) -> tuple[HeapOptions, list[Problem]]:
    from profcore.heap.options import HeapOptions

    heap = options.heap or HeapOptions()
    wanted, release = heap.memprof_version, options.for_llvm
    if release is None:
        return heap, []
    known = _HEAP_VERSIONS[max(since for since in _HEAP_VERSIONS if since <= release)]
    if wanted in known:
        return heap, []
    nearest = min(known, key=lambda version: abs(version - wanted))
    message = f"LLVM {release} does not read MemProf version {wanted}, so {nearest} is written"
    problem = codes.UNUSED_OPTION.problem(None, message, remedy=f"Use --memprof-version={nearest}.")
    return replace(heap, memprof_version=nearest), [problem]


def _unused_options(kinds: Collection[Kind], options: WriteOptions) -> Iterator[Problem]:
    sample = options.sample
    for kind in KIND_NAMES:
        given = getattr(options, kind)
        if given and kind not in kinds and given != type(given)():
            message = f"options for {KIND_NAMES[kind]} have no effect: the inputs hold none"
            yield codes.UNUSED_OPTION.problem(None, message)
    extensible = options.format in (None, "extbinary")
    if "sample" in kinds and not extensible and sample and (sample.use_md5 or sample.compress):
        message = "--use-md5 and --compress-all-sections have no effect without --extbinary"
        yield codes.UNUSED_OPTION.problem(None, message)
