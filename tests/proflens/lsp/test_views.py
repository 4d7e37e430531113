"""The views, the flame graph and the palette's jumps, on the example with all three kinds."""

import shutil

import pytest

from tests.support.editor import document, editing, line_of
from tests.support.tools import REPOSITORY, proflens


@pytest.fixture
def example(tmp_path):
    return shutil.copytree(REPOSITORY / "examples/search", tmp_path / "search")


def frames(frame):
    yield frame
    for child in frame["children"]:
        yield from frames(child)


async def test_views_rank_the_program_and_follow_unsaved_edits(example):
    source = example / "src/search.cpp"
    async with editing(example) as editor:
        sets = [row for row in await editor.rows("profiles") if row.get("active")]
        assert [row["description"].split()[0] for row in sets] == ["counts", "heap", "samples"]
        assert sets[0]["label"] == "2 runs of profiled/search-counts"
        assert [row["icon"] for row in sets[0]["children"]] == ["binary", "profile", "profile"]

        text = editor.open(source)
        lines = await editor.lines(source)
        hot = [row for row in await editor.rows("hotLines") if row["path"] == str(source)]
        samples = [lines[row["line"]].get("samples", 0) for row in hot]
        assert samples == sorted(samples, reverse=True)
        assert samples[0] == max(line.get("samples", 0) for line in lines.values())
        assert hot[0]["label"] == text.split("\n")[hot[0]["line"] - 1].strip()

        untested = await editor.rows("hotUntested")
        assert {lines[row["line"]]["count"] for row in untested} == {0}
        functions = {row["label"].split("(")[0]: row for row in await editor.rows("hotFunctions")}
        assert functions["fuzzy"]["line"] == line_of(source, " fuzzy(")
        cold, mixed = await editor.rows("coldAllocations")
        assert cold["figure"] == "8 MiB cold"
        assert cold["children"][0]["line"] == line_of(source, "build(index, 2000)")
        assert mixed["children"][0]["label"] == "load_synonyms()"

        edited = text.split("\n")
        edited[hot[0]["line"] - 1] += " step();"
        editor.edit(source, "\n".join(["", *edited]))
        after = [row for row in await editor.rows("hotLines") if row["path"] == str(source)]
        assert [row["line"] for row in after] == [row["line"] + 1 for row in hot[1:]]


async def test_jumps_flame_graphs_summary_and_exports(example):
    source = example / "src/search.cpp"

    def locate(what, line):
        return editor.request("proflens/locate", {"what": what, "line": line, **document(source)})

    async with editing(example) as editor:
        text = editor.open(source)
        (first, *_) = await editor.rows("hotLines")
        hottest = await editor.request("proflens/locate", {"what": "hottestLine"})
        assert hottest == {"path": first["path"], "line": first["line"]}
        drawn = (await editor.request("proflens/decorations", document(source)))["lines"]
        hot = [line["line"] for line in drawn if line.get("heat", 0) >= 7]
        assert [(await locate("nextHotLine", line))["line"] for line in hot] == [*hot[1:], hot[0]]
        cold = [line["line"] for line in drawn if line.get("cold")]
        assert cold == [line_of(source, "undo_log.reserve"), line_of(source, "1 << 18")]
        assert [(await locate("nextColdAllocation", line))["line"] for line in cold] == cold[::-1]

        for offer in (await editor.request("proflens/choices"))["exports"]:
            await editor.command("export", {**offer, "output": offer["fileName"]})
            flags = ["--kind", offer["kind"]] if offer["format"] == "folded" else []
            printed = proflens("export", "--format", offer["format"], *flags, cwd=example).stdout
            assert (example / offer["fileName"]).read_text() == printed

        for kind, name in (("sample", "samples.folded"), ("heap", "heap.folded")):
            graph = await editor.request("proflens/flameGraph", {"kind": kind})
            assert (graph["kind"], graph["kinds"]) == (kind, ["sample", "heap"])
            folded = (example / name).read_text().splitlines()
            assert graph["root"]["value"] == sum(int(line.split()[-1]) for line in folded)
            for frame in frames(graph["root"]):
                assert frame["value"] >= sum(child["value"] for child in frame["children"])
                assert frame.get("path", str(example)).startswith(str(example))
        assert 0 < graph["root"]["cold"] < 1

        def lines_in(graph):
            return [f["line"] for f in frames(graph["root"]) if f.get("path") == str(source)]

        editor.edit(source, "\n" + text)
        moved = await editor.request("proflens/flameGraph", {"kind": "heap"})
        assert lines_in(moved) == [line + 1 for line in lines_in(graph)] != []

        page = (await editor.request("proflens/summary"))["markdown"]
        assert all(word in page for word in ("Total count", "Cold contexts", "Total samples"))
        while "still being worked out" in page:
            page = (await editor.request("proflens/summary"))["markdown"]
        assert page.count(" placed") == 3
        assert (await editor.request("proflens/statusBar"))["text"] == "counts · heap · samples"


async def test_with_no_profile_everything_says_how_to_make_one(tmp_path):
    async with editing(tmp_path) as editor:
        for view, flag in [
            ("hotFunctions", "-fcoverage-mapping"),
            ("hotLines", "-fcoverage-mapping"),
            ("coldAllocations", "-fmemory-profile"),
            ("hotUntested", "-fdebug-info-for-profiling"),
        ]:
            assert flag in (await editor.request("proflens/view", {"view": view}))["message"]
        assert "-fcoverage-mapping" in (await editor.rows("profiles"))[0]["tooltip"]
        assert (await editor.request("proflens/flameGraph"))["kinds"] == []
        assert "message" in await editor.request("proflens/locate", {"what": "nextHotLine"})
        choices = await editor.request("proflens/choices")
        assert (choices["sets"], choices["exports"]) == ([], [])
        assert "-fmemory-profile" in str(choices["buildFlags"])
        assert (await editor.request("proflens/statusBar"))["text"] == "No profile"
