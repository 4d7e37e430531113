"""`proflens show` beside llvm-profdata 22, on the files of real programs."""

import pytest

from tests.support.merging import (
    TEMPORAL,
    call,
    profdata,
    shared_heap_runs,
    shared_runs,
    write_counts,
)
from tests.support.samples import shared_samples


@pytest.fixture(autouse=True)
def empty_current_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--instr --all-functions --show-format=text",
        "-all-functions -counts=true",
        "--function side --counts",
        "--topn=3",
        "--all-functions --value-cutoff=150",
        "--value-cutoff=150 --list-below-cutoff",
        "--all-functions --ic-targets --memop-sizes --show-vtables",
        "--detailed-summary",
        "--detailed-summary --detailed-summary-cutoffs=500000,990000",
        "--all-functions --showcs",
        "--covered",
        "--binary-ids",
        "--profile-version",
        "--all-functions --text",
        "--hot-func-list",
    ],
)
def test_counts_show_as_in_llvm(tmp_path_factory, flags):
    run = shared_runs(tmp_path_factory) / "two.profraw"
    profdata("merge", run, "--keep-vtable-symbols", "-o", "indexed")
    for path in (run, "indexed"):
        assert call("show", path, *flags.split()).stdout == profdata("show", path, *flags.split())


def test_traces_show_as_in_llvm(tmp_path_factory):
    arguments = (
        shared_runs(tmp_path_factory, TEMPORAL) / "one.profraw",
        "-temporal-profile-traces",
    )
    assert call("show", *arguments).stdout == profdata("show", *arguments)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--all-functions --counts",
        "--function=main",
        "--detailed-summary",
        "--hot-func-list",
        "--hot-func-list --topn=2",
        "--show-prof-sym-list",
        "--show-sec-info-only",
        "--show-format=json",
        "--json",
    ],
)
def test_samples_show_as_in_llvm(tmp_path_factory, tmp_path, flags):
    (tmp_path / "symbols").write_text("main\nunsampled\n")
    text = shared_samples(tmp_path_factory) / "build/samples.afdo"
    profdata("merge", "--sample", text, "--prof-sym-list=symbols", "-o", "profile")
    expected = profdata("show", "--sample", "profile", *flags.split())
    assert call("show", "profile", *flags.split()).stdout == expected
    assert call("show", "--sample", "profile", *flags.split()).stdout == expected


@pytest.mark.parametrize(
    "flags", ["", "--show-format=yaml --memprof-ave-lifetime-cold-threshold=100000"]
)
def test_heap_data_shows_as_in_llvm(tmp_path_factory, heap_workspace, flags):
    folder = shared_heap_runs(tmp_path_factory, heap_workspace)
    run, binary = folder / "one.memprofraw", f"--profiled-binary={folder / 'heap'}"
    profdata("merge", run, binary, "-o", "indexed")
    for path in (run, "indexed"):
        expected = sorted(profdata("show", "--memory", path, binary, *flags.split()).split("\n"))
        for needless in ((), ("--memory", binary)):
            ours = call("show", path, *needless, *flags.split()).stdout
            assert sorted(ours.split("\n")) == expected


def test_a_file_with_both_kinds_shows_counts_unless_asked(tmp_path_factory, heap_workspace):
    heap = shared_heap_runs(tmp_path_factory, heap_workspace) / "one.memprofraw"
    call("merge", heap, shared_runs(tmp_path_factory) / "one.profraw", "-o", "both")
    assert call("show", "both").stdout == profdata("show", "both")
    assert "Total contexts: 16" in call("show", "--memory", "both").stdout


def test_output_to_a_file(tmp_path):
    profile = write_counts(tmp_path / "a", f=1)
    assert call("show", "a", "-o", "shown").stdout == ""
    assert (tmp_path / "shown").read_text() == profdata("show", "a")

    before = profile.read_bytes()
    assert "would replace" in call("show", "a", "--output", profile, status=2).stderr
    assert profile.read_bytes() == before


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("gone", 1, "gone: cannot be read"),
        (".", 1, "not a regular file"),
        ("empty", 1, "empty: the file is empty"),
        ("notes", 1, "notes: not a profile"),
        ("a --sample", 1, "a: holds counts, not samples"),
        ("a --memory", 1, "a: holds counts, not heap data"),
        ("a --json", 2, "counts cannot be shown as json"),
    ],
)
def test_refusals(tmp_path, words, status, message):
    write_counts(tmp_path / "a", f=1)
    (tmp_path / "empty").touch()
    (tmp_path / "notes").write_text("Buy milk.\n")
    outcome = call("show", *words.split(), status=status)
    assert message in outcome.stderr
    assert not outcome.data
