"""The options for heap data, whose fields are named after llvm-profdata's flags."""

from dataclasses import dataclass

from profcore.heap.classify import ThresholdFlags

# For each version of the heap section, the indexed version of a file that holds nothing else.
CONTAINER_VERSIONS = {0: 12, 1: 12, 2: 12, 3: 12, 4: 13}


@dataclass(frozen=True, slots=True)
class HeapOptions(ThresholdFlags):
    """How heap data is written."""

    memprof_version: int = 3
    memprof_full_schema: bool = False

    def __post_init__(self) -> None:
        if self.memprof_version not in CONTAINER_VERSIONS:
            raise ValueError(f"the MemProf version must be from 0 to {max(CONTAINER_VERSIONS)}")

    @property
    def container_version(self) -> int:
        return CONTAINER_VERSIONS[self.memprof_version]
