"""`proflens annotate`."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from profcore.problems import listed
from profcore.report.model import FileReport
from profcore.source.names import outline
from profcore.source.syntax import Source
from profcore.wire.text import read_source
from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.present import excerpts
from proflens.present.listing import listing
from proflens.present.plain import printable


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "annotate",
        "Print a source file with its counts, samples and allocations.",
        [
            "src/pool.cpp",
            "src/pool.cpp --function grow --hot",
            "src/pool.cpp --color always | less -R",
            "src/pool.cpp --json",
        ],
    )
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help="a source file or a header")
    text = "print what hovering shows, under each line: exact counts, branches, callers"
    parser.add_argument("--details", action="store_true", help=text)
    about = "With --function, the other two look only in it."
    add = parser.add_argument_group("print only some lines", about).add_argument
    add("--function", action="append", metavar="NAME", help="such as grow or Pool::grow")
    add("--hot", action="store_true", help="the file's hottest lines")
    add("--uncovered", action="store_true", help="lines of which some or all never ran")
    text = "lines around those of --hot and --uncovered (default: 2)"
    add("-C", "--context", type=int, default=2, metavar="N", help=text)
    parser.add_baseline_flag()
    parser.add_output_flags("print the report as JSON")
    arguments = parser.parse_args(argv)
    if arguments.context < 0:
        parser.error("--context must be at least 0")

    path = _find(arguments.file, arguments.root or [])
    source = read_source(path)
    report = parser.read(arguments, lambda snapshot: snapshot.measure(path).on(source))
    wanted = None
    if arguments.function or arguments.hot or arguments.uncovered:
        wanted = _wanted_lines(parser, arguments, report, source)
    if arguments.json:
        print_json((report if wanted is None else excerpts.only(report, wanted)).to_json())
    else:
        terminal = terminal_for(arguments)
        print_lines(listing(report, source, terminal, hovers=arguments.details, only=wanted))
    return 0


def _wanted_lines(
    parser: WorkspaceParser, arguments: argparse.Namespace, report: FileReport, text: str
) -> set[int]:
    inside: set[int] = set()
    for name in arguments.function or ():
        if not (functions := excerpts.functions_named(report, name)):
            known = listed([*dict.fromkeys(outline(f.name) for f in report.functions)], 10)
            parser.error(
                printable(f"no function `{name}` has numbers here; these do: {known or 'none'}")
            )
        inside |= excerpts.lines_of(functions, Source(report.path, text))
    if not (arguments.hot or arguments.uncovered):
        return inside
    # A function's hottest lines need not be the file's.
    report = excerpts.only(report, inside) if inside else report
    found = excerpts.hot_lines(report) if arguments.hot else set()
    found.update(excerpts.uncovered_lines(report) if arguments.uncovered else ())
    context = 0 if arguments.json else min(arguments.context, len(text))
    return {near for line in found for near in range(line - context, line + context + 1)}


def _find(name: str, roots: list[Path]) -> Path:
    """From the current folder, or else from a root."""
    places = [Path(name), *(root / name for root in roots)]
    return Path(os.path.abspath(next((place for place in places if os.path.exists(place)), name)))
