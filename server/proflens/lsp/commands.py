"""The `proflens.server.*` commands."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

from lsprotocol import types as lsp
from pygls.exceptions import JsonRpcInvalidParams

from profcore.errors import ProfileError
from profcore.merging.inputs import WeightedInput
from profcore.report.serialize import to_json
from profcore.workspace import Snapshot
from profcore.workspace.baselines.naming import no_set_of
from profcore.workspace.codes import NO_PROFILE
from proflens import exporters
from proflens.lsp import baselines, chosen
from proflens.lsp.progress import progress_bar
from proflens.lsp.rpc import Json, one_of, optional, required, strings
from proflens.lsp.session import Session
from proflens.present.choices import all_runs, current_runs, folder_for, runs_left_out
from proflens.present.kinds import KIND_WORDS
from proflens.present.numbers import counted
from proflens.present.plain import printable, relative
from proflens.worker.merging import MergeOrder, merge_apart

MERGE_ALL_RUNS = "proflens.server.mergeAllRuns"
MERGE_ACTION = "source.proflens.mergeAllRuns"

Token = lsp.ProgressToken | None


class NoRuns(ProfileError):
    code = NO_PROFILE


async def execute(session: Session, params: lsp.ExecuteCommandParams) -> object:
    if params.command not in COMMANDS:
        raise JsonRpcInvalidParams(f"there is no command `{params.command}`")
    argument = next(iter(params.arguments or ()), None)
    return await COMMANDS[params.command](session, argument, params.work_done_token)


async def code_actions(session: Session, params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    """Not for a request of all `source` actions, which editors make on saving."""
    merge = lsp.Command(title="Proflens: merge all runs", command=MERGE_ALL_RUNS)
    offers = {
        MERGE_ACTION: [merge] if current_runs(session.status) else [],
        baselines.ACTION_KIND: baselines.actions(session),
    }
    return [
        lsp.CodeAction(title=command.title, kind=kind, command=command)
        for kind, commands in offers.items()
        if kind in (params.context.only or offers)
        for command in commands
    ]


async def merge(session: Session, argument: object, token: Token) -> Json:
    inputs = [_weighted(session, entry) for entry in required(argument, "inputs", list)]
    if not inputs:
        raise JsonRpcInvalidParams("`inputs` is empty")
    output = session.resolve(required(argument, "output", str))
    return await _merge(session, inputs, output, optional(argument, "format", str), token)


def _weighted(session: Session, entry: object) -> WeightedInput:
    path, weight = required(entry, "path", str), optional(entry, "weight", int)
    try:
        return WeightedInput(session.resolve(path), 1 if weight is None else weight)
    except ValueError as error:
        raise JsonRpcInvalidParams(str(error)) from None


async def merge_all_runs(session: Session, argument: object, token: Token) -> Json | None:
    runs = all_runs(status := await session.ready())
    inputs, left_out = list(map(WeightedInput, runs)), runs_left_out(status)
    if not inputs:
        raise NoRuns("there are no raw runs of the current builds to merge")
    if named := optional(argument, "output", str):
        return await _merge(session, inputs, session.resolve(named), None, token, left_out)
    output = folder_for(runs, session.roots) / "merged.profdata"
    if output.exists() and not await session.may_replace(output):
        return None
    result = await _merge(session, inputs, output, None, token, left_out)
    told = [result["message"], *(printable(p["message"]) for p in result["problems"][:1])]
    kind = lsp.MessageType.Warning if result["problems"] or left_out else lsp.MessageType.Info
    session.connection.window_show_message(lsp.ShowMessageParams(type=kind, message=" ".join(told)))
    return result


async def _merge(
    session: Session,
    inputs: Sequence[WeightedInput],
    output: Path,
    form: str | None,
    token: Token,
    remark: str = "",
) -> Json:
    # The `binaries` setting may name some that a search of the roots would not find.
    binaries = {path for each in session.status.sets for path in each.binaries}
    folders = {path.parent for path in binaries if not any(map(path.is_relative_to, session.roots))}
    order = MergeOrder(inputs, output, form, (*session.roots, *sorted(folders)))
    async with progress_bar(session, token, "Merging profiles") as advance:
        merged = await merge_apart(order, advance)
    session.worker.poll()
    return {
        "output": str(output),
        "inputs": merged.inputs,
        "message": f"Merged {counted(merged.inputs, 'profile')} into {_shown(session, output)}"
        + f"{_with_problems(len(merged.problems))} {remark}".rstrip(),
        "problems": to_json(merged.problems),
    }


async def export(session: Session, argument: object, _: Token) -> Json:
    form = one_of(argument, "format", exporters.FORMATS)
    given, choices = optional(argument, "kind", str), exporters.kind_choices(form)
    kind = one_of(argument, "kind", choices) if given and choices else None
    output = session.resolve(required(argument, "output", str))
    await session.ready()
    problems = await session.worker.call(exporters.export_to, form, kind, output)
    message = f"Wrote {_shown(session, output)}{_with_problems(problems)}"
    return {"output": str(output), "message": message}


async def choose_sets(session: Session, argument: object, _: Token) -> Json:
    known = {each.id for each in (await session.ready()).sets}.union(map(no_set_of, KIND_WORDS))
    ids = strings(argument, "ids") or []
    for unknown in set(ids) - known:
        raise JsonRpcInvalidParams(printable(f"there is no set `{unknown}`"))
    return await _choose(session, ids)


async def show_set(session: Session, argument: object, _: Token) -> Json:
    """In place of its rivals. Other programs' sets stay, and so does the choice of other kinds."""
    kinds: dict[str, str] = {each.id: each.kind for each in (await session.ready()).sets}
    set_id = required(argument, "id", str)
    if set_id not in kinds:
        raise JsonRpcInvalidParams(printable(f"there is no set `{set_id}`"))
    kinds |= {no_set_of(kind): kind for kind in KIND_WORDS}
    others = [
        i for i in session.worker.setup.chosen or () if kinds.get(i) not in (None, kinds[set_id])
    ]
    beside = await session.worker.call(Snapshot.shown_beside, set_id)
    return await _choose(session, [set_id, *beside, *others])


async def _choose(session: Session, ids: Sequence[str]) -> Json:
    chosen.remember(session.roots, tuple(ids) or None)
    session.configure(chosen=tuple(ids) or None)
    return (await session.ready()).to_json()


async def choose_event(session: Session, argument: object, _: Token) -> Json:
    session.show_event(optional(argument, "name", str))
    return (await session.ready()).to_json()


async def rescan(session: Session, _: object, __: Token) -> Json:
    session.worker.poll(rescan=True)
    session.configure()  # Its answer follows the rescan, and it revives a worker that gave up.
    return (await session.ready()).to_json()


def _shown(session: Session, path: Path) -> str:
    return printable(relative(path, session.roots))


def _with_problems(count: int) -> str:
    return f", with {counted(count, 'problem')}." if count else "."


COMMANDS: dict[str, Callable[[Session, object, Token], Awaitable[object]]] = {
    "proflens.server.merge": merge,
    MERGE_ALL_RUNS: merge_all_runs,
    "proflens.server.export": export,
    "proflens.server.chooseSets": choose_sets,
    "proflens.server.showSet": show_set,
    "proflens.server.chooseEvent": choose_event,
    "proflens.server.rescan": rescan,
    baselines.SAVE: baselines.save,
    baselines.COMPARE: baselines.compare,
    baselines.STOP: baselines.stop,
}
