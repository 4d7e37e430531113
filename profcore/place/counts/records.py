"""Match each function of a catalog with its record in each profile, and add up their counters."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from profcore.binary.coverage.regions import WRAPPED
from profcore.binary.coverage.tables import NONE, Array
from profcore.errors import with_error_path
from profcore.instr.model import Record
from profcore.instr.table import Table
from profcore.place.counts import profiles
from profcore.place.counts.catalog import Catalog
from profcore.place.counts.profiles import CountsProfile, SkipReason
from profcore.wire.arrays import positions_in, spread

if TYPE_CHECKING:
    from profcore.binary import Binary


class State(IntEnum):
    """What became of a function. Where sets disagree, the highest stands."""

    SUPERSEDED = 0  # Its record went to another copy, which has other regions.
    NOT_EMITTED = 1
    NEVER_RAN = 2  # A sparse profile leaves it out, or it is weak and was overridden.

    NOT_MAPPED = 3  # Not emitted here, though it ran somewhere.
    OTHER_TEXT = 4  # The source is no longer what it was compiled from.
    NEW = 5
    CHANGED = 6
    COUNTED = 7
    NAMESAKE = 8
    MAY_BE_OVERRIDDEN = 9
    SHARED_RECORD = 10


_IS_ZERO = np.isin(list(State), (State.NOT_EMITTED, State.NEVER_RAN))
_IS_WITHHELD = ~_IS_ZERO & (np.array(list(State)) != State.COUNTED)
# Of the copies of one function, only those of the highest rank are shown.
_RANKS = np.array([0, 1, 2, 2, 3, 4, 4, 5, 5, 5, 5])
REASONS = {
    State.NOT_MAPPED: profiles.NOT_MAPPED,
    State.NEW: profiles.NEW,
    State.CHANGED: profiles.CHANGED,
    State.NAMESAKE: profiles.NAMESAKE,
    State.MAY_BE_OVERRIDDEN: profiles.MAY_BE_OVERRIDDEN,
}


class Match(NamedTuple):
    """The functions of one set's binaries that have a record in its profile."""

    profile: CountsProfile
    functions: Array  # Sorted.
    largest: Array  # Each one's largest counter.


class Outcome(NamedTuple):
    """What became of each function of one set's binaries."""

    functions: Array
    states: Array
    rows: Array  # In the profile's table, or NONE.


class Records:
    """`misfits` has, for a binary, the functions whose text has changed since it was built."""

    def __init__(
        self,
        catalog: Catalog,
        binaries: Sequence[Binary],
        misfits: Mapping[Binary, Array] | None = None,
    ) -> None:
        self._catalog = catalog
        self._held = dict(zip(binaries, catalog.held, strict=True))
        self._overrides = dict(zip(binaries, catalog.overrides, strict=True))
        self._misfits = misfits or {}
        count = len(catalog.names)
        self._rivals: dict[int, SkipReason] = {}

        self.values = np.zeros(catalog.slots, np.uint64)  # With only the counters filled in.
        self.states = np.zeros(count, np.uint8)
        self.totals = np.zeros(count)  # Of the largest counters, to see them wrap.
        self.only_ran = np.zeros(
            count, bool
        )  # Whether a set has no counts for it, but single bytes.
        self.has_moved = np.zeros(count, bool)  # Whether its binaries disagree on where it starts.
        self.has_values = np.zeros(count, bool)  # Whether a record of it has value sites.
        self.matches: list[Match] = []

    def add(self, profile: CountsProfile) -> Outcome | None:
        """If it raises an error, nothing was added. None if the set has none of the binaries."""
        binaries = [binary for binary in profile.binaries if binary in self._held]
        if not binaries or not profile.is_front_end:
            return None
        functions, holders, fits = self._functions_of(binaries)
        guids, hashes, first_slots, needed, _, _ = (c[functions] for c in self._catalog.functions)
        with with_error_path(profile.path):
            table = profile.table_with(guids)
        rows, is_named, has_run = _look_up(table, guids, hashes)
        is_emitted = self._catalog.functions.is_emitted[functions]
        rows[~is_emitted] = NONE

        states = np.full(len(functions), State.NEVER_RAN, np.uint8)
        states[np.array([profile.predates(binary) for binary in binaries])[holders]] = State.NEW
        states[is_named] = State.CHANGED
        states[~is_emitted] = np.where(has_run[~is_emitted], State.NOT_MAPPED, State.NOT_EMITTED)
        states[np.append(table.counts.sizes, np.int64(NONE))[rows] >= needed] = State.COUNTED
        self._mark_overridden(binaries, functions, states)
        # One changed function shows that the build is another, even where no id says so.
        if len(changed := np.flatnonzero(states == State.CHANGED)):
            rebuilt = holders[changed[~np.isin(guids[changed], guids[rows != NONE])]]
            states[(states == State.NEVER_RAN) & ~is_named & np.isin(holders, rebuilt)] = State.NEW
        states[(states == State.COUNTED) & self._catalog.has_namesake[functions]] = State.NAMESAKE
        states[~fits] = State.OTHER_TEXT
        takes_counts = self._settle_claims(profile, functions, states, binaries, holders)

        outcome = Outcome(functions, states, rows)
        taken, rows = functions[takes_counts], rows[takes_counts]
        firsts, sizes = table.counts.offsets[:-1], needed[takes_counts]
        counts = table.counts.flat[spread(firsts[rows], sizes)]
        self.values[spread(first_slots[takes_counts] + 1, sizes)] += counts
        largest = np.maximum.reduceat(table.counts.flat, firsts)[rows]
        self.totals[taken] += largest
        if table.site_counts.any():
            self.has_values[taken] |= table.site_counts[rows].any(axis=1)
        self.matches.append(Match(profile, taken.astype(np.int32), largest))
        self.states[functions] = np.maximum(self.states[functions], states)
        self.only_ran[functions] |= not profile.has_counts
        return outcome

    def of(self, function: int) -> Iterator[tuple[CountsProfile, Record]]:
        """Its whole record in each set that counts it."""
        guid, function_hash = (column.item(function) for column in self._catalog.functions[:2])
        for profile, functions, _ in self.matches:
            if functions.searchsorted(function) < functions.searchsorted(function, "right"):
                records = profile.profile.records_of(guid)
                yield from ((profile, r) for r in records if r.hash == function_hash)

    @property
    def is_withheld(self) -> Array:
        return _IS_WITHHELD[self.states]  # type: ignore[no-any-return]

    @property
    def has_wrapped(self) -> Array:
        return self.totals >= WRAPPED

    def outranked(self) -> Array:
        """The functions that a better copy makes needless, such as one from a newer build."""
        groups = self._catalog.same_name
        ranks, best = _RANKS[self.states], np.ones(len(groups), np.int64)
        np.maximum.at(best, groups, ranks)
        # A copy that never ran adds its zeros to those that did.
        is_harmless = _IS_ZERO[self.states] & (best[groups] == _RANKS[State.COUNTED])
        outranked: Array = (ranks < best[groups]) & ~is_harmless
        return outranked

    def reasons(self, functions: Array) -> Iterator[tuple[int, SkipReason]]:
        """Those of `functions` that are withheld with a problem, by their place in it."""
        states = self.states[functions]
        for place in np.flatnonzero(_IS_WITHHELD[states]).tolist():
            if reason := REASONS.get(states[place]) or self._rivals.get(functions.item(place)):
                yield place, reason

    def _functions_of(self, binaries: Sequence[Binary]) -> tuple[Array, Array, Array]:
        """Each function once, a binary that holds it, and whether the text fits it in any."""
        holders = np.full(len(self.states), NONE, np.int32)
        fits = np.zeros(len(self.states), bool)
        for number, binary in reversed(list(enumerate(binaries))):
            held = self._held[binary]
            holders[held] = number
            fits[np.setdiff1d(held, self._misfits[binary]) if binary in self._misfits else held] = (
                True
            )
        functions = np.flatnonzero(holders != NONE)
        return functions, holders[functions], fits[functions]

    def _mark_overridden(self, binaries: Sequence[Binary], functions: Array, states: Array) -> None:
        """A weak definition must not take the counts of the strong one that replaced it."""
        found = {b: {each.guid: each for each in self._overrides[b]} for b in binaries}
        guids = self._catalog.functions.guid
        for guid in set().union(*found.values()):
            for place in np.flatnonzero(guids[functions] == guid).tolist():
                fates = [found[b].get(guid) for b in binaries if functions[place] in self._held[b]]
                if all(fate and fate.is_certain for fate in fates):
                    states[place] = State.NEVER_RAN
                elif states[place] == State.COUNTED and any(f and f.has_same_hash for f in fates):
                    states[place] = State.MAY_BE_OVERRIDDEN

    def _settle_claims(
        self,
        profile: CountsProfile,
        functions: Array,
        states: Array,
        binaries: Sequence[Binary],
        holders: Array,
    ) -> Array:
        """Say which functions take their record's counts, where several claim the same record.

        Copies of one source function, from several programs, leave them to the first. Different
        functions, such as two `main`s, are all withheld. `states` is changed to say so.
        """
        takes_counts: Array = states == State.COUNTED
        claims = np.flatnonzero(states >= State.COUNTED)
        keys = self._catalog.same_record[functions[claims]]
        if not len(claims := claims[np.bincount(keys)[keys] > 1]):
            return takes_counts
        claimants = functions[claims]
        _, firsts, places = np.unique(
            self._catalog.same_place[claimants], return_index=True, return_inverse=True
        )
        takes_counts[np.delete(claims, firsts)] = False
        shapes = self._catalog.shape[claimants]
        states[claims[shapes != shapes[firsts][places]]] = State.SUPERSEDED

        distinct = claims[firsts]  # Sorted by key, and then by file.
        keys, homes = (
            self._catalog.same_record[functions[distinct]],
            self._catalog.home[functions[distinct]],
        )
        for at in np.flatnonzero(keys[1:] == keys[:-1]).tolist():
            for one, other in (distinct[[at, at + 1]], distinct[[at + 1, at]]):
                states[one], takes_counts[one] = State.SHARED_RECORD, False
                reason = profiles.shared_record(profile.path, binaries[holders[other]].path)
                self._rivals.setdefault(functions.item(one), reason)
                self.has_moved[functions[one]] |= homes[at] == homes[at + 1]
        return takes_counts


def _look_up(table: Table, guids: Array, hashes: Array) -> tuple[Array, Array, Array]:
    """For each function: its row or NONE, whether its name has any, and whether any ran."""
    order = np.argsort(table.guids)
    names = table.guids[order]
    at = positions_in(names, guids)
    rows = np.full(len(guids), NONE)
    is_named, has_run = np.zeros((2, len(guids)), bool)
    ran = np.maximum.reduceat(table.counts.flat, table.counts.offsets[:-1]) > 0
    pending = np.flatnonzero(at < len(names))
    while len(pending := pending[names[at[pending]] == guids[pending]]):  # A name's next record.
        found = order[at[pending]]
        is_named[pending] = True
        has_run[pending] |= ran[found]
        agrees = table.hashes[found] == hashes[pending]
        rows[pending[agrees]] = found[agrees]
        at[pending] += 1
        pending = pending[at[pending] < len(names)]
    return rows, is_named, has_run
