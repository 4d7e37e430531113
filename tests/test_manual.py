"""The manual's examples run, and its lists and links are complete."""

import doctest
import os
import re
import shutil
import sys
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args, get_origin, get_type_hints

import pytest

from profcore.compare.differences import Diff
from profcore.report.coverage import Coverage
from profcore.report.model import FileReport
from profcore.report.serialize import json_keys
from profcore.workspace.codes import BUILD_FLAGS
from profcore.workspace.overview import Top
from profcore.workspace.settings import KEYS
from profcore.workspace.status import Status
from tests.support.git import commit, git
from tests.support.release import problem_codes
from tests.support.samples import profile_of
from tests.support.tools import REPOSITORY, execute, need
from tests.support.workspaces import write

DOCS = REPOSITORY / "docs"
README = REPOSITORY / "README.md"
PAGES = sorted([*REPOSITORY.glob("*.md"), *DOCS.rglob("*.md")])


def first_column(page):
    return set(re.findall(r"^\| `([\w-]+)` \|", (DOCS / page).read_text("utf-8"), re.MULTILINE))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_the_library_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(REPOSITORY / "examples/search", tmp_path / "search"))
    blocks = re.findall(r"```pycon\n(.*?)```", (DOCS / "library.md").read_text("utf-8"), re.DOTALL)
    examples = doctest.DocTestParser().get_doctest("\n".join(blocks), {}, "library.md", None, 0)
    result = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples)
    assert result.attempted
    assert not result.failed


def test_every_problem_is_listed():
    assert first_column("problems.md") == problem_codes()


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\|.*?\]\(docs/([\w-]+\.md)\)", README.read_text("utf-8"), re.MULTILINE)
    assert set(listed) == {page.name for page in DOCS.glob("*.md")}


def test_every_setting_is_listed():
    assert first_column("settings.md") == set(KEYS)


def json_objects(hint, found):
    """Add each dataclass that JSON of this type can hold to `found`, with its own keys."""
    for argument in get_args(hint):
        json_objects(argument, found)
    kind = get_origin(hint) or hint
    if is_dataclass(kind) and kind not in found:
        fields = [field for field in json_keys(kind) if field[2] != "hidden"]
        found[kind] = {key for _, key, mode in fields if mode != "flatten"}
        for name, _, _ in fields:
            json_objects(get_type_hints(kind)[name], found)
    return found


@pytest.mark.parametrize(
    ("heading", "kind"),
    [
        ("A report", FileReport),
        ("top", Top),
        ("status", Status),
        ("diff", Diff),
        ("coverage", Coverage),
    ],
)
def test_every_json_key_is_described(heading, kind):
    """Each is under its own command's heading, or under the report's, which the others quote."""
    _, *sections = (DOCS / "json.md").read_text("utf-8").split("\n## ")
    text = {section.split("\n")[0]: section for section in sections}
    # A change is described once, under `diff`.
    change = text["diff"].partition("### A change")[2]
    words = set(re.findall(r"`(\w+)`", text[heading] + text["A report"] + change))
    missing = {each.__name__: keys - words for each, keys in json_objects(kind, {}).items()}
    assert missing
    assert {name: keys for name, keys in missing.items() if keys} == {}


@pytest.mark.parametrize("page", ["README.md", "docs/making-profiles.md"])
def test_the_build_flags_are_those_that_the_editor_copies(page):
    words = set(re.findall(r"-[\w=,-]+", (REPOSITORY / page).read_text("utf-8")))
    assert {flag for _, flags in BUILD_FLAGS for flag in flags.split()} <= words


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


APP = """\
int main() {
  char *block = new char[4096];
  asm volatile("" : : "r"(block) : "memory");
  for (volatile int i = 0; i < 7; i = i + 1)
    block[i] = 0;
}
"""
PROJECT = {
    "app.cpp": APP,
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app CXX)\nenable_testing()\n"
    "add_executable(app app.cpp)\nadd_test(NAME app COMMAND app)\n",
    "Cargo.toml": '[package]\nname = "app"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/main.rs": 'fn main() {\n    for _ in 0..7 {\n        print!("");\n    }\n}\n',
}
RECIPES = re.findall(r"```sh\n(.*?)```", (DOCS / "making-profiles.md").read_text("utf-8"), re.S)
# For each recipe: a further command, if it prints no figure itself, and a pattern of the figure.
RESULTS = [
    ("", r"\b7× "),
    ("proflens show --counts --function=main app.profdata", r"Block counts: \[7, 1\]"),
    ("", r"\b7× "),
    ("", r"\b7× "),
    ("proflens annotate app.cpp", r"4 KiB"),
    ("proflens annotate app.cpp", r"\b6 .*block\[i\] = 0"),  # One pass is peeled off the loop.
]


@pytest.mark.parametrize(
    ("recipe", "result"), list(zip(RECIPES, RESULTS, strict=True)), ids=range(len(RESULTS))
)
def test_the_ways_to_make_a_profile(tmp_path, recipe, result):
    project = tmp_path / "project"
    for name, text in PROJECT.items():
        write(project / name, text)
    for tool in {"cmake", "cargo"} & set(recipe.split()):
        need(tool)
    (tmp_path / "clang++").symlink_to(need("clang++-22"))
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    output = execute(["sh", "-ec", recipe], project, {"PATH": path}).stdout
    if (project / "app-sampled").exists():  # In place of `perf record -b`, which needs hardware.
        profile_of(project / "app-sampled", project / "app.afdo")
    command, figure = result
    output += execute(["sh", "-ec", command], project, {"PATH": path}).stdout
    assert re.search(figure, output), output
    assert "Problems" not in output


CI_RECIPES = re.findall(r"```sh\n(.*?)```", (DOCS / "coverage.md").read_text("utf-8"), re.S)
CMAKE_PROJECT = {
    "CMakeLists.txt": "cmake_minimum_required(VERSION 3.20)\nproject(app CXX)\nenable_testing()\n"
    "add_library(lib src/lib.cpp)\nforeach(name up down)\n"
    "add_executable(${name} tests/${name}.cpp)\ntarget_link_libraries(${name} lib)\n"
    "add_test(NAME ${name} COMMAND ${name})\nendforeach()\n",
    "src/lib.cpp": "int sign(int x) {\n  if (x < 0)\n    return -1;\n  if (x == 0)\n    return 0;\n"
    "  return 1;\n}\n",
    "tests/up.cpp": "int sign(int);\nint main() { return sign(5) != 1; }\n",
    "tests/down.cpp": "int sign(int);\nint main() { return sign(-5) != -1; }\n",
}
CARGO_PROJECT = {
    "Cargo.toml": PROJECT["Cargo.toml"],
    "src/lib.rs": "pub fn sign(x: i32) -> i32 {\n    if x < 0 {\n        return -1;\n    }\n"
    "    if x == 0 {\n        return 0;\n    }\n    1\n}\n",
    "tests/both.rs": "#[test]\nfn both() {\n    assert_eq!(app::sign(5), -app::sign(-5));\n}\n",
}


@pytest.mark.parametrize("tool", ["cmake", "cargo"])
def test_the_recipe_for_ci(tmp_path, tool):
    """One line of the library never runs, and the branch changes only lines that do."""
    project, files = tmp_path / "project", CMAKE_PROJECT if tool == "cmake" else CARGO_PROJECT
    for name, text in files.items():
        write(project / name, text)
    commit(project)
    git(project, "update-ref", "refs/remotes/origin/main", "HEAD")
    (library,) = project.glob("src/lib.*")
    write(library, library.read_text().replace("x < 0", "x <= -1"))
    commit(project)

    need(tool)
    (tmp_path / "clang++").symlink_to(need("clang++-22"))
    path = os.pathsep.join([str(tmp_path), str(Path(sys.executable).parent), os.environ["PATH"]])
    whole, for_cargo = CI_RECIPES
    recipe = whole if tool == "cmake" else for_cargo + whole[whole.index("proflens") :]
    output = execute(["sh", "-ec", recipe], project, {"PATH": path}).stdout
    totals = re.findall(r"^ +\S+% +(\S+) .*total$", output, re.MULTILINE)
    assert totals == ["6/7" if tool == "cmake" else "8/9", "1/1"], output
    assert "Problems" not in output
    assert f'filename="src/{library.name}"' in (project / "coverage.xml").read_text()
    assert (project / "report.html").exists()
