"""Headless Neovim, with the very set-up that docs/editor.md gives."""

import json
import os
import re
import shutil
import sysconfig
from pathlib import Path

import pytest

from tests.support.tools import REPOSITORY, run


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("neovim") / "my search"
    shutil.copytree(REPOSITORY / "examples" / "search", folder)
    (folder / "proflens.toml").touch()
    return folder


@pytest.fixture(scope="module")
def seen(workspace):
    home = workspace.parent
    manual = (REPOSITORY / "docs" / "editor.md").read_text(encoding="utf-8")
    (setup,) = re.findall(r"```lua\n(.*?)```", manual, re.DOTALL)
    (home / "init.lua").write_text(setup)
    shutil.copy(Path(__file__).with_name("session.lua"), home)
    env = {f"XDG_{name}_HOME": home for name in ("CONFIG", "DATA", "STATE", "CACHE")}
    env["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    start = "autocmd VimEnter * lua vim.schedule(loadfile('session.lua'))"
    flags = ("--headless", "-n", "-i", "NONE", "-u", "init.lua", "-c", start)
    result = run("nvim", *flags, workspace / "src" / "search.cpp", cwd=home, env=env)
    return json.loads(result.stdout)


def test_hover_is_plain_markdown_with_the_exact_count(seen):
    assert "Executed 4,000 times" in seen["hover"].replace("*", "")
    assert not re.search(r"<span|command:|\$\(", seen["hover"])


def test_counts_and_allocations_are_hints_at_the_ends_of_their_lines(seen):
    assert re.search(r"scramble\(term\) \+ probe\); +2\.1M×", seen["screen"])
    assert re.search(r"rolled back\. .*cold · 8 MiB", seen["screen"])


def test_a_lens_gives_the_calls_above_its_function(seen):
    assert re.search(r"131k calls.*\n.*unsigned search\(", seen["screen"])


def test_the_code_action_merges_all_runs(seen, workspace):
    assert "merged.profdata" in seen["merge"]
    shown = run("llvm-profdata-22", "show", "--function=search", workspace / "merged.profdata")
    assert "Function count: 131000" in shown.stdout
