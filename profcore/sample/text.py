"""The text format. Mirrors `SampleProfileReaderText` and `SampleProfileWriterText`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import chain

from profcore.errors import MalformedFile, ProfileError
from profcore.sample.combine import add_counts, settle
from profcore.sample.model import (
    MAX_COUNT,
    MAX_DISCRIMINATOR,
    MAX_OFFSET,
    SHOULD_BE_INLINED,
    Context,
    Function,
    Functions,
    Location,
    Traits,
    base_context,
    discriminator_of,
    location,
    offset_of,
)
from profcore.sample.names import Order, is_hashed
from profcore.sample.profile import DecodedProfile, SampleProfile, TableProfile
from profcore.wire.limits import MAX_NESTING, check_limit
from profcore.wire.names import encode_name
from profcore.wire.text import decode_text, split_lines

_PLACE = re.compile(r"( +)(\d+)(?:\.(\d+))?")
_FRAME = re.compile(r"(.+):(-?\d{1,10})(?:\.(\d{1,10}))?")
_COUNT_AFTER_NAME = re.compile(r":(\d+)(?: +|$)")  # Names may hold spaces and colons.
MIN_BULK_SIZE = 1 << 21  # In characters. For less, arrays would not repay importing numpy.
_REMEMBERED_COUNTS = 500_000
_BATCH = 1 << 20  # Characters split at once: a list of all lines would double the memory.


def read(data: bytes) -> SampleProfile:
    text = decode_text(data)
    del data  # The text of a large profile takes hundreds of megabytes.
    return (len(text) >= MIN_BULK_SIZE and _Parser().parse_in_bulk(text)) or _Parser().parse(text)


class _Names(dict[str, str]):
    """One string for all mentions of a name."""

    def __missing__(self, name: str) -> str:
        self[name] = name
        return name


class _Counts(dict[str, int]):
    """Counts recur, and looking one up is quicker than checking and converting it."""

    def __missing__(self, text: str) -> int:
        count = _number(text)
        if len(self) < _REMEMBERED_COUNTS:
            self[text] = count
        return count


class _Parser:
    def __init__(self) -> None:
        self.names = _Names()
        self.counts = _Counts()
        self.functions: Functions = {}
        self.open: list[Function] = []  # The function being read, then its open inlinees.
        self.places: dict[str, tuple[int, Location]] = {}  # " 2.1" to its depth and location.
        self.context_sensitive = self.probe_based = self.preinlined = self.repeats = False

    def parse_in_bulk(self, text: str) -> SampleProfile | None:
        """None if the text needs `parse`."""
        from profcore.sample.bulk_text import read_table

        try:
            table = read_table(text, self._context_of)
        except MalformedFile:
            return None
        if table is None:
            return None
        preinlined = bool((table.records.attributes & SHOULD_BE_INLINED).any())
        traits = Traits(self.context_sensitive, " !CFGChecksum: " in text, preinlined=preinlined)
        profile = TableProfile(table, traits)
        profile.names = frozenset((*self.names, *table.names))
        return profile

    def parse(self, text: str) -> SampleProfile:
        known_place, known_count, open_ = self.places.get, self.counts.get, self.open
        lines: dict[Location, int] = {}  # Those of the last function in `open_`, at `depth`.
        number = depth = 0
        try:
            for line in chain.from_iterable(_batches(text)):
                number += 1
                prefix, _, rest = line.partition(": ")
                if not (known := known_place(prefix) or self._new_prefix(prefix, line)):
                    depth = 0
                    continue
                if known[0] != depth:
                    depth = known[0]
                    del open_[depth:]
                    lines = open_[-1].lines
                # Most lines hold only a count, at a new place.
                if (count := known_count(rest)) is not None and known[1] not in lines:
                    lines[known[1]] = count
                else:
                    self._entry(open_[-1], known[1], rest.strip())
                    depth = 0
        except ProfileError as error:
            error.line = number
            raise
        if self.repeats and (capped := settle(self.functions).capped):
            raise MalformedFile(f"the repeated counts of {min(capped)} do not fit in 64 bits")
        traits = Traits(self.context_sensitive, self.probe_based, preinlined=self.preinlined)
        profile = DecodedProfile(self.functions, traits)
        profile.names = frozenset(self.names)
        return profile

    def _new_prefix(self, prefix: str, line: str) -> tuple[int, Location] | None:
        """Its depth and location. A line that has none is dealt with here."""
        if not (match := _PLACE.fullmatch(prefix)):
            self._unplaced(line.rstrip())
            return None
        known = self.places[prefix] = _place(match)
        self._close_below(known[0])
        return known

    def _entry(self, function: Function, place: Location, text: str) -> None:
        first, _, counts = text.partition(" ")
        if not first.isdecimal():
            if first == "vtables" and counts:
                self._add_named(function.vtables, place, counts)
            else:
                self._inlinee(function, place, text)
            return
        count = self.counts[first]
        if place in function.lines:
            self.repeats = True
            function.lines[place] += count
        else:
            function.lines[place] = count
        if counts:
            self._add_named(function.targets, place, counts)

    def _unplaced(self, line: str) -> None:
        content = line.lstrip()
        if not content or content[0] == "#":
            return
        if len(content) == len(line):
            self._head(line)
        elif content[0] == "!":
            self._close_below(len(line) - len(content))
            self._metadata(content)
        else:
            raise _expected("spaces, then OFFSET[.DISCRIMINATOR]: and a count", line)

    def _close_below(self, depth: int) -> None:
        if not self.open:
            raise MalformedFile("an indented line comes before any function")
        del self.open[depth:]

    def _head(self, line: str) -> None:
        name, *numbers = line.rsplit(":", 2)
        if not name or len(numbers) != 2:
            raise _expected("NAME:TOTAL:HEAD", line)
        context = self._context_of(name)
        new = Function(self.counts[numbers[0]], self.counts[numbers[1]])
        function = self.functions.setdefault(context, new)
        if function is not new:
            self.repeats = True
            function.total += new.total
            function.head += new.head
        self.open[:] = [function]

    def _context_of(self, name: str) -> Context:
        if name[0] == "[" and name[-1] == "]":
            self.context_sensitive = True
            return _context(name[1:-1], self.names)
        return base_context(self.names[name])

    def _inlinee(self, caller: Function, place: Location, text: str) -> None:
        name, _, total = text.rpartition(":")
        if not name or (name[0].isdecimal() and not is_hashed(name)):
            raise _expected("a count or CALLEE:TOTAL", text)
        new = Function(self.counts[total])
        inlinee = caller.inlinees.setdefault((place, self.names[name]), new)
        if inlinee is not new:
            self.repeats = True
            inlinee.total += new.total
        self.open.append(inlinee)

    def _add_named(self, sites: dict[Location, dict[str, int]], place: Location, text: str) -> None:
        name, _, count = text.rpartition(":")
        if name and ":" not in name and name[0] != " ":  # The usual, single name.
            counts = {self.names[name]: self.counts[count]}
        else:
            *parts, tail = _COUNT_AFTER_NAME.split(text.lstrip())
            if tail or "" in parts:
                raise _expected("NAME:COUNT", tail or text)
            counts = {self.names[parts[i]]: _number(parts[i + 1]) for i in range(0, len(parts), 2)}
        if sites.setdefault(place, counts) is not counts:
            self.repeats = True
            add_counts(sites[place], counts)

    def _metadata(self, text: str) -> None:
        key, _, value = text.partition(":")
        function = self.open[-1]
        if key == "!CFGChecksum":
            checksum = _number(value.strip())
            if function.checksum not in (0, checksum):
                raise MalformedFile("a function is repeated with another checksum")
            function.checksum = checksum
            self.probe_based = True
        elif key == "!Attributes":
            function.attributes = _number(value.strip()) or function.attributes
            self.preinlined |= bool(function.attributes & SHOULD_BE_INLINED)
        elif text != "!Flat":
            raise _expected("!CFGChecksum, !Attributes or !Flat", text)


def _batches(text: str) -> Iterator[list[str]]:
    start = 0
    while start < len(text):
        stop = text.find("\n", start + _BATCH) + 1 or len(text)
        lines = split_lines(text[start:stop])
        yield lines if lines[-1] else lines[:-1]
        start = stop


def _number(text: str, most: int = MAX_COUNT) -> int:
    if not text.isdecimal() or len(text) > 40 or (value := int(text)) > most:
        raise _expected(f"a whole number up to {most:,}", text)
    return value


def _place(match: re.Match[str]) -> tuple[int, Location]:
    check_limit(len(match[1]), MAX_NESTING, "the depth of inlining")
    offset, discriminator = _number(match[2], MAX_OFFSET), match[3] or "0"
    return len(match[1]), location(offset, _number(discriminator, MAX_DISCRIMINATOR))


def _context(text: str, names: _Names) -> Context:
    *callers, leaf = text.split(" @ ")
    if not leaf:
        raise _expected("a function at the end of the context", text)
    frames = []
    for caller in callers:
        name, place = caller, 0
        if match := _FRAME.fullmatch(caller):
            # Old profiles give a call above the declaration a negative offset.
            offset = int(match[2]) & 0xFFFFFFFF
            name, place = match[1], location(offset, _number(match[3] or "0", MAX_DISCRIMINATOR))
        frames.append((names[name], place))
    return (*frames, (names[leaf], 0))


def _expected(wanted: str, found: str) -> MalformedFile:
    return MalformedFile(f"expected {wanted}, and found {found[:80]!r}")


def format_location(place: Location) -> str:
    offset, discriminator = offset_of(place), discriminator_of(place)
    return f"{offset}.{discriminator}" if discriminator else str(offset)


def format_context(context: Context) -> str:
    callers = (f"{name}:{format_location(place)} @ " for name, place in context[:-1])
    return "".join(callers) + context[-1][0]


def write(profile: SampleProfile, *, mark_flat: bool = False) -> Iterator[bytes]:
    order, traits = Order(profile.names), profile.traits
    for context, function in order.functions(profile.functions):
        name = f"[{format_context(context)}]" if traits.context_sensitive else context[0][0]
        lines = [f"{name}:{function.total}:{function.head}\n"]
        _write_body(lines, function, " ", order, traits)
        if mark_flat and not function.inlinees:
            lines.append(" !Flat\n")
        yield encode_name("".join(lines))


def _write_body(
    lines: list[str], function: Function, indent: str, order: Order, traits: Traits
) -> None:
    vtables = dict(function.vtables)

    def write_vtables(place: Location) -> None:
        if counts := vtables.pop(place, None):
            pairs = "".join(f"{name}:{count} " for name, count in order.vtables(counts))
            lines.append(f"{indent}{format_location(place)}: vtables {pairs}\n")

    for place, count in sorted(function.lines.items()):
        calls = ""
        if targets := function.targets.get(place):
            calls = "".join(f" {name}:{times}" for name, times in order.targets(targets))
        lines.append(f"{indent}{format_location(place)}: {count}{calls}\n")
        if vtables:
            write_vtables(place)
    for place, callees in order.call_sites(function):
        for name, inlinee in callees:
            lines.append(f"{indent}{format_location(place)}: {name}:{inlinee.total}\n")
            _write_body(lines, inlinee, indent + " ", order, traits)
        write_vtables(place)
    for place in sorted(vtables):
        write_vtables(place)
    if traits.probe_based:
        lines.append(f"{indent}!CFGChecksum: {function.checksum}\n")
    if function.attributes:
        lines.append(f"{indent}!Attributes: {function.attributes}\n")
