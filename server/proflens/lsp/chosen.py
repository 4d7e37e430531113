"""The sets that the user chose to show, kept for the next server of the same folders."""

from __future__ import annotations

from pathlib import Path

from profcore.store import Disk, digest


def recall(roots: tuple[Path, ...]) -> tuple[str, ...] | None:
    chosen: tuple[str, ...] | None = Disk().read(digest("chosen sets", roots))
    return chosen


def remember(roots: tuple[Path, ...], chosen: tuple[str, ...] | None) -> None:
    Disk().write(digest("chosen sets", roots), chosen)
