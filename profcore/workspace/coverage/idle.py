"""Instrumented programs that have no runs on show. Coverage counts their code as not covered."""

from __future__ import annotations

from collections.abc import Sequence

from profcore.binary import Binary
from profcore.instr.profile import RecordList
from profcore.kinds import KINDS
from profcore.kinds.raw import Builds
from profcore.workspace.active import ActiveProfiles
from profcore.workspace.discovery import Inputs
from profcore.workspace.programs import outdated_builds, programs_to_run
from profcore.workspace.sets import ProfileSet


def idle_programs(shown: Sequence[Binary], builds: Builds, inputs: Inputs) -> ActiveProfiles | None:
    """Each is paired with an empty profile, in which every function has the count 0.

    An old build of a program is left out, since its code is not today's.
    """

    def with_no_runs(binaries: Sequence[Binary]) -> ActiveProfiles:
        sums = {_empty_set(binary): [RecordList()] for binary in binaries}
        return ActiveProfiles(KINDS["instr"], sums, inputs, builds.store)

    if idle := [b for b in programs_to_run(KINDS["instr"], builds) if b not in shown]:
        outdated = {each.binary for each in outdated_builds(with_no_runs([*shown, *idle]), builds)}
        idle = [binary for binary in idle if binary not in outdated]
    return with_no_runs(idle) if idle else None


def _empty_set(binary: Binary) -> ProfileSet:
    return ProfileSet(
        f"instr:no-runs:{binary.path}",
        KINDS["instr"],
        (binary.file,),
        (binary,),
        frozenset(),
        add_up=list,
        raw=True,
        named=False,
        older_build=False,
    )
