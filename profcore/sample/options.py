"""How a sample profile is converted and written."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from profcore.wire.files import StrPath


@dataclass(frozen=True)
class SampleOptions:
    """Each comment gives the flag of `merge`."""

    renames: Mapping[str, str] = field(default_factory=dict)  # --remapping-file
    layout: Literal["nest", "flat"] | None = None  # --convert-sample-profile-layout
    merged_base_profiles: bool = False  # --generate-merged-base-profiles
    merge_cold_contexts: bool = False  # --sample-merge-cold-context
    trim_cold_contexts: bool = False  # --sample-trim-cold-context
    cold_context_depth: int = 1  # --sample-frame-depth-for-cold-context
    cold_count: int | None = None  # --profile-summary-cold-count
    cold_cutoff: int | None = None  # --profile-summary-cutoff-cold
    flow_sensitive: bool = False  # --profile-isfs
    only_functions: str | None = None  # --function, a regular expression
    skip_functions: str | None = None  # --no-function
    symbols: frozenset[str] = frozenset()  # The lines of --prof-sym-list
    drop_symbols: bool = False  # --drop-profile-symbol-list: those of the inputs
    partial: bool = False  # --gen-partial-profile
    use_md5: bool = False  # --use-md5
    compress: bool = False  # --compress-all-sections
    split_layout: bool = False  # --split-layout
    write_vtables: bool = False  # --extbinary-write-vtable-type-prof
    match_to: Sequence[StrPath] = ()  # --match-to: the binaries of the new build
    remap: StrPath | None = None  # --remap
    profile_revision: str | None = None  # --profile-revision
