"""The commands that save a baseline and compare with one, and their code actions."""

from __future__ import annotations

from lsprotocol import types as lsp

from profcore.report.serialize import to_json
from profcore.workspace.baselines.naming import saved_path
from proflens.lsp.rpc import Json, optional, required
from proflens.lsp.session import Session
from proflens.present.choices import baselines
from proflens.present.numbers import counted
from proflens.present.plain import printable, relative

SAVE = "proflens.server.saveBaseline"
COMPARE = "proflens.server.compare"
STOP = "proflens.server.stopComparing"
ACTION_KIND = "source.proflens.compare"

_MOST_OFFERED = 3


async def save(session: Session, argument: object, _: object) -> Json | None:
    """Without an output, as from a code action, it asks before replacing and shows the outcome."""
    from profcore.workspace.baselines.saving import saving
    from proflens.present.diffs import saved_message

    named = optional(argument, "output", str)
    output = session.resolve(str(saved_path(named or "before")))
    if not named and output.exists() and not await session.may_replace(output):
        return None
    await session.ready()
    saved = await session.worker.call(saving, output)
    message = saved_message(saved, relative(output, session.roots))
    if saved.problems:
        message += f" It has {counted(len(saved.problems), 'problem')}."
    if not named:
        shown = lsp.ShowMessageParams(type=lsp.MessageType.Info, message=message)
        session.connection.window_show_message(shown)
    return {"output": str(output), "message": message, "problems": to_json(saved.problems)}


async def compare(session: Session, argument: object, _: object) -> Json:
    from profcore.workspace.baselines.comparing import check_baseline

    baseline = required(argument, "baseline", str)
    await session.ready()
    await session.worker.call(check_baseline, baseline)
    session.compare_with(baseline)
    return (await session.ready()).to_json()


async def stop(session: Session, _: object, __: object) -> Json:
    session.compare_with("")
    return (await session.ready()).to_json()


def actions(session: Session) -> list[lsp.Command]:
    status = session.status
    commands = [lsp.Command(title="Proflens: stop comparing", command=STOP)] * bool(status.baseline)
    if any(each.active and each.binaries for each in status.sets):
        commands += [
            lsp.Command(
                title=printable(f"Proflens: compare with {offer['label']}"),
                command=COMPARE,
                arguments=[{"baseline": offer["baseline"]}],
            )
            for offer in baselines(status, session.roots)[:_MOST_OFFERED]
            if offer["baseline"] != status.baseline
        ]
        commands.append(lsp.Command(title="Proflens: save baseline", command=SAVE))
    return commands
