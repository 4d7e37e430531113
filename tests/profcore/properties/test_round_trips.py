"""What each writer writes, its reader reads, in every format and version."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import profcore
from tests.support import strategies as profiles
from tests.support.raw_profiles import guid
from tests.support.strategies import quick

INDEXED_VERSIONS = {14: 7, 15: 8, 16: 9, 17: 10, 18: 11, 21: 12, 22: 13, 23: 14}  # By release.
COMPILERS_FIELDS = ("alloc_count", "total_size", "total_lifetime", "total_lifetime_access_density")


def rewritten(folder, text, **options):
    (folder / "in").write_text(text, "utf-8")
    problems = profcore.write(profcore.read(folder / "in"), folder / "out", **options)
    return profcore.read(folder / "out"), problems


@quick(25)
@given(records=profiles.count_records())
def test_counts_as_text(tmp_path, records):
    back, problems = rewritten(tmp_path, profiles.counts_text(records), format="text")
    assert (back.info.format, problems) == ("text", [])
    assert sorted(back.instr) == sorted(records)


@pytest.mark.parametrize(("release", "version"), INDEXED_VERSIONS.items())
@quick(12)
@given(data=st.data())
def test_indexed_counts(tmp_path, release, version, data):
    records = data.draw(profiles.count_records(bitmaps=version >= 11, vtables=version >= 12))
    back, _ = rewritten(tmp_path, profiles.counts_text(records), for_llvm=release)
    assert (back.info.format, back.info.version) == ("indexed", version)
    assert sorted(back.instr) == sorted(records)
    # A merge reads all records at once, by other code than iterating does.
    assert sorted(profcore.merge(tmp_path / "out").instr) == sorted(records)


@quick(25)
@given(functions=profiles.sample_functions())
def test_samples_as_plain_binary(tmp_path, functions):
    back, problems = rewritten(tmp_path, profiles.samples_text(functions), format="binary")
    assert (back.info.format, problems) == ("binary", [])
    assert profiles.as_sampled(back.sample) == functions


@pytest.mark.parametrize("format", ["text", "extbinary"])
@pytest.mark.parametrize("contexts", [False, True], ids=["inlinees", "contexts"])
@quick(20)
@given(data=st.data(), probes=st.booleans(), compress=st.booleans(), split=st.booleans())
def test_samples(tmp_path, format, contexts, data, probes, compress, split):
    functions = data.draw(profiles.sample_functions(contexts=contexts))
    options = profcore.SampleOptions(compress=compress and format != "text", split_layout=split)
    text = profiles.samples_text(functions, contexts, probes)
    back, problems = rewritten(tmp_path, text, format=format, sample=options)
    assert (back.info.format, problems) == (format, [])
    assert profiles.as_sampled(back.sample) == functions
    for context, function in back.sample.functions.items():
        assert function.checksum == (guid(context[-1][0]) if probes else 0)


@quick(15)
@given(functions=profiles.sample_functions())
def test_samples_with_hashed_names(tmp_path, functions):
    def hashed(function):
        lines = {
            at: (count, {str(guid(name)): n for name, n in targets.items()})
            for at, (count, targets) in function.lines.items()
        }
        inlinees = {(at, str(guid(n))): hashed(f) for (at, n), f in function.inlinees.items()}
        return function._replace(lines=lines, inlinees=inlinees)

    options = profcore.SampleOptions(use_md5=True)
    back, _ = rewritten(tmp_path, profiles.samples_text(functions), sample=options)
    assert profiles.as_sampled(back.sample) == {
        ((str(guid(context[0][0])), 0),): (head, hashed(function))
        for context, (head, function) in functions.items()
    }


@quick(15)
@given(contexts=profiles.heap_contexts())
def test_heap_data_as_yaml(tmp_path, contexts):
    back, problems = rewritten(tmp_path, profiles.heap_yaml(contexts), format="text")
    assert (back.info.format, problems) == ("yaml", [])
    assert profiles.as_heap_contexts(back.heap) == contexts


@pytest.mark.parametrize("version", range(5))
@quick(12)
@given(contexts=profiles.heap_contexts(), full=st.booleans())
def test_indexed_heap_data(tmp_path, version, contexts, full):
    options = profcore.HeapOptions(memprof_version=version, memprof_full_schema=full)
    back, problems = rewritten(tmp_path, profiles.heap_yaml(contexts), heap=options)
    assert (back.info.format, problems) == ("indexed", [])
    fields = profiles.HEAP_FIELDS if full or version < 2 else COMPILERS_FIELDS
    assert profiles.as_heap_contexts(back.heap, fields) == {
        stack: {name: stats[name] for name in fields} for stack, stats in contexts.items()
    }
