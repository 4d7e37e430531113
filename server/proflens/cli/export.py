"""`proflens export`."""

from __future__ import annotations

import sys
from pathlib import Path

from profcore.workspace import Snapshot
from proflens.cli.messages import tell
from proflens.cli.workspace_flags import WorkspaceParser
from proflens.exporters import FORMATS, NothingToExport, export, kind_choices, write_export
from proflens.jobs import finish


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "export",
        "Write line counts as lcov, or stacks in the folded form that flame graph tools read.",
        [
            "--format lcov -o coverage.info",
            "--format folded --kind heap | flamegraph.pl > heap.svg",
        ],
    )
    parser.usage = f"%(prog)s --format {{{','.join(FORMATS)}}} [options]"
    parser.add_argument("--format", choices=FORMATS, required=True)
    text = "whose stacks to fold (default: samples if there are any, else allocated bytes)"
    parser.add_argument("--kind", choices=kind_choices("folded"), help=text)
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="(default: -)")
    arguments = parser.parse_args(argv)
    if arguments.kind and not kind_choices(arguments.format):
        parser.error("--kind goes with --format folded")

    def write(snapshot: Snapshot) -> None:
        try:
            exported = finish(export(snapshot, arguments.format, arguments.kind))
        except NothingToExport:
            for problem in snapshot.status.problems:
                tell(problem)
            raise
        for problem in exported.problems:
            tell(problem)
        if arguments.output == "-":
            sys.stdout.buffer.write(exported.data)
        else:
            write_export(snapshot, exported, Path(arguments.output))

    parser.read(arguments, write)
    return 0
