"""What the editor offers in its pick lists."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from profcore.workspace.baselines.naming import PREVIOUS, no_set_of, previous_build
from profcore.workspace.codes import BUILD_FLAGS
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
            "noneOfKind": no_set_of(each.kind),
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


def runs_left_out(status: Status) -> str:
    """What `all_runs` lacks, in a sentence. Empty if it lacks nothing."""
    merged, reasons = set(all_runs(status)), dict[Path, str]()
    for each in status.sets:
        if each.raw and each.kind != "sample":
            reason = "of an older build" if each.older_build else "that no current build wrote"
            reasons |= {path: reason for path in each.profiles if path not in merged}
    parts = [f"{counted(n, 'run')} {reason}" for reason, n in Counter(reasons.values()).items()]
    return f"Left out {' and '.join(parts)}." if parts else ""


def folder_for(inputs: Iterable[Path], roots: Sequence[Path]) -> Path:
    """Where to write what is made from `inputs`: the workspace folder that holds most of them."""
    holders = Counter(root for path in inputs for root in roots if path.is_relative_to(root))
    return max(roots, key=holders.__getitem__, default=Path.cwd())


def merge_plan(
    status: Status, files: Mapping[Path, Collection[str]], roots: Sequence[Path]
) -> dict[str, Any]:
    """`files` are the inputs, each with the kinds that it holds."""
    kinds, folder = {kind for held in files.values() for kind in held}, folder_for(files, roots)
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
        **({"leftOut": left_out} if (left_out := runs_left_out(status)) else {}),
        **(_kinds_apart(files) if "sample" in kinds and len(kinds) > 1 else {}),
    }


def _kinds_apart(files: Mapping[Path, Collection[str]]) -> dict[str, Any]:
    """Samples cannot share a file with another kind, so each kind is offered on its own."""
    of_kind = {kind: [str(p) for p, held in files.items() if kind in held] for kind in KIND_WORDS}
    offers = [
        {
            "label": KIND_WORDS[kind].word.capitalize(),
            "description": counted(len(paths), "file"),
            "inputs": paths,
        }
        for kind, paths in of_kind.items()
        if paths
    ]
    message = "No one file can hold samples and other kinds. Choose the kind to merge"
    return {"message": message, "kinds": offers}
