"""`proflens top`."""

from __future__ import annotations

from dataclasses import replace

from profcore.report.serialize import to_json
from profcore.wire.steps import finish
from profcore.workspace import Snapshot
from proflens.cli.workspace_flags import WorkspaceParser, print_json, print_lines, terminal_for
from proflens.present import lists
from proflens.present.lists import TOPICS
from proflens.present.ranks import ranks
from proflens.present.tables import top_tables
from proflens.ranking import Ranking, rank

_MOST_PROBLEMS = 10


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "top",
        "List where the time and the memory go: functions, lines, loops, branches and allocations.",
        ["", "--list shortLived -n 30", "-n 50 --cold-lifetime 5 --json"],
    )
    text = "rows in each list (default: 10)"
    parser.add_argument("-n", "--limit", type=int, default=10, metavar="N", help=text)
    keys = [topic.key for topic in TOPICS.values()]
    text = f"print only this list; may be repeated: {', '.join(keys)}"
    parser.add_argument("--list", action="append", choices=keys, metavar="NAME", help=text)
    parser.add_baseline_flag()
    parser.add_output_flags("print the lists as JSON")
    arguments = parser.parse_args(argv)
    if arguments.limit < 1:
        parser.error("--limit must be at least 1")

    ranking = parser.read(arguments, lambda s: _with_accounts(s, arguments.limit, arguments.json))
    status, terminal, wanted = ranking.status, terminal_for(arguments), arguments.list
    topics = {
        name: topic
        for name, topic in TOPICS.items()
        if (topic.key in wanted if wanted else lists.has_profiles_for(topic, status))
    }
    rows = ranks(ranking.top, ranking.texts, topics)
    notes = {
        name: lists.note(topic, status, ranking.gaps, has_rows=bool(rows[name]))
        for name, topic in topics.items()
    }
    heading = lists.heading(topics.values(), status, ranking.kinds_to_account_for, terminal.roots)
    if arguments.json:
        print_json(
            {
                **{
                    key: rows
                    for key, rows in ranking.top.to_json().items()
                    if key in (wanted or keys)
                },
                "shown": {"text": heading, "sets": to_json([s for s in status.sets if s.active])},
                "notes": {TOPICS[name].key: note for name, note in notes.items() if note},
                "problems": to_json(ranking.problems),
            }
        )
        return 0
    lines = [f"Showing {heading}" if heading else "No counts, samples or allocations to list.", ""]
    lines += top_tables(rows, notes, terminal)
    lines += terminal.problems(ranking.problems[:_MOST_PROBLEMS])
    if (rest := len(ranking.problems) - _MOST_PROBLEMS) > 0:
        lines[-1] = f"  and {rest:,} more, which --json lists"
    print_lines(lines)
    return 0


def _with_accounts(snapshot: Snapshot, limit: int, detailed: bool) -> Ranking:
    ranking = finish(rank(snapshot, limit, detailed))
    if kinds := ranking.kinds_to_account_for:
        return replace(ranking, status=snapshot.status_with_accounts(kinds))
    return ranking
