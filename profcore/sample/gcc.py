"""GCC's AutoFDO format, as `SampleProfileReaderGCC` in SampleProfReader.cpp reads it."""

from __future__ import annotations

from profcore.errors import MalformedFile
from profcore.sample.combine import add, add_counts, settle
from profcore.sample.model import Function, Functions, Location, Traits, base_context, location
from profcore.sample.profile import DecodedProfile, SampleProfile
from profcore.wire.cursor import Cursor
from profcore.wire.limits import MAX_NESTING, check_limit
from profcore.wire.names import decode_name

_HEADER_SIZE = 12
_NAMES_TAG = 0xAA000000
_FUNCTIONS_TAG = 0xAC000000
_CALL_TARGET = 7


def read(data: bytes) -> SampleProfile:
    cursor = Cursor(data, _HEADER_SIZE)
    names = [
        decode_name(cursor.take(4 * cursor.u32("a name's length"), "a name").partition(b"\0")[0])
        for _ in range(_open_section(cursor, _NAMES_TAG, "names"))
    ]
    functions: Functions = {}
    for _ in range(_open_section(cursor, _FUNCTIONS_TAG, "functions")):
        head = cursor.u64("a head count")
        name, function = _body(cursor, names, 0)
        kept = functions.setdefault(base_context(name), Function())
        kept.head += head
        if not kept.total:  # Otherwise this is an alias, which repeats the body.
            add(functions, base_context(name), function)
    if capped := settle(functions).capped:
        raise MalformedFile(f"the total of {min(capped)} does not fit in 64 bits")
    return DecodedProfile(functions, Traits())


def _open_section(cursor: Cursor, tag: int, what: str) -> int:
    if cursor.u32(f"the tag of the {what}") != tag:
        raise MalformedFile(f"the {what} do not start at byte {cursor.offset - 4:,}")
    cursor.skip(4, f"the length of the {what}")
    return cursor.u32(f"the number of {what}")


def _body(cursor: Cursor, names: list[str], depth: int) -> tuple[str, Function]:
    check_limit(depth, MAX_NESTING, "the depth of inlining")
    name = _name(names, cursor.u32("a function's name"))
    positions, calls = cursor.u32("a position count"), cursor.u32("a call site count")
    function = Function()
    for _ in range(positions):
        place, targets, count = (
            _location(cursor),
            cursor.u32("a target count"),
            cursor.u64("a count"),
        )
        add_counts(function.lines, {place: count})
        function.total += count
        for _ in range(targets):
            if cursor.u32("a histogram's type") != _CALL_TARGET:
                raise MalformedFile(f"{name} has a histogram that does not count call targets")
            target = _name(names, cursor.u64("a target's name"))
            add_counts(function.targets.setdefault(place, {}), {target: cursor.u64("a count")})
    for _ in range(calls):
        place = _location(cursor)
        callee, inlinee = _body(cursor, names, depth + 1)
        function.total += inlinee.total
        if function.inlinees.setdefault((place, callee), inlinee) is not inlinee:
            add(function.inlinees, (place, callee), inlinee)
    return name, function


def _location(cursor: Cursor) -> Location:
    return location(*divmod(cursor.u32("a location"), 1 << 16))


def _name(names: list[str], index: int) -> str:
    if index >= len(names):
        raise MalformedFile(f"name {index:,} is wanted, and {len(names):,} are listed")
    return names[index]
