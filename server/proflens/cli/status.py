"""`proflens status`."""

from __future__ import annotations

from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.present.tables import status_tables


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "status",
        "List the profiles and binaries found, how they were paired, and what was skipped.",
        ["", "--root ~/src/app --exclude third_party --json"],
    )
    parser.add_argument(
        "--no-account",
        action="store_true",
        help="do not work out how much of each set is placed, which reads the whole program",
    )
    parser.add_baseline_flag()
    parser.add_output_flags("print the status as JSON")
    arguments = parser.parse_args(argv)
    status = parser.read(
        arguments,
        lambda snapshot: (
            snapshot.status if arguments.no_account else snapshot.status_with_accounts()
        ),
    )
    if arguments.json:
        print_json(status.to_json())
    else:
        print_lines(status_tables(status, terminal_for(arguments)))
    return 0
