"""What `status` and `top` print."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence

from profcore.workspace.status import Status
from proflens.present.kinds import KIND_WORDS
from proflens.present.names import clipped
from proflens.present.plain import printable
from proflens.present.ranks import Rank
from proflens.present.sets import (
    account_text,
    lost_text,
    profile_description,
    set_label,
    set_remarks,
    staleness_text,
)
from proflens.present.terminal import Cell, Terminal
from proflens.present.trees import finding

_TITLES = {
    "hotFunctions": ("Hottest functions", "hot"),
    "hotLines": ("Hottest lines", "hot"),
    "hotCalls": ("Costliest calls", "hot"),
    "hotLoops": ("Hottest loops", "hot"),
    "coldAllocations": ("Largest cold allocations", "cold"),
    "hotUntested": ("Hot in the samples, but never ran under instrumentation", "warning"),
}
_BUILD_ID_DIGITS = 12
_CALLER_LEVELS = 3
_CALLERS_PER_LEVEL = 3


def status_tables(status: Status, terminal: Terminal) -> Iterator[str]:
    roots, place = terminal.roots, terminal.place
    sets = [
        [
            ("active", "good") if each.active else ("unused", "faint"),
            (KIND_WORDS[each.kind].word, ""),
            (f"{set_label(each, roots)} {set_remarks(each, roots)}".rstrip(), ""),
            (f"--set {printable(shlex.quote(each.id))}", "faint"),
        ]
        for each in status.sets
    ]
    profiles = [[(place(p.path), ""), (profile_description(p), "faint")] for p in status.profiles]
    binaries = [
        [
            (place(binary.path), ""),
            (binary.format, "faint"),
            ((binary.build_id or "no build id")[:_BUILD_ID_DIGITS], "faint"),
        ]
        for binary in status.binaries
    ]
    paths = [
        [
            (printable(f"{mapping.recorded} → {mapping.folder}"), ""),
            ("inferred" if mapping.inferred else "path-map", "faint"),
        ]
        for mapping in status.path_map
    ]
    accounts = [
        [(set_label(each, roots), ""), (account_text(each.account), "")]
        for each in status.sets
        if each.account
    ]
    staleness = [
        [(set_label(each, roots), ""), (staleness_text(found), "warning"), (lost_text(found), "")]
        for each in status.sets
        if each.account and (found := each.account.staleness)
    ]
    tables = {
        "Sets": sets,
        "Where the figures went": accounts,
        "Older than the code": staleness,
        "Profiles": profiles,
        "Binaries": binaries,
        "Paths": paths,
    }
    for title, rows in tables.items():
        yield from terminal.section(title, list(terminal.table(rows)))
    yield from terminal.problems(status.problems)


def top_tables(
    ranks: Mapping[str, Sequence[Rank]], status: Status, terminal: Terminal
) -> Iterator[str]:
    for view, (title, style) in _TITLES.items():
        rows = [row for rank in ranks[view] for row in _rows(rank, style, terminal, depth=0)]
        figures = len(ranks[view][0].figures) if rows else 0
        if not rows and (message := finding(view, status)):
            rows = [[(line, "faint")] for line in message.splitlines()]
        yield from terminal.section(title, list(terminal.table(rows, right=figures)))


def _rows(rank: Rank, style: str, terminal: Terminal, depth: int) -> Iterator[list[Cell]]:
    place = terminal.place(rank.path, rank.line) if rank.path else ""
    branch = f"{'  ' * (depth - 1)}└ " if depth else ""
    yield [
        *((figure, "faint" if depth else style) for figure in rank.figures),
        (place, "place"),
        (branch + clipped(rank.label), "faint" if depth else ""),
    ]
    for caller in rank.callers[:_CALLERS_PER_LEVEL] if depth < _CALLER_LEVELS else ():
        yield from _rows(caller, style, terminal, depth + 1)
