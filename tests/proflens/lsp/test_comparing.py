"""Before and after, through a real server."""

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from profcore.workspace import Workspace
from profcore.workspace.baselines.previous import note_rebuild
from tests.support.comparing import FAST, SLOW, allocate, build_sampled, count, sample, save
from tests.support.editor import document, editing, until
from tests.support.workspaces import write


async def actions(editor, source):
    start = {"line": 0, "character": 0}
    params = {**document(source), "range": {"start": start, "end": start}}
    found = await editor.request(
        lsp.TEXT_DOCUMENT_CODE_ACTION, {**params, "context": {"diagnostics": []}}
    )
    return {action["title"].removeprefix("Proflens: "): action["command"] for action in found}


async def run_action(editor, source, title):
    command = (await until(lambda: actions(editor, source), lambda found: title in found))[title]
    params = {"command": command["command"], "arguments": command.get("arguments")}
    return await editor.request(lsp.WORKSPACE_EXECUTE_COMMAND, params)


async def drawn(editor, source):
    lines = (await editor.request("proflens/decorations", document(source)))["lines"]
    return {line["line"]: (line.get("label"), line.get("change")) for line in lines}


async def test_any_editor_saves_compares_and_stops(tmp_path):
    source = count(tmp_path, SLOW)
    async with editing(tmp_path) as editor:
        await run_action(editor, source, "save baseline")
        count(tmp_path, FAST)
        editor.open(source)
        await until(lambda: editor.count(source, 3), 1)
        await run_action(editor, source, "compare with before.proflens")

        hints = {line: found[0]["label"] for line, found in (await editor.hints(source)).items()}
        assert hints == {2: "▼ 1,000× → 1×", 3: "▼ 1,000× → 1×", 7: "▲ new: 1×"}
        assert (await editor.lenses(source))[2] == "▼ 1,000 → 1 calls"
        assert "**1,000 → 1** since the baseline" in await editor.hover(source, 3)
        lines = await drawn(editor, source)
        assert (lines[3], lines[10]) == (("▼ 1,000× → 1×", "gain"), ("1,000×", None))

        editor.edit(source, "\n" + FAST.replace("= cost(7)", "= cost(8)"))
        assert set(await editor.hints(source)) == {3, 4}
        groups = {row["label"]: row.get("children") for row in await editor.rows("changes")}
        gain = groups["Gains"][0]
        assert (gain["figure"], gain["label"], gain["line"]) == ("1,000 → 1 calls", "cost", 3)
        assert "line" not in groups["Losses"][0]

        await run_action(editor, source, "stop comparing")
        assert await editor.hints(source) == {}
        assert await editor.rows("changes") == []


@pytest.mark.parametrize("padding", ["", "char large[5 << 20] = {1};\n"], ids=["small", "large"])
async def test_the_previous_build_needs_no_foresight(tmp_path, padding):
    source = count(tmp_path, SLOW + padding)
    async with editing(tmp_path) as editor:
        with pytest.raises(JsonRpcException, match="there is no previous build"):
            await editor.command("compare", {"baseline": "previous"})
        await until(lambda: note_rebuild(Workspace([tmp_path]).snapshot), 0)
        count(tmp_path, FAST + padding)
        editor.open(source)
        await until(lambda: editor.count(source, 3), 1)
        await run_action(editor, source, "compare with the previous build")
        assert (await editor.lines(source))[3]["before"]["count"] == 1000
        bar = await editor.request("proflens/statusBar")
        assert bar["text"] == "Comparing with the previous build"
    assert list(tmp_path.glob("*.proflens")) == []


async def test_the_setting_colours_the_flame_graph_but_not_noise(tmp_path):
    source = build_sampled(tmp_path)
    sample(tmp_path / "run.afdo", hot=4000, steady=411)
    allocate(tmp_path, "keep = new char[1000];")
    save(tmp_path)
    sample(tmp_path / "run.afdo", hot=1000, steady=400)
    allocate(tmp_path, "keep = new char[4000];")
    write(tmp_path / "proflens.toml", 'baseline = "before"\n')
    async with editing(tmp_path) as editor:
        lines = await drawn(editor, source)
        assert lines[3] == ("▼ 4,000 → 1,000 samples (−75%)", "gain")
        assert lines[6] == ("411 → 400 samples (noise)", "noise")
        assert "91% → 71% of samples" in (await editor.lenses(source))[2]
        for kind, expected in (("sample", {"hot": -0.75, "steady": 0}), ("heap", {"main": 0.75})):
            root = (await editor.request("proflens/flameGraph", {"kind": kind}))["root"]
            assert {frame["name"]: frame["change"] for frame in root["children"]} == expected
        await editor.command("stopComparing")
        assert "change" not in (await editor.request("proflens/flameGraph", {}))["root"]
