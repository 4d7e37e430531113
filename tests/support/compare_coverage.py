"""Compare our counts with llvm-cov's, for any binary and profile.

    python -m tests.support.compare_coverage BINARY PROFILE

Lines are checked against its lcov export; calls and branches, in all and for each instantiation,
against its JSON export; and MC/DC against `show --show-mcdc`. Sources must be unchanged, so a
function that does not fit its text counts as a difference too.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from profcore.binary import open_binary
from profcore.binary.demangle import display_name
from profcore.errors import ProfileError
from profcore.kinds.formats import sniff
from profcore.kinds.read import read
from profcore.place.base import Pairing
from profcore.place.counts.codes import INCONSISTENT_COUNTERS
from profcore.place.counts.placer import CountsPlacer
from profcore.report.columns import FileCounts
from profcore.report.model import FileReport
from profcore.source.check import mismatch
from profcore.wire.files import InputFile
from profcore.wire.steps import finish
from proflens.present.lcov import lcov

# Each reads only its own raw version.
INDEXERS = ("llvm-profdata-22", "llvm-profdata-19", "llvm-profdata-16", "llvm-profdata-14")
NEGATIVE = 2**63 - 1  # And up. We withhold what llvm-cov prints for a count below zero.


@dataclass
class Comparison:
    checked: Counter = field(default_factory=Counter)
    differences: list = field(default_factory=list)

    def check(self, what, path, ours, theirs):
        """Both map a line, or something that starts with one, to a value."""
        for key in sorted(ours.keys() | theirs.keys()):
            self.checked[what] += 1
            if ours.get(key) != theirs.get(key):
                self.differences.append(
                    f"{path}:{key}: {what}: ours {ours.get(key)}, llvm-cov's {theirs.get(key)}"
                )


class AnyFile:
    """Every recorded path is a file, even one that is not on this machine."""

    def locate(self, recorded):
        return Path(os.path.abspath(recorded))

    def in_workspace(self, path):
        return True


class WatchedSource:
    brief = False
    changed_lines = frozenset()

    def __init__(self, path, last_line, comparison):
        self.kept = {}
        self.path = path
        self.lines = path.read_bytes().splitlines() if path.is_file() else [b""] * last_line
        self._comparison = comparison

    def is_verified(self, binary):
        return False

    def has_other_text(self, binary):
        return False

    def matches_source(self, anchor):
        self._comparison.checked["anchors"] += 1
        if self.path.is_file() and (reason := mismatch(anchor, self.lines)):
            self._comparison.differences.append(f"{self.path}: {anchor.name}: {reason}")
        return True


def compare(binary, profile, *, llvm_cov="llvm-cov-22", architecture=None):
    whole = open_binary(InputFile.at(binary))
    part = next(p for p in whole.slices if architecture in (None, p.architecture))
    counts = read(profile, [binary]).instr
    placer = CountsPlacer([Pairing(counts, (part,), Path(profile))], AnyFile())
    with tempfile.TemporaryDirectory() as folder:
        common = [binary, f"-instr-profile={indexed(profile, Path(folder))}"]
        common += [f"-arch={part.architecture}"] if len(whole.slices) > 1 else []
        lines = lcov_lines(output(llvm_cov, "export", *common, "-format=lcov"))
        export = json.loads(output(llvm_cov, "export", *common, "-skip-expansions"))["data"][0]
        has_mcdc = any(function.get("mcdc_records") for function in export["functions"])
        shown = (
            output(llvm_cov, "show", *common, "--show-mcdc", "--show-instantiations=0")
            if has_mcdc
            else ""
        )
    functions = by_file(export["functions"])
    decisions = shown_decisions(shown, lines)

    comparison = Comparison(differences=[str(problem) for problem in placer.problems()])
    for path in sorted(placer.files() | lines.keys()):
        source = WatchedSource(path, max(lines[path], default=0), comparison)
        lines[path].pop(len(source.lines) + 1, None)  # After the last line of an included file.
        placed = placer.place(source)
        comparison.differences += (
            str(p) for p in placed.problems if p.code != INCONSISTENT_COUNTERS.name
        )
        compare_brief(comparison, source, placed, placer)
        ours = {entry.line: entry.counts for entry in placed.lines}
        if any(each.count is None for each in ours.values()):  # Single-byte counters.
            ran = {line: count > 0 for line, count in lines[path].items()}
            comparison.check("lines", path, {n: each.ran for n, each in ours.items()}, ran)
            continue
        comparison.check("lines", path, {n: each.count for n, each in ours.items()}, lines[path])
        compare_branches(comparison, path, ours, functions[path])
        compare_calls(comparison, path, placed.functions, functions[path])
        covered = {line: verdicts(each.decisions) for line, each in ours.items() if each.decisions}
        comparison.check("decisions", path, covered, decisions[path])
    return comparison


def output(*command):
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE)
    return done.stdout.decode(errors="surrogateescape")


def indexed(profile, folder):
    if sniff(InputFile.at(profile)).format == "indexed":
        return profile
    for tool in filter(shutil.which, INDEXERS):
        merged = folder / "merged.profdata"
        done = subprocess.run([tool, "merge", profile, "-o", merged], capture_output=True)
        if done.returncode == 0:
            return merged
    sys.exit(f"{profile}: none of {', '.join(INDEXERS)} reads it")


def lcov_lines(text):
    files = defaultdict(dict)
    for row in text.split("\n"):
        if row.startswith("SF:"):
            lines = files[AnyFile().locate(row[3:])]
        elif row.startswith("DA:"):
            line, count = map(int, row[3:].split(",")[:2])
            if count < NEGATIVE:
                lines[line] = count
    return files


def by_file(functions):
    files = defaultdict(list)
    for function in functions:
        function["paths"] = list(map(AnyFile().locate, function["filenames"]))
        expanded = {region[6] for region in function["regions"] if region[7] == 1}
        function["view"] = min(set(range(len(function["paths"]))) - expanded)
        function["first"] = next(r for r in function["regions"] if r[5] == function["view"])
        for path in set(function["paths"]):
            files[path].append(function)
    return files


def branch_sums(functions, wanted):
    """By line, one pair for each condition. `wanted(function, view)` picks among them."""
    sums = defaultdict(lambda: (0, 0))
    for function in functions:
        repeats = Counter()
        for *extent, true, false, view, _, _ in function["branches"]:
            if wanted(function, view):
                repeats[view, *extent] += 1
                key = (*extent, repeats[view, *extent])
                sums[key] = sums[key][0] + true, sums[key][1] + false
    lines = defaultdict(tuple)
    for key in sorted(sums):
        lines[key[0]] += (sums[key],)
    return {n: pairs for n, pairs in lines.items() if max(map(max, pairs)) < NEGATIVE}


def compare_brief(comparison, source, whole, placer):
    """An export asks for less, and gets it from the whole program's index. It must be the same."""
    program = placer.program()
    if source.path in program.files:
        names = program.check(source).name_lines
        ours = program.figures(finish(program.index())).of_file(source.path, names)
        if lcov(ours) != lcov(
            FileCounts.of(FileReport(source.path, None, whole.lines, whole.functions))
        ):
            comparison.differences.append(f"{source.path}: the whole program's index differs")


def compare_branches(comparison, path, ours, functions):
    theirs = branch_sums(functions, lambda function, view: function["paths"][view] == path)
    pairs = {line: each.branches for line, each in ours.items() if each.branches}
    comparison.check("branches", path, pairs, theirs)

    instances = defaultdict(list)
    for function in functions:
        if function["paths"][function["view"]] == path:
            instances[display_name(function["name"])].append(function)
    per_instance = {
        name: branch_sums(copies, lambda function, view: view == function["view"])
        for name, copies in instances.items()
    }
    pairs = {(n, i.name): i.branches for n, each in ours.items() for i in each.instances}
    theirs = {(line, name): per_instance[name].get(line, ()) for line, name in pairs}
    comparison.check("instantiated lines", path, pairs, theirs)


def compare_calls(comparison, path, ours, functions):
    """We put a function on the line of its name, which llvm-cov does not know."""
    theirs = Counter()
    for function in functions:
        if function["paths"][function["view"]] == path:
            theirs[tuple(function["first"][:2])] += function["count"]
    calls = dict(enumerate(sorted(function.counts.calls for function in ours)))
    comparison.check("functions", path, calls, dict(enumerate(sorted(theirs.values()))))


def strongest(*verdicts):
    return max(verdicts, key=(None, False, True).index)


def verdicts(decisions):
    """llvm-cov does not say which use of a macro a decision is from, so uses are joined here."""
    joined = {}
    for number, decision in enumerate(decisions):
        texts = tuple(part.text for part in decision.conditions)
        key = texts if len(set(texts)) < len(texts) else number
        new = [part.covered for part in decision.conditions]
        joined[key] = list(map(strongest, new, joined.get(key, new)))
    return sorted(joined.values(), key=len)


def shown_decisions(text, files):
    """By file and line, whether each condition is covered in any instantiation."""
    found = defaultdict(dict)
    path = next(iter(files), None)  # A lone file has no heading.
    words = {"covered": True, "not covered": False, "constant folded": None}
    for row in text.split("\n"):
        if row.endswith(":") and Path(row[:-1]) in files:
            path = Path(row[:-1])
        elif match := re.search(r"\|---> MC/DC Decision Region \((\d+):(\d+)\) to \((.*)\)", row):
            extent = int(match[1]), int(match[2]), match[3]
        elif match := re.search(r"\|\s+Number of Conditions: (\d+)", row):
            conditions = found[path].setdefault((*extent, int(match[1])), {})
        elif match := re.search(r"\|\s+C(\d+)-Pair: (covered|not covered|constant folded)", row):
            conditions[match[1]] = strongest(words[match[2]], conditions.get(match[1]))
    lines = defaultdict(lambda: defaultdict(list))
    for path, decisions in found.items():
        for key in sorted(decisions, key=lambda key: (key[3], key)):
            lines[path][key[0]].append(list(decisions[key].values()))
    return lines


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("binary", type=Path)
    parser.add_argument("profile", type=Path, help="raw, indexed or text")
    parser.add_argument("--llvm-cov", default="llvm-cov-22")
    parser.add_argument("--architecture", help="of a universal file (default: its first)")
    try:
        comparison = compare(**vars(parser.parse_args()))
    except (ProfileError, subprocess.CalledProcessError) as error:
        return str(error)
    for difference in comparison.differences:
        print(difference)
    checked = ", ".join(f"{count:,} {what}" for what, count in comparison.checked.items())
    print(f"{len(comparison.differences):,} differences in {checked or 'nothing'}")
    return 1 if comparison.differences or not comparison.checked["lines"] else 0


if __name__ == "__main__":
    sys.exit(main())
