"""Small real projects, and what the terminal says of them."""

import json
import os
import time

from tests.support.builds import COVERAGE, run_counted
from tests.support.tools import proflens, run

# Line 4 runs once for each argument, line 9 once, and line 10 never.
PROGRAM = """\
static int work(int n) {
  int total = 0;
  for (int i = 1; i < n; ++i)
    total += i;
  return total;
}

int main(int argc, char **argv) {
  if (work(argc) < 0)
    return 1;
  return 0;
}
"""
LOOP_BODY = 4


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path


def compile_c(root, output, *arguments, build_id=True, cwd=None):
    binary = root / output
    binary.parent.mkdir(parents=True, exist_ok=True)
    link = "-Wl,--build-id" if build_id else "-Wl,--build-id=none"
    run("clang-22", *COVERAGE, link, *arguments, "-o", binary, cwd=cwd or root)
    return binary


def loop(binary, profile, times):
    """Run PROGRAM so that its loop body runs `times` times."""
    return run_counted(binary, profile, *["x"] * times)


def project(root, *flags, times=3, text=PROGRAM, source="src/app.c", **options):
    """src/app.c, build/app and build/a.profraw."""
    write(root / source, text)
    binary = compile_c(root, "build/app", source, *flags, **options)
    loop(binary, root / "build/a.profraw", times)
    return root / source


def age(path, seconds):
    then = time.time() - seconds
    os.utime(path, (then, then))


def annotate(root, source, *flags):
    return json.loads(proflens("annotate", "--json", "--root", root, *flags, source).stdout)


def status(root, *flags):
    return json.loads(proflens("status", "--json", "--root", root, *flags).stdout)


def counts(report):
    report = report if isinstance(report, dict) else report.to_json()
    return {line["line"]: line["count"] for line in report["lines"] if "count" in line}


def codes(answer):
    answer = answer if isinstance(answer, dict) else answer.to_json()
    return sorted({problem["code"] for problem in answer["problems"]})


def problem(answer, code):
    return next(found for found in answer["problems"] if found["code"] == code)


def active(answer):
    return sorted(each["id"] for each in answer["sets"] if each["active"])
