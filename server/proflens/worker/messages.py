"""What the server and its worker say to each other."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from profcore.errors import ProfileError
from profcore.workspace.status import Status


@dataclass(frozen=True)
class Setup:
    """All that a new worker needs to carry on where the last one stopped."""

    roots: tuple[Path, ...]
    overrides: Mapping[str, object] = field(default_factory=dict)
    chosen: tuple[str, ...] | None = None
    serial: int = 0  # Tells which setup a status answers.


@dataclass(frozen=True)
class Poll:
    """Look at the disk now."""

    rescan: bool


@dataclass(frozen=True)
class Call:
    """Run `job(snapshot, *arguments)`. A generator gives way to other calls wherever it yields."""

    id: int
    job: Callable[..., Any]
    arguments: tuple[object, ...]


@dataclass(frozen=True)
class Cancel:
    id: int


@dataclass(frozen=True)
class Reply:
    id: int
    result: object = None
    error: ProfileError | None = None


@dataclass(frozen=True)
class Loaded:
    """There is a new snapshot, or a setup has been applied."""

    serial: int
    status: Status
