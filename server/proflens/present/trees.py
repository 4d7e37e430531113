"""The rows of the editor's views."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from profcore.problems import Problem
from profcore.workspace.codes import BUILD_FLAGS
from profcore.workspace.status import ProfileStatus, SetStatus, Status
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.names import brief, clipped
from proflens.present.numbers import percent
from proflens.present.plain import dotted, explained, printable, relative
from proflens.present.ranks import Rank
from proflens.present.sets import profile_description, set_description, set_label, staleness_text

# Where a line is now, or None if it has been edited.
Mover = Callable[[Path, int], int | None]

_MOST_ROWS = 200
_LONGEST_TOOLTIP = 500
_COUNTS, _, _HEAP, _SAMPLES, _TIME = (flags for _, flags in BUILD_FLAGS)
_HOW_TO_COUNT = f"Build with {_COUNTS}, and run the program."
_HOW_TO_TIME = f"Build with {_TIME}, and run perf record -g on the program."

ICONS = {
    "hotFunctions": "function",
    "hotLines": "line",
    "hotCalls": "line",
    "hotLoops": "loop",
    "coldAllocations": "allocation",
    "hotUntested": "line",
}
WHEN_EMPTY = {
    "profiles": f"No profiles yet. {_HOW_TO_COUNT} For time, run perf record -g on it.",
    "hotFunctions": f"No counts or samples yet. {_HOW_TO_COUNT}",
    "hotLines": f"No counts or samples yet. {_HOW_TO_COUNT}",
    "hotCalls": f"No call has samples yet. {_HOW_TO_TIME}",
    "hotLoops": f"No loop has counts or samples yet. {_HOW_TO_COUNT}",
    "coldAllocations": f"No cold allocations. To find some, build with {_HEAP}, and run it.",
    "hotUntested": (
        "No line is hot in the samples and never ran under instrumentation. This needs both: "
        f"counts from tests built with {_COUNTS}, and samples of a build with {_SAMPLES}."
    ),
}
# Where these kinds are active, an empty list is a finding and needs no build flags.
_FINDINGS = {
    "coldAllocations": (
        {"heap"},
        "Nothing in the heap profile is cold. A cold block lives long and is barely touched: "
        f"to judge a short run, lower cold-lifetime and raise cold-density.\n{LARGE_BLOCK_NOTE}",
    ),
    "hotUntested": ({"instr", "sample"}, "No line that is hot in the samples has a count of 0."),
}


@dataclass(frozen=True)
class TreeRow:
    label: str
    icon: str
    description: str | None = None
    tooltip: str | None = None
    path: Path | None = None
    line: int | None = None
    children: tuple[TreeRow, ...] = ()
    figure: str | None = None  # Goes before the label, since a narrow view cuts rows short.
    set_id: str | None = None
    active: bool | None = None
    profile: Path | None = None
    expanded: bool | None = None


def finding(view: str, status: Status) -> str | None:
    """What it means that `view` is empty, unless that is for want of a profile."""
    kinds, message = _FINDINGS.get(view, (set(), None))
    return message if kinds <= {each.kind for each in status.sets if each.active} else None


def when_empty(view: str, status: Status) -> str:
    return finding(view, status) or WHEN_EMPTY[view]


def rank_rows(
    ranks: Sequence[Rank], icon: str, roots: Sequence[Path], move: Mover
) -> Iterator[TreeRow]:
    """An edited line loses its row. An edited caller only loses its jump."""
    for rank in ranks:
        line = move(rank.path, rank.line) if rank.path and rank.line else None
        if line is None and icon != "caller":
            continue
        path = rank.path if line else None
        first, *others = [figure for figure in rank.figures if figure] or [""]
        place = printable(f"{relative(path, roots)}:{line}") if path else None
        yield TreeRow(
            rank.label,
            icon,
            dotted((*others, printable(f"{path.name}:{line}") if path else None)),
            "\n".join(
                filter(
                    None,
                    (
                        clipped(rank.name or rank.label, _LONGEST_TOOLTIP),
                        dotted(rank.figures),
                        place,
                    ),
                )
            ),
            path,
            line,
            tuple(rank_rows(rank.callers, "caller", roots, move)),
            first.removesuffix(" of samples").removesuffix(" with callees"),
        )


def status_rows(status: Status, roots: Sequence[Path]) -> list[TreeRow]:
    profiles = {profile.path: profile for profile in status.profiles}
    sets = sorted(status.sets, key=lambda each: not each.active)
    rows = _capped([_set_row(each, profiles, roots) for each in sets])
    in_sets = {path for each in sets for path in each.profiles}
    rows += _capped([_profile_row(p, roots) for p in status.profiles if p.path not in in_sets])
    for mapping in status.path_map:
        folder = relative(mapping.folder, [root.parent for root in roots[:1]])
        label = printable(f"{mapping.recorded} → {folder}")
        origin = "inferred" if mapping.inferred else "from path-map"
        told = printable(f"Sources recorded under {mapping.recorded} are under {mapping.folder}")
        rows.append(TreeRow(label, "mapping", f"source paths, {origin}", told))
    return rows + _capped([problem_row(problem, roots) for problem in status.problems])


def _set_row(
    each: SetStatus, profiles: dict[Path, ProfileStatus], roots: Sequence[Path]
) -> TreeRow:
    binaries = [TreeRow(printable(relative(path, roots)), "binary") for path in each.binaries]
    files = [_profile_row(profiles[path], roots) for path in each.profiles if path in profiles]
    return TreeRow(
        set_label(each, roots),
        "activeSet" if each.active else "set",
        set_description(each, roots),
        "Shown in the editor" if each.active else "Not shown",
        children=(*_staleness_rows(each), *_capped(binaries), *_capped(files)),
        set_id=each.id,
        active=each.active,
        expanded=True if each.account and each.account.staleness else None,
    )


def _staleness_rows(each: SetStatus) -> Iterator[TreeRow]:
    if each.account and (staleness := each.account.staleness):
        lost = (
            TreeRow(printable(brief(f.name)), "function", f"{percent(f.share)} lost")
            for f in staleness.hottest_lost
        )
        tooltip = "The profile is older than the code. Record again to get back what was lost."
        yield TreeRow(staleness_text(staleness), "problem", tooltip=tooltip, children=tuple(lost))


def _profile_row(profile: ProfileStatus, roots: Sequence[Path]) -> TreeRow:
    label = printable(relative(profile.path, roots))
    return TreeRow(label, "profile", profile_description(profile), profile=profile.path)


def problem_row(problem: Problem, roots: Sequence[Path]) -> TreeRow:
    path, line = problem.path, problem.line
    jumps = path and line and any(map(path.is_relative_to, roots))
    return TreeRow(
        printable(f"{path.name}: {problem.message}" if path else problem.message),
        "problem",
        problem.code,
        (printable(f"{relative(path, roots)}: ") if path else "") + explained(problem),
        path if jumps else None,
        line if jumps else None,
    )


def _capped(rows: list[TreeRow]) -> list[TreeRow]:
    more = rows[_MOST_ROWS:]
    return rows[:_MOST_ROWS] + ([TreeRow(f"and {len(more):,} more", more[0].icon)] if more else [])
