"""What the editor offers in its pick lists."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from profcore.workspace.flags import BUILD_FLAGS
from profcore.workspace.status import SetStatus, Status
from proflens.present.plain import printable, relative
from proflens.present.sets import profile_description, set_description, set_label

# The kind of profile that each needs, its format, label, description and file name.
_EXPORTS = (
    ("instr", "lcov", "Line counts", "lcov, for genhtml and coverage services", "coverage.info"),
    ("sample", "folded", "Samples", "folded stacks, for flame graph tools", "samples.folded"),
    ("heap", "folded", "Allocated bytes", "folded stacks, for flame graph tools", "heap.folded"),
)
# By the kinds that the inputs hold: each format, its label, description and suffix.
_MERGE_FORMATS = {
    ("instr",): (
        ("indexed", "Indexed", "for -fprofile-use and llvm-cov", "profdata"),
        ("text", "Text", "to read or edit", "proftext"),
    ),
    ("heap",): (
        ("indexed", "Indexed", "for -fmemory-profile-use", "memprofdata"),
        ("yaml", "YAML", "to read or edit", "yaml"),
    ),
    ("heap", "instr"): (("indexed", "Indexed", "counts and heap data in one file", "profdata"),),
    ("sample",): (
        ("extbinary", "Extensible binary", "for -fprofile-sample-use", "afdo"),
        ("binary", "Binary", "the older form, without contexts or probes", "afdo"),
        ("text", "Text", "to read or edit", "prof"),
    ),
}


def choices(status: Status, roots: Sequence[Path]) -> dict[str, Any]:
    active = {each.kind for each in status.sets if each.active}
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
    keys = ("kind", "format", "label", "description", "fileName")
    return {
        "sets": sets,
        "buildFlags": [{"label": label, "flags": flags} for label, flags in BUILD_FLAGS],
        "exports": [dict(zip(keys, row, strict=True)) for row in _EXPORTS if row[0] in active],
    }


def current_runs(status: Status) -> list[SetStatus]:
    return [each for each in status.sets if each.raw and each.binaries and not each.older_build]


def all_runs(status: Status) -> list[Path]:
    return list(dict.fromkeys(path for each in current_runs(status) for path in each.profiles))


def merge_plan(
    status: Status, kinds: Collection[str], roots: Sequence[Path], folder: Path
) -> dict[str, Any]:
    """`kinds` are what the inputs hold. If no file can hold them all, the merge will say so."""
    rows = _MERGE_FORMATS.get(tuple(sorted(kinds)), _MERGE_FORMATS["instr",])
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
