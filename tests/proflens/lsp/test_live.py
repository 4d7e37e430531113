"""The disk, the folders and the worker change under a running server."""

import asyncio
import json
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest
from pygls.exceptions import JsonRpcRequestCancelled

from profcore import Snapshot
from profcore.processes import Child
from proflens.worker.handle import Worker
from proflens.worker.messages import Setup
from proflens.worker.watching import POLL_SECONDS
from tests.support.builds import run_counted
from tests.support.editor import document, editing, has_ended, line_of, until
from tests.support.tools import PROFLENS, run
from tests.support.workspaces import LOOP_BODY, compile_c, loop, project, write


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


async def test_a_run_in_a_large_tree_shows_by_the_systems_events(tmp_path):
    """This worker finds polling so costly that it would poll again only after minutes."""
    source = project(tmp_path)
    schedule = "from proflens.worker import watching; watching._IDLE_SHARE_OF_A_CORE = 1e-7"
    setup = Setup((tmp_path,), {})
    write(tmp_path / "lib/slow_polls.py", f"{schedule}\nfrom proflens.worker.process import main")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(tmp_path / "lib")
        patch.setitem(
            sys.modules, "slow_polls", SimpleNamespace(__path__=[str(tmp_path / "lib/x")])
        )
        child = Child("slow_polls")
    child.send(setup)
    worker = Worker(child, setup, changed=lambda: None)
    try:
        for number, folder in enumerate(("build", "new/nested", "new/nested"), 2):
            await until(psutil.Process(child.pid).num_threads, lambda threads: threads > 3)
            loop(tmp_path / "build/app", tmp_path / folder / f"{number}.profraw", 1)
            await until(lambda: len(worker.status.profiles), number)
        assert (await worker.call(Snapshot.report, source)).lines

        # A clean build makes a new folder under the old name. Each pause lets polling die down.
        await asyncio.sleep(3 * POLL_SECONDS)
        shutil.rmtree(tmp_path / "new")
        (tmp_path / "new/nested").mkdir(parents=True)
        await until(lambda: len(worker.status.profiles), 2)
        await asyncio.sleep(3 * POLL_SECONDS)
        loop(tmp_path / "build/app", tmp_path / "new/nested/clean.profraw", 1)
        await until(lambda: len(worker.status.profiles), 3)
    finally:
        worker.stop()


async def test_a_folder_opened_through_a_link_keeps_its_spelling(heap_workspace, tmp_path):
    link = tmp_path / "link"
    link.symlink_to(heap_workspace)
    async with editing(link, settings={"cold-lifetime": 0}) as editor:
        editor.open(source := link / "heap.cpp")
        hovers = [await editor.hover(source, line) for line in await editor.lines(source)]
        replies = [hovers, await editor.rows("coldAllocations"), await editor.hints(source)]
        replies += (await editor.request("proflens/flameGraph"), editor.heard)
    for reply in replies:
        assert (str(link) in str(reply), str(heap_workspace) in str(reply)) == (True, False)


def test_requests_outside_the_life_cycle_are_errors():
    def exchange(*methods):
        data = b""
        for number, method in enumerate(methods):
            params = {"capabilities": {}} if method == "initialize" else None
            message = {"jsonrpc": "2.0", "method": method, "params": params}
            body = json.dumps(message if method == "exit" else {**message, "id": number}).encode()
            data += b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
        done = subprocess.run([*PROFLENS, "serve"], input=data, capture_output=True, timeout=90)
        return [*map(int, re.findall(rb'"code": ?(-\d+)', done.stdout))], done.returncode

    status = "proflens/status"
    assert exchange(status, "initialize", "shutdown", status, "exit") == ([-32002, -32600], 0)
    assert exchange("initialize", "exit") == ([], 1)


async def test_typing_in_a_huge_file_skips_the_requests_that_were_cancelled(tmp_path):
    body = "  x++;\n" * 48
    text = "".join(f"void f{n}(int x) {{\n{body}}}\n" for n in range(2_000))
    source = project(tmp_path, text=text + "int main(void) {}\n")
    async with editing(tmp_path) as editor:
        text = editor.open(source)
        editor.edit(source, "\n" + text)
        assert await editor.lenses(source)

        unwanted = []
        for typed in range(2, 12):
            editor.edit(source, "\n" * typed + text)
            unwanted.append(editor.request("textDocument/codeLens", document(source), typed))
            editor.notify("$/cancelRequest", {"id": typed})
        answers = await asyncio.gather(*unwanted, return_exceptions=True)
        assert any(isinstance(answer, JsonRpcRequestCancelled) for answer in answers)
        assert (await editor.lenses(source))[100_001 + typed] == "1 call"
