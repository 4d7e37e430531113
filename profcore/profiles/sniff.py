"""Tell what a file is from its bytes."""

from __future__ import annotations

from typing import Literal, NamedTuple

from profcore.errors import EmptyFile, UnknownFormat, with_error_path
from profcore.instr.sniff import sniff as sniff_instr
from profcore.wire.files import InputFile
from profcore.wire.indexed import MAGIC, parse_header

HEAD_SIZE = 1 << 16

Kind = Literal["instr", "heap", "sample"]
KIND_NAMES: dict[Kind, str] = {"instr": "counts", "heap": "heap data", "sample": "samples"}


class ProfileInfo(NamedTuple):
    """Only an indexed file can have two kinds: counts and heap data."""

    kinds: tuple[Kind, ...]
    format: str  # raw, indexed, text, yaml, binary, compact, extbinary or gcc.
    version: int | None


def sniff(file: InputFile) -> ProfileInfo | None:
    """None for a file that is no profile. A known format in an unknown version is an error."""
    if not file.size:
        raise EmptyFile("the file is empty: the process wrote nothing", file.path)
    head = file.head(HEAD_SIZE)
    with with_error_path(file.path):
        if head.startswith(MAGIC):
            return _sniff_indexed(file, head)
        if found := sniff_instr(head):
            return ProfileInfo(("instr",), *found)
        from profcore.heap.sniff import sniff as sniff_heap
        from profcore.sample.sniff import sniff as sniff_sample

        if found := sniff_heap(head):
            return ProfileInfo(("heap",), *found)
        if found := sniff_sample(head):
            return ProfileInfo(("sample",), *found)
    return None


def identify(file: InputFile) -> ProfileInfo:
    """For a file that has to be a profile."""
    if info := sniff(file):
        return info
    raise UnknownFormat(
        "not a profile in any format that we know",
        file.path,
        remedy="Check the path. docs/formats.md lists the formats.",
    )


def _sniff_indexed(file: InputFile, head: bytes) -> ProfileInfo:
    header = parse_header(head)
    if not header.has_heap:
        return ProfileInfo(("instr",), "indexed", header.version)
    has_counts = any(file.read(header.table + 8, 8, "the number of functions"))
    return ProfileInfo(("instr", "heap") if has_counts else ("heap",), "indexed", header.version)
