"""Which handler answers which message."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, cast

from lsprotocol import types as lsp

from profcore.version import __version__
from proflens.lsp import baselines, commands, coverage, features, lifecycle, views
from proflens.lsp.rpc import Connection, LifeCycle, OneLineLog, guarded, plain_converter
from proflens.lsp.session import Session
from proflens.lsp.startup import Startup

NOTIFICATIONS: dict[str, Callable[[Session, Any], None]] = {
    lsp.INITIALIZED: lifecycle.initialized,
    lsp.TEXT_DOCUMENT_DID_OPEN: lifecycle.opened,
    lsp.TEXT_DOCUMENT_DID_CHANGE: lifecycle.edited,
    lsp.TEXT_DOCUMENT_DID_SAVE: lifecycle.saved,
    lsp.TEXT_DOCUMENT_DID_CLOSE: lifecycle.closed,
    lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES: lifecycle.files_changed,
    lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: lifecycle.folders_changed,
    lsp.WORKSPACE_DID_CHANGE_CONFIGURATION: lifecycle.settings_changed,
}
REQUESTS: dict[str, Callable[[Session, Any], Awaitable[object]]] = {
    lsp.TEXT_DOCUMENT_HOVER: features.hover,
    lsp.TEXT_DOCUMENT_INLAY_HINT: features.inlay_hints,
    lsp.TEXT_DOCUMENT_CODE_LENS: features.code_lenses,
    lsp.TEXT_DOCUMENT_CODE_ACTION: commands.code_actions,
    lsp.WORKSPACE_EXECUTE_COMMAND: commands.execute,
    "proflens/report": features.report,
    "proflens/decorations": features.decorations,
    "proflens/status": views.status,
    "proflens/statusBar": views.status_bar,
    "proflens/view": views.view,
    "proflens/locate": views.locate,
    "proflens/flameGraph": views.flame_graph,
    "proflens/coverage": coverage.coverage,
    "proflens/fileCoverage": coverage.file_coverage,
    "proflens/flameSearch": views.flame_search,
    "proflens/summary": views.summary,
    "proflens/choices": views.choices,
    "proflens/mergePlan": views.merge_plan,
}


def serve(startup: Startup) -> int:
    log = logging.StreamHandler(sys.stderr)
    log.setFormatter(OneLineLog())
    logging.basicConfig(level=logging.WARNING, handlers=[log])
    logging.getLogger("pygls").setLevel(logging.ERROR)

    connection = Connection(
        "proflens",
        __version__,
        lsp.TextDocumentSyncKind.Full,
        protocol_cls=LifeCycle,
        converter_factory=plain_converter,
    )
    session = Session(connection, startup)
    _register(connection, session)
    try:
        # pygls closes its output, which must not be the interpreter's own.
        connection.start_io(startup.stream, os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
    finally:
        session.end()
    return cast(LifeCycle, connection.protocol).exit_status


def _register(connection: Connection, session: Session) -> None:
    # As built-in features, these replace pygls's own: its documents split lines at form feeds,
    # and its commands run on when cancelled.
    register = connection.protocol.fm.add_builtin_feature
    for method, notified in NOTIFICATIONS.items():
        register(method, partial(notified, session))
    for method, asked in REQUESTS.items():
        register(method, guarded(asked, session))
    connection.protocol.fm.commands.update(commands.COMMANDS)
    connection.protocol.fm.feature_options[lsp.TEXT_DOCUMENT_CODE_ACTION] = lsp.CodeActionOptions(
        code_action_kinds=[commands.MERGE_ACTION, baselines.ACTION_KIND]
    )
