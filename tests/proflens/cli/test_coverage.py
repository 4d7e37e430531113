"""`proflens coverage`, and the formats for CI as other projects' readers see them."""

import re
from fractions import Fraction
from xml.etree import ElementTree

import pycobertura
import pytest
from pycobertura.filesystem import DirectoryFileSystem

from profcore.report.coverage import Tally
from proflens.present.coverage import gate_message, percentage
from tests.support.tools import proflens, run
from tests.support.workspaces import PROGRAM, project

SOURCE = "src/a&<b>'.c"
# What coverage-04.dtd demands of each element: its children, and its attributes.
RATES = "line-rate branch-rate complexity"
TOTALS = "lines-covered lines-valid branches-covered branches-valid"
COBERTURA = {
    "coverage": ("(sources )?packages ", f"{RATES} {TOTALS} version timestamp"),
    "sources": ("(source )*", ""),
    "source": ("", ""),
    "packages": ("(package )*", ""),
    "package": ("classes ", f"name {RATES}"),
    "classes": ("(class )*", ""),
    "class": ("methods lines ", f"name filename {RATES}"),
    "methods": ("(method )*", ""),
    "method": ("lines ", f"name signature {RATES}"),
    "lines": ("(line )*", ""),
    "line": ("", "number hits"),
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Of 11 lines, line 10 never ran. A marker leaves out line 5 and the loop's branches."""
    root = tmp_path_factory.mktemp("coverage")
    text = PROGRAM.replace("++i)", "++i) // GCOVR_EXCL_BR_LINE")
    text = text.replace("return total;", "return total; // LCOV_EXCL_LINE")
    project(root, text=text.replace("int n) {", "int n)\n{").replace("}\n\n", "}\n"), source=SOURCE)
    return root


def test_the_table_and_the_gate(root):
    done = proflens("coverage", "--uncovered", "--fail-under=90", cwd=root)
    assert done.stdout.splitlines() == [
        "  lines        branches       functions",
        f"  90.0%  9/10     50.0%  1/2       100%  2/2  {SOURCE}",
        "  90.0%  9/10     50.0%  1/2       100%  2/2  total",
        "",
        "Never ran",
        f"  {SOURCE}:10",
    ]
    failed = proflens("coverage", "--json", "--fail-under=90.001", cwd=root, status=1)
    assert failed.stderr == "error: 9 of 10 lines ran (90.000%), under the limit of 90.001%\n"


@pytest.mark.parametrize("percent", ["101", "-1", "nan", "most"])
def test_a_limit_that_is_no_percentage_is_refused(root, percent):
    done = proflens("coverage", f"--fail-under={percent}", cwd=root, status=2)
    assert "is not a number from 0 to 100" in done.stderr


def test_nothing_to_measure_never_passes(tmp_path):
    assert "[nothing-measured]" in proflens("coverage", cwd=tmp_path, status=1).stderr


def test_a_part_is_never_rounded_to_all_or_nothing():
    nearly = Tally(9_996, 10_000)
    assert nearly.is_under(100)
    assert not Tally(29, 100).is_under(Fraction("29"))
    tallies = nearly, Tally(1, 10_000), Tally(29, 100), Tally(5, 5), Tally(0, 5), Tally(0, 0)
    assert [*map(percentage, tallies)] == ["99.9%", "<0.1%", "29.0%", "100%", "0%", "–"]
    assert "(99.96%), under the limit of 99.97%" in gate_message(nearly, Fraction("99.97"))


def test_cobertura_follows_its_dtd_and_pycobertura_reads_it(root, tmp_path):
    output = tmp_path / "coverage.xml"
    assert proflens("export", "--format=cobertura", "-o", output, cwd=root).stderr == ""
    for element in ElementTree.parse(output).iter():
        children, required = COBERTURA[element.tag]
        optional = {"branch", "condition-coverage"} if element.tag == "line" else set()
        assert re.fullmatch(children, "".join(f"{child.tag} " for child in element))
        assert element.attrib.keys() - optional == set(required.split())

    report = pycobertura.Cobertura(str(output), filesystem=DirectoryFileSystem(str(root)))
    assert report.files() == [SOURCE]
    assert (report.line_rate(), report.branch_rate(), report.total_statements()) == (0.9, 0.5, 10)
    statuses = {line.number: line.status for line in report.file_source(SOURCE)}
    assert [statuses[line] for line in (5, 6, 9, 10)] == ["hit", None, "partial", "miss"]


def test_each_flag_of_lcov_changes_only_its_own_rows(root, tmp_path):
    def changes(*flags):
        rows = proflens("export", "--format=lcov", *flags, cwd=root).stdout.splitlines()
        return [row for row in plain if row not in rows], [row for row in rows if row not in plain]

    plain = proflens("export", "--format=lcov", cwd=root).stdout.splitlines()
    assert changes("--relative") == ([f"SF:{root / SOURCE}"], [f"SF:{SOURCE}"])
    assert changes("--markers") == (
        ["BRDA:4,0,0,3", "BRDA:4,0,1,1", "BRF:4", "BRH:3", "DA:6,1", "LF:11", "LH:10"],
        ["BRF:2", "BRH:1", "LF:10", "LH:9"],
    )
    assert changes("--lcov-version=2") == (
        ["FN:1,work", "FN:8,main"],
        ["FN:2,2,work", "FN:8,8,main"],
    )


def test_genhtml_accepts_relative_paths(counts_workspace, tmp_path):
    version = 1 if "version 1." in run("genhtml", "--version").stdout else 2
    flags = "--relative", "--markers", f"--lcov-version={version}", "-o", tmp_path / "all.info"
    proflens("export", "--format=lcov", *flags, cwd=counts_workspace)
    arguments = "--branch-coverage", tmp_path / "all.info", "-o", tmp_path / "html"
    assert run("genhtml", *arguments, cwd=counts_workspace).stderr == ""
