"""Each flag, setting and command that a remedy names exists where the remedy is shown."""

import ast
import json
import re
from functools import cache
from pathlib import Path

import pytest

from profcore.problems import Problem
from profcore.workspace.recipes import first_steps
from profcore.workspace.settings import KEYS
from proflens.cli.messages import without_settings
from proflens.present.lists import TOPICS
from tests.support.tools import REPOSITORY, execute, need, proflens
from tests.support.workspaces import problem, status, write

SOURCES = [*REPOSITORY.glob("profcore/**/*.py"), *REPOSITORY.glob("server/**/*.py")]
MANIFEST = json.loads((REPOSITORY / "vscode-extension/package.json").read_text())["contributes"]
SETTING = r"`([a-z-]+)`(?= setting| to keep)|(?:[Ss]et|Correct) `([a-z-]+)`"
OTHER_TOOLS = {"--call-graph", "--buildid-mmap", "--icf", "--target"}  # Of perf, lld and rustc.


def texts_in(node):
    strings = (n.value for n in ast.walk(node) if isinstance(n, ast.Constant))
    return "".join(text for text in strings if isinstance(text, str))


def remedies_in(path):
    """Those of each `Code`, and whatever is called a remedy."""
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        match node:
            case ast.Call(func=ast.Name(id="Code"), args=[_, remedy]):
                yield texts_in(remedy)
            case ast.keyword(arg="remedy"):
                yield texts_in(node.value)
            case ast.Assign(targets=[target]) if "remedy" in ast.unparse(target).lower():
                yield texts_in(node.value)


REMEDIES = {(text, path) for path in SOURCES for text in remedies_in(path) if text}
REMEDIES |= {(f"{topic.how} {topic.none}", Path("lists.py")) for topic in TOPICS.values()}


@cache
def flags_of(command):
    return set(re.findall(r"--[\w-]+", proflens(command, "--help").stdout))


def test_a_setting_exists_in_the_file_the_editor_and_the_terminal():
    named = {"".join(found) for text, _ in REMEDIES for found in re.findall(SETTING, text)}
    in_editor = {key for part in MANIFEST["configuration"] for key in part["properties"]}
    assert named >= {"binaries", "exclude"}
    for name in named:
        assert (name in KEYS, f"proflens.{name}" in in_editor) == (True, True), name
        assert f"--{name}" in flags_of("annotate") & flags_of("top") & flags_of("status")


def test_a_flag_comes_with_a_command_that_has_it():
    """The editor and other commands show the same remedies. A flag alone would mislead there."""
    checked = 0
    for text, path in REMEDIES:
        for command, flags in re.findall(r"proflens ([a-z]+)((?: --[\w-]+)*)", text):
            if flags or f"`proflens {command}" in text:
                assert set(flags.split()) <= flags_of(command), text
                checked += 1
        rest = re.sub(r"`(proflens|perf) [^`]*`", "", text)
        was_given = "leave out --" in rest.lower()  # So its command is the one that is running.
        alone = set(re.findall(r"(?<![\w,=])--[\w-]+", rest)) - OTHER_TOOLS
        assert was_given or not alone or path.parent.name == "cli", f"{path}: {text}"
    assert checked > 5


def test_merge_and_show_name_their_flags_in_place_of_settings(tmp_path, heap_workspace):
    for text in (text for text, path in REMEDIES if path.is_relative_to(REPOSITORY / "profcore")):
        shown = without_settings(Problem("", None, None, "", text)).remedy
        assert not re.search("`(binaries|event|exclude)` setting", shown), shown
    (run,) = heap_workspace.glob("build/memprof.profraw.*")
    write(tmp_path / run.name, run.read_bytes())
    assert "--" not in problem(status(tmp_path), "binary-needed")["remedy"]
    for command in (["show"], ["merge", "-o", "out"]):
        assert "--profiled-binary" in proflens(*command, run.name, cwd=tmp_path, status=1).stderr
        proflens(
            *command, run.name, "--profiled-binary", heap_workspace / "build/heap", cwd=tmp_path
        )


@pytest.mark.parametrize(
    ("name", "advice"),
    [("a.profraw", "-fprofile-continuous"), ("a.afdo", "the tool"), ("memprof.profraw.1", "heap")],
)
def test_an_empty_file_gets_the_advice_for_its_kind(tmp_path, name, advice):
    write(tmp_path / name, "")
    assert advice in problem(status(tmp_path), "empty-profile")["remedy"]


MAIN = "int main(void) {\n  for (int i = 0; i < 6; i++) {}\n}\n"
PROJECTS = {
    "cmake": {"CMakeLists.txt": "project(app C)\nadd_executable(app app.c)\n", "app.c": MAIN},
    "make": {"Makefile": "app: app.c\n", "app.c": MAIN},
    "cargo": {
        "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/main.rs": 'fn main() {\n    for _ in 0..7 {\n        print!("");\n    }\n}\n',
    },
}


@pytest.mark.parametrize("tool", PROJECTS)
def test_the_first_steps_lead_to_counts(tmp_path, tool):
    root = tmp_path / "project"
    for name, text in PROJECTS[tool].items():
        write(root / name, text)
    steps = first_steps([root])
    assert problem(status(root), "no-profile")["remedy"].split("\n")[:3] == steps
    need(tool)
    (tmp_path / "clang").symlink_to(need("clang-22"))
    build = steps[0].partition(": ")[2]
    execute(["sh", "-ec", f'PATH="{tmp_path}:$PATH"; {build}'], root)
    execute([next(path for path in root.rglob("app") if path.is_file())], root)
    assert " 7× " in proflens("top", cwd=root).stdout
