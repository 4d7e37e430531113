"""The status in words: which profiles were found, and which are shown."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from profcore.workspace.baselines.naming import PREVIOUS, SAVED_SUFFIX
from profcore.workspace.status import (
    ProfileStatus,
    SetAccount,
    SetStatus,
    SetSummary,
    Staleness,
    Status,
)
from proflens.present.kinds import KIND_WORDS
from proflens.present.markdown import inline
from proflens.present.names import brief
from proflens.present.numbers import counted, percent, size
from proflens.present.plain import dotted, printable, relative
from proflens.present.words import Name

_MOST_LISTED = 10


def set_label(each: SetStatus, roots: Sequence[Path]) -> str:
    """`3 runs of build/app`, or the one file."""
    if _goes_by_binary(each):
        assert each.binary
        label = f"{counted(len(each.profiles), 'run')} of {relative(each.binary, roots)}"
    else:
        more = len(each.profiles) - 1
        label = relative(each.profiles[0], roots) + (f" and {more:,} more" if more else "")
    return printable(label)


def set_remarks(each: SetStatus, roots: Sequence[Path]) -> str:
    """What the label leaves out of the pairing."""
    others = [path for path in each.binaries if not (_goes_by_binary(each) and path == each.binary)]
    is_saved = each.profiles[0].suffix == SAVED_SUFFIX
    pairing = "saved" if is_saved else None if each.binaries else "no binary found"
    if others:
        names = relative(others[0], roots) if len(others) == 1 else f"{len(others):,} binaries"
        pairing = f"{'with' if _goes_by_binary(each) else 'on'} {names}"
    return printable(
        dotted((_event_of(each), pairing, "older build" if each.older_build else None))
    )


def set_description(each: SetStatus, roots: Sequence[Path]) -> str:
    return dotted((KIND_WORDS[each.kind].word, set_remarks(each, roots)))


def account_text(account: SetAccount) -> str:
    """`1,200 samples: 90% placed · 8.0% outside the workspace · 2.0% withheld (no-line)`."""
    unit = account.unit.removesuffix("s")
    total = size(account.total) if unit == "byte" else counted(account.total, unit)
    if account.placed_share is None:
        return total
    parts = [f"{percent(account.placed_share)} placed"]
    if account.outside_share:
        parts.append(f"{percent(account.outside_share)} outside the workspace")
    parts += (f"{percent(each.share or 0)} withheld ({each.reason})" for each in account.withheld)
    return f"{total}: {dotted(parts)}"


def staleness_text(staleness: Staleness) -> str:
    """`81% exact · 15% matched · 4.0% lost`."""
    shares = staleness.exact_share, staleness.matched_share, staleness.lost_share
    words = zip(map(percent, shares), ("exact", "matched", "lost"), strict=True)
    return dotted(f"{share} {word}" for share, word in words)


def lost_text(staleness: Staleness) -> str:
    """`hottest lost: parse() 3.1%, scan() 0.9%`, or nothing."""
    lost = ", ".join(f"{brief(f.name)} {percent(f.share)}" for f in staleness.hottest_lost)
    return lost and printable(f"hottest lost: {lost}")


def profile_description(profile: ProfileStatus) -> str:
    kinds = " and ".join(KIND_WORDS[kind].word for kind in profile.kinds)
    format = profile.format + (f" v{profile.version}" if profile.version else "")
    events = ", ".join(f"{event.samples:,} of {event.name}" for event in profile.events)
    return printable(dotted((kinds, format, events)))


def baseline_label(baseline: str, roots: Sequence[Path]) -> str:
    return (
        "the previous build" if baseline == PREVIOUS else printable(relative(Path(baseline), roots))
    )


def status_bar(status: Status, roots: Sequence[Path]) -> dict[str, Any]:
    active = [each for each in status.sets if each.active]
    if status.state == "loading":
        text = "Loading profiles"
    elif len(active) == 1:
        text = set_label(active[0], [path.parent for path in _named_in_label(active[0])])
        text = dotted((text, _event_of(active[0])))
    else:
        text = dotted(dict.fromkeys(KIND_WORDS[each.kind].word for each in active)) or "No profile"
    lines = [f"{KIND_WORDS[each.kind].word}: {set_label(each, roots)}" for each in active]
    if status.baseline and status.state == "ready":
        text = f"Comparing with {baseline_label(status.baseline, roots)}"
    lines = _capped(lines) + _capped([printable(str(problem)) for problem in status.problems])
    return {
        "state": status.state,
        "text": text,
        "tooltip": "\n".join(lines) or text,
        "problems": len(status.problems),
        **({"comparing": True} if status.baseline else {}),
    }


def _event_of(each: SetStatus) -> str | None:
    return printable(each.event.name) if each.event else None


def _goes_by_binary(each: SetStatus) -> bool:
    """Raw runs do. A perf recording is a set of its own, and goes by its file."""
    return each.raw and each.binary is not None and each.kind != "sample"


def _named_in_label(each: SetStatus) -> list[Path]:
    return [each.binary if each.binary and _goes_by_binary(each) else each.profiles[0]]


def _capped(lines: list[str]) -> list[str]:
    more = len(lines) - _MOST_LISTED
    return lines[:_MOST_LISTED] + ([f"and {more:,} more"] if more > 0 else [])


def summary_page(
    status: Status, summaries: Sequence[SetSummary], roots: Sequence[Path], note: str = ""
) -> str:
    sets = {each.id: each for each in status.sets}
    page = ["# Profile summary", inline((note,))]
    last_of_set = {summary.id: summary for summary in summaries}
    for summary in summaries:
        if each := sets.get(summary.id):
            title = (
                f"{KIND_WORDS[summary.kind].word.capitalize()}: ",
                Name(set_label(each, roots)),
            )
            figures = [f"| {label} | {figure:,} |" for label, figure in summary.figures]
            page += [f"## {inline(title)}", inline((set_remarks(each, roots),))]
            page.append("\n".join(["| figure | value |", "|---|--:|", *figures]))
            if each.account and summary is last_of_set[each.id]:
                page.append(inline((account_text(each.account),)))
                if staleness := each.account.staleness:
                    page.append(
                        inline((dotted((staleness_text(staleness), lost_text(staleness))),))
                    )
    if not summaries:
        page.append("No profile is active.")
    if status.problems:
        rows = [(Name(p.code), f" {str(p).rstrip('.')}. {p.remedy}") for p in status.problems]
        page += ["## Problems", "\n".join(f"- {line}" for line in _capped([*map(inline, rows)]))]
    return "\n\n".join(filter(None, page)) + "\n"
