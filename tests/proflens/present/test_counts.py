import pytest

from profcore.report.model import (
    Condition,
    Decision,
    DecisionPart,
    Excerpt,
    FunctionCounts,
    FunctionReport,
    Instance,
    LineCounts,
    LineReport,
    OperationSize,
)
from proflens.present.counts import function_rows, inline_label, lens_parts, line_rows
from proflens.present.words import Name
from tests.support.counting import build_and_run, pairing, placed, write


def plain(rows):
    def text(span):
        return f"`{span.text}`" if isinstance(span, Name) else getattr(span, "text", span)

    return ["".join(map(text, row)) for row in rows]


def hover(**fields):
    return plain(line_rows(LineReport(1, LineCounts(**fields))))


def test_hovers_of_a_real_run(counts_workspace):
    paired = pairing(counts_workspace / "build/counts.profraw", counts_workspace / "build/counts")
    source, header = (placed(counts_workspace / f"counts.{end}", paired) for end in ("cpp", "h"))
    assert plain(line_rows(source.reports[38])) == [
        "Executed 1,000 times",
        "`i % 2 == 0`: true 500 · false 500",
        "`i % 5 == 0`: true 100 · false 400",
    ]
    assert plain(line_rows(source.reports[41])) == ["Executed 250 times", "`case 0`: taken 250"]
    assert plain(line_rows(source.reports[25]))[1:] == [
        "Indirect calls: `add_one(int)` 900 (90%), `negate(int)` 100 (10%)"
    ]
    assert plain(line_rows(source.reports[91]))[1:] == ["In `CLAMP_TO`: true 100 · false 900"]
    assert plain(line_rows(header.reports[15])) == [
        "Executed 270 times",
        "`int larger<int>(int, int)`: 250",
        "`double larger<double>(double, double)`: 20",
    ]
    assert lens_parts(source.functions["branches(int)"]) == ["1,000 calls", "hot"]
    assert lens_parts(source.functions["never_called()"]) == ["never called"]


@pytest.mark.parametrize("clang", [14, 22])
def test_conditions_that_are_not_written_as_such(tmp_path, clang):
    text = """#include <assert.h>
              struct B { virtual int f() { return 1; } virtual ~B() = default; };
              int main(int n, char **) {
                while (true) { if (++n > 4) break; }
                switch (n) { case 5: n--; }
                int three[3] = {};
                for (int x : three) n += x;
                assert((new B)->f());
                return 0;
              }"""
    write(tmp_path, {"a.cpp": text})
    binary, profile = build_and_run(tmp_path, "app", "a.cpp", clang=clang)
    file = placed(tmp_path / "a.cpp", pairing(profile, binary))
    assert {line: plain(line_rows(file.reports[line]))[1:] for line in (2, 4, 5, 7, 8)} == {
        2: [],
        4: ["`++n > 4`: true 1 · false 3"],
        5: ["`case 5`: taken 1"],
        7: ["Another element: true 3 · false 1"],
        8: ["`assert(…)`: true 1 · false 0"] if clang == 22 else [],
    }


def test_a_report_without_counts_gives_nothing():
    assert (line_rows(LineReport(1)), inline_label(LineReport(1))) == ([], None)
    assert (function_rows(FunctionReport("f", 1)), lens_parts(FunctionReport("f", 1))) == ([], [])


def test_single_byte_counters_give_no_digit():
    assert hover(ran=True, conditions=(Condition("n", True, False),)) == [
        "Ran",
        "`n`: true · never false",
    ]
    assert hover(ran=False) == ["Never ran"]
    assert inline_label(LineReport(1, LineCounts(ran=False))) == "never ran"
    assert inline_label(LineReport(1, LineCounts(2_100_000))) == "2.1M×"


def test_unrun_parts_and_decisions():
    parts = DecisionPart("a", True), DecisionPart("1", None), DecisionPart("b", False)
    assert hover(count=1, never_ran=(Excerpt("return 1", 9),), decisions=(Decision(parts),)) == [
        "Executed 1 time",
        "Never ran: `return 1`",
        "MC/DC: 1 of 2 conditions covered, not `b`",
    ]


def test_many_long_instantiations_stay_short_and_distinct():
    rows = hover(count=9, instances=tuple(Instance(f"{'n' * 300}<{i}>()", 1) for i in range(9)))
    assert rows[-1] == "and 5 more instantiations"
    assert len(set(rows)) == len(rows) == 6
    assert max(map(len, rows)) < 80


@pytest.mark.parametrize(
    ("counts", "lens", "first_row"),
    [
        (FunctionCounts(1, heat="warm"), ["1 call"], "Called 1 time"),
        (FunctionCounts(ran=True, heat="cold"), ["ran", "rarely run"], "Ran"),
        (FunctionCounts(ran=False), ["never ran"], "Never ran"),
        (FunctionCounts(12_389, at_least=True), ["12.3k+ calls"], "Called at least 12,389 times"),
    ],
)
def test_functions(counts, lens, first_row):
    function = FunctionReport("f", 1, counts)
    assert lens_parts(function) == lens
    assert plain(function_rows(function))[0].startswith(first_row)


def test_operation_sizes():
    sizes = OperationSize(1, 1, 3000), OperationSize(17, 31, 2), OperationSize(513, None, 1)
    assert plain(function_rows(FunctionReport("f", 1, FunctionCounts(1, sizes=sizes))))[1] == (
        "Memory operations: 1 byte 3,000×, 17–31 bytes 2×, 513 bytes or more 1×"
    )
