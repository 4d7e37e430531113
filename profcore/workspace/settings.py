"""The keys that proflens.toml, the editor and the flags share."""

from __future__ import annotations

import glob
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profcore.errors import ProfileError
from profcore.heap.classify import Thresholds
from profcore.problems import Problem
from profcore.wire.text import read_source
from profcore.workspace.codes import BAD_SETTING

FILE_NAME = "proflens.toml"


@dataclass(frozen=True)
class Settings:
    """Globs and mapped folders are absolute."""

    profiles: tuple[str, ...] = ()
    binaries: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    path_map: tuple[tuple[str, Path], ...] = ()
    thresholds: Thresholds = field(default_factory=Thresholds)
    problems: tuple[Problem, ...] = ()
    baseline: str | None = None  # As the user wrote it.
    only_named_profiles: bool = False  # No setting: `diff` takes a profile as one of its sides.
    event: str | None = None
    remap: tuple[Path, ...] = ()
    profile_revisions: tuple[tuple[Path, str], ...] = ()  # Each with its root.


def _is_globs(value: object) -> bool:
    return isinstance(value, list | tuple) and all(_is_path(item) for item in value)


def _is_prefix_table(value: object) -> bool:
    return isinstance(value, Mapping) and all(map(_is_path, (*value, *value.values())))


def _is_path(value: object) -> bool:
    return isinstance(value, str) and value != "" and "\0" not in value


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < 1e30


_GLOBS = (_is_globs, 'a list of globs, such as ["build/**"]')
_AMOUNT = (_is_amount, "a number that is not negative")
KEYS: dict[str, tuple[Callable[[Any], bool], str]] = {
    "profiles": _GLOBS,
    "binaries": _GLOBS,
    "exclude": _GLOBS,
    "path-map": (_is_prefix_table, 'a table of prefixes, such as {"/build" = "."}'),
    "event": (_is_path, 'the name of an event, such as "page-faults"'),
    "remap": (_is_path, "the path of a file of remapping rules"),
    "profile-revision": (_is_path, 'a git revision, such as "v1.2"'),
    "cold-lifetime": _AMOUNT,
    "cold-density": _AMOUNT,
    "hot-density": _AMOUNT,
    "baseline": (lambda value: value == "" or _is_path(value), "a saved name, a file or a folder"),
}


def load_settings(roots: Sequence[Path], overrides: Mapping[str, object]) -> Settings:
    """An override replaces its key in every root. Roots' lists add up; the first number wins."""
    problems: list[Problem] = []
    given = dict(_valid(overrides, None, problems))
    tables = {root: _read_file(root / FILE_NAME, problems) | given for root in roots}

    def globs(key: str) -> tuple[str, ...]:
        return tuple(
            _anchor(pattern, root, anywhere=key == "exclude")
            for root, table in tables.items()
            for pattern in table.get(key, ())
        )

    def by_root(key: str) -> tuple[tuple[Path, str], ...]:
        return tuple((root, table[key]) for root, table in tables.items() if key in table)

    path_map = tuple(
        (prefix, root / os.path.expanduser(folder))
        for root, table in tables.items()
        for prefix, folder in table.get("path-map", {}).items()
    )
    amounts = {
        key.replace("-", "_"): float(value)
        for table in reversed(tables.values())
        for key, value in table.items()
        if KEYS[key] is _AMOUNT
    }
    return Settings(
        globs("profiles"),
        globs("binaries"),
        globs("exclude"),
        path_map,
        Thresholds(**amounts),
        tuple(problems),
        next(filter(None, (table.get("baseline") for table in tables.values())), None),
        event=next((table["event"] for table in tables.values() if "event" in table), None),
        remap=tuple(root / os.path.expanduser(name) for root, name in by_root("remap")),
        profile_revisions=by_root("profile-revision"),
    )


def _anchor(pattern: str, root: Path, anywhere: bool) -> str:
    """As in .gitignore, an exclusion without a slash applies at any depth."""
    pattern = os.path.expanduser(pattern)
    if anywhere and "/" not in pattern.rstrip("/") and not os.path.isabs(pattern):
        pattern = f"**/{pattern}"
    return os.path.normpath(os.path.join(glob.escape(str(root)), pattern))


def _read_file(path: Path, problems: list[Problem]) -> dict[str, Any]:
    if not path.exists():
        return {}
    import tomllib

    try:
        table = tomllib.loads(read_source(path))
    except ProfileError as error:
        problems.append(BAD_SETTING.problem(path, error.cause))
    except (ValueError, RecursionError) as error:
        problems.append(BAD_SETTING.problem(path, f"not valid TOML: {error}"))
    else:
        return dict(_valid(table, path, problems))
    return {}


def _valid(
    table: Mapping[str, object], path: Path | None, problems: list[Problem]
) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if key not in KEYS:
            message = f"there is no setting `{key}`"
            message += f"; this file may set {', '.join(KEYS)}" if path else ""
        elif not KEYS[key][0](value):
            message = f"`{key}` must be {KEYS[key][1]}, not {value!r}"
        else:
            yield key, value
            continue
        problems.append(BAD_SETTING.problem(path, message, line=_line_of(key, path)))


def _line_of(key: str, path: Path | None) -> int | None:
    lines = read_source(path).split("\n") if path else ()
    starts = (n for n, line in enumerate(lines, 1) if line.lstrip("[\"' \t").startswith(key))
    return next(starts, None)
