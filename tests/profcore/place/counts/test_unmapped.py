"""IR-level profiles: functions through DWARF, and no lines."""

import pytest

from profcore.place.counts.matching import matching_binaries
from profcore.place.counts.placer import CountsPlacer
from profcore.report.model import OperationSize
from tests.support.builds import run_counted
from tests.support.counting import build, build_and_run, merged, pairing, placed, write
from tests.support.placing import LocalSources
from tests.support.tools import PROGRAMS, run

IR = ("-fprofile-generate", "-g")
COUNTS = PROGRAMS / "counts.cpp"


def ir_file(folder, source, *flags, clang=22, instrument=IR):
    binary, profile = build_and_run(
        folder, "app", source, *flags, clang=clang, instrument=instrument
    )
    return placed(folder / source, pairing(profile, binary))


def set_problems(folder, *flags):
    binary, profile = build_and_run(folder, "app", PROGRAMS / "coverage/plain.c", instrument=flags)
    return CountsPlacer([pairing(profile, binary)], LocalSources(folder)).problems()


@pytest.mark.parametrize("clang", [14, 19, 22])
def test_functions_get_lenses_and_lines_nothing(tmp_path, clang):
    file = ir_file(tmp_path, COUNTS, "-O2", clang=clang)
    assert (file.lines, file.problems) == ({}, [])
    branches = file.functions["branches(int)"]
    assert (branches.line, branches.counts.calls, branches.counts.ran) == (32, None, True)
    assert branches.counts.heat == "hot"
    assert file.functions["never_called()"].counts.calls == 0
    assert file.functions["add_one(int)"].counts.calls == 900  # It has one counter.
    targets = file.functions["call_pointer(int (*)(int), int)"].counts.targets
    assert [(t.name, t.count) for t in targets] == [("add_one(int)", 900), ("negate(int)", 100)]


def test_entry_counters_give_calls(tmp_path):
    file = ir_file(tmp_path, COUNTS, "-mllvm", "-pgo-instrument-entry")
    assert [file.functions[name].counts.calls for name in ("branches(int)", "exceptions()")] == [
        1000,
        1,
    ]


def test_entry_coverage_says_only_what_ran(tmp_path):
    file = ir_file(tmp_path, COUNTS, "-mllvm", "-pgo-function-entry-coverage")
    assert {(f.counts.calls, f.counts.heat) for f in file.functions.values()} == {(None, None)}
    assert [file.functions[name].counts.ran for name in ("add_one(int)", "never_called()")] == [
        True,
        False,
    ]


def test_calls_that_were_inlined_before_counting_are_not_taken_for_none(tmp_path):
    write(
        tmp_path,
        {
            "a.c": """volatile int sink;
                      void always(void) { sink = 1; }
                      void partly(void) { sink = 2; }
                      void (*volatile pointer)(void) = partly;
                      int main(void) { always(); partly(); pointer(); }"""
        },
    )
    functions = ir_file(tmp_path, "a.c", "-O2").functions
    assert "always" not in functions
    assert (functions["partly"].counts.calls, functions["partly"].counts.at_least) == (1, True)


def test_operation_sizes(tmp_path):
    write(
        tmp_path,
        {
            "a.c": """char to[999], from[999];
                      void copy(long n) { __builtin_memcpy(to, from, n); }
                      int main() { copy(8), copy(8), copy(8), copy(21), copy(30), copy(900); }"""
        },
    )
    assert ir_file(tmp_path, "a.c").functions["copy"].counts.sizes == (
        OperationSize(8, 8, 3),
        OperationSize(17, 31, 2),
        OperationSize(513, None, 1),
    )


def test_static_namesakes_are_told_apart_by_their_unit(tmp_path):
    unit = "static int helper(void) {{ return 0; }}\nint {}(void) {{ return helper(); }}\n"
    main = "int a(void), b(void);\nint main(void) { return a() + b() + b(); }\n"
    write(tmp_path, {"a/util.c": unit.format("a"), "b/util.c": unit.format("b"), "main.c": main})
    sources = "./a/util.c", tmp_path / "b/util.c", "main.c"
    binary, profile = build_and_run(tmp_path, "app", *sources, instrument=IR)
    files = (placed(tmp_path / name / "util.c", pairing(profile, binary)) for name in "ab")
    assert [file.functions["helper"].counts.calls for file in files] == [1, 2]


def test_changed_and_ambiguous_functions_are_named(tmp_path):
    write(tmp_path, {"a.c": "int f(int n) { return n; }\nint main(void) { f(1); }\n"})
    write(tmp_path, {"b.c": "int g(int n) { return n; }\nint main(void) { g(1); }\n"})
    (a, run_a), (b, run_b) = (build_and_run(tmp_path, n, f"{n}.c", instrument=IR) for n in "ab")
    both = pairing(merged(tmp_path / "both.profdata", run_a, run_b), a, b)
    file = placed(tmp_path / "a.c", both)
    assert (list(file.functions), file.codes) == (["f"], [("ambiguous-record", 2)])

    write(
        tmp_path, {"a.c": "int f(int n) { while (n) --n; return n; }\nint main(void) { f(1); }\n"}
    )
    rebuilt = pairing(run_a, build(tmp_path, "a", "a.c", instrument=IR))
    assert matching_binaries(rebuilt.profile, rebuilt.binaries) == rebuilt.binaries
    file = placed(tmp_path / "a.c", rebuilt)
    assert (list(file.functions), file.codes) == (["main"], [("function-out-of-date", 1)])


def test_rust(tmp_path):
    source, binary = PROGRAMS / "parity/shapes.rs", tmp_path / "shapes"
    run("rustc", "--edition=2021", "-Awarnings", "-g", "-Cprofile-generate", source, "-o", binary)
    file = placed(source, pairing(run_counted(binary, tmp_path / "run.profraw"), binary))
    assert (file.lines, file.problems) == ({}, [])
    functions = {name: function.counts for name, function in file.functions.items()}
    assert (functions["shapes::three"].calls, functions["shapes::four"].calls) == (66, 0)
    assert (functions["shapes::parse"].calls, functions["shapes::parse"].ran) == (None, True)


def test_front_end_counters_without_a_mapping_give_calls(tmp_path):
    file = ir_file(tmp_path, COUNTS, instrument=("-fprofile-instr-generate", "-g"))
    assert (file.lines, file.functions["branches(int)"].counts.calls) == ({}, 1000)


def test_only_a_build_without_debug_information_is_a_problem(tmp_path):
    assert not set_problems(tmp_path, *IR)
    assert [p.code for p in set_problems(tmp_path, "-fprofile-generate")] == [
        "counts-need-debug-info"
    ]


def test_names_that_macros_make_still_fit(tmp_path):
    functions = ir_file(tmp_path, PROGRAMS / "coverage/oddities.cpp", "-std=c++20").functions
    assert {"get_one(int)", "count_twice(int)", "left(int)", "other_name(int)"} <= functions.keys()


@pytest.mark.parametrize(("guard", "unlisted"), [("", True), ("if (i % 7)", False)])
def test_shares_of_a_call_with_more_targets_than_the_runtime_keeps(tmp_path, guard, unlisted):
    names = [f"rare{n}" for n in range(60)]
    text = "volatile int sink;\n" + "".join(
        f"void {name}(void) {{ sink = {n}; }}\n" for n, name in enumerate(["often", *names])
    )
    text += f"void (*volatile table[])(void) = {{{', '.join(['often'] * 20 + names)}}};\n"
    text += f"__attribute__((noinline)) void call(int i) {{ {guard} table[i % 80](); }}\n"
    write(tmp_path, {"a.c": text + "int main(void) { for (int i = 0; i < 4000; i++) call(i); }\n"})
    counts = ir_file(tmp_path, tmp_path / "a.c").functions["call"].counts
    assert counts.targets[0].name == "often"
    if unlisted:
        assert sum(target.count for target in counts.targets) + counts.unlisted_calls == 4000
    else:
        assert (counts.unlisted_calls, counts.targets_partial) == (None, True)
