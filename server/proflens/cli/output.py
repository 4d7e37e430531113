"""Where `show`, `overlap` and `order` write: the file that -o names, or standard output."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from profcore.wire.atomic import write_atomically
from profcore.wire.names import encode_name
from proflens.cli.llvm_flags import Command


def refuse_to_replace(command: Command, inputs: Iterable[str], output: str) -> None:
    for path in inputs:
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            command.refuse(f"the output would replace the profile {path}")


def write_lines(output: str, lines: Iterable[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    if output == "-":
        sys.stdout.write(text)
    else:
        write_atomically(Path(output), [encode_name(text)])
