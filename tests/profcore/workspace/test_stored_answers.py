"""An answer from memory or from the disk is the one that a fresh look would give."""

import gc
import os
import shutil
import subprocess
import weakref
from types import SimpleNamespace

import pytest

from profcore.binary import Binary
from profcore.place.base import Placement
from profcore.source.history import CompiledSource, SourceHistory
from profcore.store import Disk
from profcore.wire.files import InputFile
from profcore.workspace import FileAnnotations, Workspace
from profcore.workspace.annotations import KindAnnotations
from tests.support.samples import shared_samples
from tests.support.tools import run
from tests.support.workspaces import LOOP_BODY, annotate, codes, compile_c, counts, project, write

ON_DEMAND = """\
#include <stdio.h>
int main(void) {
  for (int n; scanf("%d", &n) == 1; puts("done"), fflush(stdout))
    while (n--)
      fflush(stderr);
}
"""


def look(workspace, source):
    workspace.refresh()
    return workspace.snapshot.measure(source).on(source.read_text())


@pytest.mark.parametrize("strip", [False, True], ids=["symbols", "stripped"])
def test_counts_that_change_through_a_memory_map_are_seen(tmp_path, strip):
    source = write(tmp_path / "a.c", ON_DEMAND)
    binary = compile_c(tmp_path, "app", source, "-fprofile-continuous", *["-s"] * strip)
    workspace, total = Workspace([tmp_path]), 0
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    environment = {**os.environ, "LLVM_PROFILE_FILE": str(tmp_path / "%c.profraw")}
    with subprocess.Popen([binary], env=environment, **options) as program:
        for more in (1, 20, 300):
            print(more, file=program.stdin)
            program.stdout.readline()
            total += more
            assert counts(look(workspace, source))[5] == total
            assert counts(annotate(tmp_path, source))[5] == total
            assert not workspace.refresh()


def test_a_debug_file_that_comes_and_goes_is_seen(tmp_path_factory, tmp_path):
    root, program, debug = tmp_path / "root", tmp_path / "bin/samples", tmp_path / "samples.debug"
    shutil.copytree(shared_samples(tmp_path_factory), root)
    program.parent.mkdir()
    run("llvm-objcopy-22", "--only-keep-debug", root / "build/samples", debug)
    run("llvm-objcopy-22", "--strip-debug", root / "build/samples", program)
    (root / "build/samples").unlink()
    os.utime(root / "build/samples.afdo")
    write(root / "proflens.toml", f"binaries = ['{program}']")
    source, workspace = root / "samples.cpp", Workspace([root])

    def shown():
        lines = look(workspace, source).to_json()["lines"]
        assert lines == annotate(root, source)["lines"]
        return bool(lines)

    assert not shown()
    shutil.copy(debug, program.parent)
    assert shown()
    (program.parent / debug.name).unlink()
    assert not shown()


def test_a_passing_lack_of_memory_is_forgotten(tmp_path, monkeypatch):
    def no_memory(*_):
        raise MemoryError

    source, workspace = project(tmp_path), Workspace([tmp_path])
    with monkeypatch.context() as patch:
        patch.setattr("profcore.binary.image.Image.read", no_memory)
        assert "limit-exceeded" in codes(look(workspace, source))
    assert counts(annotate(tmp_path, source))[LOOP_BODY] == 3
    workspace.refresh(rescan=True)
    report = look(workspace, source)
    assert (counts(report)[LOOP_BODY], codes(report)) == (3, [])


def test_nothing_outlives_its_workspace(heap_workspace):
    def binaries():
        gc.collect()
        return weakref.WeakSet(each for each in gc.get_objects() if type(each) is Binary)

    before, workspace = binaries(), Workspace([heap_workspace])
    assert workspace.snapshot.report(heap_workspace / "heap.cpp").lines
    assert binaries() - before
    del workspace
    assert not binaries() - before


def test_stacks_follow_edits_from_the_text_of_their_own_kind(tmp_path):
    heap = KindAnnotations("heap", "new\nallocate();\n", "assumed", Placement())
    samples = KindAnnotations("sample", "allocate();\n", "assumed", Placement())
    annotations = FileAnnotations(tmp_path, tmp_path, (heap, samples))
    assert annotations.moves("heap", "a\nb\nallocate();\n") == {2: 3}
    assert annotations.moves("sample", "a\nb\nallocate();\n") == {1: 3}


def test_a_files_history_stops_growing(tmp_path, monkeypatch):
    monkeypatch.setenv("PROFLENS_CACHE_DIR", str(tmp_path))
    sizes = []
    for number in range(1, 41):
        text, file = os.urandom(10_000), InputFile(tmp_path / "a.c", 0, number, number)
        history = SourceHistory(file, text, Disk())
        binary = SimpleNamespace(build_id=bytes([number]), file=file)
        history.record_build(binary, CompiledSource(text, "assumed"))
        history.save()
        sizes.append(sum(path.stat().st_size for path in tmp_path.iterdir()))
    assert sizes[-1] < sizes[9] + 1000
    assert SourceHistory(file, b"edited", Disk()).candidates(binary, None)[0].text == text
