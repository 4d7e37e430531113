"""docs/tutorial.md, followed step by step: its commands run, and print what it shows."""

import os
import re
import shutil
import sys
from pathlib import Path

from tests.support.tools import REPOSITORY, execute, need


def words_of(text):
    return [" ".join(line.split()) for line in text.split("\n") if line.strip() not in ("", "…")]


def patch(source, diff):
    for hunk in diff.split("@@\n"):
        lines = hunk.splitlines(keepends=True)
        old, new = ("".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        assert source.read_text().count(old) == 1, old
        source.write_text(source.read_text().replace(old, new))


def test_the_tutorial(tmp_path):
    without_builds = shutil.ignore_patterns("build", "*.proflens")
    folder = shutil.copytree(
        REPOSITORY / "examples/words", tmp_path / "words", ignore=without_builds
    )
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    env = {"PATH": path, "CXX": need("clang++-22")}
    page = (REPOSITORY / "docs/tutorial.md").read_text("utf-8")
    blocks, printed = re.findall(r"```(\w+)\n(.*?)```", page, re.DOTALL), ""
    assert {language for language, _ in blocks} == {"sh", "diff", "text"}
    for language, block in blocks:
        if language == "sh":
            printed = execute(["sh", "-ec", block], folder, env).stdout
            assert "Problems" not in printed
            assert printed.count("2000 different words") == 2 * block.count("measure.sh")
        elif language == "diff":
            patch(folder / "words.cpp", block)
        else:
            assert set(words_of(block)) <= set(words_of(printed)), printed
