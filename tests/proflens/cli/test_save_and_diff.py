"""`save` and `diff`, as a user or a CI job runs them."""

import json
import re

import pytest

from tests.support.comparing import FAST, SLOW, allocate, build_sampled, count, sample, save
from tests.support.tools import proflens
from tests.support.workspaces import write

BLOCKS = "for (int i = 0; i < %d; ++i)\n  keep = new char[1 | 99]; // `a` <b>"


@pytest.fixture(scope="module")
def grown(tmp_path_factory):
    """Its bytes have grown by exactly 30% since `main`."""
    root = tmp_path_factory.mktemp("grown")
    allocate(root, BLOCKS % 1000)
    assert (
        "main.proflens: heap, with the text of 1 source file"
        in proflens("save", "main", cwd=root).stdout
    )
    allocate(root, BLOCKS % 1300)
    return root


def test_tables_and_a_listing(tmp_path):
    count(tmp_path, SLOW)
    save(tmp_path)
    count(tmp_path, FAST)
    tables = re.sub(" +", " ", proflens("diff", "before", cwd=tmp_path).stdout)
    assert " calls 1,001 → 2 ▼ −99.8%\n" in tables
    assert " ▼ 1,000 → 1 calls −99.9% a.c:2 cost\n" in tables
    assert " ▲ new: 1× a.c:7 int each = cost(7);\n" in tables
    assert "a.c:4" not in tables  # A lone brace.
    flags = "--baseline", "before", "--details"
    listing = proflens("annotate", "a.c", *flags, cwd=tmp_path).stdout
    assert "return x * 3;  ▼ 1,000× → 1×\n" in listing
    assert "Calls: 1,000 → 1 since the baseline (−99.9%)" in listing
    assert "sum ^= i;\n" in listing


@pytest.mark.parametrize(("limit", "status"), [("29.9", 1), ("30", 0), ("30%", 0), ("-5", 1)])
def test_the_gate(grown, limit, status):
    gates = "--fail-above", "blocks=500", "--fail-above", f"bytes={limit}"
    result = proflens("diff", "main", "--json", *gates, cwd=grown, status=status)
    assert json.loads(result.stdout)["totals"]["after"]["bytes"] == 128_700
    assert ("bytes went from 99,000 to 128,700 (+30.00%)" in result.stderr) == bool(status)


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ("diff main --fail-above samples=10", 1, "`samples` was not measured on both sides"),
        ("diff main --fail-above byte=10", 2, "is not TOTAL=PERCENT"),
        ("diff main --fail-above bytes=nan", 2, "is not TOTAL=PERCENT"),
        ("diff mian", 1, "no saved file, profile or folder named mian"),
        ("diff heap.cpp", 1, "heap.cpp: not a profile"),
        ("save absent/main", 1, "absent/main.proflens: cannot be written"),
    ],
)
def test_what_is_refused(grown, arguments, status, words):
    assert words in proflens(*arguments.split(), cwd=grown, status=status).stderr


def test_markdown_keeps_source_text_in_its_cell(grown):
    page = proflens("diff", "main", "--markdown", "--fail-above", "bytes=10", cwd=grown, status=1)
    assert "**Failed:** bytes went from" in page.stdout
    assert "| bytes | 99,000 → 128,700 | ▲ +30% |" in page.stdout
    (row,) = [line for line in page.stdout.splitlines() if "heap.cpp:4" in line]
    assert len(re.findall(r"(?<!\\)\|", row)) == 5
    assert "char[1 \\| 99]" in row


def test_noise_has_neither_arrow_nor_colour(tmp_path):
    build_sampled(tmp_path)
    sample(tmp_path / "old.afdo", hot=4000, steady=411)
    sample(tmp_path / "new.afdo", hot=2000, steady=400)
    lines = proflens("diff", "old.afdo", "new.afdo", "--color", "always", cwd=tmp_path).stdout
    hot, steady = (next(x for x in lines.split("\n") if x.endswith(n)) for n in ("hot", "steady"))
    assert "\x1b[94m▼ 4,000 → 2,000 samples" in hot
    assert "\x1b[2mnoise" in steady
    assert "▼" not in steady
    assert "\x1b[94m" not in steady


def test_a_failed_save_leaves_the_old_file(tmp_path):
    old = write(tmp_path / "before.proflens", "what was saved")
    assert "no profile" in proflens("save", "before", cwd=tmp_path, status=1).stderr
    assert old.read_text() == "what was saved"
