"""Conversions beside llvm-profdata 22's, on LLVM's own inputs and on real profiles."""

import re

import pytest

from profcore.sample.merge import Merger
from profcore.sample.options import SampleOptions
from tests.support.samples import (
    CONTEXTS,
    LINES,
    PROBES,
    encoded,
    load,
    profdata,
    rewritten,
    shared_contexts,
    shared_samples,
)
from tests.support.tools import llvm_inputs, run

NEST, FLAT = (f"--convert-sample-profile-layout={layout}" for layout in ("nest", "flat"))
MERGE_COLD, TRIM_COLD = "--sample-merge-cold-context", "--sample-trim-cold-context"
COLD = "--profile-summary-cold-count=700"
CONVERSIONS = {
    (): SampleOptions(),
    (FLAT,): SampleOptions(layout="flat"),
    (NEST,): SampleOptions(layout="nest"),
    (NEST, "--generate-merged-base-profiles"): SampleOptions(
        layout="nest", merged_base_profiles=True
    ),
    (TRIM_COLD,): SampleOptions(trim_cold_contexts=True),
    (TRIM_COLD, COLD): SampleOptions(trim_cold_contexts=True, cold_count=700),
    ("--split-layout",): SampleOptions(split_layout=True),
    ("--function=a", "--no-function=main"): SampleOptions(
        only_functions="a", skip_functions="main"
    ),
}
# Without contexts LLVM drops the records that it should merge.
CONTEXT_CONVERSIONS = {
    (MERGE_COLD,): SampleOptions(merge_cold_contexts=True),
    (MERGE_COLD, COLD, NEST): SampleOptions(
        merge_cold_contexts=True, cold_count=700, layout="nest"
    ),
    (MERGE_COLD, TRIM_COLD, COLD, "--sample-frame-depth-for-cold-context=2"): SampleOptions(
        merge_cold_contexts=True, trim_cold_contexts=True, cold_count=700, cold_context_depth=2
    ),
}
ENCODINGS = {
    (): SampleOptions(),
    ("--use-md5",): SampleOptions(use_md5=True),
    ("--compress-all-sections", "--gen-partial-profile"): SampleOptions(
        compress=True, partial=True
    ),
}
REAL = {
    "lines": (LINES, None),
    "contexts": (LINES, CONTEXTS),
    "preinlined": (LINES, ()),
    "probes": (PROBES, None),
    "probe-contexts": (PROBES, CONTEXTS),
    "probes-preinlined": (PROBES, ()),
}


def real(name, tmp_path_factory):
    flags, layout = REAL[name]
    if layout is None:
        return shared_samples(tmp_path_factory, flags) / "build/samples.afdo"
    return shared_contexts(tmp_path_factory, flags, layout)


def merged(path):
    merger = Merger()
    merger.add(load(path), 1, path)
    return merger.finish()[0]


def check_conversions(path):
    profile = merged(path)
    conversions = CONVERSIONS | (CONTEXT_CONVERSIONS if profile.traits.context_sensitive else {})
    for flags, options in conversions.items():
        expected = profdata("merge", "--text", *flags, path)
        assert encoded(profile, "text", options).decode() == expected, flags


def check_encodings(path, folder):
    profile, ours, theirs = merged(path), folder / "ours", folder / "theirs"
    has_metadata = profile.traits.context_sensitive or profile.traits.probe_based
    wraps = profile.summary.total == 2**64 - 1  # LLVM's summary does, and ours saturates.
    encodings = dict(ENCODINGS)
    if not profile.traits.context_sensitive:  # LLVM cannot read the split contexts that it writes.
        encodings["--split-layout",] = SampleOptions(split_layout=True)
    for flags, options in encodings.items():
        profdata("merge", "--extbinary", *flags, path, "-o", theirs)
        ours.write_bytes(encoded(profile, "extbinary", options))
        expected = profdata("merge", "--text", theirs)
        assert encoded(load(theirs)).decode() == expected, flags
        # LLVM lists metadata in its hash table's order.
        if has_metadata or wraps or profile.traits.preinlined or options.compress:
            assert profdata("merge", "--text", ours) == expected, flags
            assert [s[:2] for s in load(ours).sections] == [s[:2] for s in load(theirs).sections]
            assert wraps or load(ours).summary == load(theirs).summary
        else:
            assert ours.read_bytes() == theirs.read_bytes(), flags
    if not (has_metadata or wraps):
        profdata("merge", "--binary", path, "-o", theirs)
        assert encoded(profile, "binary") == theirs.read_bytes()
        assert encoded(load(theirs)).decode() == profdata("merge", "--text", theirs)


@pytest.mark.parametrize(("path", "reader"), llvm_inputs("sample"))
def test_llvm_inputs(path, reader, tmp_path):
    if reader == "22":
        check_conversions(path)
        check_encodings(path, tmp_path)
    else:
        assert encoded(merged(path)).decode() == profdata("merge", "--text", path, version=reader)


@pytest.mark.parametrize("name", REAL)
def test_real_profiles(name, tmp_path, tmp_path_factory):
    check_conversions(real(name, tmp_path_factory))
    check_encodings(real(name, tmp_path_factory), tmp_path)


@pytest.mark.parametrize("flags", [["--compbinary"], ["--extbinary", "--use-md5"], ["--binary"]])
def test_files_of_llvm_14(flags, tmp_path, tmp_path_factory):
    profdata("merge", *flags, real("lines", tmp_path_factory), "-o", tmp_path / "old", version=14)
    (tmp_path / "text").write_bytes(encoded(load(tmp_path / "old")))
    use_md5 = [] if flags == ["--binary"] else ["--use-md5"]
    profdata("merge", *use_md5, real("lines", tmp_path_factory), "-o", tmp_path / "new")
    assert load(tmp_path / "text").functions == load(tmp_path / "new").functions


def test_remapping_merges_names_that_collide(tmp_path, tmp_path_factory):
    path = real("lines", tmp_path_factory)
    renames = {"_Z5ofteni": "caller", "_Z6rarelyi": "caller", "_Z7inlinedi": "callee"}
    (tmp_path / "map").write_text("".join(f"{old} {new}\n" for old, new in renames.items()))
    expected = profdata("merge", "--text", f"--remapping-file={tmp_path / 'map'}", path)
    assert encoded(load(path), "text", SampleOptions(renames=renames)).decode() == expected


def test_symbol_lists_and_flow_sensitivity(tmp_path, tmp_path_factory):
    path, theirs = real("lines", tmp_path_factory), tmp_path / "theirs"
    (tmp_path / "symbols").write_text("zeta\nalpha\n")
    profdata(
        "merge", f"--prof-sym-list={tmp_path / 'symbols'}", "--profile-isfs", path, "-o", theirs
    )
    options = SampleOptions(symbols=frozenset({"alpha", "zeta"}), flow_sensitive=True)
    assert encoded(load(path), "extbinary", options) == theirs.read_bytes()
    assert encoded(merged(theirs), "extbinary") == theirs.read_bytes()
    profdata("merge", "--drop-profile-symbol-list", theirs, "-o", tmp_path / "dropped")
    dropped = encoded(merged(theirs), "extbinary", SampleOptions(drop_symbols=True))
    assert dropped == (tmp_path / "dropped").read_bytes()


def test_vtables(tmp_path):
    text = (
        "f:9:1\n 1: 5 g:5\n 1: vtables _ZTV1A:2 _ZTV1B:3 \n 2: g:4\n  1: 4\n 2: vtables _ZTV1A:4 \n"
    )
    path, theirs = tmp_path / "text", tmp_path / "theirs"
    path.write_text(text)
    profdata("merge", "--extbinary-write-vtable-type-prof", path, "-o", theirs)
    options = SampleOptions(write_vtables=True)
    assert encoded(load(path), "extbinary", options) == theirs.read_bytes()
    assert encoded(load(theirs)).decode() == text == profdata("merge", "--text", theirs)


def test_llvm_reads_our_split_contexts(tmp_path, tmp_path_factory):
    path = real("contexts", tmp_path_factory)
    split = rewritten(path, tmp_path / "split", options=SampleOptions(split_layout=True))
    assert profdata("merge", "--text", split) == profdata("merge", "--text", path)


@pytest.mark.parametrize("name", ["lines", "contexts", "probes", "probe-contexts"])
@pytest.mark.parametrize("flags", [(), ("--use-md5",)], ids=["names", "md5"])
def test_clang_applies_the_same_samples(name, flags, tmp_path, tmp_path_factory):
    path, build = real(name, tmp_path_factory), REAL[name][0]
    source = shared_samples(tmp_path_factory, build) / "samples.cpp"
    profdata("merge", *flags, f"--weighted-input=3,{path}", path, "-o", tmp_path / "theirs")
    merger = Merger()
    for weight in (3, 1):
        merger.add(load(path), weight, path)
    (tmp_path / "ours").write_bytes(encoded(merger.finish()[0], "extbinary", ENCODINGS[flags]))

    def applied(profile):
        remarks = ("-Rpass-analysis=sample-profile", f"-fprofile-sample-use={tmp_path / profile}")
        result = run("clang++-22", *build, *remarks, "-c", source, "-o", tmp_path / "object")
        return re.findall(r".*Applied \d+ samples.*", result.stderr)

    ours = applied("ours")
    assert any("Applied 4000 samples" in remark for remark in ours)
    assert ours == applied("theirs")
