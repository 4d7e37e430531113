"""Measure how many samples of an old profile land on the right line after seeded edits.

Each program is built, traced and annotated. Then it is edited and built again, and annotated with
the old profile. docs/old-profiles.md gives the method and the figures.
"""

from __future__ import annotations

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import edits
from profcore import FileReport, Workspace

TRACER = Path(__file__).parents[1] / "tests/support/trace_branches.py"
EDITED_SHARE, RENAMED_SHARE = 0.3, 0.02  # Of the functions that have samples.
MODES = {"lines": "-fdebug-info-for-profiling", "probes": "-fpseudo-probe-for-profiling"}

LUA_SCRIPT = """
local words, count = {}, {}
for w in ("the quick brown fox jumps over the lazy dog "):rep(4):gmatch("%a+") do
  words[#words + 1] = w:upper(); count[w] = (count[w] or 0) + 1
end
table.sort(words, function(a, b) return a > b end)
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local next_square = coroutine.wrap(function() for i = 1, 5 do coroutine.yield(i * i) end end)
local point = setmetatable({}, {__index = function(_, key) return #key end})
for k, v in pairs(count) do words[#words + 1] = ("%s=%d"):format(k, v + point[k]) end
assert(#table.concat(words, " "):gsub("O", "0") + fib(9) + next_square() > 0)
"""
JSON_PROGRAM = r"""
#include "nlohmann/json.hpp"
int main() {
  nlohmann::json all;
  for (int i = 0; i < 6; i++) {
    auto one = nlohmann::json::parse(R"({"name": "caf\u00e9", "sizes": [1, -20, 3.25e2],
      "open": true, "owner": {"id": 12345678901, "tags": ["a", "b\n"], "note": null}})");
    one["sizes"].push_back(i / 7.0);
    all.push_back(nlohmann::json::from_cbor(nlohmann::json::to_cbor(one)));
  }
  return all.dump(2).empty() || all.front() == all.back();
}
"""

Figures = dict[tuple[Path, int], int]  # Samples by file and line.


class Program(NamedTuple):
    name: str
    sources: dict[str, str]  # Texts by relative path.
    compile: tuple[str, ...]
    arguments: tuple[str, ...] = ()


def lua(folder: Path) -> Program:
    sources = {path.name: path.read_text() for path in folder.glob("l*.[ch]")}
    units = sorted(name for name in sources if name.endswith(".c"))
    units = [name for name in units if name not in ("luac.c", "ltests.c")]
    return Program("Lua", sources, ("clang-22", *units, "-lm"), ("-e", LUA_SCRIPT))


def json(folder: Path) -> Program:
    sources = {str(p.relative_to(folder.parent)): p.read_text() for p in folder.rglob("*.hpp")}
    return Program("JSON", sources | {"main.cpp": JSON_PROGRAM}, ("clang++-22", "-I.", "main.cpp"))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.staleness", description=__doc__)
    parser.add_argument("--lua", type=Path, help="the folder of Lua 5.4's C files")
    parser.add_argument("--json", type=Path, help="such as /usr/include/nlohmann")
    parser.add_argument("--mode", choices=MODES, default="lines")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3, 4])
    parser.add_argument("--builds", type=Path, default=Path("build/staleness"), help="reused")
    options = parser.parse_args()
    print(
        "| program | seed | evidence | on the right line | on a wrong line |\n" + "|---" * 5 + "|"
    )
    for make, folder in ((lua, options.lua), (json, options.json)):
        if folder:
            program = make(folder)
            builds = options.builds.resolve() / f"{program.name}-{options.mode}"
            for row in _rows(program, options.mode, options.seeds, builds):
                print(f"| {program.name} | {row} |", flush=True)


def _rows(program: Program, mode: str, seeds: list[int], builds: Path) -> Iterator[str]:
    old = builds / "old"
    if not (old / "app.afdo").exists():
        _write(old, program.sources)
        _build(program, old, MODES[mode])
        _profile(program, old)
    reports = _reports(old)
    before = _figures(reports)

    optimised = _copy(old, builds / "optimised")
    _build(program, optimised, MODES[mode], "-fprofile-sample-use=exact.afdo.txt")
    yield f"none | calls, rebuilt with the profile | {_score(before, _reports(optimised))}"
    for seed in seeds:
        files = _edited(program, reports, random.Random(seed))
        new = _copy(old, builds / f"seed-{seed}")
        _write(new, {name: "\n".join(each.text for each in file) for name, file in files.items()})
        _build(program, new, MODES[mode])
        due = {
            (Path(name), number): before[Path(name), line.old_number]
            for name, lines in files.items()
            for number, line in enumerate(lines, 1)
            if line.old_number and (Path(name), line.old_number) in before
        }
        yield f"{seed} | calls | {_score(due, _reports(new))}"
        if mode == "lines":
            yield f"{seed} | old source | {_score(due, _reports(new, 'HEAD'))}"


def _write(folder: Path, sources: dict[str, str]) -> None:
    for name, text in {**sources, "added.h": edits.DECLARATIONS}.items():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        if not path.exists() or path.read_text() != text:
            path.write_text(text)
            (folder / "app").unlink(missing_ok=True)


def _copy(old: Path, new: Path) -> Path:
    return new if new.exists() else shutil.copytree(old, new, ignore=shutil.ignore_patterns("app"))


def _build(program: Program, folder: Path, *flags: str) -> None:
    if not (folder / "app").exists():
        _run(folder, *program.compile, "-O2", "-g", "-w", "-include", "added.h", *flags, "-oapp")


def _profile(program: Program, folder: Path) -> None:
    """Commit the sources, and trace a run. Noise makes each count tell which line it came from."""
    _run(folder, "git", "init", "-q")
    _run(folder, "git", "add", *program.sources)
    _run(folder, "git", "-c", "user.name=test", "-c", "user.email=", "commit", "-qm", "Profiled")
    (folder / "trace").write_bytes(
        _run(folder, sys.executable, TRACER, "--", "./app", *program.arguments)
    )
    flags = "--binary=app", "--perfscript=trace", "--format=text", "--output=exact.afdo.txt"
    _run(folder, "llvm-profgen-22", *flags)
    pick, exact = random.Random(0), (folder / "exact.afdo.txt").read_text()
    count = re.compile(r"^( +[\d.]+: )(\d+)\b", re.MULTILINE)
    noisy = count.sub(lambda m: f"{m[1]}{int(m[2]) * pick.randrange(9000, 11000)}", exact)
    (folder / "app.afdo").write_text(noisy)


def _run(folder: Path, *command: object) -> bytes:
    return subprocess.check_output([*map(str, command)], cwd=folder)


def _reports(folder: Path, revision: str | None = None) -> dict[Path, FileReport]:
    """With an empty cache, which otherwise would remember the old text."""
    settings: dict[str, object] = {"profiles": ["app.afdo"]}
    settings |= {"profile-revision": revision} if revision else {}
    with tempfile.TemporaryDirectory() as cache:
        os.environ["PROFLENS_CACHE_DIR"] = cache
        snapshot = Workspace([folder], settings).snapshot
        return {path.relative_to(folder): snapshot.report(path) for path in snapshot.files()}


def _figures(reports: dict[Path, FileReport]) -> Figures:
    return {
        (path, line.line): line.samples.samples
        for path, report in reports.items()
        for line in report.lines
        if line.samples and line.samples.samples
    }


def _edited(
    program: Program, reports: dict[Path, FileReport], pick: random.Random
) -> dict[str, list[edits.Line]]:
    files = {name: edits.numbered(text) for name, text in program.sources.items()}
    chosen, renamed = [], []
    for path, report in sorted(reports.items()):
        lines = files.get(str(path), [])
        ends = [*(function.line for function in report.functions[1:]), len(lines)]
        for function, end in zip(report.functions if lines else (), ends, strict=False):
            head = " ".join(each.text for each in lines[max(function.line - 3, 0) : function.line])
            if not (function.samples and function.samples.samples) or "constexpr" in head.lower():
                continue
            body = [each.line for each in report.lines if function.line < each.line < end]
            statements = edits.statements(lines, body)
            if statements and pick.random() < EDITED_SHARE:
                count = min(pick.choice([1, 1, 2, 3]), len(statements))
                chosen += [(lines, statement) for statement in pick.sample(statements, count)]
            if function.name.isidentifier() and "static" in head and pick.random() < RENAMED_SHARE:
                renamed.append((lines, function.name))
    for lines, statement in chosen:
        if lines is not files.get("main.cpp"):  # A call deleted there takes whole features away.
            edits.edit_at(lines, statement, pick)
    for lines, name in renamed:
        edits.rename(lines, name)
    return files


def _score(due: Figures, reports: dict[Path, FileReport]) -> str:
    shown = _figures(reports)
    right = sum(count for place, count in shown.items() if count == due.get(place))
    wrong = sum(count for place, count in shown.items() if count != due.get(place))
    return f"{right / sum(due.values()):.1%} | {wrong / sum(due.values()):.2%}"


if __name__ == "__main__":
    main()
