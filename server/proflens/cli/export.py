"""`proflens export`."""

from __future__ import annotations

import sys
from pathlib import Path

from profcore.processes import usable_cores
from profcore.wire.steps import finish
from profcore.workspace import Snapshot
from proflens.cli.messages import tell
from proflens.cli.workspace_flags import WorkspaceParser
from proflens.exporters import FORMATS, NothingToExport, Options, export, kind_choices, write_export


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "export",
        "Write a report for a browser, coverage for CI, or stacks for flame graph tools.",
        [
            "--format html -o report.html",
            "--format cobertura -o coverage.xml",
            "--format lcov --relative --markers -o coverage.info",
            "--format folded --kind heap | flamegraph.pl > heap.svg",
        ],
    )
    parser.usage = f"%(prog)s --format {{{','.join(FORMATS)}}} [options]"
    parser.add_argument("--format", choices=FORMATS, required=True)
    text = "whose stacks to fold (default: samples if there are any, else allocated bytes)"
    parser.add_argument("--kind", choices=kind_choices("folded"), help=text)
    text = "for lcov: write paths relative to the root"
    parser.add_argument("--relative", action="store_true", help=text)
    text = "for lcov: leave out what LCOV_EXCL and GCOVR_EXCL comments mark"
    parser.add_argument("--markers", action="store_true", help=text)
    text = "for lcov: 2 is the stricter form that genhtml 2 wants (default: 1)"
    parser.add_argument("--lcov-version", type=int, choices=(1, 2), default=1, help=text)
    parser.add_baseline_flag()
    parser.add_argument("-o", "--output", default="-", metavar="FILE", help="(default: -)")
    arguments = parser.parse_args(argv)
    if arguments.kind and not kind_choices(arguments.format):
        parser.error("--kind goes with --format folded")
    if (arguments.relative or arguments.markers) and arguments.format == "folded":
        parser.error("--relative and --markers go with --format lcov")
    if arguments.lcov_version > 1 and arguments.format != "lcov":
        parser.error("--lcov-version goes with --format lcov")
    if arguments.baseline and arguments.format != "html":
        parser.error("--baseline goes with --format html")
    options = Options(
        arguments.kind,
        arguments.relative,
        arguments.markers,
        arguments.lcov_version,
        usable_cores(),
    )

    def write(snapshot: Snapshot) -> None:
        try:
            exported = finish(export(snapshot, arguments.format, options))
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
