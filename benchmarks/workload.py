"""A generated program with its profiles, built once and kept."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks import make_workload
from benchmarks.measure import run

PROFDATA, COV = "llvm-profdata-22", "llvm-cov-22"
_LAST_FILES = {
    "coverage": "raw/run0099.profraw",
    "pgo": "raw/run0099.profraw",
    "memprof": "raw/run0000.memprofraw",
    "sample": "profile.txt",
}


@dataclass
class Workload:
    functions: int
    folder: Path
    scratch: Path
    rounds: int

    def kind(self, name: str) -> Path:
        if not (self.folder / name / _LAST_FILES[name]).exists():
            sizes = f"--functions {self.functions} --runs 100 --memprof-runs 1 --kinds {name}"
            if make_workload.main([str(self.folder), *sizes.split()]):
                raise SystemExit(1)
        return self.folder / name

    def runs(self, kind: str = "coverage") -> list[Path]:
        return sorted((self.kind(kind) / "raw").glob("run*"))

    @property
    def rounds_if_short(self) -> int:
        """For jobs that take under a second on the smaller program, and so vary most."""
        return self.rounds if self.functions >= 200_000 else max(15, self.rounds)

    @property
    def app(self) -> Path:
        return self.kind("coverage") / "app"

    @property
    def sources(self) -> Path:
        return self.folder / "src"

    @property
    def one_file(self) -> Path:
        return self.sources / "pkg005" / "mod0050.cpp"

    @cached_property
    def indexed(self) -> Path:
        """LLVM's merge of all runs, alone in its folder."""
        path = self.scratch / "indexed" / "all.profdata"
        path.parent.mkdir()
        run(PROFDATA, "merge", *self.runs(), "-o", path)
        return path

    def true_counts(self, profile: Path) -> dict[int, int]:
        """llvm-cov's lines of `one_file`."""
        command = [COV, "export", "-format=lcov", self.app, f"-instr-profile={profile}"]
        text = subprocess.check_output([*map(str, command), str(self.one_file)], text=True)
        rows = (row[3:].split(",") for row in text.splitlines() if row.startswith("DA:"))
        return {int(line): int(count) for line, count in rows}
