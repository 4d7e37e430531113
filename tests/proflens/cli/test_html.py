"""What the HTML report holds. vscode-extension/test/report.test.mjs uses it in Chromium."""

import json
import re
import zlib
from base64 import b64decode

import pytest

from profcore import Workspace
from profcore.wire.steps import finish
from profcore.workspace.baselines import saving
from proflens.html.report import html_report
from tests.support.tools import REPOSITORY, proflens
from tests.support.workspaces import LOOP_BODY, PROGRAM, project, write


def pages(html):
    """By file: its figures, and its text."""
    found = {}
    for name, packed in re.findall(r'data-name="(.*?)">(.*?)</script>', html):
        figures, _, text = zlib.decompress(b64decode(packed)).decode().partition("\n")
        found[name] = json.loads(figures), text
    return found


def report_of(root, **settings):
    return finish(html_report(Workspace([root], settings).snapshot, 1))[0]


@pytest.mark.parametrize("is_large", [False, True])
def test_a_large_program_keeps_its_counts_and_loses_its_hovers(tmp_path, monkeypatch, is_large):
    project(tmp_path, times=12_345)
    if is_large:
        monkeypatch.setattr(saving, "_MOST_SOURCE_WITH_DETAILS", 0)
    html = report_of(tmp_path)
    figures, text = pages(html)["src/app.c"]
    assert text == PROGRAM
    assert figures["counts"][figures["which"][LOOP_BODY] - 1] == "12345"
    assert figures["partial"] == [[9, 1, 2]]
    assert figures["lenses"]["1"][0].startswith("1 call")
    assert ("Executed 12,345 times" in str(figures["notes"])) != is_large
    assert ("The program is large" in html) == is_large


def test_only_sources_with_figures_are_given_away():
    example = REPOSITORY / "examples/search"
    assert list(pages(report_of(example))) == ["src/search.cpp", "src/table.h"]
    assert list(pages(report_of(example, exclude=["src/table.h"]))) == ["src/search.cpp"]


def test_a_recording_alone_makes_a_report():
    html = report_of(REPOSITORY / "examples/blur")
    assert "%" in str(pages(html)["blur.cpp"][0]["notes"])
    assert '<section id="flame-graph">' in html
    assert 'class="totals"' not in html


@pytest.mark.parametrize("text", ["// Something else.\n", None], ids=["edited", "deleted"])
def test_a_source_that_is_not_what_was_built_says_so(tmp_path, text):
    source = project(tmp_path)
    source.unlink() if text is None else write(source, text)
    html = report_of(tmp_path)
    assert "withheld" in str(pages(html)["src/app.c"][0]["problems"])
    assert "Counts are withheld for 11 lines" in html


def test_with_no_profile_there_is_no_report(tmp_path):
    done = proflens("export", "--format=html", "-o", "report.html", cwd=tmp_path, status=1)
    assert "[nothing-to-export]" in done.stderr
    assert not (tmp_path / "report.html").exists()
