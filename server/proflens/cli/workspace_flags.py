"""The flags of the commands that read a workspace, and how those commands print."""

from __future__ import annotations

import argparse
import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from profcore.errors import FileChanged
from profcore.workspace import Snapshot, Workspace
from profcore.workspace.baselines.naming import no_set_of, saved_path
from profcore.workspace.settings import KEYS
from proflens.cli.project_root import default_workspace
from proflens.present.kinds import KIND_WORDS
from proflens.present.plain import printable
from proflens.present.terminal import Terminal

Result = TypeVar("Result")

_ATTEMPTS = 4  # While a build or a run keeps rewriting the inputs.
_GLOBS = {
    "profiles": "read these profiles, in preference to the others",
    "binaries": "look for binaries here too",
    "exclude": "leave out these profiles, binaries, sources and folders",
}
_AMOUNTS = {
    "cold-lifetime": ("SECONDS", "a cold block lives at least this long (default: 200)"),
    "cold-density": ("N", "and has fewer accesses per byte per second (default: 0.05)"),
    "hot-density": ("N", "a hot block has more accesses per byte per second (default: 1000)"),
}


class WorkspaceParser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, examples: list[str]) -> None:
        super().__init__(
            f"proflens {command}",
            usage="%(prog)s [options]",
            description=description,
            epilog="examples:\n"
            + "\n".join(f"  proflens {command} {e}".rstrip() for e in examples),
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        about = "The first six may be repeated. Paths start at --root, if it is given."
        add = self.add_argument_group("workspace, as in proflens.toml", about).add_argument
        text = "(default: the current folder, or the project above it if that shows nothing)"
        add("--root", action="append", type=_folder, metavar="DIR", help=text)
        add("--set", action="append", metavar="ID", help="show this set; `status` lists them")
        for key, text in _GLOBS.items():
            add(f"--{key}", action="append", dest=key, metavar="GLOB", help=text)
        text = "sources recorded under OLD are under NEW"
        add(
            "--path-map", action="append", dest="path-map", type=_pair, metavar="OLD=NEW", help=text
        )
        add("--event", metavar="NAME", help="show this event of perf's (default: the first)")
        add("--remap", type=os.path.abspath, metavar="FILE", help="LLVM's rules for renamed names")
        text = "the git revision that the profiled build came from"
        add("--profile-revision", dest="profile-revision", metavar="REV", help=text)
        for key, (metavar, text) in _AMOUNTS.items():
            add(f"--{key}", dest=key, type=_amount, metavar=metavar, help=text)

    def add_baseline_flag(self) -> None:
        text = "show changes from a saved name or file, a profile, or a folder of runs"
        self.add_argument("--baseline", type=_baseline, metavar="BASE", help=text)

    def add_output_flags(self, json_help: str) -> None:
        self.add_argument("--json", action="store_true", help=json_help)
        choices = ("auto", "always", "never")
        text = "auto colours a terminal, unless NO_COLOR is set"
        self.add_argument("--color", choices=choices, default="auto", metavar="WHEN", help=text)

    def read(self, arguments: argparse.Namespace, job: Callable[[Snapshot], Result]) -> Result:
        """Run `job` on the workspace that the flags describe."""
        overrides = {key: value for key in KEYS if (value := vars(arguments).get(key)) is not None}
        if "path-map" in overrides:
            overrides["path-map"] = dict(overrides["path-map"])
        if arguments.root:
            workspace = Workspace(arguments.root, overrides)
            workspace.choose(arguments.set)
        else:
            root, workspace = default_workspace(overrides, arguments.set)
            arguments.root = [root]  # Paths are printed from there.
        for _ in range(_ATTEMPTS - 1):
            try:
                self._check_sets(arguments.set, workspace.snapshot)
                return job(workspace.snapshot)
            except FileChanged:
                workspace.refresh()
        return job(workspace.snapshot)

    def _check_sets(self, chosen: list[str] | None, snapshot: Snapshot) -> None:
        for set_id in chosen or ():
            known = [each.id for each in snapshot.status.sets]
            if set_id not in (*known, *map(no_set_of, KIND_WORDS)):
                sets = ", ".join(known) or "none"
                self.error(printable(f"there is no set `{set_id}`; the sets are: {sets}"))


def terminal_for(arguments: argparse.Namespace) -> Terminal:
    suitable = sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    automatic = suitable and not os.environ.get("NO_COLOR")
    colour = {"auto": automatic, "always": True, "never": False}[arguments.color]
    return Terminal(colour, arguments.root)


def print_lines(lines: Iterable[str]) -> None:
    print("\n".join(lines).rstrip("\n"))


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2 if sys.stdout.isatty() else None))


def _folder(text: str) -> Path:
    if not os.path.isdir(text):
        raise argparse.ArgumentTypeError(f"`{printable(text)}` is not a folder")
    return Path(os.path.realpath(text))


def _baseline(text: str) -> str:
    """The setting starts at the root, but a flag may also start at the current folder."""
    is_here = text and (os.path.exists(text) or os.path.exists(saved_path(text)))
    return os.path.abspath(text) if is_here else text


def _pair(text: str) -> tuple[str, str]:
    old, _, new = text.partition("=")
    if not (old and new):
        raise argparse.ArgumentTypeError(f"`{printable(text)}` is not OLD=NEW")
    return old, new


def _amount(text: str) -> float:
    with suppress(ValueError):
        if 0 <= (amount := float(text)) < math.inf:
            return amount
    raise argparse.ArgumentTypeError(f"`{printable(text)}` is not a number from 0 up")
