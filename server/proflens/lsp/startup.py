"""Set the worker loading from the `initialize` request, while pygls is still being imported."""

from __future__ import annotations

import io
import json
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from profcore.processes import Child
from proflens.lsp import chosen
from proflens.lsp.settings import SECTION, EditorSettings, read_settings
from proflens.lsp.uris import given_path
from proflens.worker.messages import Setup

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


@dataclass(frozen=True)
class Startup:
    child: Child
    setup: Setup
    folders: tuple[Path, ...]  # As the editor spells them.
    settings: EditorSettings
    stream: io.BufferedReader  # The client's messages, from the very first.


def start(child: Child, stream: io.BufferedReader) -> Startup:
    consumed, params = _read_until_initialize(stream)
    options = params.get("initializationOptions")
    settings = read_settings(options.get(SECTION) if isinstance(options, dict) else None)
    folders = _folders(params)
    roots = tuple(dict.fromkeys(Path(os.path.realpath(folder)) for folder in folders))
    setup = Setup(roots, settings.overrides, chosen.recall(roots))
    child.send(setup)
    return Startup(child, setup, folders, settings, io.BufferedReader(_Replay(consumed, stream)))


def _read_until_initialize(stream: io.BufferedReader) -> tuple[bytes, dict[str, Any]]:
    """The protocol makes it the first request. Whatever else comes is left for pygls to judge."""
    consumed = b""
    while (line := stream.readline()).strip():
        consumed += line
    length = re.search(rb"^Content-Length: (\d{1,9})\r$", consumed, re.MULTILINE)
    body = stream.read(int(length[1])) if length else b""
    try:
        params = dict(json.loads(body)["params"])
    except (ValueError, LookupError, TypeError):
        params = {}
    return consumed + line + body, params


def _folders(params: dict[str, Any]) -> tuple[Path, ...]:
    uris = [folder["uri"] for folder in params.get("workspaceFolders") or ()]
    if not uris and (uri := params.get("rootUri")):
        uris = [uri]
    if not uris and (path := params.get("rootPath")):
        return (Path(path).absolute(),)
    return tuple(filter(None, map(given_path, uris)))


class _Replay(io.RawIOBase):
    """Bytes that were already read, and then the rest of their stream."""

    def __init__(self, consumed: bytes, stream: io.BufferedReader) -> None:
        self._consumed = io.BytesIO(consumed)
        self._stream = stream

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer)
        data = self._consumed.read(len(view)) or self._stream.read1(len(view))
        view[: len(data)] = data
        return len(data)
