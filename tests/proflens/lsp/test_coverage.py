"""Coverage at the protocol."""

import json

from tests.support.editor import document, editing
from tests.support.tools import proflens
from tests.support.workspaces import compile_c, project, write


async def test_totals_details_and_jumps(tmp_path):
    source = project(tmp_path)
    tool = write(tmp_path / "src/tool.c", "int main(void) {\n  return 0;\n}\n")
    compile_c(tmp_path, "build/tool", "src/tool.c")

    async def jump(path, line):
        params = {"what": "nextUncoveredLine", "line": line, **document(path)}
        found = await editor.request("proflens/locate", params)
        return found["path"], found["line"]

    async with editing(tmp_path) as editor:
        totals = await editor.request("proflens/coverage")
        assert totals.pop("message") == "Not covered, for lack of runs: build/tool."
        assert totals == json.loads(proflens("coverage", "--json", cwd=tmp_path).stdout)
        details = await editor.request("proflens/fileCoverage", {"path": str(source)})
        assert len(details["lines"]) == totals["files"][0]["lines"]["total"]
        assert {"line": 3, "count": 4, "branches": [3, 1]} in details["lines"]
        assert details["functions"][1] == {"name": "main", "line": 8, "calls": 1}

        editor.edit(source, "\n" + editor.open(source))
        assert await jump(source, 1) == await jump(source, 11) == (str(source), 11)
        assert await jump(tool, 2) == (str(tool), 1)


async def test_with_no_instrumented_code_it_says_how_to_build(tmp_path):
    async with editing(tmp_path) as editor:
        for method in ("coverage", "locate"):
            answer = await editor.request(f"proflens/{method}", {"what": "nextUncoveredLine"})
            assert "-fcoverage-mapping" in answer["message"]
