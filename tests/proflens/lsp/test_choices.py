"""Choosing sets, merging and editing, with several programs and folders."""

import shutil

from tests.support.editor import document, editing, until
from tests.support.tools import REPOSITORY, proflens, run
from tests.support.workspaces import (
    LOOP_BODY,
    PROGRAM,
    active,
    age,
    compile_c,
    loop,
    project,
    write,
)


def two_programs(root):
    """They have the same functions, so only their builds tell their runs apart."""
    for name, times in (("one", 3), ("two", 5)):
        write(root / f"{name}.c", PROGRAM.replace("static ", ""))
        loop(compile_c(root, name, f"{name}.c"), root / f"{name}.profraw", times)


def rebuild(root, name):
    for path in root.iterdir():
        age(path, 60 if path.suffix == ".profraw" else 120)
    write(root / f"{name}.c", PROGRAM.replace("static ", "") + "void added(void) {}\n")
    compile_c(root, name, f"{name}.c")


async def test_show_this_set_replaces_only_its_rivals_and_outlasts_the_server(tmp_path):
    two_programs(tmp_path)
    proflens("merge", "one.profraw", "-o", "one.profdata", cwd=tmp_path)
    wanted = ["instr:one.profdata", "instr:runs:two"]
    async with editing(tmp_path) as editor:
        assert active(await editor.command("showSet", {"id": wanted[0]})) == wanted
    async with editing(tmp_path) as editor:
        assert active(await editor.ready()) == wanted
        await editor.command("chooseSets", {})
    async with editing(tmp_path) as editor:
        assert active(await editor.ready()) == ["instr:runs:one", "instr:runs:two"]


async def test_a_kind_can_be_hidden_and_a_mixed_folder_offers_each_kind(tmp_path):
    root = shutil.copytree(REPOSITORY / "examples/search", tmp_path / "search")
    async with editing(root) as editor:
        sets = (await editor.request("proflens/choices"))["sets"]
        ids = [each["noneOfKind" if each["kind"] == "heap" else "id"] for each in sets]
        status = await editor.command("chooseSets", {"ids": ids})
        assert {s["kind"] for s in status["sets"] if s["active"]} == {"instr", "sample"}
        assert status["problems"] == []
        assert await editor.hints(root / "src/search.cpp") == {}

        plan = await editor.request("proflens/mergePlan", {"inputs": [str(root / "profiled")]})
        offers = [(kind["label"], len(kind["inputs"])) for kind in plan["kinds"]]
        assert offers == [("Counts", 2), ("Heap", 1), ("Samples", 1)]


async def test_a_search_of_the_flame_graph_agrees_with_the_folded_stacks(tmp_path):
    root = shutil.copytree(REPOSITORY / "examples/search", tmp_path / "search")
    stacks = proflens("export", "--format", "folded", "--kind", "sample", cwd=root).stdout
    found = sum(int(row.split()[-1]) for row in stacks.splitlines() if "Table::at" in row)
    async with editing(root) as editor:
        reply = await editor.request(
            "proflens/flameSearch", {"kind": "sample", "text": "table::AT"}
        )
    assert reply["message"].endswith(f"% of the total · {found:,} samples")


async def test_with_no_profile_the_view_gives_this_projects_steps(tmp_path):
    write(tmp_path / "Cargo.toml", "")
    async with editing(tmp_path) as editor:
        view = await editor.request("proflens/view", {"view": "profiles"})
    assert "\n1. Build with counters: RUSTFLAGS=" in view["message"]


async def test_an_old_run_stays_with_its_program_and_a_merge_says_it_is_left_out(tmp_path):
    two_programs(tmp_path)
    rebuild(tmp_path, "one")
    async with editing(tmp_path) as editor:
        assert active(await editor.ready()) == ["instr:older-runs:one", "instr:runs:two"]
        merged = await editor.command("mergeAllRuns")
        assert merged["message"].endswith("Left out 1 run of an older build.")


async def test_outputs_go_to_the_folder_of_their_inputs(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    project(second)
    async with editing(first, second) as editor:
        plan = await editor.request("proflens/mergePlan", {"inputs": [str(second / "build")]})
        assert plan["output"] == str(second / "merged.profdata")
        exports = (await editor.request("proflens/choices"))["exports"]
        assert exports[0]["output"] == str(second / exports[0]["fileName"])
        assert (await editor.command("mergeAllRuns"))["output"] == plan["output"]


async def test_two_mains_differ_in_a_view(tmp_path):
    for name in ("one", "two"):
        write(tmp_path / name / "main.c", PROGRAM)
        loop(compile_c(tmp_path, f"{name}/app", f"{name}/main.c"), tmp_path / f"{name}.profraw", 2)
    async with editing(tmp_path) as editor:
        view = await editor.request("proflens/view", {"view": "hotFunctions"})
    assert {"main in one/main.c", "main in two/main.c"} < {row["label"] for row in view["rows"]}
    assert view["heading"] == "counts: 1 run of one/app and 1 run of two/app (nothing withheld)"


async def test_a_rename_gets_a_note_and_leaves_the_heat_of_other_lines(tmp_path):
    text = PROGRAM.replace(
        "  return total;",
        "  total ^= 1;\n  for (n = 0; n < 3; ++n) {}\n  total ^= 1;\n  return total;",
    )
    source = project(tmp_path, times=500, text=text.replace("i < n;", "i < n + 0 * total;"))

    async def heat():
        lines = (await editor.request("proflens/decorations", document(source)))["lines"]
        return {line["line"]: line.get("heat") for line in lines}

    async with editing(tmp_path) as editor:
        text, before = editor.open(source), await heat()
        editor.edit(source, text.replace("  ", "\t"))
        assert await heat() == before
        editor.edit(source, text.replace("total", "sum"))
        after = await heat()
        assert LOOP_BODY not in after
        assert after == {line: before[line] for line in after}
        (note,) = await until(lambda: editor.diagnostics(source))
        assert (note["code"], note["severity"]) == ("lines-edited", 3)


RUST = """\
fn half(n: u32) -> Option<u32> { Some(n.checked_div(2)? + 1) }
fn main() {
  let total: u32 = (0..10u32).filter(|n| n % 2 == 0).filter_map(half).map(|n| n + 1).sum();
  for _ in 0..7 {
  print!("{total}");
  }
}
"""


async def test_rust_keeps_its_counts_through_rustfmt_and_closures_have_no_lens(tmp_path):
    source = write(tmp_path / "main.rs", RUST)
    run("rustc", "-Cinstrument-coverage", "main.rs", cwd=tmp_path)
    loop(tmp_path / "main", tmp_path / "main.profraw", 0)
    async with editing(tmp_path) as editor:
        editor.open(source)
        assert "Never ran: the early return at `?`" in await editor.hover(source, 1)
        formatted = run("rustfmt", input=RUST).stdout
        editor.edit(source, formatted)
        rows = formatted.split("\n")
        found = {
            rows[n - 1].split()[0]: line["count"]
            for n, line in (await editor.lines(source)).items()
        }
        assert (found["let"], found['print!("{total}");']) == (10, 7)
        assert [rows[line - 1][:2] for line in await editor.lenses(source)] == ["fn", "fn"]
