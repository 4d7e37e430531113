"""The disk, the folders and the worker change under a running server."""

import os
import random
import shutil

from tests.support.builds import COVERAGE, run_counted
from tests.support.editor import document, editing, has_ended, line_of, until
from tests.support.tools import run
from tests.support.workspaces import LOOP_BODY, compile_c, loop, project


async def test_runs_come_and_go_with_or_without_a_watcher(counts):
    source, binary = counts / "counts.cpp", counts / "build/counts"
    line = line_of(source, "sink = 1; ")
    async with editing(counts) as editor:
        editor.open(source)
        assert await editor.count(source, line) == 100
        assert editor.heard["client/registerCapability"]

        editor.heard["workspace/codeLens/refresh"].clear()
        unwatched = run_counted(binary, counts / "new/nested/folder/second.profraw")
        await until(lambda: editor.count(source, line), 200)
        await until(lambda: editor.heard["workspace/codeLens/refresh"])
        assert len(editor.heard["proflens/didChangeStatus"][-1]["profiles"]) == 2

        watched = run_counted(binary, counts / "third.profraw")
        editor.notify(
            "workspace/didChangeWatchedFiles", {"changes": [{"uri": watched.as_uri(), "type": 1}]}
        )
        await until(lambda: editor.count(source, line), 300)

        whole = watched.read_bytes()
        watched.write_bytes(whole[:200])
        await until(editor.problems, {"truncated-file", "last-good-view"})
        assert await editor.count(source, line) == 300
        watched.write_bytes(whole)
        await until(editor.problems, set())

        unwatched.unlink()
        assert len((await editor.command("rescan"))["profiles"]) == 2
        assert await editor.count(source, line) == 200

        watched.unlink()
        (counts / "build/counts.profraw").unlink()
        await until(lambda: editor.hover(source, line), None)
        assert await editor.problems() == {"no-profile"}


async def test_editing_saving_rebuilding_and_rerunning_never_misplace_a_number(tmp_path):
    source = project(tmp_path, times=3)
    text = source.read_text()

    async def seen():
        return {number: line["count"] for number, line in (await editor.lines(source)).items()}

    async with editing(tmp_path) as editor:
        editor.open(source)
        before = await seen()
        assert before[LOOP_BODY] == 3
        text = "// One.\n// Two.\n" + text.replace("total += i", "total += 2 * i")
        editor.edit(source, text)
        source.write_text(text)
        editor.notify("textDocument/didSave", document(source))
        moved = {number + 2: count for number, count in before.items() if number != LOOP_BODY}
        assert await seen() == moved

    async with editing(tmp_path) as editor:
        editor.open(source)
        assert await seen() == moved

        binary = compile_c(tmp_path, "build/app", "src/app.c")
        await until(editor.problems, {"older-build"})
        assert moved.items() <= (await seen()).items()
        loop(binary, tmp_path / "build/b.profraw", 8)
        await until(lambda: editor.count(source, LOOP_BODY + 2), 8)
        assert (await seen()).keys() == {number + 2 for number in before}


async def test_folders_are_added_and_removed(counts, heap_workspace):
    counted, allocating = counts / "counts.cpp", heap_workspace / "heap.cpp"

    def change(added, removed):
        added, removed = (
            [{"uri": f.as_uri(), "name": f.name} for f in fs] for fs in (added, removed)
        )
        editor.notify(
            "workspace/didChangeWorkspaceFolders", {"event": {"added": added, "removed": removed}}
        )

    async def shown():
        return bool(await editor.lines(counted)), bool(await editor.lines(allocating))

    async with editing(counts, heap_workspace) as editor:
        editor.open(counted)
        editor.open(allocating)
        assert await shown() == (True, True)
        change([], [counts])
        assert await shown() == (False, True)
        change([counts], [heap_workspace])
        assert await shown() == (True, False)


async def test_a_new_worker_keeps_the_settings_and_the_chosen_set(counts):
    source, run_file = counts / "counts.cpp", counts / "build/counts.profraw"
    line = line_of(source, "sink = 1; ")
    run(
        "llvm-profdata-22",
        "merge",
        f"--weighted-input=5,{run_file}",
        "-o",
        counts / "five.profdata",
    )
    (counts / "hidden.profraw").touch()
    async with editing(counts) as editor:
        editor.open(source)
        editor.configure({"exclude": ["hidden.*"]})
        (other,) = [
            s for s in (await editor.request("proflens/choices"))["sets"] if not s["active"]
        ]
        assert other["label"] == "five.profdata"
        await editor.command("chooseSets", {"ids": [other["id"]]})
        assert await editor.count(source, line) == 500

        (first,) = editor.children("process")
        first.kill()
        await until(lambda: editor.children("process"), lambda found: found and first not in found)
        assert await editor.problems() == set()
        assert await editor.count(source, line) == 500
        assert (await editor.request("proflens/statusBar"))["text"] == "five.profdata"

        await editor.command("chooseSets", {})
        assert await editor.count(source, line) == 100


async def test_a_stuck_worker_blocks_no_other_request(counts):
    source, header = counts / "counts.cpp", counts / "counts.h"
    line = line_of(source, "sink = 1; ")
    async with editing(counts) as editor:
        text = editor.open(source)
        assert await editor.count(source, line) == 100
        (worker,) = editor.children("process")
        worker.suspend()
        try:
            editor.open(header, header.read_text() + "// More than a pipe holds.\n" * 20_000)
            waiting = editor.request("proflens/report", document(header))
            view = editor.request("proflens/view", {"view": "hotLines"})
            editor.edit(source, "\n" + text)
            assert (await editor.hover(source, line + 1)).startswith("**Executed 100 times")
            assert not waiting.done()

            editor.configure({"exclude": ["nothing"]})
            assert (await editor.request("proflens/status"))["state"] == "loading"
            assert (await editor.hover(source, line + 1)).startswith("**Executed 100 times")
        finally:
            worker.resume()
        assert (await waiting)["lines"]
        assert (await view)["rows"]


async def test_the_worker_ends_with_a_server_that_is_killed(counts):
    async with editing(counts) as editor:
        (worker,) = editor.children("process")
        editor.process.kill()
        await until(lambda: has_ended(worker))
        await editor.client._server.wait()


async def test_soak(tmp_path):
    source, binary, runs = tmp_path / "main.cpp", tmp_path / "app", tmp_path / "runs"
    chance, rounds = random.Random(7), 9
    padding = "".join(f"int f{n}(int x) {{ return x > {n} ? x : 0; }}\n" for n in range(600))
    line = padding.count("\n") + 4

    def rebuild(turns):
        loop = f"  for (int i = 0; i < {turns}; ++i)\n    sink = i;\n"
        source.write_text(f"{padding}volatile int sink;\nint main() {{\n{loop}}}\n")
        run("clang++-22", *COVERAGE, "-Wl,--build-id", "main.cpp", "-oapp", cwd=tmp_path)

    async def keeps_answering():
        editor.edit(source, "\n" + source.read_text())
        await editor.hover(source, line + 1)
        editor.edit(source, source.read_text())
        await editor.hints(source)
        await editor.rows("hotLines")

    def memory():
        return [each.memory_info().rss for each in (editor.process, *editor.children("process"))]

    rebuild(1)
    usage = []
    async with editing(tmp_path) as editor:
        editor.open(source)
        for number in range(rounds):
            turns = 10 + number
            rebuild(turns)
            await keeps_answering()
            shutil.rmtree(runs, ignore_errors=True)
            profiles = [run_counted(binary, runs / f"{number}-{n}.profraw") for n in range(4)]
            if number < 2:
                for worker in editor.children("process"):
                    worker.kill()
            await keeps_answering()
            os.truncate(profiles[0], chance.randrange(profiles[0].stat().st_size))
            await keeps_answering()
            profiles.pop(0).unlink()
            await until(lambda: editor.count(source, line), 3 * turns)
            await keeps_answering()
            usage.append(memory())
        await until(editor.problems, set())

    # Keeping old snapshots would add over 1 MiB a round.
    for sizes in zip(*usage, strict=True):
        assert min(sizes[-2:]) < max(sizes[:4]) + 4 * 2**20, usage
