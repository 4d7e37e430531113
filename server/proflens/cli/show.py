"""`proflens show`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

from profcore.errors import IncompatibleProfiles, with_error_path
from profcore.kinds import KINDS
from profcore.kinds.formats import KindName
from profcore.kinds.read import Profile, read
from profcore.wire.atomic import write_atomically
from profcore.wire.bulk import collector_paused
from profcore.wire.names import encode_name
from proflens.cli.llvm_flags import options_from
from proflens.cli.messages import tell, without_settings
from proflens.cli.output import refuse_to_replace
from proflens.cli.show_flags import SHOW
from proflens.present.kinds import KIND_WORDS
from proflens.present.plain import printable


def run(argv: list[str]) -> int:
    given, operands = SHOW.parse(argv)
    if len(operands) != 1:
        SHOW.refuse(f"give one profile, not {len(operands)}")
    path, output = Path(operands[0]), given.get("output", "-")
    refuse_to_replace(SHOW, operands, output)
    if given.get("json"):
        given["show_format"] = "json"

    with collector_paused(), with_error_path(path):
        profile = read(path, given.get("binaries", ()), search_roots=["."])
        kind = given.get("kind", profile.info.kinds[0])
        text = _show(profile, kind, given)
        if output != "-":
            write_atomically(Path(output), map(encode_name, text))
        else:
            sys.stdout.writelines(map(_harmless, text) if sys.stdout.isatty() else text)
        of_heap = profile.heap.problems() if profile.heap and kind == "heap" else ()
        for problem in (*profile.problems, *of_heap):
            tell(without_settings(problem))
    return 0


def _show(profile: Profile, kind: KindName, given: dict[str, Any]) -> Iterator[str]:
    if kind not in profile.info.kinds:
        raise IncompatibleProfiles(
            f"holds {KINDS[profile.info.kinds[0]].noun}, not {KINDS[kind].noun}",
            remedy="Leave out --instr, --memory and --sample: the file's bytes tell its kind.",
        )
    if (format := given.get("show_format", "text")) not in KIND_WORDS[kind].show_formats:
        SHOW.refuse(f"--show-format: {KINDS[kind].noun} cannot be shown as {format}")
    # Each kind's module has `show`, and a `ShowOptions` whose fields are named like the flags.
    module = import_module(f"proflens.present.show.{kind}")
    yield from module.show(profile.part(kind), options_from(module.ShowOptions, given))


def _harmless(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))
