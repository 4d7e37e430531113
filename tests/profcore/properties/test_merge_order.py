"""A merge gives the same bytes in any order and grouping, and its totals are the inputs' sums."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

import profcore
from tests.support import strategies as profiles
from tests.support.raw_profiles import raw_profile
from tests.support.strategies import quick

IR_LEVEL = 1 << 56


def weighted(inputs):
    return st.lists(st.tuples(inputs, st.integers(1, 3)), min_size=2, max_size=4)


def check_any_order_and_grouping(folder, data, contents, formats, **options):
    """`contents` are (bytes, weight) pairs. Returns their merge, as read from its file."""

    def merge(inputs, name, format=None):
        total = profcore.merge(inputs, threads=1)
        profcore.write(total, folder / name, format=format, **options)
        return folder / name

    inputs = []
    for number, (content, weight) in enumerate(contents):
        (folder / str(number)).write_bytes(content)
        inputs.append(profcore.WeightedInput(folder / str(number), weight))
    expected = merge(inputs, "at-once").read_bytes()

    inputs = data.draw(st.permutations(inputs))
    assert merge(inputs, "shuffled").read_bytes() == expected
    copies = [each.path for each in inputs for _ in range(each.weight)]
    assert merge(copies, "copies").read_bytes() == expected
    while len(inputs) > 1:
        size = data.draw(st.integers(2, len(inputs)))
        group = merge(inputs[:size], f"group{len(inputs)}", data.draw(st.sampled_from(formats)))
        inputs = data.draw(st.permutations([group, *inputs[size:]]))
    assert merge(inputs, "grouped").read_bytes() == expected
    return profcore.read(folder / "at-once")


def same_shape(records, shapes):
    """A file holds one shape for each name and hash, so a merge by way of files must too."""

    def shape(each):
        return len(each.counts), len(each.bitmap), tuple(map(len, each.sites))

    return [r for r in records if shapes.setdefault(r[:2], shape(r)) == shape(r)]


@st.composite
def runs(draw):
    """Weighted lists of records. Some are further runs of the build before them."""
    shapes, drawn = {}, []
    for records, weight in draw(weighted(profiles.count_records(2**40, vtables=False))):
        if drawn and draw(st.booleans()):
            records = [r._replace(counts=tuple(n // 3 for n in r.counts)) for r in drawn[-1][0]]
        if records := same_shape(records, shapes):
            drawn.append((records, weight))
    return drawn


@quick(25)
@given(inputs=runs(), data=st.data())
def test_counts(tmp_path, inputs, data):
    def encoded(records):
        if data.draw(st.booleans()):
            return profiles.counts_text(records).encode()
        return raw_profile(records, flags=IR_LEVEL)

    contents = [(encoded(records), weight) for records, weight in inputs]
    total = check_any_order_and_grouping(tmp_path, data, contents, ["indexed"], for_llvm=22)
    sums = Counter()
    for records, weight in inputs:
        sums.update({(*r[:2], i): n * weight for r in records for i, n in enumerate(r.counts)})
    assert {(*r[:2], i): n for r in total.instr for i, n in enumerate(r.counts)} == sums


@quick(20)
@given(contexts=st.booleans(), data=st.data())
def test_samples(tmp_path, contexts, data):
    inputs = data.draw(weighted(profiles.sample_functions(2**40, contexts)))
    contents = [(profiles.samples_text(f, contexts).encode(), weight) for f, weight in inputs]
    formats = ["text", "extbinary", *([] if contexts else ["binary"])]
    total = check_any_order_and_grouping(tmp_path, data, contents, formats)

    def lines(path, function):
        yield from (((*path, at), count) for at, (count, _) in function.lines.items())
        for call, inlinee in function.inlinees.items():
            yield from lines((*path, call), inlinee)

    def every_line(functions):
        return {key: n for top, (_, f) in functions.items() for key, n in lines([top], f)}

    sums = Counter()
    for functions, weight in inputs:
        sums.update({key: count * weight for key, count in every_line(functions).items()})
    assert every_line(profiles.as_sampled(total.sample)) == sums


@quick(15)
@given(inputs=weighted(profiles.heap_contexts(spare_bits=4)), data=st.data())
def test_heap_data(tmp_path, inputs, data):
    contents = [(profiles.heap_yaml(contexts).encode(), weight) for contexts, weight in inputs]
    options = profcore.HeapOptions(memprof_full_schema=True)
    formats = ["indexed", "text"]
    total = check_any_order_and_grouping(tmp_path, data, contents, formats, heap=options)
    sums = Counter()
    for contexts, weight in inputs:
        sums.update({stack: stats["total_size"] * weight for stack, stats in contexts.items()})
    assert {stack: c.stats.total_size for stack, c in total.heap.contexts.items()} == sums
