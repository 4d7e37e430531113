"""`overlap` and `order`, which answer questions about profile files and need no source."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from profcore.errors import IncompatibleProfiles, with_error_path
from profcore.kinds import KINDS
from profcore.kinds.codes import NoTraces, WrongOption
from profcore.kinds.read import Profile, read
from profcore.wire.files import StrPath

if TYPE_CHECKING:
    from profcore.instr.overlap import CountsOverlap
    from profcore.sample.overlap import SamplesOverlap


@dataclass(frozen=True)
class FunctionOrder:
    names: tuple[str, ...]  # As in the profile, where a local function's is `FILE;SYMBOL`.
    page_fault_area: int | None  # Of the test traces, if there are any.


def overlap(
    base: StrPath,
    test: StrPath,
    *,
    kind: Literal["instr", "sample"] | None = None,
    context_sensitive: bool = False,
    function: str = "",
    value_cutoff: int | None = None,
    similarity_cutoff: float = 0,
) -> CountsOverlap | SamplesOverlap:
    """How alike two profiles of counts, or of samples, are. The result's `overlap` is from 0 to 1.

    kind: what the files must hold. By default their bytes tell.
    context_sensitive: for counts, compare the context-sensitive records in place of the others.
    function, value_cutoff, similarity_cutoff: the result's `functions` are those whose names hold
        `function`, those with a count of at least `value_cutoff` in `test`, and for samples those
        with a similarity under `similarity_cutoff`.
    """
    old, new = read(base, search_roots=["."]), read(test, search_roots=["."])
    kind = kind or ("sample" if old.sample else "instr")
    for path, profile in (base, old), (test, new):
        _require(kind, profile, Path(path))
    if kind == "sample":
        from profcore.sample import overlap as of_samples

        return of_samples.overlap(
            old.part(kind),
            new.part(kind),
            function=function,
            value_cutoff=value_cutoff,
            similarity_cutoff=similarity_cutoff,
        )
    from profcore.instr import overlap as of_counts

    return of_counts.overlap(
        old.part(kind),
        new.part(kind),
        context_sensitive=context_sensitive,
        function=function,
        value_cutoff=value_cutoff,
    )


def order(path: StrPath, *, test_traces: int = 0) -> FunctionOrder:
    """An order for the linker in which a profile's temporal traces touch few pages.

    The last `test_traces` traces have no say in it, and measure it instead.
    """
    from profcore.instr import order as ordering

    profile = read(path, search_roots=["."]).instr
    if not (profile and profile.traces):
        raise NoTraces("it has no temporal traces", Path(path))
    traces = [trace.functions for trace in profile.traces]
    if not 0 <= test_traces < len(traces):
        message = f"it has {len(traces):,} traces, so {test_traces:,} cannot be kept for testing"
        raise WrongOption(message, Path(path), remedy="Keep fewer.")
    used = len(traces) - test_traces
    guids = ordering.order(traces[:used])
    with with_error_path(Path(path)):
        names = tuple(filter(None, map(profile.name_of, guids)))
    area = ordering.page_fault_area(guids, traces[used:]) if test_traces else None
    return FunctionOrder(names, area)


def _require(kind: Literal["instr", "sample"], profile: Profile, path: Path) -> None:
    if kind not in profile.info.kinds:
        cause = f"holds {KINDS[profile.info.kinds[0]].noun}, not {KINDS[kind].noun}"
        raise IncompatibleProfiles(cause, path, remedy="Give two of counts, or two of samples.")
