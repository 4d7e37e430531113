"""Report entries as columns of JSON values, and JSON values as report entries again.

Both directions follow the dataclasses, so a new field of a report is saved with no change here.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, Literal, Union, cast, get_args, get_origin, get_type_hints

from profcore.errors import MalformedFile
from profcore.report.serialize import json_keys, to_json

if TYPE_CHECKING:
    from profcore.report.columns import Column, FileCounts

# For each JSON key, its value in every entry. None stands for an absent key.
Columns = dict[str, list[Any]]
PathReader = Callable[[str], Path]
Reader = Callable[[Any, PathReader], Any]

_LARGEST = 2**128  # Far above any sum of 64-bit counters, and far below what a float holds.
_NUMBERS = {int, bool, float, NoneType}


def to_columns(entries: Sequence[Any], spell_path: Callable[[Path], str]) -> Columns:
    """`to_json` of each entry, transposed. Entries are dataclasses of one type, or None."""
    columns: Columns = {}
    first = next(filter(None, entries), None)
    for name, key, mode in json_keys(cast(Any, type(first))) if first else ():
        values = [entry and getattr(entry, name) for entry in entries]
        if mode == "flatten":
            columns |= to_columns(values, spell_path)
        elif mode == "hidden" or values.count(None) + values.count(()) == len(values):
            continue
        elif {*map(type, values)} <= _NUMBERS:
            columns[key] = values
        else:
            columns[key] = [None if v in (None, ()) else to_json(v, spell_path) for v in values]
    return columns


def columns_of_counts(counts: FileCounts) -> tuple[Columns, Columns]:
    """The columns of the lines and of the functions, without an object for any of them."""
    convert = int if counts.exact else bool

    def values(column: Column) -> list[Any]:
        return [None if value < 0 else convert(value) for value in column.tolist()]

    branches: dict[int, list[tuple[int, int]]] = {}
    sides = (column.clip(0).astype(convert).tolist() for column in (counts.true, counts.false))
    for line, true, false in zip(counts.condition_lines.tolist(), *sides, strict=True):
        branches.setdefault(line, []).append((true, false))
    numbers = counts.lines.tolist()
    lines = {
        "line": numbers,
        "count" if counts.exact else "ran": values(counts.counts),
        "branches": [*map(branches.get, numbers)],
    }
    functions = {
        "name": to_json(counts.names),
        "line": counts.function_lines.tolist(),
        "calls" if counts.exact else "ran": values(counts.calls),
        "heat": list(counts.heats),
        "maxCount": values(counts.max_counts),
    }
    return lines, functions


def row_of(columns: Columns, index: int) -> dict[str, Any]:
    return {key: values[index] for key, values in columns.items() if values[index] is not None}


def check_numbers(values: Sequence[Any], key: str) -> None:
    """Check a whole column by its sum, since a diff reads it without `from_json`."""
    try:
        total = sum(filter(None, values))
    except TypeError:
        total = None
    if not isinstance(total, int) or not 0 <= total < _LARGEST:
        raise MalformedFile(f"`{key}` holds something other than whole numbers from 0 up")


def from_json(kind: Any, value: object, read_path: PathReader) -> Any:
    """The inverse of `to_json`, for a value of type `kind`. Unknown keys are ignored."""
    return _reader(kind)(value, read_path)


@cache
def _reader(kind: Any) -> Reader:
    origin, arguments = get_origin(kind), get_args(kind)
    if is_dataclass(kind):
        return lambda value, read_path: _read_record(kind, value, read_path)
    if origin in (Union, UnionType):
        read = _reader(_without_none(kind))
        return lambda value, read_path: None if value is None else read(value, read_path)
    if origin is tuple:
        return _tuple_reader(arguments)
    if origin is Literal:
        return _checking(lambda value: value in arguments, f"one of {arguments}")
    if kind is Path:
        return lambda value, read_path: read_path(from_json(str, value, read_path))
    if kind in (int, float):
        types = (int, kind)
        return _checking(lambda v: isinstance(v, types) and 0 <= v < _LARGEST, "a number from 0 up")
    return _checking(lambda value: isinstance(value, kind), f"a {kind.__name__}")


def _checking(is_valid: Callable[[Any], bool], expected: str) -> Reader:
    def read(value: Any, _: PathReader) -> Any:
        if not is_valid(value):
            raise _unexpected(value, expected)
        return value

    return read


def _tuple_reader(arguments: tuple[Any, ...]) -> Reader:
    readers = [_reader(argument) for argument in arguments if argument is not ...]

    def read(value: Any, read_path: PathReader) -> tuple[Any, ...]:
        if not isinstance(value, list):
            raise _unexpected(value, "a list")
        if ... in arguments:
            return tuple([readers[0](item, read_path) for item in value])
        if len(value) < len(readers):
            raise _unexpected(value, f"a list of {len(readers)}")
        return tuple([read(item, read_path) for read, item in zip(readers, value, strict=False)])

    return read


def _read_record(kind: Any, value: Any, read_path: PathReader) -> Any:
    if not isinstance(value, dict):
        raise _unexpected(value, "an object")
    found = {}
    for name, keys, read, is_flat, is_required in _field_readers(kind):
        if is_required or not value.keys().isdisjoint(keys):
            found[name] = read(value if is_flat else value.get(keys[0]), read_path)
    return kind(**found)


@cache
def _field_readers(kind: Any) -> list[tuple[str, list[str], Reader, bool, bool]]:
    """For each field: its name, its keys, its reader, if it is flattened, and if it is required."""
    hints, readers = get_type_hints(kind), []
    for field, (name, key, mode) in zip(fields(kind), json_keys(kind), strict=True):
        is_flat = mode == "flatten"
        keys = [key for _, key, _ in json_keys(_without_none(hints[name]))] if is_flat else [key]
        is_required = field.default is MISSING and field.default_factory is MISSING
        if mode != "hidden":
            readers.append((name, keys, _reader(hints[name]), is_flat, is_required))
    return readers


def _without_none(kind: Any) -> Any:
    (only,) = [argument for argument in get_args(kind) if argument is not NoneType]
    return only


def _unexpected(value: object, expected: str) -> MalformedFile:
    return MalformedFile(f"{value!r:.40} stands where {expected} belongs")
