"""The slow way through: an input is put in a folder, and the user's commands run on it."""

import io
import shutil
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import profcore
from proflens.cli import annotate, coverage, diff, export, merge, show, top
from tests.support.binaries import ask_everything, binary_at
from tests.support.perf import our_stacks
from tests.support.tools import REPOSITORY

EXAMPLE = REPOSITORY / "examples/search"
HEAP_PROGRAM = EXAMPLE / "profiled/search-heap"
SAVED = REPOSITORY / "tests/fixtures/saved/v1.proflens"
SHOW_ALL = {
    "instr": "--all-functions --counts --ic-targets --memop-sizes --show-vtables --binary-ids "
    "--detailed-summary --temporal-profile-traces --topn=3",
    "heap": "--memory",
    "sample": "--detailed-summary --hot-func-list --show-prof-sym-list",
}
CONVERSIONS = {
    "instr": ["", "--text", "--sparse --for-llvm=16"],
    "heap": ["", "--text", "--memprof-version=1", "--memprof-version=4"],
    "sample": [
        "--text --convert-sample-profile-layout=flat",
        "--use-md5 --split-layout --convert-sample-profile-layout=nest",
        "--binary --sample-merge-cold-context --sample-trim-cold-context",
    ],
}


@contextmanager
def refusals_allowed():
    output = io.TextIOWrapper(io.BytesIO(), "utf-8", "surrogateescape")
    with redirect_stdout(output), redirect_stderr(io.StringIO()):
        try:
            yield
        except profcore.ProfileError as error:
            assert error.cause  # noqa: PT017


def show_and_merge(kind, data, folder):
    (path := folder / "input").write_bytes(data)
    binary = f"--profiled-binary={HEAP_PROGRAM}"
    with refusals_allowed(), chdir(folder):  # Both look for binaries under the current one.
        show.run([str(path), binary, *SHOW_ALL[kind].split()])
    flags = CONVERSIONS[kind][len(data) % len(CONVERSIONS[kind])].split()
    with refusals_allowed(), chdir(folder):
        twice = [str(path), f"--weighted-input=3,{path}"]
        merge.run([*twice, binary, *flags, "-j1", f"--output={folder / 'output'}"])


def use_binary(data, folder):
    (path := folder / "binary").write_bytes(data)
    with refusals_allowed():
        for binary in whole.slices if (whole := binary_at(path)) else ():
            ask_everything(binary)


def unwind(recording, program, folder):
    (folder / "app").write_bytes(program)
    (folder / "perf.data").write_bytes(recording)
    with refusals_allowed():
        our_stacks(folder / "perf.data", folder / "app")


def use_workspace(files, folder):
    """Everything from discovery to words. `files` has paths or contents, the source file first."""
    for path in folder.iterdir():
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content.read_bytes() if isinstance(content, Path) else content)
    for command, *arguments in (
        (annotate, "--details", str(folder / next(iter(files)))),
        (top, "--json"),
        (export, "--format", "lcov" if "app.profraw" in files else "folded"),
        (export, "--format", "html"),
        (coverage,),
    ):
        with refusals_allowed():
            command.run(["--root", str(folder), *arguments])


def use_recording(files, folder):
    """On lines, and as a profile for the compiler."""
    use_workspace(files, folder)
    with refusals_allowed(), chdir(folder):
        merge.run(["app.prof", "-j1", "--output=output"])


def use_saved(files, folder):
    """As the workspace's only set, and on either side of a comparison."""
    use_workspace(files, folder)
    ours, root = str(folder / "app.proflens"), ("--root", str(folder))
    for sides in ((ours, str(SAVED)), (str(SAVED), ours, "--shares", "--markdown")):
        with refusals_allowed():
            diff.run([*sides, *root])
    with refusals_allowed():
        annotate.run(["--root", str(EXAMPLE), "--baseline", ours, str(EXAMPLE / "src/search.cpp")])
