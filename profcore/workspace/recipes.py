"""The steps to a first profile, for the build system that a project uses."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from profcore.workspace.codes import BUILD_FLAGS

_FLAGS, _, _HEAP, _, _TIME = (flags for _, flags in BUILD_FLAGS)
OTHER_KINDS = (
    f"For time, build with {_TIME}, and run perf record -g on the program.",
    f"For memory, build with clang {_HEAP}, and run the program.",
)
_WHERE = "Each run writes a .profraw file where it is started. Keep it inside this folder."


class _Recipe(NamedTuple):
    files: tuple[str, ...]  # Any of them, in a root, shows that the project is of this sort.
    build: str
    run: str = "Run the program or its tests to the end, with LLVM_PROFILE_FILE=%p.profraw"
    where: str = _WHERE


# A Makefile often only drives one of the others, so it comes last.
_RECIPES = (
    _Recipe(
        ("Cargo.toml",),
        "Build with counters: RUSTFLAGS=-Cinstrument-coverage cargo build",
        "Run the program in target/debug, or: RUSTFLAGS=-Cinstrument-coverage cargo test",
    ),
    _Recipe(
        ("CMakeLists.txt",),
        "Build with clang: CC=clang CXX=clang++ "
        f'CFLAGS="{_FLAGS}" CXXFLAGS="{_FLAGS}" '
        "cmake -B build-counts && cmake --build build-counts",
    ),
    _Recipe(
        ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel"),
        "Build with clang: bazel build --repo_env=CC=clang --copt=-fprofile-instr-generate "
        "--copt=-fcoverage-mapping --linkopt=-fprofile-instr-generate //...",
        "Run the program from here, outside the sandbox: bazel-bin/PROGRAM",
    ),
    _Recipe(
        ("Makefile", "GNUmakefile", "makefile"),
        f'Build with clang: make -B CC="clang {_FLAGS}" CXX="clang++ {_FLAGS}"',
    ),
)
_OTHERWISE = _Recipe((), f"Compile and link with clang {_FLAGS}, or rustc -Cinstrument-coverage")


def first_steps(roots: Sequence[Path]) -> list[str]:
    fitting = (r for r in _RECIPES for root in roots for name in r.files if (root / name).is_file())
    _, *steps = next(fitting, _OTHERWISE)
    return [f"{number}. {step}" for number, step in enumerate(steps, 1)]
