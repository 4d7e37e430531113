"""Between pygls and our handlers: plain JSON in, and errors out without a traceback."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import attrs
from cattrs import Converter
from lsprotocol.converters import get_converter
from lsprotocol.types import EXIT, INITIALIZE, ErrorCodes, LSPErrorCodes, ResponseError
from pygls.exceptions import JsonRpcException, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
)

from profcore.report.serialize import to_json
from proflens.lsp.session import Session
from proflens.present.plain import printable, relative
from proflens.worker.failures import as_profile_error

Json = dict[str, Any]
Value = TypeVar("Value")


class LifeCycle(LanguageServerProtocol):
    """LSP 3.17 wants an error for a request before `initialize` or after `shutdown`."""

    _initialized = False

    def handle_message(self, message: Any) -> None:
        method = getattr(message, "method", None)  # A response has none.
        self._initialized |= method == INITIALIZE
        if method in (None, EXIT) or (self._initialized and not self._shutdown):
            super().handle_message(message)
        elif hasattr(message, "id"):
            error = (
                ResponseError(ErrorCodes.InvalidRequest, "the server is shutting down")
                if self._shutdown
                else ResponseError(ErrorCodes.ServerNotInitialized, "`initialize` must come first")
            )
            self._send_response(message.id, None, error)

    @property
    def exit_status(self) -> int:
        return 0 if self._shutdown else 1


class Connection(LanguageServer):
    def report_server_error(self, error: Exception, source: object) -> None:
        """pygls has logged it, and would show its traceback in a pop-up."""


class OneLineLog(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        text = record.getMessage().partition("\n")[0] + (f": {error}" if error else "")
        return printable(text)


def plain_converter() -> Converter:
    """pygls would make named tuples of a custom request's parameters, and insist on some.

    It would also copy each of our own messages value by value, although they are JSON already.
    """
    converter = get_converter()
    for message in (JsonRPCRequestMessage, JsonRPCNotification):
        converter.register_structure_hook(message, lambda data, to: to(**{"params": None, **data}))
    for sent in (JsonRPCResponseMessage, JsonRPCNotification):
        converter.register_unstructure_hook(sent, lambda data: attrs.asdict(data, recurse=False))
    return converter


def guarded(
    handler: Callable[[Session, Any], Awaitable[object]], session: Session
) -> Callable[[Any], Any]:
    async def answer(params: object) -> object:
        try:
            return session.links.respell(await handler(session, params))
        except JsonRpcException:
            raise
        except Exception as error:
            raise _failure(error, session.roots) from None

    return answer


def _failure(error: Exception, roots: Sequence[Path]) -> JsonRpcException:
    """A notification shows one line of the message, which a whole path would fill."""
    problem = as_profile_error(error).problem
    shown = replace(problem, path=problem.path and Path(relative(problem.path, roots)))
    message = printable(f"{str(shown).rstrip('.')}. {problem.remedy}")
    return JsonRpcException(message, LSPErrorCodes.RequestFailed.value, to_json(problem))


def optional(params: object, key: str, kind: type[Value]) -> Value | None:
    value = params.get(key) if isinstance(params, dict) else None
    if value is None or type(value) is kind:
        return value
    raise JsonRpcInvalidParams(f"`{key}` must be of type {kind.__name__}")


def required(params: object, key: str, kind: type[Value]) -> Value:
    if (value := optional(params, key, kind)) is None:
        raise JsonRpcInvalidParams(f"`{key}` is missing")
    return value


def strings(params: object, key: str) -> list[str] | None:
    values = optional(params, key, list)
    if values and not all(isinstance(value, str) for value in values):
        raise JsonRpcInvalidParams(f"`{key}` must be a list of strings")
    return values


def one_of(params: object, key: str, choices: Collection[str]) -> str:
    if (value := required(params, key, str)) not in choices:
        raise JsonRpcInvalidParams(f"`{key}` must be one of {', '.join(choices)}")
    return value


def document_uri(params: object) -> str:
    return required(required(params, "textDocument", dict), "uri", str)
