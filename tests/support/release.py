"""What a release promises. `python -m tests.support.release FOLDER` records it there."""

import dataclasses
import hashlib
import inspect
import io
import json
import re
import sys
import typing
from contextlib import redirect_stdout
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import profcore
import proflens
from profcore.problems import Code
from profcore.workspace.overview import Top
from profcore.workspace.settings import KEYS
from proflens import cli
from proflens.cli.merge_flags import MERGE
from proflens.cli.show_flags import SHOW
from proflens.lsp import commands, server, settings
from tests.support.tools import REPOSITORY

DOCUMENTS = (profcore.FileReport, profcore.Status, Top, profcore.Diff, profcore.Coverage)


def printed(*arguments):
    with redirect_stdout(io.StringIO()) as output:
        assert cli.main([str(argument) for argument in arguments]) == 0
    return output.getvalue()


def content_of(path):
    """A digest of every record of a stored profile, in LLVM's words."""
    flags = {
        "instr": "--instr --all-functions --counts --ic-targets --binary-ids",
        "heap": "--memory",
        "sample": "--sample",
    }
    kinds = profcore.read(path).info.kinds
    text = "".join(printed("show", path, *flags[kind].split()) for kind in kinds)
    return hashlib.sha256(text.encode()).hexdigest()


def stored_profiles(folder):
    return sorted(p for p in folder.iterdir() if p.suffix not in (".toml", ".json", ".txt"))


def problem_codes():
    modules = (
        import_module(module.name)
        for package in (profcore, proflens)
        for module in walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith("__main__")
    )
    values = (value for module in modules for value in vars(module).values())
    found = (vars(value).get("code") if inspect.isclass(value) else value for value in values)
    return {code.name for code in found if isinstance(code, Code)}


def interface():
    """One line for each name that a script or an editor may depend on."""
    extension = json.loads((REPOSITORY / "vscode-extension/package.json").read_text())
    sections = extension["contributes"]["configuration"]
    sections = sections if isinstance(sections, list) else [sections]
    groups = {
        "python": _python_names(),
        "flag": _flags(),
        "json": (key for document in DOCUMENTS for key in _keys(document)),
        "setting": [*KEYS, *settings.SWITCHES],
        "lsp": [*server.REQUESTS, *commands.COMMANDS],
        "problem": problem_codes(),
        "palette": (command["command"] for command in extension["contributes"]["commands"]),
        "vscode-setting": (key for section in sections for key in section["properties"]),
    }
    return sorted({f"{group} {name}" for group, names in groups.items() for name in names})


def _python_names():
    from profcore.heap.model import Context, Frame
    from profcore.instr.model import Record
    from profcore.sample.model import Function

    for name in profcore.__all__:
        yield from _signature(name, getattr(profcore, name))
    methods = {
        profcore.Workspace: ("choose", "configure", "refresh", "snapshot"),
        profcore.Snapshot: ("counts", "files", "report", "status", "status_with_accounts"),
        profcore.FileReport: ("to_json",),
        profcore.Status: ("to_json",),
        profcore.Diff: ("to_json",),
        profcore.Coverage: ("to_json",),
    }
    for owner, names in methods.items():
        for name in names:
            yield from _signature(f"{owner.__name__}.{name}", getattr(owner, name))
    for record in (Record, Context, Frame, Function):
        yield from (f"{record.__name__}.{field}" for field in record.__annotations__)


def _signature(name, value):
    yield name
    if callable(value) and value is not profcore.Snapshot:
        for position, parameter in enumerate(inspect.signature(value).parameters.values()):
            place = "*" if parameter.kind is parameter.KEYWORD_ONLY else position
            needed = " required" * (parameter.default is parameter.empty)
            yield f"{name}({place}: {parameter.name}{needed})"


def _flags():
    for command in cli.COMMANDS:
        names = re.findall(r"(?<![\w-])--?([a-z][\w-]*)", printed(command, "--help"))
        if table := {"merge": MERGE, "show": SHOW}.get(command):
            names = [n for flags in table.sections.values() for flag in flags for n in flag.names]
        yield from (f"{command} {name}" for name in names)


def _keys(kind, prefix=None):
    """The JSON keys that `to_json` can give, as dotted paths."""
    prefix = prefix or kind.__name__
    hints = typing.get_type_hints(kind)
    for field in dataclasses.fields(kind):
        mode, key = field.metadata.get("json"), re.sub(r"_(.)", lambda m: m[1].upper(), field.name)
        path = prefix if mode == "flatten" else f"{prefix}.{key}"
        if mode != "hidden":
            yield path
            for inner in _dataclasses_in(hints[field.name]):
                yield from _keys(inner, path) if inner is not kind else ()


def _dataclasses_in(hint):
    if dataclasses.is_dataclass(origin := typing.get_origin(hint) or hint):
        yield origin
    else:
        for argument in typing.get_args(hint):
            yield from _dataclasses_in(argument)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    contents = {path.name: content_of(path) for path in stored_profiles(folder)}
    (folder / "contents.json").write_text(json.dumps(contents, indent=0) + "\n")
    (folder / "interface.txt").write_text("\n".join(interface()) + "\n")
