"""Jobs on perf recordings, beside perf's own commands. The kernel must let perf record."""

from __future__ import annotations

import json
import random
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import PROFLENS, Cost, Row, agree, faster, in_turns, run, within

_LAYERS, _WIDTH = 8, 125
_PERIOD_NS = 50_000
_FRAME_POINTERS = ("-fno-omit-frame-pointer", "-mno-omit-leaf-frame-pointer")
_PERF = ("env", "DEBUGINFOD_URLS=", "perf")


def rows(folder: Path, rounds: int) -> Iterator[Row]:
    (folder / "work.c").write_text("\n".join(_program()))
    build = ("clang-22", "-O1", "-g", "-Wl,--build-id", folder / "work.c", "-o")
    run(*build, folder / "app", *_FRAME_POINTERS)
    run(*build, folder / "app-dwarf")
    data, mine, theirs = folder / "perf.data", folder / "ours.out", folder / "peer.out"

    def top(limit: int = 10) -> Cost:
        return run(*PROFLENS, "top", "--json", "-n", limit, "--root", folder, output=mine)

    def perf(*arguments: str) -> Cost:
        return run(*_PERF, *arguments, "-i", data, output=theirs)

    def listed(key: str) -> list[dict]:
        return json.loads(mine.read_text())[key]

    job = "`top` on 200,000 samples with stacks, beside `perf report --stdio`"
    _record(folder / "app", data, 200_000, "-g")
    small, peer = in_turns([top, lambda: perf("report", "--stdio")], rounds)
    perf("script", "-G", "-F", "ip,sym")
    symbols = Counter(theirs.read_text().split()[1::2])
    busiest = {
        each["name"]: each["samples"] for each in listed("functions") if each["name"] != "mix"
    }
    agree(job, busiest, {name: symbols[name] for name in busiest})
    yield within(job, small, peer, 2)

    job = "  on 2 million samples, beside our 200,000"
    _record(folder / "app", data, 2_000_000, "-g")
    large = top()
    is_flat = large.peak_bytes < 3 * small.peak_bytes  # The file grows tenfold, its stacks less.
    yield Row(job, large.in_cpu(), small.in_cpu(), "under 3× the memory", is_flat)

    job = "`top` on 20,000 samples, beside `perf report --sort srcline`"
    _record(folder / "app", data, 20_000, "-g")
    # In wall time, since perf does not wait for its addr2line, whose CPU time would be lost.
    ours, peer = top(), perf("report", "--stdio", "--sort", "srcline", "-n")
    by_line = {
        int(n): int(k) for k, n in re.findall(r"% +(\d+) +work\.c:(\d+)", theirs.read_text())
    }
    hottest = {each["line"]: each["samples"] for each in listed("lines")}
    agree(job, hottest, {line: by_line.get(line) for line in hottest})
    yield faster(job, ours, peer, 5)

    job = "`top` on 50,000 samples with DWARF stacks, beside `perf script`"
    _record(folder / "app-dwarf", data, 50_000, "--call-graph=dwarf,1024", "-m", "2048")
    ours, peer, bare = in_turns(
        [lambda: top(2000), lambda: perf("script"), lambda: perf("script", "--no-inline")], rounds
    )
    called = Counter(re.findall(r" (f\d+_\d+)\+", theirs.read_text()))
    totals = {each["name"]: each["totalSamples"] for each in listed("functions")}
    agree(
        job, *({name: side[name] for name in totals if name[0] == "f"} for side in (totals, called))
    )
    yield within(job, ours, peer, 3)
    yield Row("  beside `perf script --no-inline`", ours.in_cpu(), bare.in_cpu())


def _record(app: Path, output: Path, samples: int, *flags: str) -> None:
    output.unlink(missing_ok=True)
    event = ("-e", "cpu-clock:u", "-c", _PERIOD_NS)
    milliseconds = samples * _PERIOD_NS // 1_000_000
    run(*_PERF, "record", "-q", "-N", "-o", output, *event, *flags, app, milliseconds)


def _program() -> Iterator[str]:
    """1,000 functions in 8 layers. Each calls one of two in the next: 32,000 chains in all."""
    choose = random.Random(1)
    yield "#include <stdlib.h>\n#include <time.h>"
    yield "typedef unsigned long long Word;\nstatic volatile Word sink;"
    yield "static inline Word mix(Word x) {\n  x = x * x + 3;\n  return x ^ x >> 29;\n}"
    for layer in reversed(range(_LAYERS)):
        for index in range(_WIDTH):
            yield f"__attribute__((noinline)) Word f{layer}_{index}(Word x) {{"
            yield f"  for (int i = 0; i < {choose.randrange(40, 400)}; i++)\n    x = mix(x + i);"
            if layer + 1 < _LAYERS:
                one, other = (f"f{layer + 1}_{n}(x)" for n in choose.sample(range(_WIDTH), 2))
                yield f"  if (x & 256)\n    x = {one};\n  else\n    x = {other};"
            yield "  sink = x;\n  return x;\n}"
    yield f"Word (*const roots[])(Word) = {{{', '.join(f'f0_{n}' for n in range(_WIDTH))}}};"
    yield "int main(int argc, char **argv) {"
    yield "  for (Word n = 0, end = atol(argv[1]) * 1000; n % 256 || clock() < end; n++)"
    yield f"    roots[n % {_WIDTH}](n);\n}}"
