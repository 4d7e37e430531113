"""`proflens save`."""

from __future__ import annotations

from profcore.processes import usable_cores
from profcore.wire.steps import finish
from profcore.workspace.baselines.naming import saved_path
from profcore.workspace.baselines.saving import saving
from proflens.cli.messages import tell
from proflens.cli.workspace_flags import WorkspaceParser
from proflens.present.diffs import saved_message


def run(argv: list[str]) -> int:
    parser = WorkspaceParser(
        "save",
        "Write the figures to NAME.proflens, with the source text that they belong to.",
        ["before", "artifacts/main.proflens"],
    )
    parser.usage = "%(prog)s NAME [options]"
    parser.add_argument("name", metavar="NAME", help="a name, or a path that ends in .proflens")
    text = "keep conditions' text and each instantiation's counts even for a large program"
    parser.add_argument("--details", action="store_true", help=text)
    arguments = parser.parse_args(argv)
    if (output := saved_path(arguments.name)).name == ".proflens":
        parser.error("NAME is empty, or is a folder")

    saved = parser.read(
        arguments,
        lambda snapshot: finish(saving(snapshot, output, arguments.details, usable_cores())),
    )
    for problem in saved.problems:
        tell(problem)
    print(saved_message(saved, str(output)))
    return 0
