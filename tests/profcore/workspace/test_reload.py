import os
import shutil
import weakref

import pytest

from profcore.place.counts import catalog
from profcore.workspace import Workspace
from tests.support.tools import run
from tests.support.workspaces import (
    LOOP_BODY,
    PROGRAM,
    age,
    annotate,
    codes,
    compile_c,
    counts,
    loop,
    project,
    write,
)


class Live:
    def __init__(self, root):
        self.source = project(root)
        self.binary = root / "build/app"
        self.run = root / "build/a.profraw"
        self.workspace = Workspace([root])
        assert self.look() == (3, [])

    def look(self):
        self.workspace.refresh()
        report = self.workspace.snapshot.measure(self.source).on(self.source.read_text())
        return counts(report).get(LOOP_BODY), codes(report)


@pytest.fixture
def live(tmp_path):
    return Live(tmp_path)


def test_runs_come_change_and_go(live, tmp_path):
    loop(live.binary, tmp_path / "new/nested/folder/b.profraw", 10)
    assert live.look() == (13, [])
    loop(live.binary, live.run, 5)
    assert live.look() == (15, [])
    shutil.rmtree(tmp_path / "new")
    assert live.look() == (5, [])
    live.run.unlink()
    assert live.look() == (None, ["no-profile"])


def test_a_new_run_decodes_no_mapping_of_an_open_file_again(live, tmp_path, monkeypatch):
    loop(live.binary, tmp_path / "b.profraw", 10)
    with monkeypatch.context() as patched:
        patched.delattr(catalog, "decode")
        assert live.look() == (13, [])
    again = live.workspace.snapshot.measure(live.source).on(PROGRAM)
    assert again == Workspace([tmp_path]).snapshot.report(live.source)


def test_a_rebuild_frees_the_old_binary(live, tmp_path):
    placer = live.workspace.snapshot._loaded.active["instr"].placer
    old = weakref.ref(*placer.binaries_of(live.source))
    del placer
    write(live.source, PROGRAM.replace("total += i", "total |= i"))
    compile_c(tmp_path, "build/app", live.source)
    loop(live.binary, live.run, 8)
    assert live.look() == (8, [])
    assert old() is None


def test_other_files_make_no_new_snapshot(live, tmp_path):
    write(tmp_path / "build/log", "a line")
    write(tmp_path / "src/new.c", "")
    assert not live.workspace.refresh()


def test_a_rebuild(live, tmp_path):
    write(live.source, PROGRAM.replace("total += i", "total |= i"))
    assert live.look() == (None, [])
    compile_c(tmp_path, "build/app", live.source)
    assert live.look() == (3, ["older-build"])
    loop(live.binary, live.run, 8)
    assert live.look() == (8, [])


@pytest.mark.parametrize("size", [0, 200])
@pytest.mark.parametrize("victim", ["run", "binary"])
def test_a_file_that_is_being_written_keeps_the_last_good_view(live, victim, size):
    path = getattr(live, victim)
    whole = path.read_bytes()
    path.write_bytes(whole[:size])
    count, problems = live.look()
    assert count == 3
    assert "last-good-view" in problems
    path.write_bytes(whole)
    assert live.look() == (3, [])


def test_a_held_file_does_not_hide_a_new_run(live, tmp_path):
    live.run.write_bytes(b"")
    loop(live.binary, tmp_path / "b.profraw", 10)
    assert live.look() == (13, ["empty-profile", "last-good-view"])


def test_a_text_profile_must_rest_before_it_is_believed(live, tmp_path):
    text = tmp_path / "a.proftext"
    run("llvm-profdata-22", "merge", "--text", live.run, "-o", text)
    live.run.unlink()
    age(live.source, 60)
    age(text, 5)
    assert live.look() == (3, [])
    text.write_text(text.read_text().split("\n\n")[0])
    os.utime(text)
    assert not live.workspace.refresh()
    age(text, 2)
    assert live.workspace.refresh()


def test_a_source_that_appears_is_located(live, tmp_path):
    live.source.rename(tmp_path / "away")
    live.workspace.refresh()
    assert codes(live.workspace.snapshot.status) == ["sources-not-found"]
    (tmp_path / "away").rename(live.source)
    assert live.look() == (3, [])


def test_settings_apply_at_once(live, tmp_path):
    write(tmp_path / "proflens.toml", 'exclude = ["*.profraw"]')
    assert live.look() == (None, ["no-profile"])
    live.workspace.configure({"exclude": []})
    assert live.look() == (3, [])


def test_the_cache_answers_only_for_unchanged_files(live, tmp_path, monkeypatch):
    def reopened():
        return counts(Workspace([tmp_path]).snapshot.measure(live.source).on(PROGRAM))[LOOP_BODY]

    with monkeypatch.context() as patch:
        patch.delattr("profcore.workspace.loading.Loaded")
        assert reopened() == 3
    before = live.run.stat()
    loop(live.binary, live.run, 4)
    os.utime(live.run, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert reopened() == 4


@pytest.mark.parametrize("harm", ["truncate", "flip", "swap", "delete", "block"])
def test_a_damaged_cache_does_no_harm(tmp_path, monkeypatch, harm):
    folder = tmp_path / "cache"
    monkeypatch.setenv("PROFLENS_CACHE_DIR", str(folder))
    source = project(tmp_path / "root")
    expected = annotate(tmp_path / "root", source)
    entries = {path: path.read_bytes() for path in folder.iterdir()}
    assert len(entries) > 1
    for path, data in entries.items():
        other = next(content for content in entries.values() if content != data)
        damage = {"flip": data[:-9] + bytes([data[-9] ^ 1]) + data[-8:], "swap": other}
        path.write_bytes(damage.get(harm, data[: len(data) // 2]))
    if harm in ("delete", "block"):
        shutil.rmtree(folder)
    if harm == "block":
        folder.write_text("not a folder")
    assert annotate(tmp_path / "root", source) == expected
