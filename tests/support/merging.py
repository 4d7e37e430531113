"""Running `merge` and `show` beside llvm-profdata, and the files that they are given."""

import contextlib
import io
import random
import shutil
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import profcore
from proflens.cli import main
from tests.support.builds import run_counted, run_heap
from tests.support.tools import run

# It has no headers, so it compiles at once, and it makes a value profile of each kind.
PROGRAM = """
struct Shape { virtual int sides() const = 0; };
struct Square : Shape { int sides() const override { return 4; } };
struct Line : Shape { int sides() const override { return 1; } };
char from[64], to[64];
__attribute__((noinline)) int sides(const Shape &shape) { return shape.sides(); }
__attribute__((noinline)) void copy(int size) { __builtin_memcpy(to, from, size); }
__attribute__((noinline)) int never(int n) { return n > 3 ? n : 7; }
int main(int argc, char **) {
  Square square; Line line; int total = 0;
  for (int i = 0; i < 100 * argc; ++i) {
    total += i % 4 ? sides(square) : sides(line);
    copy(i % 3 ? 8 : 2);
  }
  return total < 0 ? never(total) : 0;
}
"""
IR = ("-O1", "-fprofile-generate", "-mllvm", "-enable-vtable-value-profiling")
TEMPORAL = ("-O1", "-fprofile-generate", "-ftemporal-profile")
FRONT_END = ("-fprofile-instr-generate",)


class Outcome(NamedTuple):
    data: bytes
    stderr: str

    @property
    def stdout(self):
        return self.data.decode()


def call(*arguments, status=0):
    """Run proflens in this process, which saves its start-up time."""
    output, messages = io.TextIOWrapper(io.BytesIO()), io.StringIO()
    with contextlib.redirect_stdout(output), contextlib.redirect_stderr(messages):
        found = main([str(word) for word in arguments])
    output.flush()
    assert found == status, messages.getvalue()
    assert "[internal-error]" not in messages.getvalue()
    return Outcome(output.buffer.getvalue(), messages.getvalue())


def profdata(*arguments, release=22, **options):
    return run(f"llvm-profdata-{release}", *arguments, **options).stdout


def shared_runs(tmp_path_factory, flags=IR, clang=22):
    """A folder with `app` and two different runs of it, `one.profraw` and `two.profraw`."""
    return _runs(tmp_path_factory.getbasetemp(), flags, clang)


@cache
def _runs(base, flags, clang):
    folder = Path(tempfile.mkdtemp(prefix="runs", dir=base))
    (folder / "app.cpp").write_text(PROGRAM)
    run(f"clang++-{clang}", *flags, "-Wl,--build-id", "app.cpp", "-oapp", cwd=folder)
    run_counted(folder / "app", folder / "one.profraw")
    run_counted(folder / "app", folder / "two.profraw", "more")
    return folder


def shared_heap_runs(tmp_path_factory, heap_workspace):
    """A folder with `heap` and two runs of it, `one.memprofraw` and `two.memprofraw`."""
    return _heap_runs(tmp_path_factory.getbasetemp(), heap_workspace)


@cache
def _heap_runs(base, heap_workspace):
    folder = Path(tempfile.mkdtemp(prefix="heap-runs", dir=base))
    shutil.copy(heap_workspace / "build/heap", folder)
    for name in ("one", "two"):
        run_heap(folder / "heap", folder / name).rename(folder / f"{name}.memprofraw")
    return folder


def write_counts(path, header="", **counts):
    """A text profile in which each function has one counter."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + "".join(f"{name}\n1\n1\n{n}\n\n" for name, n in counts.items()))
    return path


def write_many_counts(path, functions, seed=0):
    rng = random.Random(seed)
    names = (f"f{n}" for n in rng.sample(range(2 * functions), functions))
    return write_counts(path, **{name: rng.randrange(1000) for name in names})


def counts_in(path):
    return {record.name: record.counts for record in profcore.read(path).instr}


def blocks_in(path):
    contexts = profcore.read(path).heap.contexts
    return {stack: context.stats.alloc_count for stack, context in contexts.items()}


def mixed_inputs(tmp_path_factory, heap_workspace, folder):
    """Weighted counts and heap data of several layouts and formats, some of them at odds."""
    runs = [shared_runs(tmp_path_factory, flags) for flags in (IR, TEMPORAL)]
    paths = [path for each in runs for path in sorted(each.glob("*.profraw"))]
    paths += sorted(shared_heap_runs(tmp_path_factory, heap_workspace).glob("*.memprofraw"))
    profcore.write(profcore.merge(paths), folder / "indexed")
    paths.append(folder / "indexed")
    for size in (1, 2, 3):
        paths.append(folder / f"disputed{size}")
        paths[-1].write_text(f":ir\nf\n1\n{size}\n" + f"{6 // size}\n" * size)
    return [profcore.WeightedInput(path, 1 + n % 2) for n, path in enumerate(paths)]
