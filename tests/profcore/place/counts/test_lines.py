"""What a line and a function are given, on programs whose answers are known."""

import pytest

from profcore.instr.profile import RecordList
from profcore.place.base import Pairing
from profcore.report.model import Condition, Excerpt
from tests.support.builds import VALUES, build_counts, expectations, run_counted
from tests.support.counting import build, build_and_run, merged, pairing, placed, write
from tests.support.tools import PROGRAMS


def counts_file(folder, name="counts.cpp"):
    return placed(folder / name, pairing(folder / "build/counts.profraw", folder / "build/counts"))


def small(folder, text, *flags, name="a.cpp"):
    write(folder, {name: text})
    binary, profile = build_and_run(folder, "app", name, *flags)
    return placed(folder / name, pairing(profile, binary))


def as_expected(word, counts):
    if word == "branch":
        return " ".join(f"{true}/{false}" for true, false in counts.branches)
    if word == "instances":
        return ",".join(str(instance.count) for instance in reversed(counts.instances))
    if word == "targets":
        return ",".join(f"{t.name.partition('(')[0]}={t.count}" for t in counts.targets)
    return str(counts.count)


@pytest.mark.parametrize("clang", [14, 19, 22])
def test_every_expectation_holds(tmp_path, counts_workspace, clang):
    folder = counts_workspace if clang == 22 else build_counts(tmp_path, clang=clang)
    for name in ("counts.cpp", "counts.h"):
        file = counts_file(folder, name)
        assert file.problems == []
        for line, expected in expectations(folder / name).items():
            if "none" in expected:
                assert line not in file.lines
            else:
                assert {word: as_expected(word, file.lines[line]) for word in expected} == expected


def test_lenses(counts_workspace):
    functions = counts_file(counts_workspace).functions
    branches = functions["branches(int)"]
    assert (branches.line, branches.counts.calls, branches.counts.heat) == (32, 1000, "hot")
    assert functions["exceptions()"].counts.max_count == 50
    assert (functions["never_called()"].counts.calls, functions["never_called()"].counts.heat) == (
        0,
        "cold",
    )
    larger = counts_file(counts_workspace, "counts.h").functions["larger"].counts
    assert [(each.name, each.count) for each in larger.instances] == [
        ("int larger<int>(int, int)", 1000),
        ("double larger<double>(double, double)", 30),
    ]


def test_a_macro_has_the_sum_of_its_uses_and_each_use_its_own_conditions(counts_workspace):
    header, source = counts_file(counts_workspace, "counts.h"), counts_file(counts_workspace)
    assert [header.counts[line] for line in (7, 8, 9)] == [1010, 1010, 1010]
    assert header.lines[8].conditions == (Condition("(x) > (hi)", 100, 910),)
    assert header.lines[10].conditions == (Condition("0", None, 1010),)
    uses = [counts.macro_conditions for counts in source.lines.values() if counts.macro_conditions]
    assert uses == [(Condition("CLAMP_TO", 100, 900),), (Condition("CLAMP_TO", 0, 10),)]


def test_columns_are_bytes(tmp_path):
    line = '\tconst char *größe = *"日本語🙂" && n > 5 ? "é" : n < 0 ? "ü…" : "x";'
    file = small(tmp_path, f"int main(int n, char **) {{\n{line}\n}}\n")
    assert [c.text for c in file.lines[2].conditions] == ['*"日本語🙂"', "n > 5", "n < 0"]
    assert file.lines[2].never_ran == tuple(
        Excerpt(text, line.encode().index(text.encode()) + 1) for text in ('"é"', '"ü…"')
    )


def test_a_brace_alone_is_not_worth_quoting(tmp_path):
    text = """int main(int n, char **) {
                if (n > 5) { // Many.
                  n = 0;
                }
                if (!n) return 1;
              }"""
    file = small(tmp_path, text)
    assert file.lines[2].never_ran == ()
    assert [part.text for part in file.lines[5].never_ran] == ["return 1"]


def test_a_lambda_in_a_template_has_its_own_instances(tmp_path):
    file = small(
        tmp_path,
        """template <int N> void repeat() {
             auto step = [] {
               return N;
             };
             for (int i = 0; i < N; ++i) step();
           }
           int main() { repeat<3>(); repeat<7>(); }""",
    )
    shares = {n: [each.count for each in counts.instances] for n, counts in file.lines.items()}
    assert shares == {1: [1, 1], 2: [7, 3], 3: [7, 3], 4: [7, 3], 5: [8, 4], 6: [1, 1], 7: []}
    assert [each.branches for each in file.lines[5].instances] == [((7, 1),), ((3, 1),)]


def test_targets_are_on_a_line_only_where_the_site_is_certain(tmp_path):
    file = small(
        tmp_path,
        """int one() { return 1; }
           int two() { return 2; }
           int both(int (*f)(), int (*g)()) {
             int n = f();
             return n + g();
           }
           int main() { return both(one, two) + both(one, one) - 5; }""",
        *VALUES,
    )
    assert not any(counts.targets for counts in file.lines.values())
    targets = file.functions["both(int (*)(), int (*)())"].counts.targets
    assert [(target.name, target.count) for target in targets] == [("one()", 3), ("two()", 1)]


def test_a_function_is_on_the_line_of_its_name(tmp_path):
    source = PROGRAMS / "coverage/oddities.cpp"
    binary, profile = build_and_run(tmp_path, "odd", "-std=c++20", source)
    lines = source.read_text().split("\n")
    functions = placed(source, pairing(profile, binary)).functions
    for name, text in {
        "spread(int, int)": "spread(int n,",
        "Derived::Derived": "  explicit Derived(int n)",
        "Derived<int>::Derived()": "  Derived()",
        "get_one(int)": "GETTER(one) { return n ? __LINE__ : 0; }",
    }.items():
        assert lines[functions[name].line - 1] == text


@pytest.mark.parametrize("runs", [1, 3])
def test_single_byte_counters_never_give_a_number(tmp_path, runs):
    source = PROGRAMS / "coverage/plain.c"
    binary, run = build_and_run(tmp_path, "app", "-mllvm", "-enable-single-byte-coverage", source)
    file = placed(source, pairing(merged(tmp_path / "all.profdata", *[run] * runs), binary))
    assert {(counts.count, counts.branches) for counts in file.lines.values()} == {(None, ())}
    assert (file.lines[7].ran, file.lines[15].ran) == (True, False)
    sides = [
        side for each in file.lines.values() for c in each.conditions for side in (c.true, c.false)
    ]
    assert all(isinstance(side, bool) for side in sides)
    lenses = {
        name: (f.counts.calls, f.counts.ran, f.counts.heat) for name, f in file.functions.items()
    }
    assert lenses == {
        "steps": (None, True, None),
        "unused": (None, False, None),
        "main": (None, True, None),
    }


def test_mcdc_names_each_condition_and_joins_runs(tmp_path):
    write(
        tmp_path, {"a.c": "int main(int n, char **v) {\n  return n > 1 && n > 2 && 1 ? 0 : 0;\n}\n"}
    )
    binary = build(tmp_path, "app", "-fcoverage-mcdc", "a.c")
    sets = [
        pairing(run_counted(binary, tmp_path / f"{len(words)}.profraw", *words), binary)
        for words in ([], ["a", "b"])
    ]

    def verdicts(*pairings):
        (decision,) = placed(tmp_path / "a.c", *pairings).lines[2].decisions
        return {part.text: part.covered for part in decision.conditions}

    assert verdicts(sets[0]) == {"n > 1": False, "n > 2": False, "1": None}
    assert verdicts(*sets) == {"n > 1": True, "n > 2": False, "1": None}


def test_decisions_given_to_one_macro_do_not_cover_for_each_other(tmp_path):
    text = """#define CHECK(x) if (x) ++n
              int n;
              void f(int a, int b) { CHECK(a && b); }
              void g(int c, int d) { CHECK(c && d); }
              int main(void) { f(1, 1), f(0, 1), g(1, 1), g(1, 0); }"""
    decisions = small(tmp_path, text, "-fcoverage-mcdc", name="a.c").lines[1].decisions
    covered = [[part.covered for part in decision.conditions] for decision in decisions]
    assert covered == [[True, False], [False, True]]


def test_a_count_below_zero_after_a_fork_is_not_shown(tmp_path):
    write(
        tmp_path,
        {
            "a.c": """#include <sys/wait.h>
                      #include <unistd.h>
                      int main(void) {
                        int p = fork();
                        if (p >= 0) {
                          wait(0);
                        } else {
                          p = 0;
                        }
                      }"""
        },
    )
    binary = build(tmp_path, "app", "-mllvm", "-runtime-counter-relocation", "a.c")
    run_counted(binary, tmp_path / "run%c.profraw")
    file = placed(tmp_path / "a.c", pairing(tmp_path / "run.profraw", binary))
    assert file.counts == {3: 1, 4: 1, 5: 2, 6: 2, 10: 1}
    assert file.lines[5].branches == ()
    assert file.codes == [("inconsistent-counters", 5), ("inconsistent-counters", 7)]


def test_a_counter_that_wrapped_is_not_shown(tmp_path):
    source = PROGRAMS / "coverage/plain.c"
    binary, profile = build_and_run(tmp_path, "app", source)
    real = pairing(profile, binary)
    records = [
        record._replace(counts=(1, 2**64 - 3, *record.counts[2:]))
        if "steps" in record.name
        else record
        for record in real.profile
    ]
    file = placed(source, Pairing(RecordList(records), real.binaries, profile))
    assert file.counts.keys() == {11, 13, 14, 15, 16, 17}
    assert file.functions.keys() == {"unused", "main"}
    assert file.codes == [("inconsistent-counters", 2), ("inconsistent-counters", 4)]
