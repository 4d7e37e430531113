import os
import shutil
from queue import SimpleQueue
from urllib.parse import quote

from proflens.worker.watching import Schedule
from tests.support.builds import run_counted
from tests.support.editor import PATIENCE_SECONDS, editing, until
from tests.support.merging import counts_in

GROW = 5  # The line in Pool::grow.


async def test_a_session(project):
    """Each server takes seconds to start under Wine, so one does all of this."""
    source = project / "src/app.cpp"
    async with editing(project) as editor:
        text = editor.open(source)
        assert "100" in await until(lambda: editor.hover(source, GROW))
        assert "100 calls" in (await editor.lenses(source))[GROW - 1]

        editor.edit(source, "// A new line.\r\n" + text)
        assert await editor.count(source, GROW + 1) == 100
        editor.edit(source, text)

        run_counted(project / "app.exe", "second.profraw", "more")
        await until(lambda: editor.count(source, GROW), 300)

        # No handle stays open, which would stop the linker or a clean-up.
        os.remove("first.profraw")
        os.replace("app.exe", "renamed.exe")
        await until(lambda: editor.count(source, GROW), 200)

        order = {"inputs": [{"path": "second.profraw"}], "output": str(project / "app.profdata")}
        await editor.command("merge", order)
        assert counts_in("app.profdata")["?grow@Pool@@QEAAXH@Z"] == (200,)

        # VS Code spells the drive in lower case, and escapes its colon.
        uri = f"file:///{quote(source.drive.lower() + source.as_posix()[2:])}"
        editor.close(source)
        item = {"uri": uri, "languageId": "cpp", "version": 0, "text": text}
        editor.notify("textDocument/didOpen", {"textDocument": item})
        position = {"textDocument": {"uri": uri}, "position": {"line": GROW - 1, "character": 0}}
        hover = await until(lambda: editor.request("textDocument/hover", position))
        assert "200" in hover["contents"]["value"]


def test_a_watched_workspace_reports_a_new_run_and_lets_a_build_folder_go(tmp_path):
    """Unlike Windows, Wine reports nothing from subfolders that are older than the watch."""
    runs = tmp_path / "build/runs"
    runs.mkdir(parents=True)
    wakes = SimpleQueue()
    schedule = Schedule(lambda: wakes.put(None))
    schedule.polled(cpu_seconds=1, folders=lambda: {str(tmp_path), str(runs)})  # A costly poll.
    wakes.get(timeout=PATIENCE_SECONDS)  # The watch has begun.
    (tmp_path / "new.profraw").touch()
    wakes.get(timeout=PATIENCE_SECONDS)
    shutil.rmtree(runs.parent)
    assert not schedule._watcher.has_failed
    schedule._watcher.stop.set()
    schedule._watcher.join()
