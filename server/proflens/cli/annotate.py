"""`proflens annotate`."""

from __future__ import annotations

import os
from pathlib import Path

from profcore.wire.text import read_source
from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.present.listing import listing


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "annotate",
        "Print a source file with its counts, samples and allocations.",
        ["src/pool.cpp", "src/pool.cpp --color always | less -R", "src/pool.cpp --json"],
    )
    parser.usage = "%(prog)s FILE [options]"
    parser.add_argument("file", metavar="FILE", help="a source file or a header")
    text = "print what hovering shows, under each line: exact counts, branches, callers"
    parser.add_argument("--details", action="store_true", help=text)
    parser.add_baseline_flag()
    parser.add_output_flags("print the report as JSON")
    arguments = parser.parse_args(argv)

    path = _find(arguments.file, arguments.root or [])
    source = read_source(path)
    report = parser.read(arguments, lambda snapshot: snapshot.measure(path).on(source))
    if arguments.json:
        print_json(report.to_json())
    else:
        print_lines(listing(report, source, terminal_for(arguments), hovers=arguments.details))
    return 0


def _find(name: str, roots: list[Path]) -> Path:
    """From the current folder, or else from a root."""
    places = [Path(name), *(root / name for root in roots)]
    return Path(os.path.abspath(next((place for place in places if os.path.exists(place)), name)))
