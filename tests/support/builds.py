"""The programs of tests/programs, built and run by real compilers."""

import re
import shutil

from tests.support.tools import PROGRAMS, execute, run

COVERAGE = ("-fprofile-instr-generate", "-fcoverage-mapping")
VALUES = ("-mllvm", "-enable-value-profiling")
HEAP = (
    "-std=c++20",
    "-O2",
    "-g",
    "-fdebug-info-for-profiling",
    "-fno-omit-frame-pointer",
    "-mno-omit-leaf-frame-pointer",
    "-fno-optimize-sibling-calls",
)


def copy_programs(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for name in names:
        shutil.copyfile(PROGRAMS / name, folder / name)


def run_counted(binary, profile, *arguments):
    execute([binary, *arguments], env={"LLVM_PROFILE_FILE": profile})
    return profile


def run_heap(binary, stem, *arguments):
    """Return the profile, which the runtime names `stem.PID`."""
    before = set(stem.parent.glob(f"{stem.name}.*"))
    execute([binary, *arguments], cwd=stem.parent, env={"MEMPROF_OPTIONS": f"log_path={stem.name}"})
    (profile,) = set(stem.parent.glob(f"{stem.name}.*")) - before
    return profile


def build_counts(folder, *flags, clang=22):
    """Leave counts.cpp, counts.h, build/counts and build/counts.profraw in `folder`."""
    copy_programs(folder, "counts.cpp", "counts.h")
    (folder / "build").mkdir(exist_ok=True)
    flags = flags or ("-O2", "-g", *COVERAGE, *VALUES)
    run(f"clang++-{clang}", *flags, "-Wl,--build-id", "counts.cpp", "-obuild/counts", cwd=folder)
    run_counted(folder / "build/counts", folder / "build/counts.profraw")
    return folder


def build_heap(folder, *flags, clang=22):
    """Leave heap.cpp, build/heap and build/memprof.profraw.PID in `folder`."""
    copy_programs(folder, "heap.cpp")
    (folder / "build").mkdir(exist_ok=True)
    flags = (*HEAP, "-Wl,--build-id", "-fmemory-profile", *flags)
    run(f"clang++-{clang}", *flags, "heap.cpp", "-obuild/heap", cwd=folder)
    run_heap(folder / "build/heap", folder / "build/memprof.profraw")
    return folder


def expectations(source):
    """{line: {"count": "1000", "none": ""}} from the EXPECT comments of a program."""
    found = {}
    for number, text in enumerate(source.read_text().split("\n"), 1):
        if match := re.search(r"// EXPECT (.*)", text):
            clauses = (clause.strip().partition(" ") for clause in match[1].split(";"))
            found[number] = {word: rest for word, _, rest in clauses}
    assert found, f"{source} expects nothing"
    return found
