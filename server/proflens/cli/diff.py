"""`proflens diff`."""

from __future__ import annotations

import argparse
import sys
from contextlib import suppress
from fractions import Fraction

from profcore.compare.figures import TOTAL_FIGURES
from profcore.processes import usable_cores
from profcore.wire.steps import finish
from profcore.workspace.baselines.comparing import diffing
from proflens.cli import FAILURE
from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.present.diffs import diff_markdown, diff_tables, gate_message
from proflens.present.plain import printable

_TOTALS = [figure.key for figure in TOTAL_FIGURES]


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "diff",
        "List the totals of two sides, and the functions, lines and allocations that changed most.",
        ["before", "old.afdo new.afdo --shares", "main --markdown --fail-above bytes=10"],
    )
    parser.usage = "%(prog)s BASE [NEW] [options]"
    add = parser.add_argument
    add("base", metavar="BASE", help="a saved name or file, a profile, or a folder of runs")
    add("new", nargs="?", metavar="NEW", help="likewise (default: the workspace as it is)")
    text = "rows in each list (default: 10, or 100 with --json)"
    add("-n", "--limit", type=int, metavar="N", help=text)
    text = "compare shares of the total, for runs of different length"
    add("--shares", action="store_true", help=text)
    text = f"exit with 1 if TOTAL grew by over PERCENT; may repeat. Totals: {', '.join(_TOTALS)}"
    add("--fail-above", action="append", default=[], type=_gate, metavar="TOTAL=PERCENT", help=text)
    add("--markdown", action="store_true", help="print a summary for a pull request")
    parser.add_output_flags("print the totals and the lists as JSON")
    arguments = parser.parse_intermixed_args(argv)
    if arguments.limit is not None and arguments.limit < 1:
        parser.error("--limit must be at least 1")
    if arguments.json and arguments.markdown:
        parser.error("choose one of --json and --markdown")

    limit = arguments.limit or (100 if arguments.json else 10)
    options = arguments.base, arguments.new, limit, arguments.shares, usable_cores()
    diff = parser.read(arguments, lambda snapshot: finish(diffing(snapshot, *options)))
    failures = [
        gate_message(diff.total(name), percent)
        for name, percent in arguments.fail_above
        if diff.grew_by_over(name, percent)
    ]
    terminal = terminal_for(arguments)
    if arguments.json:
        print_json(diff.to_json())
    elif arguments.markdown:
        print_lines(diff_markdown(diff, terminal.roots, failures))
    else:
        print_lines(diff_tables(diff, terminal))
    sys.stdout.flush()
    for failure in failures:
        print(f"error: {failure}", file=sys.stderr)
    return FAILURE if failures else 0


def _gate(text: str) -> tuple[str, Fraction]:
    name, _, percent = text.partition("=")
    with suppress(ValueError, OverflowError):
        if name in _TOTALS:
            return name, Fraction(str(float(percent.removesuffix("%"))))
    raise argparse.ArgumentTypeError(
        f"`{printable(text)}` is not TOTAL=PERCENT, where TOTAL is one of {', '.join(_TOTALS)}"
    )
