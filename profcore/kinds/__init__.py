"""All that differs between counts, heap data and samples, and between their file formats.

The workspace and the merge work through `Kind` and `RawFormat`, and name no kind themselves.
A kind imports its readers, merger and placer on demand: together they take 0.3 s to import.
"""

from typing import Any

from profcore.kinds.base import Kind
from profcore.kinds.formats import KindName
from profcore.kinds.heap import Heap
from profcore.kinds.instr import Counts
from profcore.kinds.sample import Samples

KINDS: dict[KindName, Kind[Any]] = {kind.name: kind for kind in (Counts(), Heap(), Samples())}
