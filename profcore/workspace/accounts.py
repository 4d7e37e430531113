"""Say for each active set how much of it is on lines, outside the workspace, or withheld."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from profcore.binary import Binary
from profcore.errors import errors_as_problems
from profcore.place.base import Account
from profcore.source.checked import CheckedText
from profcore.source.history import SourceHistory
from profcore.store import Disk
from profcore.wire.files import FileState, InputFile
from profcore.workspace.active import ActiveProfiles
from profcore.workspace.placing import compiled_text
from profcore.workspace.status import Accounts, LostFunction, SetAccount, Staleness, Withheld

_MAX_LOST_FUNCTIONS = 5


def accounts_of(kinds: Iterable[ActiveProfiles], disk: Disk | None) -> Accounts:
    found = Accounts({}, [], set())
    for active in kinds:
        with errors_as_problems(found.problems, next(iter(active.sums)).newest.path):
            found.by_set.update(_of_kind(active, disk, found.sources))
    return found


def _of_kind(
    active: ActiveProfiles, disk: Disk | None, sources: set[FileState]
) -> dict[str, SetAccount]:
    texts: dict[Path, tuple[CheckedText, Binary]] = {}

    def source_of(path: Path) -> CheckedText:
        if path not in texts:
            sources.add(file := InputFile.at(path))
            texts[path] = compiled_text(active, path, SourceHistory(file, file.read(), disk))
        return texts[path][0]

    def accounts_without(stale: frozenset[Binary]) -> dict[str, SetAccount]:
        accounts = iter(active.placer_without(stale).accounts(source_of))
        return {
            each.id: _sum([next(accounts) for _ in profiles], active.kind.unit)
            for each, profiles in active.sums.items()
            if stale.isdisjoint(each.binaries)
        }

    accounts = accounts_without(frozenset())
    # As in a report, a stale binary costs the sets of other binaries nothing.
    stale = frozenset(
        binary
        for text, lead in texts.values()
        if lead not in text.mismatches
        for binary in text.mismatches
    )
    return accounts | accounts_without(stale) if stale else accounts


def _sum(accounts: Sequence[Account], unit: str) -> SetAccount:
    total = sum(account.total for account in accounts)
    placed = sum(account.placed for account in accounts)
    outside = sum(account.outside for account in accounts)
    by_reason = sum((account.withheld for account in accounts), Counter[str]())

    def share(amount: int) -> float | None:
        return amount / total if total else None

    withheld = (
        Withheld(reason, amount, share(amount))
        for reason, amount in sorted(by_reason.items(), key=lambda item: (-item[1], item[0]))
    )
    return SetAccount(
        unit,
        total,
        placed,
        share(placed),
        outside,
        share(outside),
        tuple(withheld),
        _staleness(accounts, total, placed),
    )


def _staleness(accounts: Sequence[Account], total: int, placed: int) -> Staleness | None:
    matched = sum(account.matched for account in accounts)
    lost = sum((account.lost for account in accounts), Counter[str]())
    if not (matched or lost):
        return None
    hottest = sorted(lost.items(), key=lambda item: (-item[1], item[0]))[:_MAX_LOST_FUNCTIONS]
    return Staleness(
        (placed - matched) / total,
        matched / total,
        lost.total() / total,
        tuple(LostFunction(name, amount, amount / total) for name, amount in hottest),
    )
