"""A working day: edit, build and run, for every kind, while comparing with a baseline.

`make soak` does 300 rounds, and prints what each tenth of them cost.
"""

import os
import random
import shutil
import time
from statistics import median

import pytest

from tests.support import perf
from tests.support.builds import COVERAGE, run_counted, run_heap
from tests.support.editor import editing, until
from tests.support.heap import compile_heap
from tests.support.tools import run

ROUNDS = int(os.environ.get("PROFLENS_SOAK_ROUNDS", 5))
PADDING = "".join(f"int f{n}(int x) {{ return x > {n} ? x : 0; }}\n" for n in range(100))
# It spins far longer than it takes to load: the loader has no frame pointers, which gets a warning.
MAIN = """\
char *volatile kept;
int main(int argc, char **) {{
  for (int i = 0; i < {}; ++i)
    kept = new char[8];
  for (long i = 0; argc > 1 && i < 150000000; ++i) kept = nullptr;
}}
"""
ALLOCATES, SPINS = 104, 105


@pytest.mark.timeout(60 * ROUNDS)
async def test_soak(tmp_path):
    source, runs, chance = tmp_path / "main.cpp", tmp_path / "runs", random.Random(7)

    def rebuild(turns):
        source.write_text(PADDING + MAIN.format(turns))
        flags = ("-g", "-Wl,--build-id", "main.cpp")
        run("clang++-22", *COVERAGE, *flags, "-ocounted", cwd=tmp_path)
        run("clang++-22", *flags, "-otimed", cwd=tmp_path)
        compile_heap(tmp_path, "allocating", "main.cpp", flags=("-g",))

    async def keeps_answering():
        editor.edit(source, "\n" + source.read_text())
        await editor.hover(source, ALLOCATES + 1)
        editor.edit(source, source.read_text())
        await editor.hints(source)
        await editor.rows("hotLines")

    async def figures():
        lines = await editor.lines(source)
        allocates, spins = lines.get(ALLOCATES, {}), lines.get(SPINS, {})
        return allocates.get("count"), allocates.get("heap", {}).get("blocks"), "samples" in spins

    async def hover_seconds():
        started = time.perf_counter()
        await editor.hover(source, ALLOCATES)
        return time.perf_counter() - started

    def processes():
        return [editor.process, max(editor.children("process"), key=lambda p: -p.create_time())]

    rebuild(1)
    memory, cpu, hovers = [], [], []
    async with editing(tmp_path) as editor:
        editor.open(source)
        for number in range(ROUNDS):
            rebuild(turns := 10 + number)
            await keeps_answering()
            shutil.rmtree(runs, ignore_errors=True)
            counts = [
                run_counted(tmp_path / "counted", runs / f"{number}-{n}.profraw") for n in range(4)
            ]
            run_heap(tmp_path / "allocating", runs / "memprof.profraw")
            if perf.can_record():
                perf.record(tmp_path, "-g", "./timed", "spin", output="runs/perf.data")
            if number < 2:
                for worker in editor.children("process"):
                    worker.kill()
            await keeps_answering()
            os.truncate(counts[0], chance.randrange(counts[0].stat().st_size))
            await keeps_answering()
            counts.pop(0).unlink()
            await until(figures, (3 * turns, turns, perf.can_record()))
            await until(editor.problems, set())  # A baseline would keep the truncated run's.
            if number == 0:
                await editor.command("saveBaseline", {"output": "first.proflens"})
                await editor.command("compare", {"baseline": "first.proflens"})
            await keeps_answering()
            await editor.request("proflens/flameGraph")
            assert await editor.rows("changes") or number == 0
            memory.append([each.memory_info().rss >> 20 for each in processes()])
            cpu.append(sum(sum(each.cpu_times()[:2]) for each in processes()))
            hovers.append(await hover_seconds())
        await until(editor.problems, set())

    step = max(1, ROUNDS // 10)
    for end in range(2 + step, ROUNDS, step):
        print(
            f"round {end}: server and worker {memory[end]} MiB, "
            f"{(cpu[end] - cpu[end - step]) / step:.2f} s of CPU a round, "
            f"hover {1000 * median(hovers[end - step : end]):.1f} ms"
        )
    # Keeping old snapshots would add about 1 MiB a round.
    for sizes in zip(*memory, strict=True):
        assert min(sizes[-2:]) < max(sizes[: 2 + step]) + 4, memory
