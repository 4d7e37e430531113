"""Reading a YAML heap profile. Mirrors `YAMLMemProfReader::parse` in MemProfReader.cpp."""

from __future__ import annotations

from collections.abc import Mapping

from profcore.errors import MalformedFile, with_error_path
from profcore.heap.model import (
    MAX_STACK_DEPTH,
    Access,
    Allocation,
    CallSite,
    DataAccesses,
    Frame,
    HeapProfile,
    Record,
    Stack,
    function_guid,
)
from profcore.heap.stats import FIELD_LIMITS, FIELD_NAMES, stats_of
from profcore.heap.yaml.nodes import Node, parse
from profcore.wire.files import InputFile
from profcore.wire.text import decode_text

_MAX_U32 = (1 << 32) - 1
_FIELDS = {name: field for field, name in enumerate(FIELD_NAMES)}
_FRAME_KEYS = ("Function", "LineOffset", "Column", "IsInlineFrame")


def read(file: InputFile) -> HeapProfile:
    with with_error_path(file.path):
        documents = parse(decode_text(file.read()))
        if len(documents) != 1:
            raise MalformedFile(f"holds {len(documents)} YAML documents, and must hold one")
        top = documents[0].keys((), ("HeapProfileRecords", "DataAccessProfiles"))
        records: dict[int, Record] = {}
        fields: set[int] = set()
        for node in _list(top, "HeapProfileRecords"):
            keys = node.keys(("GUID",), ("AllocSites", "CallSites"))
            record = Record(
                [_allocation(site, fields) for site in _list(keys, "AllocSites")],
                [_call_site(site) for site in _list(keys, "CallSites")],
            )
            if records.setdefault(guid := _guid(keys["GUID"]), record) != record:
                raise node.error(f"the id {guid:#x} stands for two different records")
        accesses = top.get("DataAccessProfiles")
        return HeapProfile(records, frozenset(fields), accesses and _data_accesses(accesses))


def _list(keys: Mapping[str, Node], name: str) -> list[Node]:
    return keys[name].items() if name in keys else []


def _guid(node: Node) -> int:
    text = node.text().strip()  # A no-break space must not turn a GUID into a name.
    if not text or text.isdigit():
        raise node.error("a function must be given by its name, or by a GUID that starts with 0x")
    return node.number() if text[:2].lower() == "0x" else function_guid(text)


def _stack(node: Node) -> Stack:
    frames = [frame.keys(_FRAME_KEYS) for frame in node.items()]
    if not 0 < len(frames) <= MAX_STACK_DEPTH:
        raise node.error(f"a stack must have from 1 to {MAX_STACK_DEPTH:,} frames")
    return tuple(
        Frame(
            _guid(frame["Function"]),
            frame["LineOffset"].number(_MAX_U32),
            frame["Column"].number(_MAX_U32),
            frame["IsInlineFrame"].truth(),
        )
        for frame in frames
    )


def _allocation(node: Node, fields: set[int]) -> Allocation:
    """As for the compiler, a field that only some contexts give is 0 in the others."""
    keys = node.keys(("Callstack", "MemInfoBlock"))
    given = {_FIELDS[name]: value for name, value in keys["MemInfoBlock"].keys((), _FIELDS).items()}
    fields.update(given)
    stats = stats_of((field, value.number(FIELD_LIMITS[field])) for field, value in given.items())
    return Allocation(_stack(keys["Callstack"]), stats)


def _call_site(node: Node) -> CallSite:
    if not node.is_mapping:  # LLVM 20's form.
        return CallSite(_stack(node))
    keys = node.keys(("Frames",), ("CalleeGuids",))
    return CallSite(_stack(keys["Frames"]), tuple(map(_guid, _list(keys, "CalleeGuids"))))


def _data_accesses(node: Node) -> DataAccesses:
    top = node.keys((), ("SampledRecords", "KnownColdSymbols", "KnownColdStrHashes"))
    sampled: dict[str | int, Access] = {}
    for record in _list(top, "SampledRecords"):
        keys = record.keys(("AccessCount",), ("Symbol", "Hash", "Locations"))
        if "Symbol" not in keys and "Hash" not in keys:
            raise record.error("Symbol or Hash is missing")
        key = _symbol(keys["Symbol"]) if "Symbol" in keys else keys["Hash"].number()
        if key in sampled:
            raise record.error(f"the data access profile lists {key} twice")
        locations = tuple(map(_location, _list(keys, "Locations")))
        sampled[key] = Access(keys["AccessCount"].number(), locations)
    return DataAccesses(
        sampled,
        tuple(dict.fromkeys(map(_symbol, _list(top, "KnownColdSymbols")))),
        tuple(dict.fromkeys(map(Node.number, _list(top, "KnownColdStrHashes")))),
    )


def _location(node: Node) -> tuple[str, int]:
    keys = node.keys((), ("FileName", "Line"))
    return (
        keys["FileName"].text() if "FileName" in keys else "",
        keys["Line"].number(_MAX_U32) if "Line" in keys else 0,
    )


def _symbol(node: Node) -> str:
    """The compiler looks data up without the endings that it adds, but for `.__uniq.N`."""
    if not (name := node.text()):
        raise node.error("a symbol's name is empty")
    _, marker, rest = name.partition(".__uniq.")
    dot = name.find(".", len(name) - len(rest) if marker else 0)
    return name[:dot] if dot > 0 else name
