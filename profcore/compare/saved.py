"""The .proflens file: a ZIP archive of JSON. docs/formats/saved.md specifies it."""

from __future__ import annotations

import gzip
import io
import json
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from profcore.compare.columns import Columns, check_numbers, from_json
from profcore.compare.figures import FUNCTION_FIGURES, LINE_FIGURES, Figure, column_of
from profcore.compare.matching import MOST_RENAME_CANDIDATES, code_lines, earlier_path
from profcore.compare.side import FileFigures, Roots, Summary, Totals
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
from profcore.report.model import SourceState
from profcore.report.serialize import ALWAYS, to_json
from profcore.wire.files import InputFile
from profcore.wire.limits import MAX_DECOMPRESSED_BYTES, check_limit

VERSION = 1
_INDEX = "index.json"
_SAVE_AGAIN = "Save it again, or fetch it again."
_FRAMES = tuple[tuple[str, Path | None, int | None], ...]


@dataclass(frozen=True)
class _Index:
    summary: Summary
    totals: Totals
    files: tuple[Path, ...] = field(default=(), metadata=ALWAYS)


@dataclass(frozen=True)
class _FileNotes:
    source: SourceState | None = None
    incomplete: tuple[KindName, ...] = ()
    problems: tuple[Problem, ...] = ()


@dataclass(frozen=True)
class PackedFile:
    path: Path
    data: bytes
    calls: int
    count: int
    problems: tuple[Problem, ...]


def pack_file(file: FileFigures) -> PackedFile:
    notes = to_json(_FileNotes(file.source, file.incomplete, file.problems), file.roots.name_of)
    data = _pack({**notes, "lines": file.lines, "functions": file.functions, "text": file.text})
    calls, counts = file.functions.get("calls", ()), file.lines.get("count", ())
    totals = sum(filter(None, calls)), sum(filter(None, counts))
    return PackedFile(file.path, data, *totals, file.problems)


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
        **{_file_member(number): file.data for number, file in enumerate(files)},
        **{_stacks_member(kind): data for kind, data in stacks.items()},
    }
    stream = io.BytesIO()
    with ZipFile(stream, "w") as archive:
        for name, data in members.items():
            archive.writestr(ZipInfo(name), data)  # With no date, equal figures give equal bytes.
    return stream.getvalue()


def _pack(value: object) -> bytes:
    text = json.dumps(value, separators=(",", ":"), check_circular=False)
    return gzip.compress(text.encode(), compresslevel=1, mtime=0)


def _file_member(number: int) -> str:
    return f"files/{number}.json.gz"


def _stacks_member(kind: KindName) -> str:
    return f"stacks/{kind}.json.gz"


class SavedFile:
    """Implements `Side`. Opening reads only the index."""

    def __init__(self, path: Path, roots: Roots, data: bytes | None = None) -> None:
        """`data` stands in for the file's contents."""
        self.path, self._roots = path, roots
        stream: Any = _Stream(InputFile.at(path)) if data is None else io.BytesIO(data)
        with self._reading():
            starts_as_zip = stream.read(2) == b"PK"
            try:
                self._archive = ZipFile(stream)
            except BadZipFile:
                if starts_as_zip:
                    raise TruncatedFile("it is cut short, or its end is damaged") from None
                raise UnknownFormat("not a file that `proflens save` wrote") from None
            fields = json.loads(self._member(_INDEX))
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
        with self._reading():
            fields = self._unpack(_file_member(self.paths[path]))
            notes: _FileNotes = from_json(_FileNotes, fields, self._roots.path_of)
            functions = _checked(fields["functions"], FUNCTION_FIGURES)
            from_json(tuple[str, ...], functions["name"] if functions else [], Path)
            return FileFigures(
                path,
                from_json(str, fields["text"], Path),
                self._roots,
                notes.source,
                _checked(fields["lines"], LINE_FIGURES),
                functions,
                notes.problems,
                notes.incomplete,
                self.summary.thresholds,
                self.path,
            )

    def stacks(self, kind: KindName) -> Iterator[Stack]:
        if kind not in self._stack_kinds:
            return iter(())
        with self._reading():
            fields, path_of = self._unpack(_stacks_member(kind)), self._roots.path_of
            frames = [StackFrame(*frame) for frame in from_json(_FRAMES, fields["frames"], path_of)]
            columns = {
                key: values for key, values in fields["stacks"].items() if key in Stack._fields
            }
            chains = [tuple([frames[n] for n in chain]) for chain in columns.pop("frames")]
            for key, values in columns.items():
                check_numbers(values, key)
            if None in columns["weight"]:
                raise MalformedFile("a stack has no weight")
            rows = zip(chains, *columns.values(), strict=True)
            return iter(
                [Stack(**dict(zip(("frames", *columns), row, strict=True))) for row in rows]
            )

    def earlier_path(self, path: Path, text: str, missing: Collection[Path]) -> Path | None:
        """Which of its `missing` files is now `path`."""
        return earlier_path(path, text, missing, self._code_lines)

    def verify(self) -> None:
        """Check every member against its checksum, without unpacking any."""
        members = [*map(_file_member, self.paths.values()), *map(_stacks_member, self._stack_kinds)]
        with self._reading():
            for name in members:
                self._member(name)

    @cached_property
    def _stack_kinds(self) -> list[KindName]:
        return [kind for kind in self.summary.kinds if kind != "instr"]

    def _member(self, name: str) -> bytes:
        check_limit(
            self._archive.getinfo(name).file_size, MAX_DECOMPRESSED_BYTES, f"the size of {name}"
        )
        return self._archive.read(name)

    def _unpack(self, name: str) -> Any:
        with gzip.open(io.BytesIO(self._member(name))) as stream:
            data = stream.read(MAX_DECOMPRESSED_BYTES + 1)
        check_limit(len(data), MAX_DECOMPRESSED_BYTES, f"the decompressed size of {name}")
        return json.loads(data)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """zipfile, gzip and json each have their own errors for damaged input."""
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


def _checked(columns: Columns, figures: Iterable[Figure]) -> Columns:
    for key, values in columns.items():
        if not isinstance(values, list) or len(values) != len(columns["line"]):
            raise MalformedFile(f"the column `{key}` does not have one value for each entry")
    if not all(columns.get("line", ())):
        raise MalformedFile("an entry has no line")
    check_numbers(columns.get("line", ()), "line")
    for figure in figures:
        check_numbers(column_of(columns, figure) or (), figure.key)
    return columns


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
