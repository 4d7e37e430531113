"""The lists of `top` and of the editor's views: their names, and what to say around their rows."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from profcore.workspace.codes import BUILD_FLAGS
from profcore.workspace.status import SetStatus, Status
from proflens.present.heap import LARGE_BLOCK_NOTE
from proflens.present.kinds import KIND_WORDS
from proflens.present.numbers import counted, percent
from proflens.present.plain import dotted
from proflens.present.sets import set_label, set_remarks

# What some active profile does not record.
Gap = Literal["line counts", "access counts"]

_CLANG, _RUSTC, _HEAP, _SAMPLES, _TIME = (flags for _, flags in BUILD_FLAGS)
_COUNTS = f"{_CLANG} (clang) or {_RUSTC} (rustc)"
_HOW_TO_COUNT = f"No counts or samples yet. Build with {_COUNTS}, and run the program."
_HOW_TO_TIME = f"Build with {_TIME}, and run perf record -g on the program."
_HOW_TO_TRACK = (
    f"No heap profile yet. Only clang makes them: build with {_HEAP}, and run the program."
)
_GAPS: dict[Gap, str] = {
    "line counts": "the counts are of whole functions, as IR-level ones are. "
    f"For counts of lines, build with {_COUNTS}.",
    "access counts": "the heap profile has no access counts. Use its raw runs.",
}
_MOST_SETS_NAMED = 2


class Topic(NamedTuple):
    key: str  # In the JSON of `top`, and for its --list.
    title: str
    icon: str
    kinds: tuple[str, ...]  # What it is made from: kinds, or "perf" and "llvm samples".
    how: str  # What to say without those.
    none: str  # What it means to have those, and no rows.
    gap: Gap | None = None  # With this, it lacks rows.
    needs_every_kind: bool = False


def _memory(key: str, title: str, none: str, gap: Gap | None = None) -> Topic:
    return Topic(key, title, "allocation", ("heap",), _HOW_TO_TRACK, none, gap)


_ANY = "instr", "sample"
_NO_SITES = f"No allocation is on a line of the workspace. {LARGE_BLOCK_NOTE}"

# By their names in the protocol, in the order in which `top` prints them.
TOPICS = {
    "hotFunctions": Topic(
        "functions", "Hottest functions", "function", _ANY, _HOW_TO_COUNT, "No function ran."
    ),
    "totalFunctions": Topic(
        "functionsByTotal",
        "Costliest functions, with their callees",
        "function",
        ("sample",),
        f"No samples yet. {_HOW_TO_TIME}",
        "No function has samples.",
    ),
    "hotLines": Topic(
        "lines", "Hottest lines", "line", _ANY, _HOW_TO_COUNT, "No line is counted.", "line counts"
    ),
    "hotCalls": Topic(
        "calls",
        "Costliest calls",
        "line",
        ("perf",),
        f"No call has samples yet. {_HOW_TO_TIME}",
        "No call has samples. Only a recording with stacks (perf record -g) shows them.",
    ),
    "hotLoops": Topic(
        "loops", "Hottest loops", "loop", _ANY, _HOW_TO_COUNT, "No loop is counted.", "line counts"
    ),
    "hotBranches": Topic(
        "branches",
        "Hottest branches",
        "branch",
        ("instr",),
        f"No counts yet. Build with {_COUNTS}, and run the program.",
        "No branch is counted. Only a nightly rustc counts them, with -Zcoverage-options=branch.",
        "line counts",
    ),
    "indirectCalls": Topic(
        "indirectCalls",
        "Hottest indirect calls",
        "caller",
        ("instr", "llvm samples"),
        "No call targets yet. Build with -fprofile-generate -g, and run the program.",
        "No call targets are recorded. For those, build with -g, and with -fprofile-generate "
        "(clang) or -Cprofile-generate (rustc).",
    ),
    "coldAllocations": _memory(
        "allocations",
        "Largest cold allocations",
        "Nothing in the heap profile is cold or idle: no block lives long and is barely touched."
        f"\n{LARGE_BLOCK_NOTE}",
    ),
    "mostBytes": _memory("allocationsByBytes", "Most bytes allocated", _NO_SITES),
    "mostBlocks": _memory("allocationsByBlocks", "Most blocks allocated", _NO_SITES),
    "shortLived": _memory(
        "shortLived", "Most short-lived blocks", "No site has short-lived blocks."
    ),
    "untouched": _memory(
        "untouched", "Most bytes never touched", "No site has unused bytes.", "access counts"
    ),
    "hotUntested": Topic(
        "untested",
        "Hot in the samples, but never ran under instrumentation",
        "line",
        _ANY,
        "This needs both: "
        f"counts from tests built with {_COUNTS}, and samples of a build with {_SAMPLES}.",
        "No line that is hot in the samples has a count of 0.",
        "line counts",
        needs_every_kind=True,
    ),
}
# The views that hold several lists. Each list is also a view.
GROUPS = {
    "allocations": ("mostBytes", "mostBlocks", "shortLived", "untouched"),
    "branches": ("hotBranches", "indirectCalls"),
}


def _sets_for(topic: Topic, status: Status) -> list[SetStatus]:
    sets = [s for s in status.sets if s.active and {s.kind, _format(s)} & {*topic.kinds}]
    is_short = topic.needs_every_kind and len({each.kind for each in sets}) < len(topic.kinds)
    return [] if is_short else sets


def _format(each: SetStatus) -> str | None:
    return "perf" if each.event else "llvm samples" if each.kind == "sample" else None


def has_profiles_for(topic: Topic, status: Status) -> bool:
    return bool(_sets_for(topic, status))


def note(topic: Topic, status: Status, gaps: Collection[Gap], *, has_rows: bool) -> str | None:
    """Why a list is empty, or may lack rows."""
    if not has_profiles_for(topic, status):
        return topic.how
    samples_fill_it = has_rows and "sample" in topic.kinds and not topic.needs_every_kind
    if topic.gap and topic.gap in gaps and not samples_fill_it:
        return f"This {'is incomplete' if has_rows else 'cannot be worked out'}: {_GAPS[topic.gap]}"
    return None if has_rows else topic.none


def heading(
    topics: Collection[Topic], status: Status, accounted: Collection[str], roots: Sequence[Path]
) -> str:
    """Which runs and builds these lists show, and how much of them is missing.

    Of a kind that is not among `accounted`, nothing is withheld.
    """
    shown = {each.id: each for topic in topics for each in _sets_for(topic, status)}.values()
    parts = []
    for kind, words in KIND_WORDS.items():
        if sets := [each for each in shown if each.kind == kind]:
            missing = _missing(sets) if kind in accounted else "nothing withheld"
            parts.append(f"{words.word}: {_origin(sets, roots)} ({missing})")
    return dotted(parts)


def _origin(sets: Sequence[SetStatus], roots: Sequence[Path]) -> str:
    if len(sets) <= _MOST_SETS_NAMED:
        labels = (f"{set_label(each, roots)} {set_remarks(each, roots)}" for each in sets)
        return " and ".join(label.rstrip() for label in labels)
    files = {path for each in sets for path in each.profiles}
    older = sum(each.older_build for each in sets)
    builds = f"{counted(len(files), 'run')} of {counted(len(sets), 'build')}"
    return builds + (f", {older:,} of them older" if older else "")


def _missing(sets: Sequence[SetStatus]) -> str:
    accounts = [each.account for each in sets if each.account]
    if len(accounts) < len(sets):
        return "how much is withheld is not known yet"
    total = sum(account.total for account in accounts)
    parts = [part for account in accounts for part in account.withheld if part.amount]
    words = "nothing withheld"
    if parts:
        reason = max(parts, key=lambda part: part.amount).reason
        mostly = "" if all(part.reason == reason for part in parts) else "mostly "
        words = f"{percent(sum(part.amount for part in parts) / total)} withheld, {mostly}{reason}"
    outside = sum(account.outside for account in accounts)
    is_notable = outside and outside >= total / 100
    return f"{words}; {percent(outside / total)} outside the workspace" if is_notable else words
