"""Hypothesis strategies for profiles of each kind, as the text that LLVM's tools would accept.

The text is made here, with no code shared with our writers.
"""

import json
from typing import NamedTuple

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from tests.support.raw_profiles import guid, record


def quick(examples):
    """The same few examples in every run."""
    return settings(
        max_examples=examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


# Few names and places, so that the inputs of a merge overlap.
NAMES = ("main", "f", "a.c;g", "_Z1hIiEvT_", "größe", "x" * 300)
names = st.sampled_from(NAMES)


def counts(most):
    """Both sides of each size of a variable-length integer are likely."""
    edges = [n for bits in range(7, 64, 7) for n in (2**bits - 1, 2**bits) if n <= most]
    return st.integers(0, 300) | st.sampled_from([*edges, most]) | st.integers(0, most)


# Counts


@st.composite
def count_records(draw, most=2**64 - 4, bitmaps=True, vtables=True):
    """One record for each name and hash. Values are in a file's order: by falling count.

    One more than `most` is the ceiling, which is reported as an overflow.
    """
    keys = draw(st.lists(st.tuples(names, st.sampled_from((1, 2**59))), min_size=1, unique=True))

    def sites(values):
        site = st.dictionaries(values, counts(most), max_size=3)
        drawn = draw(st.lists(site, max_size=2))
        return [sorted(each.items(), key=lambda pair: (-pair[1], pair[0])) for each in drawn]

    targets = st.sampled_from([guid(name) for name, _ in keys])
    return [
        record(
            name,
            *draw(st.lists(counts(most), min_size=1, max_size=3)),
            hash=function_hash,
            bitmap=draw(st.binary(max_size=9)) if bitmaps else b"",
            calls=sites(targets),
            sizes=sites(st.integers(0, 600)),
            vtables=sites(targets) if vtables else (),
        )
        for name, function_hash in keys
    ]


def counts_text(records):
    name_of = {guid(name): name for name in NAMES}
    lines = [":ir"]
    for each in records:
        lines += [each.name, each.hash, len(each.counts), *each.counts]
        if each.bitmap:
            lines += [f"${len(each.bitmap)}", *map(hex, each.bitmap)]
        kinds = [(kind, sites) for kind, sites in enumerate(each.sites) if sites]
        lines += [len(kinds)] if kinds else []
        for kind, sites in kinds:
            lines += [kind, len(sites)]
            for site in sites:
                lines += [len(site), *(f"{v if kind == 1 else name_of[v]}:{n}" for v, n in site)]
    return "".join(f"{line}\n" for line in lines)


# Samples


class Sampled(NamedTuple):
    total: int
    lines: dict  # By location: a count, and the counts of its call targets.
    inlinees: dict


locations = st.builds(
    lambda offset, discriminator: offset << 32 | discriminator,
    st.sampled_from((0, 1, 2, 127, 128, 65535)),
    st.sampled_from((0, 0, 1, 128, 2**32 - 1)),
)


def _sampled(most, depth):
    line = st.tuples(counts(most), st.dictionaries(names, counts(most), max_size=3))
    inlinees = st.just({})
    if depth:
        calls = st.tuples(locations, names)
        inlinees = st.dictionaries(calls, _sampled(most, depth - 1), max_size=3)
    return st.builds(Sampled, counts(most), st.dictionaries(locations, line, max_size=4), inlinees)


def sample_functions(most=2**64 - 1, contexts=False):
    """By context: the count of entries, and the record."""
    callers = st.lists(st.tuples(names, locations), max_size=2 if contexts else 0)
    context = st.builds(lambda outer, name: (*outer, (name, 0)), callers, names)
    top = st.tuples(counts(most), _sampled(most, 0 if contexts else 2))
    return st.dictionaries(context, top, min_size=1, max_size=4)


def samples_text(functions, contexts=False, probes=False):
    def place(location):
        return f"{location >> 32}.{location % 2**32}".removesuffix(".0")

    def body(name, function, indent):
        for location, (count, targets) in function.lines.items():
            calls = "".join(f" {callee}:{times}" for callee, times in targets.items())
            yield f"{indent}{place(location)}: {count}{calls}"
        for (location, callee), inlinee in function.inlinees.items():
            yield f"{indent}{place(location)}: {callee}:{inlinee.total}"
            yield from body(callee, inlinee, f"{indent} ")
        if probes:
            yield f"{indent}!CFGChecksum: {guid(name)}"

    lines = []
    for (*callers, (name, _)), (head, function) in functions.items():
        path = "".join(f"{caller}:{place(location)} @ " for caller, location in callers) + name
        lines.append(f"{f'[{path}]' if contexts else path}:{function.total}:{head}")
        lines += body(name, function, " ")
    return "".join(f"{line}\n" for line in lines)


def as_sampled(profile):
    """What `profcore.read` gave, in the form of `sample_functions`."""

    def plain(function):
        lines = {at: (n, function.targets.get(at, {})) for at, n in function.lines.items()}
        return Sampled(function.total, lines, {k: plain(f) for k, f in function.inlinees.items()})

    return {context: (top.head, plain(top)) for context, top in profile.functions.items()}


# Heap data

# LLVM's MIBEntryDef.inc, with the bits of each field, but for the two that describe a histogram.
HEAP_FIELDS = {
    name: int(bits)
    for name, bits in (
        field.split(":")
        for field in """alloc_count:32 total_access_count:64 min_access_count:64 max_access_count:64
        total_size:64 min_size:32 max_size:32 alloc_timestamp:32 dealloc_timestamp:32
        total_lifetime:64 min_lifetime:32 max_lifetime:32 alloc_cpu_id:32 dealloc_cpu_id:32
        num_migrated_cpu:32 num_lifetime_overlaps:32 num_same_alloc_cpu:32 num_same_dealloc_cpu:32
        data_type_id:64 total_access_density:64 min_access_density:32 max_access_density:32
        total_lifetime_access_density:64 min_lifetime_access_density:32
        max_lifetime_access_density:32""".split()
    )
}


def heap_contexts(spare_bits=0):
    """By stack, the value of each field. `spare_bits` leaves room for a sum."""
    frame = st.tuples(
        st.sampled_from((1, 2, 2**64 - 1)),
        st.sampled_from((0, 1, 2**32 - 1)),
        st.sampled_from((0, 9)),
        st.booleans(),
    )

    def stack(inner, outermost):
        return (*inner, (*outermost[:3], False))

    def stats(random):
        return {
            name: random.getrandbits(random.choice((3, bits - spare_bits)))
            for name, bits in HEAP_FIELDS.items()
        }

    stacks = st.builds(stack, st.lists(frame, max_size=3), frame)
    values = st.builds(stats, st.randoms(use_true_random=True))
    return st.dictionaries(stacks, values, min_size=1, max_size=6)


def heap_yaml(contexts):
    """As the compiler expects it: each function that an allocation is inlined into lists it."""
    sites = {}
    for stack, stats in contexts.items():
        frames = [
            {"Function": hex(function), "LineOffset": line, "Column": column, "IsInlineFrame": flag}
            for function, line, column, flag in stack
        ]
        block = {name.title().replace("_", ""): value for name, value in stats.items()}
        for function, *_, inlined in stack:
            sites.setdefault(function, []).append({"Callstack": frames, "MemInfoBlock": block})
            if not inlined:
                break
    records = [{"GUID": hex(function), "AllocSites": each} for function, each in sites.items()]
    return f"---\nHeapProfileRecords: {json.dumps(records)}\n...\n"


def as_heap_contexts(profile, fields=HEAP_FIELDS):
    return {
        stack: {name: getattr(context.stats, name) for name in fields}
        for stack, context in profile.contexts.items()
    }
