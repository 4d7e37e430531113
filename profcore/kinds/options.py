"""How profiles are merged and written. Everything has a default."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, get_args

from profcore.instr.trim import InstrOptions
from profcore.kinds.codes import WrongOption
from profcore.kinds.formats import KindName
from profcore.wire.files import StrPath

if TYPE_CHECKING:
    from profcore.heap.options import HeapOptions
    from profcore.sample.options import SampleOptions

FailureMode = Literal["any", "all", "warn"]
FAILURE_MODES = get_args(FailureMode)


@dataclass(kw_only=True, eq=False, repr=False)
class WriteOptions:
    """`profcore.write` describes these."""

    format: str | None = None
    for_llvm: int | None = None
    write_prev_version: bool = False
    instr: InstrOptions = field(default_factory=InstrOptions)
    # None stands for the defaults, which a merge of counts need not import.
    heap: HeapOptions | None = None
    sample: SampleOptions | None = None
    event: str | None = None  # Of perf recordings. The default is the first of each.
    function: str | None = None
    no_function: str | None = None

    def refuse_sample_options(self) -> None:
        """Other kinds would ignore these, and so write other functions than were asked for."""
        sample = self.sample
        if sample and sample.renames:
            raise WrongOption("--remapping-file: only the functions of samples can be renamed")
        if sample and (sample.only_functions or sample.skip_functions):
            raise WrongOption("SampleOptions filters only samples: use `function` or `no_function`")
        if sample and sample.match_to:
            raise WrongOption("--match-to is supported only for samples")


@dataclass(kw_only=True, eq=False, repr=False)
class MergeOptions(WriteOptions):
    """`profcore.merge` describes these."""

    kind: KindName | None = None  # What the inputs must hold, if the user has said so.
    binaries: Sequence[StrPath] = ()
    search_roots: Sequence[StrPath] = ()
    failure_mode: FailureMode = "any"
    threads: int | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.failure_mode not in FAILURE_MODES:
            raise ValueError(f"the failure mode must be one of {', '.join(FAILURE_MODES)}")
