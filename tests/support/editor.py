"""A small editor that drives a real `proflens serve`. It speaks plain JSON, with lines from 1."""

import asyncio
import inspect
import os
import time
from contextlib import asynccontextmanager

import psutil
from lsprotocol import types as lsp
from lsprotocol.converters import get_converter
from pygls.protocol import JsonRPCNotification, JsonRPCResponseMessage
from pytest_lsp import LanguageClient

from tests.support.tools import PROFLENS

PATIENCE_SECONDS = 90
CAPABILITIES = {
    "workspace": {
        "configuration": True,
        "workspaceFolders": True,
        "inlayHint": {"refreshSupport": True},
        "codeLens": {"refreshSupport": True},
        "didChangeWatchedFiles": {"dynamicRegistration": True},
    },
    "textDocument": {"hover": {"contentFormat": ["markdown", "plaintext"]}},
    "window": {"workDoneProgress": True},
}
_RECORDED = (
    "proflens/didChangeStatus",
    lsp.CLIENT_REGISTER_CAPABILITY,
    lsp.PROGRESS,
    lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS,
    lsp.WINDOW_SHOW_MESSAGE,
    lsp.WINDOW_SHOW_MESSAGE_REQUEST,
    lsp.WINDOW_WORK_DONE_PROGRESS_CREATE,
    lsp.WORKSPACE_CODE_LENS_REFRESH,
    lsp.WORKSPACE_CONFIGURATION,
    lsp.WORKSPACE_INLAY_HINT_REFRESH,
)
_converter = get_converter()
# Left as JSON. lsprotocol would mistake a code action for a command.
for _message in (JsonRPCNotification, JsonRPCResponseMessage, lsp.CodeActionResponse):
    _converter.register_structure_hook(_message, lambda data, message: message(**data))


async def until(probe, wanted=bool):
    """Return the first value of `probe()` that equals `wanted`, or that `wanted` accepts."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        value = probe()
        value = await value if inspect.isawaitable(value) else value
        if wanted(value) if callable(wanted) else value == wanted:
            return value
        assert time.monotonic() < deadline, f"still {value!r}, not {wanted!r}"
        await asyncio.sleep(0.05)


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def line_of(source, text):
    """The one line of `source` that holds `text`."""
    (line,) = (n for n, line in enumerate(source.read_text().split("\n"), 1) if text in line)
    return line


def document(path):
    return {"textDocument": {"uri": path.as_uri()}}


class Editor:
    def __init__(self):
        self.client = LanguageClient(converter_factory=lambda: _converter)
        self.heard = {method: [] for method in _RECORDED}  # Parameters, by method.
        self.answers = {}  # What to reply to the server's requests, by method.
        self.initialized = None
        self._version = 0
        for method in _RECORDED:
            self.client.protocol.fm.add_builtin_feature(method, self._recorder(method))

    def _recorder(self, method):
        def record(params):
            self.heard[method].append(_converter.unstructure(params))
            return self.answers.get(method)

        return record

    @property
    def process(self):
        return psutil.Process(self.client._server.pid)

    def children(self, module):
        """The server's live processes that run `proflens.worker.MODULE`."""
        found = []
        for child in self.process.children():
            try:
                if f"proflens.worker.{module} " in " ".join(child.cmdline()):
                    found.append(child)
            except psutil.NoSuchProcess:
                continue
        return found

    def notify(self, method, params):
        self.client.protocol.notify(method, _typed(method, params))

    def request(self, method, params=None, request_id=None):
        """Send at once, and return what to await."""
        sent = self.client.protocol.send_request(method, _typed(method, params), msg_id=request_id)

        async def answer():
            result = await asyncio.wait_for(asyncio.wrap_future(sent), PATIENCE_SECONDS)
            return _converter.unstructure(result)

        return asyncio.ensure_future(answer())

    def command(self, name, *arguments, request_id=None, **more):
        params = {"command": f"proflens.server.{name}", "arguments": list(arguments), **more}
        return self.request(lsp.WORKSPACE_EXECUTE_COMMAND, params, request_id)

    def open(self, path, text=None):
        text = path.read_bytes().decode(errors="replace") if text is None else text
        item = {"uri": path.as_uri(), "languageId": "cpp", "version": 0, "text": text}
        self.notify(lsp.TEXT_DOCUMENT_DID_OPEN, {"textDocument": item})
        return text

    def edit(self, path, text):
        self._version += 1
        item = {"uri": path.as_uri(), "version": self._version}
        params = {"textDocument": item, "contentChanges": [{"text": text}]}
        self.notify(lsp.TEXT_DOCUMENT_DID_CHANGE, params)
        return self._version

    def close(self, path):
        self.notify(lsp.TEXT_DOCUMENT_DID_CLOSE, document(path))

    def configure(self, settings):
        self.notify(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, {"settings": {"proflens": settings}})

    async def ready(self):
        return await until(lambda: self.request("proflens/status"), lambda s: s["state"] == "ready")

    async def problems(self):
        return {problem["code"] for problem in (await self.ready())["problems"]}

    async def hover(self, path, line, character=0):
        position = {"line": line - 1, "character": character}
        hover = await self.request(
            lsp.TEXT_DOCUMENT_HOVER, {**document(path), "position": position}
        )
        return hover and hover["contents"]["value"]

    async def hints(self, path, first=1, last=1_000_000):
        """{line: [hint]}"""
        start, end = {"line": first - 1, "character": 0}, {"line": last - 1, "character": 1000}
        params = {**document(path), "range": {"start": start, "end": end}}
        found = {}
        for hint in await self.request(lsp.TEXT_DOCUMENT_INLAY_HINT, params):
            found.setdefault(hint["position"]["line"] + 1, []).append(hint)
        return found

    async def lenses(self, path):
        lenses = await self.request(lsp.TEXT_DOCUMENT_CODE_LENS, document(path))
        return {lens["range"]["start"]["line"] + 1: lens["command"]["title"] for lens in lenses}

    async def lines(self, path):
        """The report's lines, by number."""
        report = await self.request("proflens/report", document(path))
        return {line["line"]: line for line in report["lines"]}

    async def count(self, path, line):
        return (await self.lines(path)).get(line, {}).get("count")

    async def rows(self, view):
        return (await self.request("proflens/view", {"view": view}))["rows"]

    def diagnostics(self, path):
        published = self.heard[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]
        mine = [each["diagnostics"] for each in published if each["uri"] == path.as_uri()]
        return list(mine[-1]) if mine else []


def _typed(method, params):
    """lsprotocol checks the standard messages."""
    kind = lsp.METHOD_TO_TYPES.get(method, [None] * 3)[2]
    return _converter.structure(params, kind) if kind else params


@asynccontextmanager
async def editing(*roots, settings=None, capabilities=CAPABILITIES, cwd=None):
    """A session that is ready. At its end, the server must exit cleanly and leave no process."""
    editor = Editor()
    client = editor.client
    await client.start_io(*PROFLENS, "serve", "--stdio", cwd=cwd, env=os.environ)
    client._stderr_forwarder.cancel()
    log = asyncio.create_task(client._server.stderr.read())
    try:
        params = {
            "capabilities": capabilities,
            "workspaceFolders": [{"uri": root.as_uri(), "name": root.name} for root in roots],
            "initializationOptions": {"proflens": settings},
        }
        result = await client.initialize_session(_typed(lsp.INITIALIZE, params))
        editor.initialized = _converter.unstructure(result)
        await editor.ready()
        yield editor
        if client._server.returncode is None:
            children = editor.process.children(recursive=True)
            await asyncio.wait_for(client.shutdown_session(), PATIENCE_SECONDS)
            assert client._server.returncode == 0
            await until(lambda: all(map(has_ended, children)))
    finally:
        if client._server.returncode is None:
            client._server.kill()
        await client.stop()
        errors = (await log).decode(errors="replace")
        print(errors)
    assert "Traceback" not in errors
    assert "internal-error" not in str(editor.heard)
