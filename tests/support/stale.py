"""Programs in two versions. A line that starts with - is only in the old one, and + in the new."""

import re

from tests.support.samples import LINES, profile_of
from tests.support.tools import run
from tests.support.workspaces import age, write

CALLEES = "volatile int sink, other;\n" + "".join(
    f"__attribute__((noinline)) void {name}(int x) {{ sink = x + {n}; }}\n"
    for n, name in enumerate(["load", "parse", "legacy", "check", "store", "audit"])
)


def version(both, sign):
    rows = (row for row in both.splitlines() if row[:1] == sign or row[:1] not in ("+", "-"))
    return "".join(re.sub(r"^[-+]", "", row) + "\n" for row in rows)


def build(folder, text, flags=LINES, source="a.c"):
    write(folder / source, text)
    compiler = "clang-22" if source.endswith(".c") else "clang++-22"
    run(compiler, *flags, "-fno-unroll-loops", source, "-oapp", cwd=folder)
    return folder / "app"


def profile_old(folder, both, flags=LINES, source="a.c"):
    binary = build(folder, version(both, "-"), flags, source)
    age(profile_of(binary, folder / "app.afdo", "--format=text"), 60)
    for trace in ("app.stacks", "app.branches"):
        (folder / trace).unlink()


def by_label(report, key):
    """That key of each line that ends in a `// label`, or None."""
    with open(report["path"]) as source:
        labels = {
            n: m[1] for n, text in enumerate(source, 1) if (m := re.search(r"// (\w+)$", text))
        }
    lines = {line["line"]: line for line in report["lines"]}
    return {label: lines.get(number, {}).get(key) for number, label in labels.items()}
