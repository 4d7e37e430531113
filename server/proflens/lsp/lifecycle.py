"""Notifications from the editor. Each takes effect before the next message is read."""

from __future__ import annotations

from lsprotocol import types as lsp

from proflens.lsp.documents import Buffer
from proflens.lsp.session import Session
from proflens.lsp.settings import SECTION, read_settings
from proflens.lsp.uris import given_path, path_of

_WATCHED = (
    "**/*.{profraw,profdata,proftext,memprofraw,memprofdata,afdo,proflens}",
    "**/memprof.profraw.*",
    "**/{perf.data,perf.data.*,*.perf.data}",
    "**/proflens.toml",
)


def initialized(session: Session, _: lsp.InitializedParams) -> None:
    session.begin()
    if session.supports("workspace.did_change_watched_files.dynamic_registration"):
        watchers = [lsp.FileSystemWatcher(glob_pattern=pattern) for pattern in _WATCHED]
        registration = lsp.Registration(
            id="proflens.profiles",
            method=lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES,
            register_options=lsp.DidChangeWatchedFilesRegistrationOptions(watchers=watchers),
        )
        params = lsp.RegistrationParams(registrations=[registration])
        session.connection.client_register_capability(params)


def opened(session: Session, params: lsp.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    session.open(document.uri, Buffer(document.text, document.version))


def edited(session: Session, params: lsp.DidChangeTextDocumentParams) -> None:
    document = params.text_document
    for change in params.content_changes[-1:]:
        session.edit(document.uri, Buffer(change.text, document.version))


def saved(session: Session, _: lsp.DidSaveTextDocumentParams) -> None:
    session.diagnose()


def closed(session: Session, params: lsp.DidCloseTextDocumentParams) -> None:
    session.close(params.text_document.uri)


def files_changed(session: Session, _: lsp.DidChangeWatchedFilesParams) -> None:
    session.worker.poll()


def folders_changed(session: Session, params: lsp.DidChangeWorkspaceFoldersParams) -> None:
    removed = {path_of(folder.uri) for folder in params.event.removed}
    roots = [root for root in session.roots if root not in removed]
    roots += filter(None, (path_of(folder.uri) for folder in params.event.added))
    for folder in filter(None, (given_path(folder.uri) for folder in params.event.added)):
        session.links.add(folder)
    session.configure(roots=tuple(dict.fromkeys(roots)))


def settings_changed(session: Session, params: lsp.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and SECTION in params.settings:
        session.apply(read_settings(params.settings[SECTION]))
    elif session.supports("workspace.configuration"):
        session.spawn(_ask_for_settings(session))


async def _ask_for_settings(session: Session) -> None:
    params = lsp.ConfigurationParams(items=[lsp.ConfigurationItem(section=SECTION)])
    (section,) = await session.connection.workspace_configuration_async(params)
    if section is not None:
        session.apply(read_settings(section))
