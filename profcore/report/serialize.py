"""Dataclasses as JSON (camelCase keys, and none for what is unknown or empty), and as pickles."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from operator import attrgetter
from pathlib import PurePath
from typing import Any, TypeVar, cast

Record = TypeVar("Record")

# Field metadata.
FLATTEN = {"json": "flatten"}  # The value's keys join its parent's.
HIDDEN = {"json": "hidden"}
ALWAYS = {"json": "always"}  # A list that is there even when empty.


def to_json(value: object, spell_path: Callable[[Any], str] = str) -> Any:
    if type(value) is int:
        return value
    if isinstance(value, str):  # JSON has no stray bytes.
        return value if value.isascii() else value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, PurePath):
        return spell_path(value)
    if isinstance(value, tuple | list):
        return [to_json(item, spell_path) for item in value]
    if not is_dataclass(value):
        return value
    result = {}
    for name, key, mode in json_keys(cast(Any, type(value))):
        item = getattr(value, name)
        if item is None or mode == "hidden" or (item == () and mode != "always"):
            continue
        if mode == "flatten":
            result.update(to_json(item, spell_path))
        else:
            result[key] = to_json(item, spell_path)
    return result


@cache
def json_keys(kind: Any) -> list[tuple[str, str, str | None]]:
    """For each field of a dataclass: its name, its key, and the mode that its metadata gives."""
    return [
        (f.name, re.sub(r"_(.)", lambda m: m[1].upper(), f.name), f.metadata.get("json"))
        for f in fields(kind)
    ]


def pickled_by_fields(kind: type[Record]) -> type[Record]:
    """For dataclasses that a report has thousands of: it takes a third of the usual time."""
    values = attrgetter(*(each.name for each in fields(cast(Any, kind))))
    cast(Any, kind).__reduce__ = lambda self: (kind, values(self))
    return kind
