import os

import pytest

from profcore.errors import CannotWrite, FileChanged
from profcore.wire.atomic import write_atomically
from profcore.wire.files import InputFile


def test_a_file_that_was_rewritten_is_not_read(tmp_path):
    path = tmp_path / "a"
    path.write_bytes(b"12345678")
    file = InputFile.at(path)
    assert file.read(2, 3) == b"345"
    path.write_bytes(b"123")
    with pytest.raises(FileChanged, match=str(path)):
        file.read(2, 3)


@pytest.mark.parametrize("step", ["write", "fsync", "replace"])
def test_a_failure_at_any_step_leaves_the_old_output_whole(tmp_path, monkeypatch, step):
    def fail(*_):
        raise OSError(28, "No space left on device")

    def chunks():
        yield b"new"
        if step == "write":
            fail()

    output = tmp_path / "out"
    output.write_bytes(b"old")
    if step != "write":
        monkeypatch.setattr(os, step, fail)
    with pytest.raises(CannotWrite, match="No space left"):
        write_atomically(output, chunks())
    assert [(path, path.read_bytes()) for path in tmp_path.iterdir()] == [(output, b"old")]


@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_an_open_descriptor_is_written_where_it_stands(tmp_path, mode):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{log.fileno()}")
        log.write(b"before ")
        write_atomically(tmp_path / "stdout", [b"output "])
        log.write(b"after")
    assert (tmp_path / "log").read_bytes() == b"before output after"


def test_an_output_keeps_its_link_and_its_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, [b"new"])
    assert (link.is_symlink(), real.read_bytes(), real.stat().st_mode & 0o777) == (
        True,
        b"new",
        0o600,
    )
