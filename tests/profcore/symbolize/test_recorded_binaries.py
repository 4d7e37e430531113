"""Samples are placed through the binary that ran, and never through another build."""

import os
import shutil

import pytest

from tests.support.perf import CLOCK, binaries_of, build, record
from tests.support.tools import run

NO_IDS = ("-z",)
FORMS = [(), ("--buildid-mmap",), NO_IDS]


def recorded(folder, *flags, **options):
    app = build(folder, "timed.cpp")
    return app, record(folder, *CLOCK, *flags, "./app", "5", **options)


def match(path, *builds, **options):
    binaries = binaries_of(path, *builds, **options)
    (module,) = (each for each in binaries.recording.modules if each.name == "app")
    state, binary = binaries.match(module)
    return state, binary and binary.path


@pytest.mark.parametrize("flags", FORMS)
def test_a_binary_is_found_at_its_path_or_moved_and_refused_once_rebuilt(tmp_path, flags):
    app, path = recorded(tmp_path / "before", *flags)
    assert match(path) == ("verified", app)
    folder = app.parent.rename(tmp_path / "after")
    app, path = folder / app.name, folder / path.name
    assert match(path, app) == ("verified", app)
    assert match(path) == ("missing", None)
    folder = folder.rename(tmp_path / "before")
    app, path = build(folder, "timed.cpp", "-O1"), folder / path.name
    assert match(path, app, named=True) == ("rebuilt", None)
    os.utime(path)  # As a copy would.
    assert match(path, app) == ("rebuilt", None)


def test_perfs_cache_has_the_old_build(tmp_path, monkeypatch):
    app, path = recorded(tmp_path, cache=True)
    build(tmp_path, "timed.cpp", "-O1")
    monkeypatch.setenv("HOME", str(tmp_path))
    state, found = match(path, app)
    assert state == "verified"
    assert found.is_relative_to(tmp_path / ".debug")


def test_a_rebuild_while_perf_runs_is_noticed(tmp_path):
    """perf then lists the new build's id for the old build's samples."""
    other = build(tmp_path / "other", "timed.cpp", "-O1")
    app = build(tmp_path, "timed.cpp")
    path = record(tmp_path, *CLOCK, "sh", "-c", f"./app 100; cp {other} new; mv new app")
    assert match(path, app) == ("rebuilt", None)


def test_without_ids_a_copy_must_be_named_and_is_only_assumed(tmp_path):
    app, path = recorded(tmp_path, *NO_IDS)
    (tmp_path / "copied").mkdir()
    copy = shutil.copy2(app, tmp_path / "copied/app")
    app.unlink()
    assert match(path, copy) == ("missing", None)
    assert match(path, copy, named=True) == ("assumed", copy)


def test_a_stripped_binary_is_joined_with_the_workspaces_debug_file(tmp_path):
    app = build(tmp_path, "timed.cpp")
    run("llvm-objcopy-22", "--only-keep-debug", app, debug := tmp_path / "symbols")
    run("llvm-strip-22", app)
    (binary,) = binaries_of(path := record(tmp_path, *CLOCK, "./app", "5"), debug).own
    assert binary.path == app
    assert str(tmp_path / "timed.cpp") in binary.dwarf.source_files()
    assert match(path, debug.replace(app)) == ("missing", None)
