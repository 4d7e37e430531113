"""From input files to an output file: the merge of the terminal and of the editor."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from profcore.problems import Problem
from profcore.profiles.inputs import WeightedInput
from profcore.profiles.merge import Progress, carry_out
from profcore.profiles.options import MergeOptions
from profcore.profiles.plan import plan_merge
from profcore.profiles.write import check_options, write_to
from profcore.wire.bulk import collector_paused

__all__ = ["MergeOptions", "MergeResult", "WeightedInput", "merge_files"]


class MergeResult(NamedTuple):
    inputs: int  # The files that were merged.
    problems: tuple[Problem, ...]


def merge_files(
    inputs: Iterable[WeightedInput],
    output: Path | BinaryIO,
    options: MergeOptions,
    progress: Progress | None = None,
) -> MergeResult:
    """A path is replaced only at the very end, so it may be an input too."""
    with collector_paused():
        plan = plan_merge(inputs, options.kind, output if isinstance(output, Path) else None)
        check_options({kind for source in plan.sources for kind in source.info.kinds}, options)
        profile, merged = carry_out(plan, options, progress)
        return MergeResult(merged, (*profile.problems, *write_to(output, profile, options)))
