"""`proflens merge` beside llvm-profdata 22, on the files of real programs."""

import re
import shutil

import pytest

import profcore
from tests.support.merging import (
    FRONT_END,
    TEMPORAL,
    blocks_in,
    call,
    counts_in,
    profdata,
    shared_heap_runs,
    shared_runs,
    write_counts,
)
from tests.support.samples import shared_contexts, shared_samples

EVERYTHING = ("--all-functions", "--counts", "--ic-targets", "--memop-sizes", "--show-vtables")


@pytest.fixture(autouse=True)
def empty_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def runs(tmp_path_factory):
    return shared_runs(tmp_path_factory)


@pytest.fixture
def heap(tmp_path_factory, heap_workspace):
    return shared_heap_runs(tmp_path_factory, heap_workspace)


def merge_with_both(*arguments, ours=(), theirs=()):
    profdata("merge", *arguments, *theirs, "-o", "theirs")
    return call("merge", *arguments, *ours, "-o", "ours").stderr


def version_of(path):
    return profcore.read(path).info.version


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--instr --binary",
        "-extbinary -j 2",
        "--sparse",
        "--sparse=false --num-threads=0",
        "--keep-vtable-symbols",
        "--weighted-input=7,{runs}/two.profraw",
    ],
)
def test_counts_merge_as_llvm_merges_them(runs, flags):
    flags = flags.format(runs=runs).split()
    merge_with_both(runs / "one.profraw", runs / "two.profraw", *flags)
    for view in (("merge", "--text"), ("show", "--detailed-summary", "--profile-version")):
        assert profdata(*view, "ours") == profdata(*view, "theirs")
    ours, theirs = (profdata("show", *EVERYTHING, name).split("\n") for name in ("ours", "theirs"))
    assert sorted(ours) == sorted(theirs)


def test_the_previous_version(counts_workspace):
    merge_with_both(counts_workspace / "build/counts.profraw", "--write-prev-version")
    assert version_of("ours") == version_of("theirs") == 11
    assert profdata("merge", "--text", "ours") == profdata("merge", "--text", "theirs")


def test_text_goes_to_standard_output_by_default(counts_workspace):
    run = counts_workspace / "build/counts.profraw"
    assert call("merge", "-text", run, run).stdout == profdata("merge", "-text", run, run)


def test_an_indexed_file_can_go_down_a_pipe(runs, tmp_path):
    call("merge", runs / "one.profraw", "-o", "file")
    assert call("merge", runs / "one.profraw", "-o", "-").data == (tmp_path / "file").read_bytes()


def test_trace_limits(tmp_path_factory):
    run = shared_runs(tmp_path_factory, TEMPORAL) / "one.profraw"
    view = ("show", "--temporal-profile-traces")
    for size, length, inputs in ((2, 3, 5), (150, 2, 120)):
        limits = (f"--temporal-profile-trace-reservoir-size={size}", "-j=1")
        merge_with_both(*[run] * inputs, *limits, f"--temporal-profile-max-trace-length={length}")
        assert f"samples={min(size, inputs)} seen={inputs}" in profdata(*view, "ours")
        assert profdata(*view, "ours") == profdata(*view, "theirs")


@pytest.mark.parametrize(
    ("flag", "build"),
    [
        ("--binary-file", (*FRONT_END, "-mllvm", "-profile-correlate=binary")),
        ("--debug-info", ("-g", *FRONT_END, "-mllvm", "-profile-correlate=debug-info")),
    ],
)
def test_a_correlated_run_is_read_with_its_binary(tmp_path_factory, tmp_path, runs, flag, build):
    folder = shared_runs(tmp_path_factory, build)
    shutil.copy(folder / "one.profraw", tmp_path)
    expected = profdata("merge", "--text", "one.profraw", flag, folder / "app")
    assert "main" in expected

    build_id = profcore.read(folder / "one.profraw").instr.binary_ids[0].hex()
    assert build_id in call("merge", "--text", "one.profraw", status=1).stderr
    assert build_id in call("merge", "--text", "one.profraw", flag, runs / "app", status=1).stderr
    assert call("merge", "--text", "one.profraw", flag, folder / "app").stdout == expected
    assert call("merge", "--text", folder / "one.profraw").stdout == expected
    assert call("merge", "-text", "one.profraw", "-debug-file-directory", folder).stdout == expected
    kind = f"--correlate={build[-1].partition('=')[2]}"
    assert (
        call("merge", "-text", "one.profraw", kind, f"-debug-file-directory={folder}").stdout
        == expected
    )
    (tmp_path / "build/bin").mkdir(parents=True)
    shutil.copy(folder / "app", tmp_path / "build/bin")
    assert call("merge", "--text", "one.profraw").stdout == expected


@pytest.mark.parametrize(("clang", "version"), [(19, 12), (22, 13)])
def test_the_compiler_in_the_binary_decides_the_version(tmp_path_factory, tmp_path, clang, version):
    folder = shared_runs(tmp_path_factory, clang=clang)
    assert call("merge", folder / "one.profraw", "-o", "out").stderr == ""
    assert version_of("out") == version

    shutil.copy(folder / "one.profraw", tmp_path)
    assert "assuming indexed version 12" in call("merge", "one.profraw", "-o", "out").stderr
    assert version_of("out") == 12

    (tmp_path / "build").mkdir()
    shutil.copy(folder / "app", tmp_path / "build")
    assert call("merge", "one.profraw", "-o", "out").stderr == ""
    assert version_of("out") == version


def test_for_llvm_writes_what_that_release_reads(runs):
    call("merge", runs / "one.profraw", "--for-llvm", "14", "-o", "out")
    assert "main" in profdata("show", "--covered", "out", release=14)


def test_profiles_that_do_not_mix_fail_in_any_failure_mode(tmp_path_factory, tmp_path, runs):
    (tmp_path / "a.afdo").write_text("main:5:1\n 1: 5\n")
    for other in (shared_runs(tmp_path_factory, FRONT_END) / "two.profraw", "a.afdo"):
        arguments = (runs / "one.profraw", other, "--failure-mode=warn", "-o", "out")
        message = call("merge", *arguments, status=1).stderr
        assert str(runs / "one.profraw") in message
        assert str(other) in message
    assert not (tmp_path / "out").exists()


def test_a_stated_kind_is_held_to(runs, tmp_path):
    (tmp_path / "a.afdo").write_text("main:5:1\n 1: 5\n")
    assert "holds samples, not counts" in call("merge", "--instr", "a.afdo", status=1).stderr
    assert "not samples" in call("merge", "--sample", runs / "one.profraw", status=1).stderr


def test_options_of_another_kind_are_never_silently_ignored(tmp_path, heap):
    write_counts(tmp_path / "a", f=1)
    assert "have no effect" in call("merge", "a", "--text", "--use-md5").stderr
    (tmp_path / "renames").write_text("f g")
    assert "--remapping-file" in call("merge", "a", "--text", "-r=renames", status=2).stderr
    run = heap / "one.memprofraw"
    assert "--function" in call("merge", run, "--text", "--function=f", status=2).stderr


def heap_records(path):
    """LLVM's reading of a file, in an order of ours."""
    text = profdata("show", "--memory", path)
    return sorted(re.split(r"\n(?= *- (?:GUID|Callstack|Frames)| *CallSites|\.\.\.)", text))


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--memprof-version=2",
        "--memprof-version=3 --memprof-full-schema",
        "--memprof-version=4",
        "--memprof-version=4 --memprof-ave-lifetime-cold-threshold=100000",
        "--memprof-version=4 --memprof-lifetime-access-density-cold-threshold=0",
        "--memprof-version=4 --memprof-use-hot-hints"
        " --memprof-min-ave-lifetime-access-density-hot-threshold=1",
    ],
)
def test_heap_data_is_written_as_llvm_writes_it(heap, flags):
    binary = ("--profiled-binary", heap / "heap")
    merge_with_both(heap / "one.memprofraw", *flags.split(), theirs=binary)
    assert len(heap_records("ours")) > 16
    assert heap_records("ours") == heap_records("theirs")


@pytest.mark.parametrize(("release", "flag"), [(16, "--for-llvm=16"), (19, "--memprof-version=1")])
def test_heap_data_for_older_releases(heap, tmp_path, release, flag):
    write_counts(tmp_path / "a", f=1)
    call("merge", heap / "one.memprofraw", "a", flag, "-o", "out", f"--for-llvm={release}")
    assert profdata("show", "--covered", "out", release=release) == "f\n"
    assert blocks_in("out") == blocks_in(heap / "one.memprofraw")
    assert "reads no heap data" in call("merge", "out", "--for-llvm=14", status=2).stderr


def test_raw_indexed_and_yaml_heap_data_add_up(heap):
    call("merge", heap / "one.memprofraw", "-o", "indexed")
    call("merge", heap / "one.memprofraw", "--text", "-o", "yaml")
    call("merge", "indexed", "--weighted-input=3,yaml", heap / "two.memprofraw", "-o", "out")
    assert blocks_in("out") == {stack: 5 * n for stack, n in blocks_in("indexed").items()}


def test_a_heap_run_needs_its_own_binary(heap, runs, tmp_path):
    shutil.copy(heap / "one.memprofraw", tmp_path)
    build_id = profcore.read(heap / "one.memprofraw").heap.binaries[0].build_id.hex()
    assert build_id in call("merge", "one.memprofraw", "-o", "out", status=1).stderr
    wrong = ("--profiled-binary", runs / "app")
    assert build_id in call("merge", heap / "one.memprofraw", *wrong, "-o", "out", status=1).stderr
    no_binary = ("--profiled-binary", runs / "app.cpp")
    assert "app.cpp: not a linked" in call("merge", "one.memprofraw", *no_binary, status=1).stderr
    call("merge", "one.memprofraw", "--profiled-binary", heap / "heap", "-o", "out")


def test_counts_and_heap_data_share_a_file(heap, runs):
    inputs = (runs / "one.profraw", heap / "one.memprofraw")
    merge_with_both(*inputs, theirs=("--profiled-binary", heap / "heap"))
    assert profdata("merge", "--text", "ours") == profdata("merge", "--text", "theirs")
    assert heap_records("ours") == heap_records("theirs")

    call("merge", "ours", "theirs", "-o", "twice")
    assert profcore.read("twice").info.kinds == ("instr", "heap")
    assert blocks_in("twice") == {stack: 2 * n for stack, n in blocks_in("ours").items()}
    assert counts_in("twice")["main"] == tuple(2 * n for n in counts_in("ours")["main"])
    assert "heap data is left out" in call("merge", "--text", "twice").stderr


def sample_view(path):
    """LLVM's reading of a file: its records, symbols and the flags of its sections."""
    records = profdata("merge", "--sample", "--text", path).split("\n")
    info = profcore.read(path).info
    if info.format != "extbinary":
        return info.format, sorted(records)
    sections = profdata("show", "--sample", "--show-sec-info-only", path)
    symbols = ""
    if not re.search(r"ProfileSymbolListSection .* Size: 0,", sections):  # LLVM would crash.
        symbols = profdata("show", "--sample", "--show-prof-sym-list", path).partition("=====")[2]
    return (
        sorted(records),
        symbols,
        re.findall(r"(\w+Section\w*|\w+Metadata) .*Flags: (.*)", sections),
    )


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        ("lines", "--weighted-input=3,lines"),
        ("lines", "--text"),
        ("lines", "--binary"),
        ("lines", "--extbinary --use-md5"),
        ("lines", "--compress-all-sections"),
        ("lines", "--split-layout"),
        ("lines", "--gen-partial-profile"),
        ("lines", "--prof-sym-list=symbols"),
        ("listed", ""),
        ("listed", "--drop-profile-symbol-list"),
        ("lines", "--convert-sample-profile-layout=flat"),
        ("lines", "--profile-isfs"),
        ("lines", "-r renames"),
        ("lines", "--remapping-file=renames --text"),
        ("lines", "--function=^_Z --no-function=often"),
        ("vtables", "--extbinary-write-vtable-type-prof"),
        ("contexts", ""),
        ("contexts", "--convert-sample-profile-layout=nest"),
        ("contexts", "--convert-sample-profile-layout nest --generate-merged-base-profiles"),
        ("contexts", "--sample-merge-cold-context --profile-summary-cold-count=100000"),
        ("contexts", "--sample-trim-cold-context --profile-summary-cutoff-cold=100000"),
        (
            "contexts",
            "--sample-merge-cold-context --sample-frame-depth-for-cold-context=2"
            " --profile-summary-cold-count=100000",
        ),
    ],
)
def test_samples_merge_as_llvm_merges_them(tmp_path_factory, tmp_path, source, flags):
    shutil.copy(shared_samples(tmp_path_factory) / "build/samples.afdo", "lines")
    shutil.copy(shared_contexts(tmp_path_factory), "contexts")
    (tmp_path / "symbols").write_text("main\n\nunsampled\n")
    (tmp_path / "renames").write_text("# A comment.\nmain start\n")
    (tmp_path / "vtables").write_text("main:9:1\n 1: 9 f:9\n 1: vtables _ZTV1A:9\n")
    if source == "listed":
        profdata("merge", "--sample", "lines", "--prof-sym-list=symbols", "-o", source)
    merge_with_both(source, *flags.split(), theirs=["--sample"])
    assert sample_view("ours") == sample_view("theirs")


def test_a_bad_line_of_a_remapping_file_is_named(tmp_path):
    (tmp_path / "a.afdo").write_text("main:5:1\n 1: 5\n")
    (tmp_path / "renames").write_text("a b\nmain\n")
    assert "renames:2: " in call("merge", "a.afdo", "-r", "renames", status=1).stderr
