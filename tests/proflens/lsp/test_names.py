"""Names, source lines and paths that look like markup or escapes stay text, end to end."""

import json
import re

import pytest
from markdown_it import MarkdownIt

from tests.support.builds import COVERAGE, HEAP, VALUES, run_counted, run_heap
from tests.support.editor import editing, line_of
from tests.support.tools import proflens, run

HOSTILE = "[a](command:b) <b>`c`</b> a|b __x__ \x1b[31m"
SHOWN = HOSTILE.replace("\x1b", "\\x1b")
PROGRAM = f"""\
#include <vector>
struct S {{}};
void operator<<(S, std::vector<int> *) {{}}
[[gnu::noinline]] char *hostile() asm("{HOSTILE}");
char *hostile() {{ return new char[4096]; }} // \x1b]0;title\x07
char *(*volatile pointer)() = hostile;
void (*volatile shift)(S, std::vector<int> *) = operator<<;
int main() {{
  for (int i = 0; i < 5; ++i) shift({{}}, nullptr);
  return !pointer();
}}
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    root = tmp_path_factory.mktemp("names").resolve()
    source = root / "a\x1b[2J [b](c).cpp"
    source.write_text(PROGRAM)
    run("clang++-22", *COVERAGE, *VALUES, source, "-o", root / "counted")
    run_counted(root / "counted", root / "run.profraw")
    (root / "\x1b[1mempty.profraw").touch()
    run("clang++-22", *HEAP, "-fmemory-profile", "-Wl,--build-id", source, "-o", root / "heap")
    run_heap(root / "heap", root / "memprof.profraw")
    return source


def tokens(markdown):
    blocks = MarkdownIt("commonmark").enable("table").parse(markdown)
    return [(token.type, token.content) for block in blocks for token in block.children or ()]


async def test_in_the_editor(source):
    async with editing(source.parent, settings={"cold-lifetime": 0}) as editor:
        editor.open(source)
        hover = tokens(await editor.hover(source, line_of(source, "int main")))
        assert ("code_inline", SHOWN) in hover
        assert any(
            kind == "code_inline" and "operator<<(S, std::vector<int" in text
            for kind, text in hover
        )
        page = tokens((await editor.request("proflens/summary"))["markdown"])
        assert not {kind for kind, _ in hover + page} & {"html_inline", "link_open", "image"}

        views = ("profiles", "hotFunctions", "hotLines", "coldAllocations")
        drawn = [await editor.rows(view) for view in views]
        drawn += [await editor.request(f"proflens/{name}") for name in ("flameGraph", "statusBar")]
        assert SHOWN in [row["label"] for row in drawn[1]]
        assert SHOWN in [row["label"] for row in drawn[3]]
        words = re.sub(r'"path": "[^"]*"', "", json.dumps(drawn))
        assert "\\u001b" not in words


@pytest.mark.parametrize("command", ["annotate", "status", "top", "export"])
def test_on_the_terminal(source, command):
    flags = {"annotate": [source, "--details"], "export": ["--format=folded"]}.get(command, [])
    printed = proflens(command, *flags, "--cold-lifetime=0", cwd=source.parent)
    assert not re.search("[\x07\x1b]", printed.stdout + printed.stderr)
    assert ("\\x1b[1mempty" if command == "status" else SHOWN) in printed.stdout
