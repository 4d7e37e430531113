"""Two generated C workloads for line counts. Each is built once, and kept."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PROGRAMS = 200
_FUNCTIONS_PER_FILE = 200
_CLANG = ("clang-22", "-gline-tables-only", "-fprofile-instr-generate", "-fcoverage-mapping")
_LINK = ("-fuse-ld=lld", "-Wl,--build-id")

_VM_HEADER = """\
typedef struct { int tag; long number; } Value;
typedef struct { Value stack[64]; int top, traps; } Vm;

#define cast(type, x) ((type)(x))
#define unlikely(x) __builtin_expect(!!(x), 0)
#define slot(vm, i) (&(vm)->stack[cast(unsigned, i) % 64])
#define tag_of(v) ((v)->tag & 15)
#define has_tag(v, t) (tag_of(v) == (t))
#define is_number(v) (has_tag(v, 0) || has_tag(v, 1))
#define number_of(v) (is_number(v) ? (v)->number : cast(long, tag_of(v)))
#define set_number(v, x) { Value *to = (v); to->number = (x) % 1000; to->tag = to->number & 3; }
#define protect(vm, x) { if (unlikely((vm)->top > 60)) (vm)->traps++; x; }
#define add(a, b) ((a) + (b))
#define larger(a, b) ((a) > (b) ? (a) : (b))
#define arithmetic(vm, op, i, j) { \\
  Value *left = slot(vm, i), *right = slot(vm, j); \\
  if (is_number(left) && is_number(right)) { \\
    long result = op(left->number, right->number); \\
    set_number(left, result + (j)); \\
  } else \\
    protect(vm, set_number(left, number_of(right))) \\
}
"""


def interpreter(folder: Path, functions: int) -> Path:
    """Mostly nested macros, as in Lua: a tenth as many functions, and one with 1,000 cases.

    Returns the program, beside which is its run.
    """
    app = folder / "build" / "app"
    if not app.with_name("run.profraw").exists():
        count = functions // 10

        def step(n: int) -> str:
            return f"arithmetic(vm, {'larger' if n % 3 else 'add'}, {n % 61}, {n % 17})"

        handlers = [f"void op{n}(Vm *vm) {{\n  {step(n)}\n}}\n" for n in range(count)]
        cases = "".join(
            f"  case {n}:\n    {step(n)}\n    op{n % count}(vm);\n    break;\n" for n in range(1000)
        )
        sources = {name: '#include "vm.h"\n' + text for name, text in _in_files("ops", handlers)}
        sources["vm.c"] = (
            '#include "vm.h"\n'
            + "".join(f"void op{n}(Vm *);\n" for n in range(count))
            + f"void execute(Vm *vm, int op) {{\n  switch (op) {{\n{cases}  }}\n}}\n"
            + "int main(void) {\n  static Vm vm;\n"
            + "  for (int i = 0; i < 100000; i++)\n    execute(&vm, i % 997 * i % 900);\n}\n"
        )
        objects = _compile(folder, {"vm.h": _VM_HEADER, **sources})
        _link_and_run(app, objects.values(), app.with_name("run.profraw"))
    return app


def programs_with_one_library(folder: Path, functions: int) -> list[Path]:
    """Test programs that each link all of one library statically. Their runs are in `runs`."""
    programs = [folder / "build" / f"test{n:03}" for n in range(PROGRAMS)]
    if not (folder / "runs" / f"{programs[-1].name}.profraw").exists():
        library = [
            f"int step{n}(int x) {{\n  for (int i = 0; i < {n % 5}; i++)\n    x += i;\n"
            f"  if (x % {n % 7 + 2} == 0 || x > 900)\n    return x / 2;\n  return x + {n};\n}}\n"
            for n in range(functions)
        ]
        sources = dict(_in_files("library", library))
        for number, program in enumerate(programs):
            called = range(number, functions, 97)
            sources[f"{program.name}.c"] = (
                "".join(f"int step{n}(int);\n" for n in called)
                + "int main(void) {\n"
                + "".join(f"  step{n}({number});\n" for n in called)
                + "}\n"
            )
        objects = _compile(folder, sources)
        shared = [path for name, path in objects.items() if name.startswith("library")]
        for program in programs:
            run = folder / "runs" / f"{program.name}.profraw"
            _link_and_run(program, [objects[f"{program.name}.c"], *shared], run)
    return programs


def _in_files(stem: str, functions: list[str]) -> Iterable[tuple[str, str]]:
    for number, first in enumerate(range(0, len(functions), _FUNCTIONS_PER_FILE)):
        yield f"{stem}{number:04}.c", "".join(functions[first : first + _FUNCTIONS_PER_FILE])


def _compile(folder: Path, sources: Mapping[str, str]) -> dict[str, Path]:
    for name in ("src", "build"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    for name, text in sources.items():
        (folder / "src" / name).write_text(text)
    objects = {name: folder / "build" / f"{name}.o" for name in sources if name.endswith(".c")}
    commands = [
        (*_CLANG, "-c", folder / "src" / name, "-o", path) for name, path in objects.items()
    ]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(subprocess.check_call, commands))
    return objects


def _link_and_run(program: Path, objects: Iterable[Path], run: Path) -> None:
    subprocess.check_call([*_CLANG, *_LINK, *objects, "-o", program])
    subprocess.check_call([program], env={"LLVM_PROFILE_FILE": str(run)})
