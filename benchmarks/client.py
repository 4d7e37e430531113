"""The least that an editor does, without a library's own delays."""

from __future__ import annotations

import json
import os
import subprocess
import time
from collections.abc import Sequence
from itertools import count
from pathlib import Path
from typing import Any

import psutil

from benchmarks.measure import PROFLENS


def folder_of(root: Path) -> dict[str, str]:
    return {"uri": root.as_uri(), "name": root.name}


class Editor:
    """Starts a server, and opens `source`."""

    def __init__(self, roots: Sequence[Path], source: Path, cache: Path) -> None:
        self.started = time.perf_counter()
        self._server = subprocess.Popen(
            [*PROFLENS, "serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PROFLENS_CACHE_DIR": str(cache)},
        )
        self._ids = count()
        self.answers: dict[int, Any] = {}
        self._document = {"uri": source.as_uri()}
        folders = [folder_of(root) for root in roots]
        self.wait(self.ask("initialize", capabilities={}, workspaceFolders=folders))
        self.initialized = time.perf_counter()
        self.tell("initialized")
        opened = {**self._document, "languageId": "cpp", "version": 1, "text": source.read_text()}
        self.tell("textDocument/didOpen", textDocument=opened)

    def __enter__(self) -> Editor:
        return self

    def __exit__(self, *_: object) -> None:
        self.wait(self.ask("shutdown"))
        self.tell("exit")
        self._server.communicate()

    def hover(self, line: int) -> str:
        position = {"line": line - 1, "character": 0}
        asked = self.ask("textDocument/hover", textDocument=self._document, position=position)
        return json.dumps(self.wait(asked))

    def hover_until(self, line: int, count: int, pause: float = 0.005) -> float:
        """The time at which the line first showed `count`."""
        deadline = time.perf_counter() + 300
        while f" {count:,} " not in self.hover(line).replace("*", " "):
            if time.perf_counter() > deadline:
                raise SystemExit(f"line {line} never showed {count:,}: {self.hover(line)}")
            time.sleep(pause)
        return time.perf_counter()

    def peak_bytes(self) -> int:
        """Of the server and its worker together."""
        server = psutil.Process(self._server.pid)
        texts = (Path(f"/proc/{p.pid}/status").read_text() for p in (server, *server.children()))
        return sum(1024 * int(text.split("VmHWM:")[1].split()[0]) for text in texts)

    def cpu_seconds(self) -> float:
        """So far, of the server and its worker together."""
        server = psutil.Process(self._server.pid)
        return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))

    def tell(self, method: str, **params: object) -> None:
        self._send({"method": method, "params": params})

    def ask(self, method: str, **params: object) -> int:
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params or None})
        return number

    def wait(self, number: int) -> Any:
        stream = self._server.stdout
        assert stream
        while number not in self.answers:
            headers = dict(row.split(b": ") for row in iter(lambda: stream.readline().strip(), b""))
            message = json.loads(stream.read(int(headers[b"Content-Length"])))
            if "error" in message:
                raise SystemExit(f"the server answered {message['error']}")
            if "method" not in message:
                self.answers[message["id"]] = message["result"]
        return self.answers.pop(number)

    def _send(self, message: dict[str, object]) -> None:
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        assert self._server.stdin
        self._server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._server.stdin.flush()
