"""One source file's samples."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from profcore.binary.demangle import display_name
from profcore.place.base import Placement, SourceText
from profcore.place.samples import codes
from profcore.place.samples.instances import InlineInstance, instances_in
from profcore.place.samples.offsets import Lines, lines_by_offset, lines_by_probe
from profcore.place.samples.program import Definition, Definitions, Program, key_of
from profcore.place.samples.tally import (
    FunctionTally,
    LineTally,
    grand_total,
    has_unknown_counts,
    tally_lines,
)
from profcore.problems import Code, Problem
from profcore.report.model import FunctionReport, LineReport
from profcore.sample.names import canonical
from profcore.source.check import Text, declaration_anchor
from profcore.source.names import common_name

_TEMPLATE_ARGUMENTS = re.compile(r"(?<=\w)(?<!operator)<.*")


class Written(NamedTuple):
    """A function as it stands in the source. Its instantiations are placed all or none."""

    line: int
    name: str

    @classmethod
    def of(cls, definition: Definition) -> Written:
        declaration = definition.declaration
        return cls(declaration.decl_line, _TEMPLATE_ARGUMENTS.sub("", declaration.name or ""))


class FileSamples:
    def __init__(self, source: SourceText) -> None:
        self._source = source
        self._text = Text(source.lines)
        self._lines: defaultdict[int, LineTally] = defaultdict(LineTally)
        self._functions: defaultdict[Written, FunctionTally] = defaultdict(FunctionTally)
        self._mentioned: set[Written] = set()
        self._problems: list[Problem] = []

    def add(self, program: Program) -> None:
        local = program.defined_in(self._source.path)
        names = {name for key in local for name in program.names_for(key)}
        sampled, doubtful = self._copies_by_function(program, local, names)
        placed: dict[InlineInstance, Lines] = {}
        for written, instances in sampled.items():
            if written not in doubtful and (lines := self._locate(program, instances)):
                placed |= {copy: lines[d] for d, copies in instances.items() for copy in copies}
                shown = {copy: _name(d) for d, copies in instances.items() for copy in copies}
                self._functions[written].add(program, shown)
        tally_lines(self._lines, program, placed)
        mentioned = {Written.of(d) for name in names for d in local[key_of(name)]}
        self._mentioned |= mentioned
        if program.profile.symbols and not program.profile.traits.partial:
            self._note_unsampled(program, local, mentioned)

    def result(self, programs: Sequence[Program]) -> Placement:
        """Shares are of all the `programs`' samples."""
        total = grand_total(programs) if self._functions else None
        lines = [
            LineReport(line, samples=tally.result(total))
            for line, tally in sorted(self._lines.items())
        ]
        functions = [
            FunctionReport(_common_name(tally), written.line, samples=tally.result(total))
            for written, tally in sorted(self._functions.items())
            if tally.largest or written not in self._mentioned
        ]
        return Placement(lines, functions, list(dict.fromkeys(self._problems)))

    def _copies_by_function(
        self, program: Program, local: Definitions, names: set[str]
    ) -> tuple[dict[Written, dict[Definition, list[InlineInstance]]], set[Written]]:
        """Also the functions that a record may or may not describe."""
        sampled: dict[Written, dict[Definition, list[InlineInstance]]] = defaultdict(dict)
        doubtful = set()
        for copy in instances_in(program.profile.mentioning(names)):
            if copy.name not in names:
                continue
            candidates = program.candidates(key_of(copy.name), local, copy.caller)
            for definition in (d for d in candidates if d.path == self._source.path):
                written = Written.of(definition)
                if len(candidates) == 1:
                    sampled[written].setdefault(definition, []).append(copy)
                elif written not in doubtful:
                    doubtful.add(written)
                    message = (
                        f"cannot tell {len(candidates)} functions named {_name(definition)} apart"
                    )
                    self._complain(codes.AMBIGUOUS, program, definition, message)
        return sampled, doubtful

    def _locate(
        self, program: Program, instances: dict[Definition, list[InlineInstance]]
    ) -> dict[Definition, Lines] | None:
        locate = lines_by_probe if program.profile.traits.probe_based else lines_by_offset
        located = {}
        for definition, copies in instances.items():
            binary = definition.builds[0].binary
            with program.sparing(binary):
                located[definition] = locate(program, definition, copies)
            if not (lines := located.get(definition)):
                return None
            if lines.mismatch:
                message = (
                    f"does not fit {_name(definition)} in {binary.path.name}: {lines.mismatch}"
                )
                self._complain(codes.OUT_OF_DATE, program, definition, message)
                return None
            if not self._fits(definition, lines):
                return None
            if has_unknown_counts(copies):
                message = f"has counts of 2^64-1 in {_name(definition)}, which are left out"
                self._complain(codes.COUNT_UNKNOWN, program, definition, message)
        return located

    def _fits(self, definition: Definition, lines: Lines) -> bool:
        binary, _, declaration = definition.builds[0]
        anchor = declaration_anchor(binary, _name(definition), declaration.decl_line, self._text)
        word = None if declaration.artificial else anchor.identifier
        marks = self._text.marks_at(lines.places)
        return self._source.matches_source(replace(anchor, marks=marks, identifier=word))

    def _note_unsampled(self, program: Program, local: Definitions, sampled: set[Written]) -> None:
        """A function that is inlined everywhere has no symbol, so its absence says nothing."""
        for definition in dict.fromkeys(d for same_key in local.values() for d in same_key):
            declaration, written = definition.declaration, Written.of(definition)
            if written in sampled or declaration.artificial or not declaration.ranges:
                continue
            listed = canonical(declaration.symbol, keep_unique=False) in program.listed
            if (listed or not declaration.inlined) and self._fits(definition, Lines()):
                tally = self._functions[written]
                tally.names[_name(definition)] += 0
                tally.unsampled.add("never-sampled" if listed else "new")

    def _complain(self, code: Code, program: Program, definition: Definition, claim: str) -> None:
        message, line = f"{program.pairing.path.name} {claim}", definition.declaration.decl_line
        self._problems.append(code.problem(self._source.path, message, line=line))


def _name(definition: Definition) -> str:
    return display_name(definition.declaration.symbol)


def _common_name(tally: FunctionTally) -> str:
    return common_name(sorted(tally.names, key=lambda name: (-tally.names[name], name)))
