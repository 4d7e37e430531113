"""What `status` and `top` print."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from profcore.workspace.status import Status
from proflens.present.kinds import KIND_WORDS
from proflens.present.lists import TOPICS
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

_BUILD_ID_DIGITS = 12
_CALLERS_PER_SITE = 2
_STYLES = {"coldAllocations": "cold", "hotUntested": "warning"}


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
    ranks: Mapping[str, Sequence[Rank]], notes: Mapping[str, str | None], terminal: Terminal
) -> Iterator[str]:
    """A site's row has all its figures, so a list of sites that are all above is not printed."""
    printed: set[tuple[object, ...]] = set()
    for name, found in ranks.items():
        topic, remarks = TOPICS[name], (notes[name] or "").splitlines()
        if topic.icon == "allocation" and found:
            sites = {(rank.path, rank.line, rank.name) for rank in found}
            if sites <= printed:
                remarks.append(f"Listed above. First is {found[0].label}: {found[0].figures[0]}.")
                found = ()
            printed |= sites
        width = len(found[0].figures) if found else 0
        style = _STYLES.get(name, "hot")
        rows = [row for rank in found for row in _rows(rank, width, style, terminal)]
        lines = [*terminal.table(rows, right=width)]
        lines += (f"  {terminal.paint(remark, 'faint')}" for remark in remarks)
        yield from terminal.section(topic.title, lines)


def _rows(site: Rank, width: int, style: str, terminal: Terminal) -> Iterator[list[Cell]]:
    for rank, depth in ((site, 0), *islice(_callers(site, 1), _CALLERS_PER_SITE)):
        figures = (*rank.figures, *[""] * (width - len(rank.figures)))
        branch = f"{'  ' * (depth - 1)}└ " if depth else ""
        yield [
            *((figure, "faint" if depth else style) for figure in figures),
            (terminal.place(rank.path, rank.line) if rank.path else "", "place"),
            (branch + (rank.label if rank.name else clipped(rank.label)), "faint" if depth else ""),
        ]


def _callers(rank: Rank, depth: int) -> Iterator[tuple[Rank, int]]:
    """Its callers. An only caller is followed by its own."""
    yield from ((caller, depth) for caller in rank.callers)
    if len(rank.callers) == 1:
        yield from _callers(rank.callers[0], depth + 1)
