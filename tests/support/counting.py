"""Small programs built for coverage, and their counts as the placer gives them."""

from pathlib import Path

from profcore.binary import open_binary
from profcore.kinds.read import read
from profcore.place.base import Pairing
from profcore.place.counts.placer import CountsPlacer
from profcore.source.check import mismatch
from profcore.wire.files import InputFile
from tests.support.builds import COVERAGE, run_counted
from tests.support.compare_coverage import compare
from tests.support.placing import LocalSources, place
from tests.support.tools import need, run


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def build(folder, name, *arguments, clang=22, instrument=COVERAGE):
    is_cpp = any(str(argument).endswith((".cpp", ".cc")) for argument in arguments)
    driver = f"clang++-{clang}" if is_cpp else f"clang-{clang}"
    run(driver, *instrument, "-w", "-Wl,--build-id", *arguments, "-o", name, cwd=folder)
    return folder / name


def build_and_run(folder, name, *arguments, **options):
    binary = build(folder, name, *arguments, **options)
    return binary, run_counted(binary, folder / f"{name}.profraw")


def merged(output, *arguments):
    run("llvm-profdata-22", "merge", *arguments, "-o", output)
    return output


def opened(path):
    return open_binary(InputFile.at(path))


def pairing(profile, *binaries, older_build=False):
    counts = read(profile, binaries).instr
    return Pairing(counts, tuple(map(opened, binaries)), Path(profile), older_build)


class Placed:
    """One file's counts, by line."""

    def __init__(self, placement):
        self.reports = {entry.line: entry for entry in placement.lines}
        self.lines = {entry.line: entry.counts for entry in placement.lines}
        self.counts = {line: counts.count for line, counts in self.lines.items()}
        self.functions = {function.name: function for function in placement.functions}
        self.problems = placement.problems
        self.codes = [(problem.code, problem.line) for problem in placement.problems]


def placed(source, *pairings):
    """For a source that has not changed: it is an error if a function does not fit it."""
    return Placed(place(CountsPlacer(pairings, LocalSources(source.parent)), source))


class EditedSource:
    brief = False

    def __init__(self, path, lines):
        self.path, self.lines, self.misfits, self.kept = path.resolve(), lines, [], {}

    def is_verified(self, binary):
        return False

    def has_other_text(self, binary):
        return False

    def matches_source(self, anchor):
        if mismatch(anchor, self.lines):
            self.misfits.append(anchor)
        return anchor not in self.misfits


def agrees_with_llvm_cov(binary, profile, **options):
    """Return how many things of each sort were compared."""
    need("llvm-cov-22")
    comparison = compare(binary, profile, **options)
    assert comparison.differences == []
    return comparison.checked
