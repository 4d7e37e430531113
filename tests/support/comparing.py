"""Small programs that are measured, changed and measured again."""

import shutil

import profcore
from tests.support.builds import HEAP, run_counted, run_heap
from tests.support.tools import REPOSITORY, run
from tests.support.workspaces import compile_c, write

SLOW = """\
int cost(int x) {
  return x * 3;
}
int main(void) {
  int sum = 0;
  for (int i = 0; i < 1000; i++) {
    sum += cost(7);
    sum ^= i;
  }
  return sum < 0;
}
"""
# Every line moves, and cost() is called once, on line 7.
FAST = "// Tuned.\n" + SLOW.replace("0;\n  for", "0;\n  int each = cost(7);\n  for").replace(
    "+= cost(7)", "+= each"
)
SAMPLED = """\
volatile int sink;
__attribute__((noinline)) void hot(void) {
  sink += 1;
}
__attribute__((noinline)) void steady(void) {
  sink += 2;
}
int main(void) { hot(); steady(); }
"""


def count(root, text, name="a.c"):
    """Build and run in place of the last build and run."""
    source = write(root / name, text)
    (root / "a.profraw").unlink(missing_ok=True)
    run_counted(compile_c(root, "app", name), root / "a.profraw")
    return source


def allocate(root, body):
    """`body` starts on line 3."""
    source = write(root / "heap.cpp", f"char *volatile keep;\nint main() {{\n{body}\n}}\n")
    for old in root.glob("memprof.profraw.*"):
        old.unlink()
    run("clang++-22", *HEAP, "-fmemory-profile", "-Wl,--build-id", source, "-o", root / "heap")
    run_heap(root / "heap", root / "memprof.profraw")
    return source


def build_sampled(root):
    source = write(root / "s.c", SAMPLED)
    run("clang-22", "-O1", "-g", "-fdebug-info-for-profiling", "s.c", "-o", "sampled", cwd=root)
    return source


def sample(path, **functions):
    return write(path, "".join(f"{name}:{n}:1\n 1: {n}\n" for name, n in functions.items()))


def copy_example(folder, *, with_profiles=True):
    left_out = shutil.ignore_patterns(*[] if with_profiles else ["profiled"])
    return shutil.copytree(REPOSITORY / "examples/search", folder, ignore=left_out)


def save(root, name="before", **options):
    return profcore.save(root / name, profcore.Workspace([root]), **options).path


def diff(root, *sides, **options):
    names = sides or ["before"]
    return profcore.diff(*names, workspace=profcore.Workspace([root]), **options).to_json()


def figures(rows, key):
    """[(line before, line after, figure before, figure after)], with None for what is absent."""
    sides = [(row.get("before", {}), row.get("after", {})) for row in rows]
    return [(old.get("line"), new.get("line"), old.get(key), new.get(key)) for old, new in sides]
