"""The .proflens file: a ZIP archive of JSON. docs/formats/saved.md specifies it."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from profcore.compare.columns import Columns, check_numbers, from_json
from profcore.compare.figures import FUNCTION_FIGURES, LINE_FIGURES, Figure, column_of
from profcore.compare.matching import MOST_RENAME_CANDIDATES, code_lines, earlier_path
from profcore.compare.side import Details, FileFigures, FileNotes, Roots, Summary, Totals
from profcore.errors import (
    MalformedFile,
    TruncatedFile,
    UnknownFormat,
    UnsupportedVersion,
    with_error_path,
)
from profcore.kinds.formats import KindName
from profcore.place.base import Stack, StackFrame
from profcore.problems import Problem
from profcore.report.serialize import ALWAYS, to_json
from profcore.wire.compression import inflate
from profcore.wire.files import InputFile
from profcore.wire.limits import MAX_DECOMPRESSED_BYTES, check_limit

VERSION = 1
_INDEX = "index.json"
_SAVE_AGAIN = "Save it again, or fetch it again."
_COMPARED = {"line", "name", "heap", *(each.key for each in LINE_FIGURES + FUNCTION_FIGURES)}
_FRAMES = tuple[tuple[str, Path | None, int | None], ...]


@dataclass(frozen=True)
class _Index:
    summary: Summary
    totals: Totals
    files: tuple[Path, ...] = field(default=(), metadata=ALWAYS)


@dataclass(frozen=True)
class PackedFile:
    path: Path
    figures: bytes
    details: bytes
    calls: int
    count: int
    problems: tuple[Problem, ...]


def pack_file(file: FileFigures) -> PackedFile:
    figures, details = to_json(file.notes, file.roots.name_of), dict[str, Any](text=file.text)
    for name, columns in (("lines", file.lines), ("functions", file.functions)):
        figures[name] = {key: values for key, values in columns.items() if key in _COMPARED}
        details[name] = {key: values for key, values in columns.items() if key not in _COMPARED}
    calls, counts = file.functions.get("calls", ()), file.lines.get("count", ())
    totals = sum(filter(None, calls)), sum(filter(None, counts))
    return PackedFile(file.path, _pack(figures), _pack(details), *totals, file.notes.problems)


def pack_stacks(stacks: Sequence[Stack], roots: Roots) -> bytes:
    frames: dict[StackFrame, int] = {}
    columns = {key: [getattr(stack, key) for stack in stacks] for key in Stack._fields}
    columns["frames"] = [[frames.setdefault(f, len(frames)) for f in s.frames] for s in stacks]
    table = [(frame.name, frame.path, frame.line) for frame in frames]
    return _pack({"frames": to_json(table, roots.name_of), "stacks": columns})


def pack_archive(
    summary: Summary,
    totals: Totals,
    files: Sequence[PackedFile],
    stacks: Mapping[KindName, bytes],
    roots: Roots,
) -> bytes:
    """Members are compressed one by one beforehand, so that several processes can share that."""
    index = to_json(_Index(summary, totals, tuple(file.path for file in files)), roots.name_of)
    members = {
        _INDEX: json.dumps({"format": "proflens", "version": VERSION, **index}, indent=1).encode(),
        **{_member("figures", number): file.figures for number, file in enumerate(files)},
        **{_member("details", number): file.details for number, file in enumerate(files)},
        **{_member("stacks", kind): data for kind, data in stacks.items()},
    }
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data)  # With no date, equal figures give equal bytes.
    return stream.getvalue()


def _pack(value: object) -> bytes:
    text = json.dumps(value, separators=(",", ":"), check_circular=False)
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def _member(folder: str, name: int | KindName) -> str:
    return f"{folder}/{name}.json.gz"


class SavedFile:
    """Implements `Side`. Opening reads only the index."""

    def __init__(self, path: Path, roots: Roots, data: bytes | None = None) -> None:
        """`data` stands in for the file's contents."""
        self.path, self.roots = path, roots
        self._stream: Any = _Stream(InputFile.at(path)) if data is None else io.BytesIO(data)
        with self._reading():
            starts_as_zip = self._stream.read(2) == b"PK"
            try:
                self._archive = ZipFile(self._stream)
            except BadZipFile:
                if starts_as_zip:
                    raise TruncatedFile("it is cut short, or its end is damaged") from None
                raise UnknownFormat("not a file that `proflens save` wrote") from None
            fields = json.loads(self._read(_INDEX))
            if not isinstance(fields, dict) or fields.get("format") != "proflens":
                raise UnknownFormat("not a file that `proflens save` wrote")
            if fields.get("version") != VERSION:
                message = f"it has version {fields.get('version')!r:.20}, and we read {VERSION}"
                raise UnsupportedVersion(message, remedy="Update proflens.")
            index: _Index = from_json(_Index, fields, roots.path_of)
        self.version: int = fields["version"]
        self.summary, self.totals = index.summary, index.totals
        self._code_lines = lru_cache(MOST_RENAME_CANDIDATES)(
            lambda p: code_lines(self.file(p).text)
        )
        self.paths = {path: number for number, path in enumerate(index.files)}

    def file(self, path: Path) -> FileFigures:
        number = self.paths[path]
        with self._reading():
            fields = self._unpack(_member("figures", number))
            notes = from_json(FileNotes, fields, self.roots.path_of)
            lines = _checked(fields["lines"], LINE_FIGURES)
            functions = _checked(fields["functions"], FUNCTION_FIGURES)
            if functions and not {*map(type, functions["name"])} <= {str}:
                raise MalformedFile("a function has no name")

        def read_details() -> Details:
            with self._reading():
                details = self._unpack(_member("details", number))
                _check_lengths(details["lines"] | lines)
                _check_lengths(details["functions"] | functions)
                text = from_json(str, details["text"], Path)
                return Details(text, details["lines"], details["functions"])

        thresholds = self.summary.thresholds
        return FileFigures(
            path, self.roots, notes, lines, functions, read_details, thresholds, self.path
        )

    def stacks(self, kind: KindName) -> Iterator[Stack]:
        if kind not in self._stack_kinds:
            return iter(())
        with self._reading():
            return iter(_read_stacks(self._unpack(_member("stacks", kind)), self.roots))

    def earlier_path(self, path: Path, text: str, missing: Collection[Path]) -> Path | None:
        """Which of its `missing` files is now `path`."""
        return earlier_path(path, text, missing, self._code_lines)

    def load_all(self) -> None:
        """Read the whole file at once, and check every member's checksum. None is unpacked."""
        members = [_member(part, n) for n in self.paths.values() for part in ("figures", "details")]
        with self._reading():
            self._stream.seek(0)
            self._archive = ZipFile(io.BytesIO(self._stream.read()))
            for name in members + [_member("stacks", kind) for kind in self._stack_kinds]:
                self._read(name)

    @property
    def _stack_kinds(self) -> list[KindName]:
        return [kind for kind in self.summary.kinds if kind != "instr"]

    def _read(self, name: str) -> bytes:
        size = self._archive.getinfo(name).file_size
        check_limit(size, MAX_DECOMPRESSED_BYTES, f"the size of {name}")
        return self._archive.read(name)

    def _unpack(self, name: str) -> Any:
        packed = self._read(name)
        size = int.from_bytes(packed[-4:], "little")  # A gzip file ends with it.
        return json.loads(inflate(packed, size, name, is_gzip=True))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """zipfile and json each have their own errors for damaged input."""
        with with_error_path(self.path):
            try:
                yield
            except (MalformedFile, UnknownFormat) as error:
                error.remedy = error.remedy or _SAVE_AGAIN
                raise
            except (
                BadZipFile, zlib.error, OSError, EOFError, RuntimeError,
                ValueError, LookupError, TypeError, AttributeError,
            ) as error:  # fmt: skip
                raise MalformedFile(f"it is damaged: {error}", remedy=_SAVE_AGAIN) from None


def _read_stacks(fields: dict[str, Any], roots: Roots) -> list[Stack]:
    frames = [StackFrame(*frame) for frame in from_json(_FRAMES, fields["frames"], roots.path_of)]
    columns = {key: values for key, values in fields["stacks"].items() if key in Stack._fields}
    chains = [tuple([frames[index] for index in chain]) for chain in columns.pop("frames")]
    for key, values in columns.items():
        check_numbers(values, key)
    if None in columns["weight"]:
        raise MalformedFile("a stack has no weight")
    rows = zip(chains, *columns.values(), strict=True)
    return [Stack(**dict(zip(("frames", *columns), row, strict=True))) for row in rows]


def _checked(columns: Columns, figures: Iterable[Figure]) -> Columns:
    _check_lengths(columns)
    if not all(columns.get("line", ())):
        raise MalformedFile("an entry has no line")
    check_numbers(columns.get("line", ()), "line")
    for figure in figures:
        check_numbers(column_of(columns, figure) or (), figure.key)
    return columns


def _check_lengths(columns: Columns) -> None:
    for key, values in columns.items():
        if not isinstance(values, list) or len(values) != len(columns["line"]):
            raise MalformedFile(f"the column `{key}` does not have one value for each entry")


class _Stream(io.RawIOBase):
    """What zipfile reads from. It holds no handle, and notices when the file is replaced."""

    def __init__(self, file: InputFile) -> None:
        self._file, self._offset = file, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        offset += (0, self._offset, self._file.size)[whence]
        if offset < 0:
            raise OSError("an offset lies before the start of the file")
        self._offset = offset
        return offset

    def read(self, size: int = -1) -> bytes:
        left = max(0, self._file.size - self._offset)
        size = left if size < 0 else min(size, left)
        self._offset += size
        return self._file.read(self._offset - size, size) if size else b""
