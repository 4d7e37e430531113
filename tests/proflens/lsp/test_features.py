"""What is drawn on a document, from real compilers' profiles."""

import asyncio
import json

import pytest
from pygls.exceptions import JsonRpcException

from tests.support.builds import COVERAGE, expectations, run_counted
from tests.support.editor import document, editing, line_of, until
from tests.support.samples import shared_samples
from tests.support.tools import proflens, run


async def test_every_count_is_in_the_hover_anywhere_on_its_line(counts_workspace):
    async with editing(counts_workspace) as editor:
        for source in (counts_workspace / "counts.cpp", counts_workspace / "counts.h"):
            lines = editor.open(source).split("\n")
            for line, expected in expectations(source).items():
                for character in (0, len(lines[line - 1])):
                    hover = await editor.hover(source, line, character)
                    if "none" in expected:
                        assert hover is None
                    elif "count" in expected:
                        assert hover.startswith(f"**Executed {int(expected['count']):,} time")

        source = counts_workspace / "counts.cpp"
        lenses = await editor.lenses(source)
        assert lenses[line_of(source, "void branches(")].startswith("1,000 calls")
        assert lenses[line_of(source, "void never_called(")] == "never called"
        assert await editor.hints(source) == {}
        assert editor.diagnostics(source) == []

        printed = proflens("annotate", source, "--json", cwd=counts_workspace).stdout
        assert await editor.request("proflens/report", document(source)) == json.loads(printed)
        printed = proflens("status", "--json", "--no-account", cwd=counts_workspace).stdout
        assert await editor.ready() == json.loads(printed)
        states = [status["state"] for status in editor.heard["proflens/didChangeStatus"]]
        assert (states[0], states[-1]) == ("loading", "ready")


async def test_every_allocation_has_its_verdict_and_size(heap_workspace):
    source = heap_workspace / "heap.cpp"
    async with editing(heap_workspace) as editor:
        text = editor.open(source).split("\n")
        lines, hints = await editor.lines(source), await editor.hints(source)
        for line, expected in expectations(source).items():
            if "none" in expected:
                assert (lines.get(line), hints.get(line)) == (None, None)
                continue
            (verdict,) = expected.keys() - {"blocks", "bytes"}
            heap = lines[line]["heap"]
            assert heap["verdict"] == verdict
            assert (heap["blocks"], heap["bytes"]) == (
                int(expected["blocks"]),
                int(expected["bytes"]),
            )
            assert f"{heap['bytes']:,} bytes" in await editor.hover(source, line)

            words = [hint["label"].split(" · ")[0] for hint in hints[line]]
            two_calls = "*a = wrapper()" in text[line - 1]
            assert words == (["cold", "not cold"] if two_calls else [verdict.replace("tc", "t c")])
            assert hints[line][0]["position"]["character"] == len(text[line - 1])

        cold = line_of(source, "char *idle =")
        assert (await editor.hints(source, cold, cold + 1)).keys() == {cold, cold + 1}

        editor.configure({"cold-lifetime": 1000})
        assert not (await editor.hints(source))[cold][0]["label"].startswith("cold")
        editor.configure({"cold-lifetime": None})
        assert (await editor.hints(source))[cold][0]["label"] == "cold · 64 KiB"


async def test_samples_are_in_hovers_lenses_and_heat(tmp_path_factory):
    root = shared_samples(tmp_path_factory)
    source = root / "samples.cpp"
    async with editing(root) as editor:
        editor.open(source)
        for line, expected in expectations(source).items():
            if "count" in expected:
                hover = await editor.hover(source, line)
                assert hover.startswith(f"**{int(expected['count']):,} samples**")
        assert "of samples" in (await editor.lenses(source))[line_of(source, "void often(")]
        drawn = await editor.request("proflens/decorations", document(source))
        heat = {line["line"]: line.get("heat") for line in drawn["lines"]}
        assert heat[line_of(source, "dispatch(often")] > heat[line_of(source, "dispatch(rarely")]


async def test_each_request_sees_the_edits_sent_before_it_and_no_later_ones(counts):
    source = counts / "counts.cpp"
    line = line_of(source, "sink = 1; ")
    async with editing(counts) as editor:
        text = editor.open(source)
        asked = []
        for added in range(1, 30):
            editor.edit(source, "// \f note\r\n" * added + text)
            asked.append(editor.request("proflens/report", document(source)))
        for added, report in enumerate(await asyncio.gather(*asked), 1):
            assert {row["line"]: row["count"] for row in report["lines"]}[line + added] == 100

        edited = "\n" + text.replace("sink = 1; ", "sink = 99; ")
        version = editor.edit(source, edited)
        assert await editor.hover(source, line + 1) is None
        drawn = await editor.request("proflens/decorations", document(source))
        rows = {row.pop("line"): row for row in drawn["lines"]}
        assert drawn["version"] == version
        assert line + 1 not in rows
        assert rows[line + 3] == {"heat": 8, "label": "900×"}
        assert rows[line_of(source, "sink = 7;") + 1] == {"neverRan": True, "label": "0×"}

        source.write_text(edited)
        assert (await editor.count(source, line + 1), await editor.count(source, line + 3)) == (
            None,
            900,
        )
        editor.edit(source, text)
        assert await editor.count(source, line) == 100


async def test_settings_redraw_at_once_and_wrong_ones_are_named(counts):
    source = counts / "counts.cpp"
    line = line_of(source, "sink = 1; ")
    async with editing(counts, settings={"count-hints": True, "exclude": []}) as editor:
        editor.open(source)
        assert [hint["label"] for hint in (await editor.hints(source))[line]] == ["100×"]

        refreshes = [
            editor.heard[f"workspace/{what}/refresh"] for what in ("inlayHint", "codeLens")
        ]
        for heard in refreshes:
            heard.clear()
        editor.configure({"count-hints": True, "annotations": False})
        await until(lambda: all(refreshes))
        assert await editor.hints(source) == await editor.lenses(source) == {}
        assert (await editor.request("proflens/decorations", document(source)))["lines"] == []
        assert await editor.hover(source, line)

        editor.configure({"exclude": ["*.profraw"], "lenses": "no", "colour": 1})
        assert await editor.count(source, line) is None
        messages = " ".join(problem["message"] for problem in (await editor.ready())["problems"])
        assert "`lenses` must be true or false" in messages
        assert "no setting `colour`" in messages

        editor.answers["workspace/configuration"] = [{"lenses": False}]
        editor.notify("workspace/didChangeConfiguration", {"settings": None})
        await until(lambda: editor.count(source, line), 100)
        assert await editor.lenses(source) == {}


@pytest.mark.parametrize(
    ("encoding", "codec", "unit"), [("utf-8", "utf-8", 1), ("utf-16", "utf-16-le", 2)]
)
async def test_a_plain_editor_gets_its_own_columns_and_plain_text(tmp_path, encoding, codec, unit):
    source, code = tmp_path / "main.cpp", "  return n > 1 || n < 0; // é 😀"
    source.write_bytes(f"// \f\r\nint main(int n, char **) {{\r\n{code}\r\n}}\r\n".encode())
    run("clang++-22", *COVERAGE, "main.cpp", "-omain", cwd=tmp_path)
    run_counted(tmp_path / "main", tmp_path / "main.profraw")
    capabilities = {
        "general": {"positionEncodings": [encoding, "utf-16"]},
        "textDocument": {"hover": {"contentFormat": ["plaintext"]}},
    }
    # It has no folder open, and can neither watch files nor be asked to refresh.
    async with editing(settings={"count-hints": True}, capabilities=capabilities) as editor:
        editor.open(source)
        (hint,) = (await editor.hints(source))[3]
        assert hint["position"]["character"] == len(code.encode(codec)) // unit
        assert (await editor.hover(source, 3)).startswith("Executed 1 time\nn > 1: true 0")
        assert editor.initialized["capabilities"]["positionEncoding"] == encoding
        assert not editor.heard["workspace/inlayHint/refresh"]
        assert not editor.heard["client/registerCapability"]


async def test_bad_files_are_named_and_the_good_one_still_shows(counts):
    source, good = counts / "counts.cpp", counts / "build/counts.profraw"
    bad = {
        "truncated-file": good.read_bytes()[:200],
        "empty-profile": b"",
        "unknown-format": b"\x01\x02 nothing that we know",
    }
    for code, data in bad.items():
        (counts / f"{code}.profraw").write_bytes(data)
    (counts / "proflens.toml").write_text("\n  cold-lifetime = 'long'\n")
    async with editing(counts) as editor:
        editor.open(source)
        assert await editor.count(source, line_of(source, "sink = 1; ")) == 100
        for code in bad:
            (found,) = await until(lambda code=code: editor.diagnostics(counts / f"{code}.profraw"))
            assert found["code"] == code
            assert len(found["message"].split("\n")) == 2, "a cause and a remedy"
        (setting,) = await until(lambda: editor.diagnostics(counts / "proflens.toml"))
        assert setting["range"]["start"]["line"] == 1
        assert editor.diagnostics(source) == []
        assert (await editor.request("proflens/statusBar"))["problems"] == 4

        (counts / "empty-profile.profraw").unlink()
        await until(lambda: editor.diagnostics(counts / "empty-profile.profraw"), [])

        for method, params, code in [
            ("proflens/report", {}, -32602),
            ("proflens/report", {"textDocument": {"uri": "untitled:1"}}, -32602),
            ("proflens/report", document(counts / "absent.cpp"), -32803),
            ("proflens/view", {"view": 3}, -32602),
            ("proflens/flameGraph", {"kind": "instr"}, -32602),
        ]:
            with pytest.raises(JsonRpcException) as caught:
                await editor.request(method, params)
            assert caught.value.code == code
        assert await editor.hover(source, 100_000) is None


async def test_a_function_that_changed_has_a_diagnostic_that_follows_edits(counts):
    source = counts / "counts.cpp"
    source.write_text(source.read_text().replace("  sink = 11;", "  if (sink) sink = 11;"))
    run("clang++-22", *COVERAGE, "-Wl,--build-id", "counts.cpp", "-obuild/counts", cwd=counts)
    line = line_of(source, "void never_called(")

    def places():
        found = editor.diagnostics(source)
        return [
            d["range"]["start"]["line"] + 1 for d in found if d["code"] == "function-out-of-date"
        ]

    async with editing(counts) as editor:
        text = editor.open(source)
        await until(places, [line])
        assert "older-build" in [diagnostic["code"] for diagnostic in editor.diagnostics(source)]
        editor.edit(source, "\n\n" + text)
        await until(places, [line + 2])
        editor.close(source)
        await until(lambda: editor.diagnostics(source), [])
