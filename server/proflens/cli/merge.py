"""`proflens merge`."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import profcore
from profcore.errors import MalformedFile, UnreadableFile
from profcore.kinds.codes import WrongOption
from profcore.kinds.options import MergeOptions
from profcore.merging.inputs import WeightedInput, files_of, lines_of, listed_inputs
from profcore.merging.run import merge_files
from proflens.cli.llvm_flags import options_from
from proflens.cli.merge_flags import MERGE
from proflens.cli.messages import tell, without_settings
from proflens.cli.progress import progress_bar


def run(argv: list[str]) -> int:
    given, operands = MERGE.parse(argv)
    inputs = [*map(WeightedInput, operands), *given.get("weighted_input", ())]
    if not inputs and "input_files" not in given:
        MERGE.refuse("no input was given")
    for name in given.get("input_files", ()):
        inputs += listed_inputs(Path(name), _contents(name))
    if given.get("dump_input_file_list"):
        sys.stdout.writelines(f"{weight},{path}\n" for path, weight, _ in files_of(inputs))
        return 0

    name = given.get("output", "-")
    if name == "-" and given.get("format") != "text" and sys.stdout.isatty():
        MERGE.refuse("a binary profile is no use on a terminal: give -o FILE, or --text")
    output = sys.stdout.buffer if name == "-" else Path(name)
    try:
        with _tidy_termination(), progress_bar("Merging") as progress:
            result = merge_files(inputs, output, _options(given), progress)
    except WrongOption as error:
        MERGE.refuse(str(error))
    for problem in result.problems:
        tell(without_settings(problem))
    return 0


@contextmanager
def _tidy_termination() -> Iterator[None]:
    """Unwind on SIGTERM as on Ctrl-C, so that no draft of the output stays behind."""
    previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _options(given: dict[str, Any]) -> MergeOptions:
    if name := given.get("remapping_file"):
        given["renames"] = dict(_renames(name))
    if name := given.get("prof_sym_list"):
        given["symbols"] = frozenset(line for _, line in lines_of(Path(name), _contents(name)))
    given["search_roots"] = [".", *given.get("search_roots", ())]
    given["instr"] = options_from(profcore.InstrOptions, given)
    if _uses("heap data", given):
        given["heap"] = options_from(profcore.HeapOptions, given)
    if _uses("samples", given):
        given["sample"] = options_from(profcore.SampleOptions, given)
    return options_from(MergeOptions, given)


def _uses(section: str, given: dict[str, Any]) -> bool:
    return any(flag.destination in given for flag in MERGE.sections[section])


def _renames(name: str) -> Iterator[tuple[str, str]]:
    for number, line in lines_of(Path(name), _contents(name)):
        match line.split():
            case [old, new]:
                yield old, new
            case _:
                raise MalformedFile("not a pair of names", Path(name), number, "Write `OLD NEW`.")


def _contents(name: str) -> bytes:
    """Unlike a profile, a list may come down a pipe."""
    try:
        return sys.stdin.buffer.read() if name == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UnreadableFile(f"cannot be read: {error.strerror}", Path(name)) from None
