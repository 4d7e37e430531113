"""A sample profile. It never changes: merges and conversions copy what they alter."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from typing import TYPE_CHECKING

from profcore.problems import Problem
from profcore.sample.combine import renamed
from profcore.sample.model import Context, Functions, Summary, Traits, with_inlinees
from profcore.sample.names import UNIQUE_SUFFIX, is_hashed, names_in
from profcore.sample.summary import summarize, summary_of
from profcore.wire.bulk import collector_paused

if TYPE_CHECKING:
    from profcore.sample.table import SampleTable


class SampleProfile(ABC):
    """An encoding with an index overrides the look-ups, to decode only what they need."""

    traits: Traits
    # Only for one made from a perf recording: what its counts measure, and what was left out.
    event: str | None = None
    problems: Sequence[Problem] = ()

    @property
    @abstractmethod
    def functions(self) -> Functions:
        """Every top-level record."""

    @property
    @abstractmethod
    def symbols(self) -> frozenset[str]:
        """The functions of the profiled binary, sampled or not. Empty if they were not listed."""

    @property
    def is_empty(self) -> bool:
        """Asking decodes whatever could turn out to be damaged."""
        return not self.functions

    def table(self) -> SampleTable:
        """All records, as arrays."""
        from profcore.sample.table import SampleTable  # It imports numpy.

        return SampleTable.of(self.functions)

    def replace(self, traits: Traits, symbols: frozenset[str]) -> SampleProfile:
        """The same records, with other traits and symbols."""
        profile = DecodedProfile(self.functions, traits, symbols)
        profile.names = self.names
        return profile

    def with_names(self, new_names: Mapping[str, str]) -> SampleProfile:
        """A copy in which these functions are renamed. No two may get the same name."""
        symbols = frozenset(new_names.get(symbol, symbol) for symbol in self.symbols)
        profile = DecodedProfile(renamed(self.functions, new_names), self.traits, symbols)
        profile.summary = self.summary
        return profile

    @cached_property
    def names(self) -> Set[str]:
        """Of functions, callers, inlinees, call targets and vtables."""
        return names_in(self.functions)

    @cached_property
    def roots(self) -> Set[str]:
        """The outermost function of each top-level record."""
        return {context[0][0] for context in self.functions}

    @cached_property
    def has_hashed_names(self) -> bool:
        return any(map(is_hashed, self.names))

    @cached_property
    def has_unique_suffixes(self) -> bool:
        return self.traits.unique_suffixes or any(UNIQUE_SUFFIX in name for name in self.names)

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.functions, context_sensitive=self.traits.context_sensitive)

    def mentioning(self, names: Iterable[str]) -> Functions:
        """At least the top-level records that have one of `names` as a frame or an inlinee."""
        functions = self.functions
        return {key: functions[key] for name in names for key in self._mentions.get(name, ())}

    @cached_property
    def _mentions(self) -> dict[str, list[Context]]:
        mentions: dict[str, list[Context]] = {}
        for context, top in self.functions.items():
            names = {name for record in with_inlinees([top]) for _, name in record.inlinees}
            for name in names.union(name for name, _ in context):
                mentions.setdefault(name, []).append(context)
        return mentions


class DecodedProfile(SampleProfile):
    def __init__(
        self, functions: Functions, traits: Traits, symbols: frozenset[str] = frozenset()
    ) -> None:
        self.traits = traits
        self._functions = functions
        self._symbols = symbols

    @property
    def functions(self) -> Functions:
        return self._functions

    @property
    def symbols(self) -> frozenset[str]:
        return self._symbols


class TableProfile(SampleProfile):
    """Holds arrays, until `functions` is asked for and takes their place."""

    def __init__(
        self, table: SampleTable, traits: Traits, symbols: frozenset[str] = frozenset()
    ) -> None:
        self.traits = traits
        self._records: SampleTable | Functions = table
        self._symbols = symbols

    @property
    def functions(self) -> Functions:
        if not isinstance(self._records, dict):
            with collector_paused():
                self._records = self._records.functions()
        return self._records

    @property
    def symbols(self) -> frozenset[str]:
        return self._symbols

    @property
    def is_empty(self) -> bool:
        return not (self._records if isinstance(self._records, dict) else self._records.contexts)

    def table(self) -> SampleTable:
        return super().table() if isinstance(self._records, dict) else self._records

    def replace(self, traits: Traits, symbols: frozenset[str]) -> SampleProfile:
        if isinstance(self._records, dict):
            return super().replace(traits, symbols)
        profile = TableProfile(self._records, traits, symbols)
        profile.names = self.names
        return profile

    @cached_property
    def summary(self) -> Summary:
        table = self._records
        if isinstance(table, dict) or self.traits.context_sensitive:
            return super().summary
        return summary_of(table.frequencies(), table.records.heads[table.by_depth[0]].tolist())
