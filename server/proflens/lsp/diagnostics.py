"""Problems that have a file, as diagnostics."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from profcore.problems import Problem
from profcore.report.model import FileReport
from profcore.workspace.codes import OLDER_BUILD
from proflens.lsp.documents import Buffer
from proflens.lsp.links import Links
from proflens.present.plain import explained, printable

_MOST_FILES = 100  # A killed fleet leaves thousands of empty profiles. The status has them all.


class Diagnostics:
    """Sends only what has changed, and clears what has gone."""

    def __init__(self, connection: LanguageServer, links: Links) -> None:
        self._links = links
        self._connection = connection
        self._sent: dict[str, list[lsp.Diagnostic]] = {}

    def publish(
        self,
        workspace: Sequence[Problem],
        documents: Mapping[str, tuple[Path, Buffer, FileReport]],
    ) -> None:
        by_file: defaultdict[Path, list[Problem]] = defaultdict(list)
        for problem in workspace:
            if problem.path:
                by_file[problem.path].append(problem)
        # A report repeats the workspace's problems. Only doubt of its own numbers shows twice.
        elsewhere = {problem for problem in workspace if problem.code != OLDER_BUILD.name}
        wanted = {}
        for uri, (path, buffer, report) in documents.items():
            repeated = elsewhere if report.lines or report.functions else set(workspace)
            problems = [problem for problem in report.problems if problem not in repeated]
            unique = dict.fromkeys([*problems, *by_file.pop(path, ())])
            wanted[uri] = [self._diagnostic(problem, path, buffer.lines) for problem in unique]
        for path in islice((path for path in by_file if os.path.isfile(path)), _MOST_FILES):
            wanted[self._links.path(path).as_uri()] = [
                self._diagnostic(p, path, ()) for p in by_file[path]
            ]
        for uri in wanted.keys() | self._sent.keys():
            if (diagnostics := wanted.get(uri, [])) != self._sent.get(uri, []):
                params = lsp.PublishDiagnosticsParams(uri=uri, diagnostics=diagnostics)
                self._connection.text_document_publish_diagnostics(params)
        self._sent = wanted

    def _diagnostic(self, problem: Problem, path: Path, lines: Sequence[str]) -> lsp.Diagnostic:
        here = problem.path in (None, path)
        line = problem.line - 1 if here and problem.line else 0
        text = lines[line] if problem.line and here and line < len(lines) else ""
        units = self._connection.workspace.position_codec.client_num_units
        start = lsp.Position(line=line, character=units(text[: len(text) - len(text.lstrip())]))
        # A remark on a whole source file is no fault of its first line.
        remark = lines and not (here and problem.line)
        return lsp.Diagnostic(
            range=lsp.Range(start=start, end=lsp.Position(line=line, character=units(text))),
            message=("" if here else printable(f"{problem.path}: ")) + explained(problem),
            severity=lsp.DiagnosticSeverity.Information
            if remark
            else lsp.DiagnosticSeverity.Warning,
            code=problem.code,
            source="proflens",
        )
