"""Whatever ends a merge, the old output stays whole and no process stays behind."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.merging import call, counts_in, write_counts, write_many_counts
from tests.support.tools import PROFLENS, execute, proflens

pytestmark = pytest.mark.skipif(os.name == "nt", reason="uses signals, limits and terminals")

OLD = b"the old output"


@pytest.fixture(autouse=True)
def old_output(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_many_counts(tmp_path / "in", 5000)
    (tmp_path / "out").write_bytes(OLD)


def assert_untouched(folder):
    assert (folder / "out").read_bytes() == OLD
    assert sorted(path.name for path in folder.iterdir()) == ["in", "out"]


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@contextmanager
def endless_merge(**options):
    """It has a minute of work, for itself and for a helper."""
    command = [*PROFLENS, "merge", "-j", "2", "-o", "out", *["in"] * 3000]
    options = {"stderr": subprocess.PIPE, "start_new_session": True, **options}
    with subprocess.Popen(command, **options) as merge:
        try:
            yield merge
        finally:
            merge.kill()


@pytest.mark.parametrize(
    ("number", "whole_group", "status"),
    [(signal.SIGKILL, False, -9), (signal.SIGTERM, False, 143), (signal.SIGINT, True, 130)],
    ids=["killed", "terminated", "ctrl-c"],
)
def test_a_merge_that_is_ended_midway(tmp_path, number, whole_group, status):
    with endless_merge() as merge:
        (helper,) = wait_for(psutil.Process(merge.pid).children)
        try:
            wait_for(lambda: helper.num_threads() > 1)
            helper.suspend()  # Else its next report of progress would tell it that we are gone.
            (os.killpg if whole_group else os.kill)(merge.pid, number)
            assert merge.wait(60) == status
            with suppress(psutil.NoSuchProcess):
                helper.resume()
            wait_for(lambda: has_ended(helper))
        finally:
            with suppress(psutil.NoSuchProcess):
                helper.kill()
        assert merge.stderr.read() == b""
    assert_untouched(tmp_path)


SIGNALLED_WHILE_WRITING = """
import os, sys
from proflens.cli import main
os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[1]))
sys.exit(main(["merge", "in", "-o", "out"]))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_merge_that_is_ended_while_it_writes(tmp_path, number):
    result = execute([sys.executable, "-c", SIGNALLED_WHILE_WRITING, int(number)], status=None)
    assert result.stderr == ""
    if number == signal.SIGKILL:
        (draft,) = tmp_path.glob(".out.*")
        draft.unlink()
    else:
        assert result.returncode == 128 + number
    assert_untouched(tmp_path)


def test_a_merge_that_runs_out_of_disk(tmp_path):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    result = proflens("merge", "in", "-o", "out", status=1, preexec_fn=limit_files)
    assert "out: cannot be written" in result.stderr
    assert_untouched(tmp_path)


def test_a_merge_that_fails(tmp_path):
    assert "out: not a profile" in call("merge", "in", "out", "-o", "out", status=1).stderr
    assert "cannot be written" in call("merge", "in", "-o", "no/folder", status=1).stderr
    assert_untouched(tmp_path)


@pytest.mark.parametrize("flags", [(), ("--text",)])
def test_an_output_that_is_also_an_input_loses_nothing(tmp_path, flags):
    call("merge", write_counts(tmp_path / "a", f=1, old=5), *flags, "-o", "total")
    (tmp_path / "link").symlink_to("total")
    write_counts(tmp_path / "b", f=10)
    call("merge", "total", "b", *flags, "-o", "total")
    call("merge", "b", "total", *flags, "-o", "link")
    assert counts_in("total") == {"f": (21,), "old": (5,)}


@contextmanager
def terminal():
    """The descriptor to write to, and a function that gives all that it has shown."""
    screen, device = os.openpty()
    os.set_blocking(screen, False)
    shown = bytearray()

    def read():
        with suppress(BlockingIOError):
            shown.extend(os.read(screen, 1 << 16))
        return bytes(shown)

    try:
        yield device, read
    finally:
        os.close(screen)
        os.close(device)


def test_a_long_merge_draws_a_bar_on_a_terminal():
    environment = {"TERM": "xterm", "PATH": os.defpath}
    with terminal() as (device, shown), endless_merge(stderr=device, env=environment) as merge:
        wait_for(lambda: b"Merging" in shown() and b"/3000" in shown())
        merge.send_signal(signal.SIGINT)
        wait_for(lambda: shown() and merge.poll() is not None)
        wait_for(lambda: b"\x1b[?25h" in shown())  # The cursor is back.
        assert b"Traceback" not in shown()


def test_a_terminal_gets_no_binary_and_no_escape_from_a_profile(tmp_path):
    (tmp_path / "a").write_text("f\x1b[2J\n1\n1\n5\n")
    with terminal() as (device, shown):
        assert subprocess.run([*PROFLENS, "merge", "a"], stdout=device).returncode == 2
        subprocess.run([*PROFLENS, "show", "--covered", "a"], stdout=device, check=True)
        assert wait_for(shown).rstrip() == rb"f\x1b[2J"
