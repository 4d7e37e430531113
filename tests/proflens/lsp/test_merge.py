"""Merging from the editor."""

import os
import shutil

import pytest
from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcException

from profcore.wire.atomic import draft_path
from tests.support.builds import run_counted
from tests.support.editor import document, editing, has_ended, line_of, until
from tests.support.samples import shared_samples
from tests.support.tools import run

CANCELLED, FAILED, WRONG = -32800, -32803, -32602


def inputs(*paths):
    return [{"path": str(path)} for path in paths]


async def refusal(answer):
    with pytest.raises(JsonRpcException) as caught:
        await answer
    return caught.value


async def test_a_merge_shows_progress_and_does_not_double_the_counts(counts):
    source, output = counts / "counts.cpp", counts / "build/both.profdata"
    line = line_of(source, "sink = 1; ")
    run_counted(counts / "build/counts", counts / "more/second.profraw")
    async with editing(counts) as editor:
        editor.open(source)
        weighted = [{"path": "build/counts.profraw", "weight": 3}, {"path": str(counts / "more")}]
        result = await editor.command("merge", {"inputs": weighted, "output": str(output)})
        assert result["message"] == "Merged 2 profiles into build/both.profdata."
        arguments = ("export", "build/counts", "-format=lcov", f"-instr-profile={output}")
        assert f"\nDA:{line},400\n" in run("llvm-cov-22", *arguments, cwd=counts).stdout

        steps = [step["value"] for step in editor.heard[lsp.PROGRESS]]
        assert (steps[0]["kind"], steps[0]["cancellable"], steps[-1]["kind"]) == (
            "begin",
            True,
            "end",
        )
        assert (steps[-2]["percentage"], steps[-2]["message"]) == (100, "2 of 2 files")

        await until(editor.ready, lambda status: len(status["sets"]) == 2)
        assert await editor.count(source, line) == 200

        old = output.read_bytes()
        cut = counts / "cut.profraw"
        cut.write_bytes((counts / "build/counts.profraw").read_bytes()[:200])
        error = await refusal(
            editor.command("merge", {"inputs": inputs(cut), "output": str(output)})
        )
        assert (error.code, error.data["code"], error.data["path"]) == (
            FAILED,
            "truncated-file",
            str(cut),
        )
        assert error.message.startswith("cut.profraw: ")
        for wrong in (
            {"inputs": [], "output": "out"},
            {"inputs": ["a.profraw"], "output": "out"},
            {"inputs": [{"path": "build", "weight": 0}], "output": "out"},
            {"inputs": inputs("build")},
        ):
            assert (await refusal(editor.command("merge", wrong))).code == WRONG
        assert output.read_bytes() == old


async def test_cancelling_or_killing_ends_the_merge_and_leaves_the_old_output(counts):
    output = counts / "old.bin"
    output.write_bytes(b"old")
    order = {"inputs": inputs("build/counts.profraw") * 20_000, "output": str(output)}

    async def held_merge(**options):
        """A pipe in its draft's place keeps it from ever finishing."""
        answer = editor.command("merge", order, **options)
        (process,) = await until(lambda: editor.children("merging"))
        os.mkfifo(draft_path(output, process.pid))
        return answer, process

    async def check_ended(process):
        await until(lambda: has_ended(process))
        assert not list(counts.glob(".*.draft"))
        assert output.read_bytes() == b"old"

    async with editing(counts) as editor:
        answer, process = await held_merge(request_id="first", workDoneToken="bar")
        assert await editor.lines(counts / "counts.cpp"), "other requests go on"
        editor.notify(lsp.CANCEL_REQUEST, {"id": "first"})
        assert (await refusal(answer)).code == CANCELLED
        await check_ended(process)
        assert editor.heard[lsp.PROGRESS][-1] == {"token": "bar", "value": {"kind": "end"}}

        answer, process = await held_merge()
        (created,) = editor.heard[lsp.WINDOW_WORK_DONE_PROGRESS_CREATE]
        editor.notify(lsp.WINDOW_WORK_DONE_PROGRESS_CANCEL, created)
        assert (await refusal(answer)).code == CANCELLED
        await check_ended(process)

        answer, process = await held_merge()
        process.kill()
        assert (await refusal(answer)).data["code"] == "worker-stopped"
        await check_ended(process)

        answer, process = await held_merge()
        await until(
            lambda: [s for s in editor.heard[lsp.PROGRESS][-1:] if s["value"]["kind"] == "report"]
        )
        editor.process.kill()
        await check_ended(process)
        with pytest.raises(RuntimeError):
            await answer


async def test_any_editor_can_merge_all_runs_from_a_code_action(counts):
    source, output = counts / "counts.cpp", counts / "merged.profdata"
    run_counted(counts / "build/counts", counts / "second.profraw")
    start = {"line": 0, "character": 0}

    def actions(**context):
        where = {**document(source), "range": {"start": start, "end": start}}
        params = {**where, "context": {"diagnostics": [], **context}}
        return editor.request(lsp.TEXT_DOCUMENT_CODE_ACTION, params)

    async with editing(counts, capabilities={}) as editor:
        assert not await actions(only=["source"])
        action, *_ = await actions()
        command = {"command": action["command"]["command"]}
        assert (
            command["command"]
            in editor.initialized["capabilities"]["executeCommandProvider"]["commands"]
        )
        await editor.request(lsp.WORKSPACE_EXECUTE_COMMAND, command)
        assert editor.heard[lsp.WINDOW_SHOW_MESSAGE][0]["message"].startswith("Merged 2 profiles")
        assert not editor.heard[lsp.PROGRESS]
        merged = output.read_bytes()

        output.write_bytes(b"mine")
        assert await editor.request(lsp.WORKSPACE_EXECUTE_COMMAND, command) is None
        assert output.read_bytes() == b"mine"
        editor.answers[lsp.WINDOW_SHOW_MESSAGE_REQUEST] = lsp.MessageActionItem(title="Replace")
        await editor.request(lsp.WORKSPACE_EXECUTE_COMMAND, command)
        assert output.read_bytes() == merged


async def test_every_offered_format_of_every_kind_merges(counts, heap_workspace, tmp_path_factory):
    shutil.copytree(heap_workspace, counts / "heap")
    shutil.copytree(shared_samples(tmp_path_factory), counts / "samples")
    outside = tmp_path_factory.mktemp("merged")
    async with editing(counts) as editor:
        plan = await editor.request("proflens/mergePlan")
        assert len(plan["allRuns"]) == 2
        assert plan["output"] == str(counts / "merged.profdata")
        kinds = {profile["kinds"][0]: [profile["path"]] for profile in plan["profiles"]}
        assert kinds.keys() == {"instr", "heap", "sample"}
        for kind, paths in {**kinds, "both": plan["allRuns"]}.items():
            for offer in (await editor.request("proflens/mergePlan", {"inputs": paths}))["formats"]:
                output = outside / f"{kind}.{offer['format']}"
                order = {"inputs": inputs(*paths), "output": str(output), "format": offer["format"]}
                assert (await editor.command("merge", order))["problems"] == []
                flags = ["--sample"] if kind == "sample" else []
                run("llvm-profdata-22", "merge", *flags, output, "-o", outside / "again")
