"""The table of file formats, and how to tell a file's format from its first bytes."""

from __future__ import annotations

from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from profcore.errors import EmptyFile, UnknownFormat, with_error_path
from profcore.wire.files import InputFile
from profcore.wire.indexed import MAGIC, parse_header
from profcore.wire.text import decode_text

if TYPE_CHECKING:
    from profcore.kinds.raw import RawFormat

HEAD_SIZE = 1 << 16

KindName = Literal["instr", "heap", "sample"]


class Format(NamedTuple):
    """Modules are named, not imported, so that a command loads only the formats that it meets."""

    kind: KindName
    name: str
    sniffer: str  # A module whose `sniff(head)` returns a format's name and version, or None.
    reader: str  # A module with `read(file)`. For a raw format, one whose `FORMAT` is a RawFormat.
    seconds_per_mb: float  # The rough cost of merging it, by which work is shared among cores.
    is_raw: bool = False  # It is the record of one run, and means little without the binary.
    is_text: bool = False

    @property
    def raw(self) -> RawFormat[Any, Any]:
        raw: RawFormat[Any, Any] = _module(self.reader).FORMAT
        return raw

    def read(self, file: InputFile) -> Any:
        return _module(self.reader).read(file)


# Sniffers are tried in this order.
FORMATS = (
    Format("instr", "raw", "instr.sniff", "kinds.raw_counts", 0.025, is_raw=True),
    Format("instr", "indexed", "instr.sniff", "instr.indexed", 0.0025),
    Format("instr", "text", "instr.sniff", "instr.text", 0.15, is_text=True),
    Format("sample", "perf", "perf.sniff", "kinds.raw_perf", 0.1, is_raw=True),
    Format("heap", "raw", "heap.sniff", "kinds.raw_heap", 0.3, is_raw=True),
    Format("heap", "indexed", "heap.sniff", "heap.indexed", 0.3),
    Format("heap", "yaml", "heap.sniff", "heap.yaml", 0.15, is_text=True),
    Format("sample", "extbinary", "sample.sniff", "sample.formats", 0.5),
    Format("sample", "binary", "sample.sniff", "sample.formats", 0.15),
    Format("sample", "compact", "sample.sniff", "sample.formats", 0.15),
    Format("sample", "gcc", "sample.sniff", "sample.formats", 0.15),
    Format("sample", "text", "sample.sniff", "sample.formats", 0.15, is_text=True),
)
_BY_NAME = {(each.kind, each.name): each for each in FORMATS}
_SNIFFERS = {each.sniffer: each.kind for each in FORMATS}


class ProfileInfo(NamedTuple):
    """Only an indexed file can have two kinds: counts and heap data."""

    kinds: tuple[KindName, ...]
    format: str
    version: int | None


def format_of(info: ProfileInfo, kind: KindName | None = None) -> Format:
    """The format in which a file holds `kind`, by default its first."""
    return _BY_NAME[kind or info.kinds[0], info.format]


def _empty(path: Path) -> EmptyFile:
    """What leaves a file empty depends on what writes it, which only its name still tells."""
    if "memprof" in path.name and not path.name.endswith("data"):
        remedy = "Let the program exit normally: a heap profile is written only then."
    elif path.suffix == ".profraw":
        remedy = ""
    else:
        remedy = "See what the tool that writes it printed, and make it again."
    return EmptyFile("the file is empty: the process wrote nothing", path, remedy=remedy)


def sniff(file: InputFile, *, expected: bool = True) -> ProfileInfo | None:
    """None for a file that is no profile. A known format in an unknown version is an error.

    A program's output can look like the format `text`, which has no magic number. So in a file
    that is not `expected` to be a profile, the sniffer's `has_landmark` must agree too.
    """
    if not file.size:
        raise _empty(file.path)
    head = file.head(HEAD_SIZE)
    with with_error_path(file.path):
        if head.startswith(MAGIC):
            return _sniff_indexed(file, head)
        for sniffer, kind in _SNIFFERS.items():
            if found := _module(sniffer).sniff(head):
                is_doubtful = found[0] == "text" and not expected
                if not is_doubtful or _module(sniffer).has_landmark(
                    decode_text(head, partial=True)
                ):
                    return ProfileInfo((kind,), *found)
    return None


def identify(file: InputFile, *, expected: bool = True) -> ProfileInfo:
    """Like `sniff`, but a file that is no profile is an error."""
    if info := sniff(file, expected=expected):
        return info
    raise UnknownFormat(
        "not a profile in any format that we know",
        file.path,
        remedy="Check the path. docs/formats.md lists the formats.",
    )


@cache
def _module(name: str) -> ModuleType:
    return import_module(f"profcore.{name}")


def _sniff_indexed(file: InputFile, head: bytes) -> ProfileInfo:
    header = parse_header(head)
    if not header.has_heap:
        return ProfileInfo(("instr",), "indexed", header.version)
    has_counts = any(file.read(header.table + 8, 8, "the number of functions"))
    return ProfileInfo(("instr", "heap") if has_counts else ("heap",), "indexed", header.version)
