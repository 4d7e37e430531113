"""The rows of the editor's views."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from profcore.problems import Problem
from profcore.workspace.status import ProfileStatus, SetStatus, Status
from proflens.present.lists import TOPICS
from proflens.present.names import brief, clipped
from proflens.present.numbers import percent
from proflens.present.plain import dotted, explained, printable, relative
from proflens.present.ranks import Rank
from proflens.present.sets import profile_description, set_description, set_label, staleness_text

# Where a line is now, or None if it has been edited.
Mover = Callable[[Path, int], int | None]

_MOST_ROWS = 200
_LONGEST_TOOLTIP = 500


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


Listed = tuple[list[TreeRow], str | None]  # A list's rows, and its note.


def rank_rows(
    ranks: Sequence[Rank], icon: str, roots: Sequence[Path], move: Mover, are_callers: bool = False
) -> Iterator[TreeRow]:
    """An edited line loses its row. An edited caller only loses its jump."""
    files = _file_names({rank.path for rank in ranks if rank.path})
    homes = Counter(label for label, _ in {(rank.label, rank.path) for rank in ranks if rank.name})
    for rank in ranks:
        line = move(rank.path, rank.line) if rank.path and rank.line else None
        if line is None and not are_callers:
            continue
        path = rank.path if line else None
        first, *others = [figure for figure in rank.figures if figure] or [""]
        place = printable(f"{relative(path, roots)}:{line}") if path else None
        yield TreeRow(
            # A narrow view cuts off the description, which alone would tell two `main`s apart.
            f"{rank.label} in {files[path]}" if path and homes[rank.label] > 1 else rank.label,
            icon,
            dotted((*others, f"{files[path]}:{line}" if path else None)),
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
            tuple(rank_rows(rank.callers, "caller", roots, move, are_callers=True)),
            first.removesuffix(" of samples")
            .removesuffix(" with callees")
            .removesuffix(" with inlined"),
        )


def group_rows(found: Mapping[str, Listed]) -> Listed:
    """Several lists in one view, each under a row with its title."""
    if not any(rows for rows, _ in found.values()):
        return [], "\n".join(dict.fromkeys(note for _, note in found.values() if note))
    groups = [
        TreeRow(TOPICS[name].title, "list", note, note, children=tuple(rows), expanded=not number)
        for number, (name, (rows, note)) in enumerate(found.items())
    ]
    return groups, None


def _file_names(paths: Collection[Path]) -> dict[Path, str]:
    """Each with as many of its folders as tell it from the others."""
    endings = Counter(path.parts[n:] for path in paths for n in range(len(path.parts)))
    names = {}
    for path in paths:
        own = (path.parts[n:] for n in reversed(range(len(path.parts))))
        names[path] = printable(str(Path(*next(parts for parts in own if endings[parts] == 1))))
    return names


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
