"""Many binaries, merged files and older builds: nothing counts twice, or for the wrong function."""

from itertools import permutations

import pytest

from profcore.kinds.read import read
from profcore.place.counts.matching import matching_binaries
from tests.support.builds import run_counted
from tests.support.counting import build, build_and_run, merged, opened, pairing, placed, write

SUITE = {
    "shared.h": """inline int used(int n) {
                     return n ? 1 : 2;
                   }
                   int library(int n);""",
    "library.cpp": "".join(f"int part{i}(int n) {{ return n > {i} ? n : 0; }}\n" for i in range(6))
    + "int library(int n) { return part0(n) + part1(n); }\n",
    "one/main.cpp": '#include "../shared.h"\nint main() { library(used(1)); }\n',
    "two/main.cpp": '#include "../shared.h"\nint main() { library(0); }\n',
    "idle/main.cpp": '#include "../shared.h"\nint own() { return 0; }\nint main() { own(); }\n',
}


class Suite:
    """Three programs that share a library. `one` ran once, `two` three times, and `idle` never."""

    def __init__(self, folder, *flags):
        write(folder, SUITE)
        self.folder = folder
        self.one, self.two, self.idle = (
            build(folder, f"{name}/app", f"{name}/main.cpp", "library.cpp", *flags)
            for name in ("one", "two", "idle")
        )
        run_one = run_counted(self.one, folder / "one.profraw")
        run_two = run_counted(self.two, folder / "two.profraw")
        self.of_one = merged(folder / "one.profdata", run_one)
        self.of_two = merged(folder / "two.profdata", *[run_two] * 3)
        self.of_both = merged(folder / "both.profdata", self.of_one, self.of_two)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    return Suite(tmp_path_factory.mktemp("suite"))


def matches(profile, *binaries):
    return [
        found.path for found in matching_binaries(read(profile).instr, list(map(opened, binaries)))
    ]


def test_runs_of_their_own_keep_namesakes_apart_and_add_up_shared_code(suite):
    sets = pairing(suite.of_one, suite.one), pairing(suite.of_two, suite.two)
    assert placed(suite.folder / "one/main.cpp", *sets).counts == {2: 1}
    assert placed(suite.folder / "two/main.cpp", *sets).counts == {2: 3}
    assert placed(suite.folder / "library.cpp", *sets).functions["library(int)"].counts.calls == 4


def test_one_merged_file_does_not_multiply_shared_code(suite):
    file = placed(
        suite.folder / "library.cpp", pairing(suite.of_both, suite.one, suite.two, suite.idle)
    )
    assert (file.counts[7], file.lines[1].branches, file.problems) == (4, ((1, 3),), [])


@pytest.mark.parametrize("program", ["one", "two"])
def test_two_mains_in_one_merged_file_are_withheld(suite, program):
    file = placed(suite.folder / program / "main.cpp", pairing(suite.of_both, suite.one, suite.two))
    assert (file.counts, file.functions, file.codes) == ({}, {}, [("ambiguous-record", 2)])


def test_an_inline_function_that_one_binary_only_includes(suite):
    together = [[pairing(suite.of_both, *order)] for order in permutations((suite.one, suite.two))]
    apart = permutations((pairing(suite.of_one, suite.one), pairing(suite.of_two, suite.two)))
    for sets in (*together, *apart):
        file = placed(suite.folder / "shared.h", *sets)
        assert (file.counts, file.problems) == ({1: 1, 2: 1, 3: 1}, [])


def test_an_inline_function_that_ran_in_a_missing_binary_is_not_zero(suite):
    assert placed(suite.folder / "shared.h", pairing(suite.of_two, suite.two)).counts[2] == 0
    file = placed(suite.folder / "shared.h", pairing(suite.of_both, suite.two))
    assert (file.counts, file.codes) == ({}, [("function-not-mapped", 1)])


def test_a_sparse_profile_means_zero_by_silence(suite, tmp_path):
    sparse = merged(tmp_path / "sparse.profdata", "--sparse", suite.of_one)
    file = placed(suite.folder / "library.cpp", pairing(sparse, suite.one))
    assert (file.functions["part5(int)"].counts.calls, file.problems) == (0, [])


def test_matching_by_id(suite):
    everything = suite.idle, suite.two, suite.one
    assert matches(suite.of_one, *everything) == [suite.one]
    assert matches(suite.of_both, *everything) == [suite.two, suite.one]


def test_matching_by_names_leaves_out_programs_that_only_share_code(suite, tmp_path):
    text = merged(tmp_path / "one.proftext", "--text", suite.of_one)
    assert matches(text, suite.idle, suite.one) == [suite.one]
    both = merged(tmp_path / "both.proftext", "--text", suite.of_both)
    assert matches(both, suite.idle, suite.one, suite.two) == [suite.one, suite.two]


def test_a_stranger_or_another_kind_of_counter_does_not_match(suite, tmp_path):
    write(tmp_path, {"a.cpp": "int f() { return 0; }\nint main() { f(); }\n"})
    assert matches(suite.of_one, build(tmp_path, "stranger", "a.cpp")) == []
    sources = "one/main.cpp", "library.cpp"
    byte = build(
        suite.folder, tmp_path / "byte", *sources, "-mllvm", "-enable-single-byte-coverage"
    )
    ir = build(suite.folder, tmp_path / "ir", *sources, instrument=["-fprofile-generate"])
    assert matches(suite.of_one, byte, ir) == []


def test_a_large_program_matches_by_a_sample(tmp_path):
    for name in ("a", "b"):
        functions = "".join(f"int {name}{i}(int n) {{ return n ? {i} : 0; }}\n" for i in range(600))
        write(tmp_path, {f"{name}.c": functions + "int main(void) {}\n"})
    binary, run = build_and_run(tmp_path, "a", "a.c")
    text = merged(tmp_path / "a.proftext", "--text", run)
    assert matches(text, binary) == [binary]
    assert matches(text, build(tmp_path, "b", "b.c")) == []


BEFORE = """#define TWICE(n) (2 * (n))
int steady(int n) { return n ? 1 : 2; }
int changing(int n)
{
  return TWICE(n);
}
int main(void) { return steady(1) + changing(0) - 1; }
"""
AFTER = (
    BEFORE.replace("return TWICE(n)", "return n ? TWICE(n) : 0") + "int added(void) { return 0; }\n"
)


@pytest.mark.parametrize("form", ["--binary", "--text"])
def test_functions_that_changed_are_named_and_the_rest_still_show(tmp_path, form):
    write(tmp_path, {"a.c": BEFORE})
    profile = merged(tmp_path / "old.profdata", form, build_and_run(tmp_path, "app", "a.c")[1])
    write(tmp_path, {"a.c": AFTER})
    binary = build(tmp_path, "app", "a.c")
    assert matches(profile, binary) == [binary]
    file = placed(tmp_path / "a.c", pairing(profile, binary))
    assert file.counts == {2: 1, 7: 1}
    assert file.codes == [("function-out-of-date", 3), ("function-out-of-date", 8)]
    assert file.problems[0].message.startswith("changing has changed since")


def test_a_run_of_the_current_code_outranks_an_older_one(tmp_path):
    write(tmp_path, {"a.c": BEFORE})
    old = build_and_run(tmp_path, "old", "a.c")[1]
    write(tmp_path, {"a.c": AFTER})
    binary, new = build_and_run(tmp_path, "new", "a.c")
    file = placed(tmp_path / "a.c", pairing(old, binary, older_build=True), pairing(new, binary))
    assert (file.counts[2], file.counts[5], file.counts[8], file.problems) == (2, 1, 0, [])


def test_a_lambda_that_changed_does_not_take_the_count_around_it(tmp_path):
    text = "int main() {\n  auto f = [](int n) {\n    return n;\n  };\n  f(1), f(2);\n}\n"
    write(tmp_path, {"a.cpp": text})
    profile = build_and_run(tmp_path, "old", "a.cpp")[1]
    write(tmp_path, {"a.cpp": text.replace("return n", "return n ? 1 : 0")})
    file = placed(tmp_path / "a.cpp", pairing(profile, build(tmp_path, "new", "a.cpp")))
    assert (file.counts, file.codes) == ({1: 1, 5: 1, 6: 1}, [("function-out-of-date", 2)])


def test_static_namesakes_in_files_of_one_name_are_withheld(tmp_path):
    unit = "static int helper(void) {{ return 0; }}\nint {}(void) {{ return helper(); }}\n"
    main = "int a(void), b(void);\nint main(void) { return a() + b() + b(); }\n"
    write(tmp_path, {"a/util.c": unit.format("a"), "b/util.c": unit.format("b"), "main.c": main})
    binary, profile = build_and_run(tmp_path, "app", "a/util.c", "b/util.c", "main.c")
    file = placed(tmp_path / "a/util.c", pairing(profile, binary))
    assert (file.counts, file.codes) == ({2: 1}, [("ambiguous-record", 1)])


def test_a_static_function_in_a_header_adds_up_its_copies(tmp_path):
    write(
        tmp_path,
        {
            "h.h": "static int helper(void) { return 0; }\n",
            "a.c": '#include "h.h"\nint a(void) { return helper(); }\n',
            "b.c": '#include "h.h"\nint a();\nint main() { return a() + helper() + helper(); }\n',
        },
    )
    binary, profile = build_and_run(tmp_path, "app", "a.c", "b.c")
    file = placed(tmp_path / "h.h", pairing(profile, binary))
    assert (file.counts, file.lines[1].instances, file.problems) == ({1: 3}, (), [])
