import pytest

from proflens.present.show.heap import ShowOptions, show
from tests.support.heap import (
    EVERYTHING,
    example,
    json_program,
    llvm_merge,
    llvm_show,
    our_merge,
    profiled,
    read_heap,
    unordered,
)
from tests.support.tools import proflens


def shown(path, *binaries, **options):
    return "".join(show(read_heap(path, *binaries), ShowOptions(**options)))


def test_a_raw_file_is_shown_in_llvms_raw_form(heap_workspace):
    binary, raw = example(heap_workspace)
    ours = proflens("show", "--memory", raw, cwd=heap_workspace).stdout
    assert unordered(ours) == unordered(llvm_show(raw, f"--profiled-binary={binary}"))


def test_every_frame_of_real_cxx_agrees(tmp_path_factory):
    binary, raw = json_program(tmp_path_factory)
    ours = shown(raw, binary)
    assert ours.count("Inline: 1") > 1000
    assert unordered(ours) == unordered(llvm_show(raw, f"--profiled-binary={binary}"))


@pytest.mark.parametrize("clang", [19, 22])
def test_histograms_agree(tmp_path, clang):
    app = "\nint main() { char *p = keep(new char[40]); p[0] = p[17] = 1; touch(p + 32, 2); }"
    flags = ("-mllvm=-memprof-histogram", "-mllvm=-memprof-use-callbacks")  # 19 needs both.
    binary, raw = profiled(tmp_path, *flags, clang=clang, app=app)
    ours = shown(raw, binary)
    assert "AccessHistogramValues: 1 0 1 0 200\n" in ours
    assert unordered(ours) == unordered(llvm_show(raw, f"--profiled-binary={binary}"))
    (lost,) = our_merge(tmp_path / "out", [raw], binary, memprof_full_schema=True)
    assert (lost.code, "histograms" in lost.message) == ("heap-data-lost", True)
    assert "AccessHistogramSize: 0" in llvm_show(tmp_path / "out")


@pytest.mark.parametrize("version", [2, 3, 4])
def test_an_indexed_file_is_shown_byte_for_byte(tmp_path, heap_workspace, version):
    binary, raw = example(heap_workspace)
    (text := tmp_path / "everything.yaml").write_text(EVERYTHING, "utf-8")
    flags = (f"--memprof-version={version}", f"--profiled-binary={binary}")
    our_merge(ours := tmp_path / "ours", [raw, text], binary, memprof_version=version)
    for path in (
        llvm_merge(tmp_path / "a", raw, *flags),
        llvm_merge(tmp_path / "b", text, *flags),
        ours,
    ):
        assert shown(path) == llvm_show(path)


def test_thresholds_change_a_computed_summary_but_not_a_stored_one(tmp_path, heap_workspace):
    binary, raw = example(heap_workspace)
    for version, cold in ((3, 0), (4, 9)):
        our_merge(path := tmp_path / f"v{version}", [raw], binary, memprof_version=version)
        ours = shown(path, memprof_ave_lifetime_cold_threshold=301)
        assert f"Total cold contexts: {cold}\n" in ours
        assert ours == llvm_show(path, "--memprof-ave-lifetime-cold-threshold=301")
