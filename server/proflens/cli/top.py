"""`proflens top`."""

from __future__ import annotations

from profcore.report.serialize import to_json
from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.jobs import finish, rank
from proflens.present.ranks import ranks
from proflens.present.tables import top_tables

_MOST_PROBLEMS = 10


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "top",
        "List the hottest functions, lines, calls and loops, and the largest cold allocations.",
        ["", "-n 50 --cold-lifetime 5 --json"],
    )
    text = "rows in each list (default: 10)"
    parser.add_argument("-n", "--limit", type=int, default=10, metavar="N", help=text)
    parser.add_baseline_flag()
    parser.add_output_flags("print the lists as JSON")
    arguments = parser.parse_args(argv)
    if arguments.limit < 1:
        parser.error("--limit must be at least 1")

    ranking = parser.read(
        arguments, lambda snapshot: finish(rank(snapshot, arguments.limit, arguments.json))
    )
    if arguments.json:
        more = {
            "loops": to_json(ranking.loops),
            "calls": to_json(ranking.calls),
            "problems": to_json(ranking.problems),
        }
        print_json({**ranking.top.to_json(), **more})
        return 0
    terminal = terminal_for(arguments)
    lists = ranks(ranking.top, ranking.loops, ranking.texts, ranking.calls)
    lines = list(top_tables(lists, ranking.status, terminal))
    lines = lines or ["No counts, samples or cold allocations to list.", ""]
    lines += terminal.problems(ranking.problems[:_MOST_PROBLEMS])
    if (rest := len(ranking.problems) - _MOST_PROBLEMS) > 0:
        lines[-1] = f"  and {rest:,} more, which --json lists"
    print_lines(lines)
    return 0
