import os
import subprocess
import sys
from contextlib import chdir

import pytest

from profcore import __version__
from proflens.cli import COMMANDS, main
from tests.support.merging import call, shared_runs, write_many_counts
from tests.support.tools import PROFLENS, REPOSITORY, execute, need_path, proflens


def test_version():
    assert proflens("--version").stdout == f"proflens {__version__}\n"


def test_help_names_every_command():
    text = call("--help").stdout
    assert all(f"\n  {command} " in text for command in COMMANDS)


@pytest.mark.parametrize("command", ["merge", "show"])
def test_help_of_a_command_has_an_example(command):
    text = call(command, "-help").stdout
    assert f"examples:\n  proflens {command} " in text
    assert max(map(len, text.split("\n"))) <= 100
    assert call("help", command).stdout == text


@pytest.mark.parametrize("arguments", [(), ("frobnicate",), ("--frobnicate",)])
def test_anything_else_is_a_wrong_call(arguments):
    outcome = call(*arguments, status=2)
    assert "usage: proflens" in outcome.stderr
    assert not outcome.data


@pytest.mark.parametrize("command", [("show", "--all-functions"), ("merge", "--text"), ("merge",)])
def test_a_closed_pipe_ends_the_command_quietly(tmp_path, command):
    profile = write_many_counts(tmp_path / "a.proftext", 5000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*PROFLENS, *command, profile], **pipes) as process:
        assert process.stdout.read(1)
        process.stdout.close()
        assert process.stderr.read() == b""
    assert process.returncode == 1


def test_a_full_standard_output_is_an_error(tmp_path):
    profile = write_many_counts(tmp_path / "a.proftext", 1)
    with need_path("/dev/full").open("wb") as full:
        command = [*PROFLENS, "merge", "--text", profile]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1
    assert "No space left" in result.stderr
    assert "Traceback" not in result.stderr
    assert "Exception" not in result.stderr


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyError("odd"), "unexpected KeyError: 'odd' [internal-error]"),
        (RecursionError(), "unexpected RecursionError"),
        (MemoryError(), "out of memory"),
        (PermissionError(13, "Permission denied", "some/file"), "some/file: Permission denied"),
    ],
)
def test_an_unexpected_exception_gives_no_traceback(monkeypatch, capsys, error, message):
    def fail(_):
        raise error

    monkeypatch.setattr("proflens.cli.show.run", fail)
    assert main(["show"]) == 1
    printed = capsys.readouterr().err
    assert message in printed
    assert "Traceback" not in printed

    monkeypatch.setenv("PROFLENS_DEBUG", "1")
    assert main(["show"]) == 1
    assert "Traceback" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="uses a shell")
def test_closed_standard_streams(tmp_path):
    profile = write_many_counts(tmp_path / "a.proftext", 1)

    def merge(redirection, *flags, status):
        command = ["sh", "-c", f'"$@" {redirection}', "-", *PROFLENS, "merge", profile, *flags]
        return execute(command, status=status, encoding=None, errors=None)

    assert b"the output cannot be written" in merge(">&-", status=1).stderr
    assert merge("2>&-", status=0).stdout == call("merge", profile).data


def test_ctrl_c_is_caught_before_anything_slow_is_imported():
    script = "import sys, proflens.cli; print(*sys.modules)"
    assert "profcore" not in execute([sys.executable, "-c", script]).stdout.split()


def test_names_that_are_not_utf8_leave_as_they_came(tmp_path):
    (tmp_path / "a.proftext").write_bytes(b"caf\xe9\n1\n1\n5\n")
    result = proflens("show", "--covered", tmp_path / "a.proftext", env={"LC_ALL": "C.UTF-8"})
    assert os.fsencode(result.stdout) == b"caf\xe9\n"


def imported_by(*arguments):
    script = "import sys; from proflens.cli import main; assert main() == 0; print(*sys.modules)"
    return set(execute([sys.executable, "-c", script, *arguments]).stdout.split())


def test_a_merge_imports_only_what_its_inputs_need(tmp_path, tmp_path_factory):
    run = shared_runs(tmp_path_factory) / "one.profraw"
    modules = imported_by("merge", run, run, "-o", tmp_path / "out")
    assert "numpy" in modules
    assert not modules & {"rich", "yaml", "pygls", "distributed", "subprocess"}
    assert not modules & {"profcore.heap.raw", "profcore.sample.formats", "profcore.binary.dwarf"}

    (tmp_path / "a.afdo").write_text("main:5:1\n 1: 5\n")
    as_text = imported_by("merge", "--text", tmp_path / "a.afdo", "-o", tmp_path / "out")
    assert "numpy" not in as_text


@pytest.mark.parametrize("command", ["status", "annotate src/search.cpp"])
def test_an_answer_from_the_cache_imports_no_slow_library(tmp_path, monkeypatch, command):
    monkeypatch.setenv("PROFLENS_CACHE_DIR", str(tmp_path))
    with chdir(REPOSITORY / "examples/search"):
        slow = {"elftools", "wcmatch", "numpy"}
        assert imported_by(*command.split()) & slow
        assert not imported_by(*command.split()) & slow
