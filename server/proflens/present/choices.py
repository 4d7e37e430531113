"""What the editor offers in its pick lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from profcore.workspace.codes import BUILD_FLAGS
from profcore.workspace.naming import PREVIOUS, previous_build
from profcore.workspace.status import SetStatus, Status
from proflens.present.kinds import KIND_WORDS, MIXED_MERGE
from proflens.present.numbers import counted
from proflens.present.plain import printable, relative
from proflens.present.sets import baseline_label, profile_description, set_description, set_label


def choices(status: Status, roots: Sequence[Path]) -> dict[str, Any]:
    sets = [
        {
            "id": each.id,
            "kind": each.kind,
            "label": set_label(each, roots),
            "description": set_description(each, roots),
            "active": each.active,
        }
        for each in status.sets
    ]
    return {
        "sets": sets,
        "baselines": baselines(status, roots),
        "events": _events(status),
        "buildFlags": [{"label": label, "flags": flags} for label, flags in BUILD_FLAGS],
    }


def baselines(status: Status, roots: Sequence[Path]) -> list[dict[str, str]]:
    """The previous build, and then the workspace's saved files from the newest on."""
    offers = [
        (str(profile.path), printable(relative(profile.path, roots)), profile_description(profile))
        for profile in status.profiles
        if profile.format == "proflens"
    ]
    if previous_build(roots).exists():
        offers.insert(0, (PREVIOUS, baseline_label(PREVIOUS, roots), "kept at the last rebuild"))
    return [dict(zip(("baseline", "label", "description"), row, strict=True)) for row in offers]


def _events(status: Status) -> list[dict[str, Any]]:
    """Those of the recordings that are shown, or else of all."""
    shown = [each for each in status.sets if each.active and each.event]
    paths = {path for each in shown for path in each.profiles}
    samples: Counter[str] = Counter()
    for profile in status.profiles:
        if profile.path in paths or not shown:
            samples.update({each.name: each.samples for each in profile.events if each.samples})
    return [
        {
            "name": name,
            "label": printable(name),
            "description": counted(count, "sample"),
            "active": any(each.event and each.event.name == name for each in shown),
        }
        for name, count in samples.items()
    ]


def current_runs(status: Status) -> list[SetStatus]:
    """Recordings of perf are left out: they cannot share a file with counts or heap data."""
    runs = (each for each in status.sets if each.raw and each.kind != "sample")
    return [each for each in runs if each.binaries and not each.older_build]


def all_runs(status: Status) -> list[Path]:
    return list(dict.fromkeys(path for each in current_runs(status) for path in each.profiles))


def merge_plan(
    status: Status, kinds: Collection[str], roots: Sequence[Path], folder: Path
) -> dict[str, Any]:
    """`kinds` are what the inputs hold. If no file can hold them all, the merge will say so."""
    rows = (
        [MIXED_MERGE]
        if len(kinds) > 1
        else KIND_WORDS[next(iter(kinds or KIND_WORDS))].merge_formats
    )
    formats = [
        {
            "format": name,
            "label": label,
            "description": description,
            "output": str(folder / f"merged.{suffix}"),
        }
        for name, label, description, suffix in rows
    ]
    profiles = [
        {
            "path": str(profile.path),
            "label": printable(relative(profile.path, roots)),
            "description": profile_description(profile),
            "kinds": profile.kinds,
        }
        for profile in status.profiles
    ]
    return {
        "profiles": profiles,
        "allRuns": list(map(str, all_runs(status))),
        "formats": formats,
        "output": formats[0]["output"],
    }
