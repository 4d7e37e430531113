from collections import defaultdict
from pathlib import Path

from profcore.report.columns import FileCounts
from profcore.report.model import (
    Condition,
    FileReport,
    FunctionCounts,
    FunctionReport,
    LineCounts,
    LineReport,
)
from proflens.present.lcov import lcov
from tests.support.compare_coverage import lcov_lines
from tests.support.counting import merged
from tests.support.tools import proflens, run


def rows_by_tag(record):
    rows = defaultdict(list)
    for row in record.splitlines():
        tag, _, rest = row.partition(":")
        rows[tag].append(rest)
    return rows


def test_a_workspace_exports_what_llvm_cov_does_and_genhtml_accepts_it(counts_workspace, tmp_path):
    text = proflens("export", "--format", "lcov", cwd=counts_workspace).stdout
    profile = merged(tmp_path / "all.profdata", counts_workspace / "build/counts.profraw")
    binary = counts_workspace / "build/counts"
    theirs = run("llvm-cov-22", "export", "-format=lcov", binary, f"-instr-profile={profile}")
    assert lcov_lines(text) == lcov_lines(theirs.stdout)

    records = [rows_by_tag(record) for record in text.split("end_of_record\n")[:-1]]
    assert [r["SF"] for r in records] == [
        [str(counts_workspace / f"counts.{e}")] for e in ("cpp", "h")
    ]
    for rows in records:
        for tag, found, hit, column in (
            ("DA", "LF", "LH", 1),
            ("BRDA", "BRF", "BRH", 3),
            ("FNDA", "FNF", "FNH", 0),
        ):
            counts = [row.split(",")[column] for row in rows[tag]]
            assert rows[found] == [str(len(counts))]
            assert rows[hit] == [str(sum(count not in ("0", "-") for count in counts))]
    assert {"38,0,0,500", "38,0,1,500", "38,1,0,100", "38,1,1,400"} <= set(records[0]["BRDA"])
    assert "32,branches(int)" in records[0]["FN"]
    assert "1030,larger" in records[1]["FNDA"]

    (tmp_path / "all.info").write_text(text)
    done = run("genhtml", "--branch-coverage", "all.info", "-o", "html", cwd=tmp_path)
    assert done.stderr == ""
    assert f"of {sum(len(rows['BRDA']) for rows in records)} branches" in done.stdout


def test_namesakes_unreached_branches_and_single_bytes():
    lines = (
        LineReport(1, LineCounts(ran=True, conditions=(Condition("a", True, False),))),
        LineReport(2, LineCounts(ran=False, conditions=(Condition("b", False, None),))),
        LineReport(3),
    )
    functions = tuple(FunctionReport("f\nDA:9,9", n, FunctionCounts(ran=n == 1)) for n in (1, 2))
    empty = FileReport(Path("/empty.c"), functions=functions)
    assert lcov(FileCounts.of(empty)) == b""
    rows = rows_by_tag(
        lcov(FileCounts.of(FileReport(Path("/a.c"), None, lines, functions))).decode()
    )
    assert rows["DA"] == ["1,1", "2,0"]
    assert rows["BRDA"] == ["1,0,0,1", "1,0,1,0", "2,0,0,-"]
    assert rows["FNDA"] == ["1,f DA:9,9", "0,f DA:9,9 #2"]


def test_counts_of_every_length():
    counts = [0, 2**63 - 1, *(10**power + step for power in range(19) for step in (-1, 0, 1))]
    for some in (counts, *([count] for count in counts)):
        lines = tuple(LineReport(9_990 + n, LineCounts(count)) for n, count in enumerate(some))
        record = lcov(FileCounts.of(FileReport(Path("/a.c"), None, lines))).decode()
        assert rows_by_tag(record)["DA"] == [f"{line.line},{line.counts.count}" for line in lines]
