"""One compiled copy of a function, with the counts of one set of runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from profcore.binary.coverage import MappedFunction
from profcore.binary.coverage.counters import WRAPPED
from profcore.binary.coverage.regions import FunctionMap
from profcore.binary.demangle import display_name
from profcore.instr.model import Record
from profcore.report.counts.doubts import Doubt
from profcore.report.counts.lines import Counted
from profcore.report.counts.runs import Runs

if TYPE_CHECKING:
    from profcore.binary import Binary

# Sums and maxima carry this along, so whatever depends on a withheld count is withheld too.
UNKNOWN = WRAPPED << 64


def every_counter(value: int) -> Mapping[int, int]:
    return defaultdict(lambda: value)


@dataclass(slots=True, eq=False)
class Copy:
    runs: Runs
    binary: Binary  # For a universal file, one slice.
    function: MappedFunction
    map: FunctionMap
    views: list[int]  # Those that lie in the file being placed.
    values: Mapping[int, int]  # By counter.
    record: Record | None = None
    doubt: Doubt | None = None
    withheld: bool = False
    line: int = 0  # Of its name; or of the first macro, if only macros of it are in the file.
    _name: str = ""

    @property
    def is_here(self) -> bool:
        """Whether the function itself is in the file, and not only macros that it uses."""
        return self.map.own_view in self.views

    @property
    def start(self) -> int:
        return self.map.regions[self.map.own_view][0][0]

    @property
    def calls(self) -> int:
        return self.values[self.map.regions[self.map.own_view][0][3]]

    @property
    def profile_name(self) -> str:
        if self.record:
            return self.record.name
        guid, _, unit, _ = self.function
        return self.binary.coverage.names.name_of(guid, unit.number) or f"function {guid:#x}"

    @property
    def name(self) -> str:
        self._name = self._name or display_name(self.profile_name)
        return self._name

    def withhold(self, doubt: Doubt | None = None) -> None:
        self.values, self.doubt, self.withheld = every_counter(UNKNOWN), doubt, True


def counted_regions(copies: Iterable[Copy]) -> list[Counted]:
    return [
        (start, -end, kind, values[counter])
        for copy in copies
        for values in [copy.values]
        for view in copy.views
        for start, end, kind, counter in copy.map.regions[view]
    ]
