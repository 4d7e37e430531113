from pathlib import Path

import pytest

from profcore.report.model import (
    Caller,
    FunctionCounts,
    FunctionReport,
    HeapSite,
    LineReport,
    LineSamples,
)
from profcore.workspace.overview import Entry, Top
from proflens.present.names import brief, told_apart
from proflens.present.ranks import ranks

FILE = Path("/ws/a.cpp")
LONG = "<std::map, std::vector, std::basic_string<char>, bool, long>"


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Pool::grow(int)", "Pool::grow(int)"),
        (f"void parse{LONG}(int)", "parse"),
        (f"nlohmann::json_abi_v3_11_2::detail::lexer{LONG}::get()", "…::detail::lexer::get"),
        (f"operator<<(std::ostream&, json{LONG})", "operator<<"),
        ("x" * 100, "x" * 59 + "…"),
    ],
)
def test_a_long_name_keeps_the_part_that_tells_it_apart(name, shown):
    assert brief(name) == shown


def test_a_figure_that_is_not_exact_says_so():
    function = FunctionReport("f", 1, counts=FunctionCounts(calls=5, at_least=True))
    line = LineReport(1, samples=LineSamples(samples=9, samples_approximate=True))
    top = Top((Entry(FILE, 1, function),), (Entry(FILE, 1, line),), (), ())
    found = ranks(top, {FILE: "f();"})
    assert "≥5 calls" in found["hotFunctions"][0].figures
    assert "~9 samples" in found["hotLines"][0].figures


def test_an_allocation_opens_into_the_calls_that_decide_it_each_once():
    def through(name):
        outer = (
            Caller("load", FILE, 20, "cold", 1, 100, 100),
            Caller("serve", FILE, 30, "notcold", 2, 300),
        )
        return Caller(name, FILE, 10, "mixed", 3, 400, 100, callers=outer)

    callers = (through("parse_key"), through("parse_value"))
    site = HeapSite(1, "allocates", "create", "mixed", 7, 850, 200, callers=callers)
    (row,) = ranks(Top((), (), (Entry(FILE, 5, site),), ()), {})["coldAllocations"]
    assert row.figures == ("200 B cold of 850 B", "7 blocks", "", "")
    assert [(caller.label, caller.line, *caller.figures) for caller in row.callers] == [
        ("load", 20, "200 B cold", "2 blocks"),
        ("serve", 30, "600 B not cold", "4 blocks"),
        ("by other ways", None, "50 B", ""),
    ]


def test_after_a_short_run_idle_bytes_stand_in_for_cold_ones():
    outer = (
        Caller("serve", FILE, 30, "notcold", 2, 300),
        Caller("load", FILE, 20, "notcold", 1, 100, idle_bytes=100),
    )
    callers = (Caller("parse", FILE, 10, "notcold", 3, 400, callers=outer, idle_bytes=100),)
    site = HeapSite(1, "allocates", "create", "notcold", 3, 400, 0, idle_bytes=100, callers=callers)
    (row,) = ranks(Top((), (), (Entry(FILE, 5, site),), ()), {})["coldAllocations"]
    amounts = [rank.figures[0] for rank in (row, *row.callers)]
    assert amounts == ["100 B idle of 400 B", "100 B idle", "300 B not cold"]


def test_instances_of_a_template_differ_visibly():
    names = [f"void ns::parse<{LONG}, {last}>(int)" for last in ("int", "double")]
    assert told_apart([*names, "f()"]) == [
        "ns::parse […int>(int)]",
        "ns::parse […double>(int)]",
        "f()",
    ]
