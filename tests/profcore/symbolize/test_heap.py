"""Raw heap profiles on lines, however the program was built."""

import re
import shutil
import sys
from functools import cache
from pathlib import Path

import pytest

from profcore.errors import BinaryNeeded
from profcore.heap import raw as raw_format
from profcore.symbolize.heap import symbolize
from profcore.wire.files import InputFile
from tests.support.builds import HEAP, copy_programs, run_heap
from tests.support.heap import (
    binary_at,
    compile_heap,
    example,
    expected_figures,
    figures,
    heap_lines,
    our_merge,
    placer_for,
    profiled,
    read_heap,
    write_sources,
)
from tests.support.merging import call
from tests.support.placing import place
from tests.support.tools import PROGRAMS, execute, run

LLD = "--ld-path=" + (shutil.which("ld.lld-22") or "ld.lld-22")

# Compiler flags, then linker flags.
WAYS = {
    "pie-bfd": ((), ("-pie", "-fuse-ld=bfd")),
    "no-pie-bfd": ((), ("-no-pie", "-fuse-ld=bfd")),
    "pie-lld": ((), ("-pie", LLD)),
    "no-pie-lld": ((), ("-no-pie", LLD)),
    "zlib": ((), ("-Wl,--compress-debug-sections=zlib",)),
    "zstd": ((), (LLD, "-Wl,--compress-debug-sections=zstd")),
    "shared-runtime": ((), ("-shared-libsan", "-frtlib-add-rpath")),
    "debuglink": ((), ()),
    "build-id-file": ((), ()),
    "dwarf-4": (("-gdwarf-4",), ()),
    "split-dwarf": (("-gsplit-dwarf",), ()),
    "line-tables": (("-gline-tables-only",), ()),
}

WRAPPED = """
FAKE_CLOCK
[[gnu::noinline]] char *wrapper() {
  return keep(new char[64]); // EXPECT mixed; blocks 2; bytes 128
}
int main() {
  wrapper(); // EXPECT cold; blocks 1; bytes 64
  touch(wrapper(), 64); // EXPECT notcold; blocks 1; bytes 64
  pass(300);
}
"""


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    @cache
    def headers(clang):
        """Parsing them is most of the work."""
        header = tmp_path_factory.mktemp("headers") / "std.hpp"
        header.write_text("".join(re.findall("#include.*\n", (PROGRAMS / "heap.cpp").read_text())))
        flags = ("-c", "-fPIE", "-fpch-instantiate-templates")
        return compile_heap(header.parent, "std.pch", *flags, header, clang=clang)

    @cache
    def compile_once(clang, flags):
        copy_programs(folder := tmp_path_factory.mktemp("ways"), "heap.cpp")
        flags = ("-c", "-fPIE", "-include-pch", headers(clang), *flags)
        return compile_heap(folder, "heap.o", *flags, "heap.cpp", clang=clang)

    return compile_once


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("clang", [19, 22, 23])
def test_every_expectation_holds(tmp_path, compiled, clang, way):
    compile_flags, link_flags = WAYS[way]
    folder = (built := compiled(clang, compile_flags)).parent
    if way == "shared-runtime":
        runtime = run(f"clang++-{clang}", "-print-file-name=libclang_rt.memprof-x86_64.so").stdout
        link_flags += (f"-Wl,-rpath,{runtime.rpartition('/')[0]}",)
    binary = compile_heap(tmp_path, "heap", built, *link_flags, clang=clang)
    raw = run_heap(binary, tmp_path / "memprof.profraw")
    if way in ("debuglink", "build-id-file"):
        build_id = binary_at(binary).build_id.hex()
        name = (
            "heap.debug" if way == "debuglink" else f".build-id/{build_id[:2]}/{build_id[2:]}.debug"
        )
        (debug := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        run("llvm-objcopy-22", "--only-keep-debug", binary, debug)
        link = [f"--add-gnu-debuglink={debug}"] if way == "debuglink" else []
        run("llvm-objcopy-22", "--strip-all", *link, binary)
    our_merge(indexed := tmp_path / "indexed", [raw], binary)
    for profile in (raw, indexed):
        placer = placer_for(folder, profile, binary)
        source = folder / "heap.cpp"
        assert figures(heap_lines(placer, source)) == expected_figures(source)
        assert not placer.problems()


def test_the_debug_file_may_stand_in_for_the_binary(tmp_path, heap_workspace):
    binary, raw = example(heap_workspace)
    run("llvm-objcopy-22", "--only-keep-debug", binary, debug := tmp_path / "heap.debug")
    profile = symbolize([raw_format.read(InputFile.at(raw))], [binary_at(debug)])
    assert profile.contexts == read_heap(raw, binary).contexts


@pytest.mark.parametrize("pie", ["-pie", "-no-pie"])
@pytest.mark.parametrize(("clang", "version"), [(14, 1), (16, 2), (22, 5)])
def test_without_a_build_id_the_named_binary_is_checked(tmp_path, clang, version, pie):
    flags = (pie, "-Wl,--build-id=none")
    binary, raw = profiled(tmp_path, *flags, clang=clang, app=WRAPPED)
    profile = raw_format.read(InputFile.at(raw))
    assert (profile.version, profile.main_build_id) == (version, None)
    placer = placer_for(tmp_path, raw, binary)
    source = tmp_path / "app.cpp"
    assert figures(heap_lines(placer, source)) == expected_figures(source)
    assert [p.code for p in placer.problems()] == ["heap-density-estimated"] * (version == 1)
    with pytest.raises(BinaryNeeded, match="must be named"):
        symbolize([profile], [])

    write_sources(tmp_path, app=WRAPPED.replace("  wrapper();", "  pass(1); wrapper();"))
    compile_heap(tmp_path, "app", "app.cpp", *flags, clang=clang)
    with pytest.raises(BinaryNeeded, match="do not fit"):
        symbolize([profile], [binary_at(binary)])


def test_a_shared_library_keeps_its_own_frames(tmp_path):
    library = """
char *make() {
  return keep(new char[64]); // EXPECT cold; blocks 1; bytes 64
}"""
    app = """
FAKE_CLOCK
char *make();
int main() {
  make(); // EXPECT cold; blocks 1; bytes 64
  pass(300);
}"""
    write_sources(tmp_path, library=library)
    shared = compile_heap(tmp_path, "libmake.so", "library.cpp", "-fPIC", "-shared")
    binary, raw = profiled(tmp_path, str(shared), app=app)
    our_merge(indexed := tmp_path / "indexed", [raw], binary, shared)
    for profile in (raw, indexed):
        placer = placer_for(tmp_path, profile, binary, shared)
        for name, role in (("library.cpp", "allocates"), ("app.cpp", "passes")):
            lines = heap_lines(placer, tmp_path / name)
            assert figures(lines) == expected_figures(tmp_path / name)
            assert [site.role for heap in lines.values() for site in heap.sites] == [role]

    (problem,) = symbolize([raw_format.read(InputFile.at(raw))], [binary_at(shared)]).problems()
    assert binary_at(binary).build_id.hex() in problem.message
    (problem,) = placer_for(tmp_path, indexed, binary).problems()
    assert problem.code == "heap-functions-unknown"

    assert not placer_for(tmp_path, raw, binary, shared).problems()
    compile_heap(tmp_path, "libmake.so", "library.cpp", "-fPIC", "-shared", "-O0")
    (problem,) = placer_for(tmp_path, raw, binary, shared).problems()
    assert (problem.code, "libmake.so" in problem.message) == ("binary-needed", True)


def test_several_dumps_are_added_with_a_warning(tmp_path):
    app = """
extern "C" int __memprof_profile_dump();
int main() {
  for (int i = 0; i < 3; ++i) {
    delete[] keep(new char[8]);
    __memprof_profile_dump();
  }
}"""
    binary, raw = profiled(tmp_path, "-O0", app=app)
    placer = placer_for(tmp_path, raw, binary)
    assert figures(heap_lines(placer, tmp_path / "app.cpp")) == {5: ("notcold", 3, 24)}
    (problem,) = placer.problems()
    assert (problem.code, problem.message[:13]) == ("heap-several-dumps", "holds 4 dumps")
    assert our_merge(tmp_path / "out", [raw], binary) == [problem]


def test_a_fork_is_told_from_a_second_run(tmp_path):
    if Path("/proc/sys/kernel/randomize_va_space").read_text().strip() == "0":
        pytest.skip("addresses are not randomised")
    app = """
extern "C" int fork(), wait(int *);
int main(int argc, char **) {
  keep(new char[8]);
  if (argc > 1 && fork()) wait(nullptr), keep(new char);
}"""
    binary, first = profiled(tmp_path, app=app)
    assert not our_merge(tmp_path / "out", [first, run_heap(binary, tmp_path / "second")], binary)
    run(binary, "fork", cwd=tmp_path, env={"MEMPROF_OPTIONS": "log_path=forked"})
    paths = [first, *tmp_path.glob("forked.*")]
    (problem,) = our_merge(tmp_path / "out", paths, binary)
    assert (problem.code, problem.message[:6]) == ("heap-forked", "2 heap")
    raws = [raw_format.read(InputFile.at(path)) for path in paths]
    assert symbolize(raws, [binary_at(binary)]).quick_problems == [problem]


def test_the_wrong_binary_is_refused_and_the_right_one_named(tmp_path, heap_workspace):
    binary, raw = example(heap_workspace)
    other, _ = profiled(tmp_path, app=WRAPPED)
    with pytest.raises(BinaryNeeded, match=binary_at(binary).build_id.hex()):
        symbolize([raw_format.read(InputFile.at(raw))], [binary_at(other)])


def build_without(folder, dropped, *added, clang=22):
    write_sources(folder, app=WRAPPED)
    flags = [flag for flag in HEAP if flag not in dropped.split()]
    binary = compile_heap(folder, "app", "app.cpp", *added, flags=flags, clang=clang)
    return binary, run_heap(binary, folder / "memprof.profraw")


@pytest.mark.parametrize(
    ("dropped", "added", "named"),
    [
        ("-fno-omit-frame-pointer", "-g", "-fno-omit-frame-pointer"),
        ("-fno-omit-frame-pointer", "-gline-tables-only", "-fno-omit-frame-pointer"),
        ("-fdebug-info-for-profiling", "-gline-tables-only", "-fdebug-info-for-profiling"),
        ("", "-gsplit-dwarf", ".dwo"),
    ],
)
def test_a_missing_flag_is_named(tmp_path, dropped, added, named):
    binary, raw = build_without(tmp_path, dropped, added)
    for split in tmp_path.glob("*.dwo"):
        split.unlink()
    (problem,) = placer_for(tmp_path, raw, binary).problems()
    assert named in problem.message
    assert our_merge(tmp_path / "out", [raw], binary) == [problem]


def test_one_file_without_frame_pointers_is_noticed_among_many_calls(tmp_path):
    write_sources(tmp_path, bare="\nchar *make() { return keep(new char); }")
    compile_heap(tmp_path, "bare.o", "-c", "bare.cpp", "-fomit-frame-pointer")
    app = f"\nchar *make();\nint main() {{ make(); {'keep(new char);' * 200} }}"
    binary, raw = profiled(tmp_path, "bare.o", app=app)
    placer = placer_for(tmp_path, raw, binary)
    (problem,) = *placer.problems(), *place(placer, tmp_path / "app.cpp").problems
    assert "-fno-omit-frame-pointer" in problem.message


@pytest.mark.parametrize("clang", [22, 23])  # The runtime of 23 has DWARF of its own.
def test_a_binary_without_debug_information_is_refused(tmp_path, clang):
    binary, raw = build_without(tmp_path, "-g -fdebug-info-for-profiling", clang=clang)
    with pytest.raises(BinaryNeeded, match="without -g"):
        read_heap(raw, binary)


# In a process of its own, since pytest's has threads.
FORKED = """
import os, sys
from profcore.symbolize import frames
from proflens.cli import main
frames.MIN_ADDRESSES_PER_FORK = 2
find, parent = frames._find, os.getpid()
def meeting(*arguments):
    if os.getpid() != parent:
        open("met", "w").close()
        {failure}
    return find(*arguments)
frames._find = meeting
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("failure", ["pass", "os.kill(os.getpid(), 9)"])
def test_forks_change_no_answer(tmp_path, failure):
    write_sources(tmp_path, bare="\nchar *make() { return keep(new char); }")
    compile_heap(tmp_path, "bare.o", "-c", "bare.cpp", "-fomit-frame-pointer")
    app = f"\nchar *make();\nint main() {{ make(); {'keep(new char);' * 30} }}"
    binary, raw = profiled(tmp_path, "bare.o", app=app)
    arguments = ("merge", "--text", raw, f"--profiled-binary={binary}")
    alone = call(*arguments, "-j1")
    assert "-fno-omit-frame-pointer" in alone.stderr  # It shows in only one share.

    script = FORKED.format(failure=failure)
    shared = execute([sys.executable, "-c", script, *arguments, "-j3"], cwd=tmp_path)
    assert (tmp_path / "met").exists()
    assert (shared.stdout, shared.stderr) == (alone.stdout, alone.stderr)
