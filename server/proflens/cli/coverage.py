"""`proflens coverage`."""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress
from fractions import Fraction

from profcore.compare.codes import NothingMeasured
from profcore.report.coverage import Coverage
from profcore.wire.steps import finish
from profcore.workspace import Snapshot
from profcore.workspace.coverage.covering import covering
from proflens.cli import FAILURE
from proflens.cli.messages import tell
from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.present.coverage import coverage_table, gate_message
from proflens.present.plain import printable


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "coverage",
        "Say how many lines, branches and functions ran, in each file and folder and in total.",
        ["--uncovered", "--exclude tests --fail-under 80", "--changed-since origin/main..."],
    )
    add = parser.add_argument
    add("--uncovered", action="store_true", help="also list the ranges of lines that never ran")
    text = "exit with 1 if under PERCENT of the lines ran"
    add("--fail-under", type=_percent, default=0, metavar="PERCENT", help=text)
    text = "count only the lines that differ from this git revision"
    add("--changed-since", metavar="REV", help=text)
    parser.add_output_flags("print the figures as JSON")
    arguments = parser.parse_args(argv)

    def measure(snapshot: Snapshot) -> Coverage:
        try:
            return finish(covering(snapshot, arguments.changed_since)).summary
        except NothingMeasured:
            for problem in snapshot.status.problems:
                tell(problem)
            raise

    coverage = parser.read(arguments, measure)
    if arguments.json:
        print_json(coverage.to_json())
    else:
        terminal = terminal_for(arguments)
        print_lines(coverage_table(coverage, terminal, uncovered=arguments.uncovered))
    if not coverage.total.lines.is_under(arguments.fail_under):
        return 0
    sys.stdout.flush()
    print(f"error: {gate_message(coverage.total.lines, arguments.fail_under)}", file=sys.stderr)
    return FAILURE


def _percent(text: str) -> Fraction:
    with suppress(ValueError):
        if 0 <= (percent := float(text.removesuffix("%"))) <= 100:
            return Fraction(str(percent))
    raise argparse.ArgumentTypeError(f"`{printable(text)}` is not a number from 0 to 100")
