import errno
import gc
import os

import pytest

from profcore.errors import MalformedFile, UnreadableFile
from profcore.store import Disk, Key, Store, digest
from profcore.wire import files
from profcore.wire.bulk import collector_paused


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("PROFLENS_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_memory_is_bounded_and_drops_the_least_recently_used():
    store = Store(max_bytes=300)
    for name in "abcad":
        store.get(Key(name), lambda: "first", size=100)
    assert [store.get(Key(name), lambda: "again", 0) for name in "abcd"] == [
        "first",
        "again",
        "first",
        "first",
    ]


def test_the_disk_keeps_to_its_size(folder):
    disk = Disk(max_bytes=100_000)
    for index in range(100):
        disk.write(digest(index), os.urandom(10_000))
        assert sum(path.stat().st_size for path in folder.iterdir()) <= 100_000
    assert disk.read(digest(99)) is not None
    assert disk.read(digest(0)) is None


def test_a_value_is_freed_with_any_of_its_inputs():
    store = Store()
    keys = Key("k", ("app", "run")), Key("k", ("app",))
    for key in keys:
        store.get(key, lambda: "first")
    assert store.keep_only({"app"}) == {"run"}
    assert [store.get(key, lambda: "again") for key in keys] == ["again", "first"]


def test_an_error_is_not_stored():
    def fail():
        raise MalformedFile("cut short")

    store, key = Store(Disk()), Key("k", on_disk=True)
    with pytest.raises(MalformedFile):
        store.get(key, fail)
    assert store.get(key, lambda: 1) == 1
    assert Store(Disk()).get(key, fail) == 1


def test_a_result_with_a_gap_from_an_io_error_is_not_stored(tmp_path, monkeypatch):
    def broken(*_, **__):
        raise OSError(errno.EIO, "Input/output error")

    def size():
        try:
            return len(file.read())
        except UnreadableFile:
            return 0

    (tmp_path / "a").write_bytes(b"12345")
    file, store, key = files.InputFile.at(tmp_path / "a"), Store(Disk()), Key("k", on_disk=True)
    with monkeypatch.context() as patch:
        patch.setattr(files, "open", broken, raising=False)
        assert store.get(key, size) == 0
    assert store.get(key, size) == Store(Disk()).get(key, size) == 5


def test_pausing_the_collector_leaves_a_callers_freeze_alone():
    gc.freeze()
    try:
        with collector_paused():
            pass
        assert gc.get_freeze_count()
    finally:
        gc.unfreeze()
