"""Merges on a real Dask cluster, which listens on loopback only."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack
from typing import NamedTuple

import pytest

import profcore
from profcore.merging import cluster as merging
from tests.support.merging import call, mixed_inputs, write_counts, write_many_counts
from tests.support.tools import REPOSITORY


class Cluster(NamedTuple):
    address: str
    workers: dict[str, subprocess.Popen]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    environment = {**os.environ, "DASK_TEMPORARY_DIRECTORY": str(tmp_path_factory.mktemp("dask"))}
    with ExitStack() as nodes:

        def start(*arguments):
            command = [sys.executable, "-m", "tests.support.cluster", *arguments]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            node = subprocess.Popen(command, cwd=REPOSITORY, env=environment, **pipes)
            nodes.enter_context(node)
            nodes.callback(node.kill)
            return node

        def address_of(node):
            address = node.stdout.readline().strip()
            assert address.startswith("tcp://127.0.0.1:")
            return address

        address = address_of(start())
        yield Cluster(
            address, {address_of(node): node for node in (start(address), start(address))}
        )


def test_a_cluster_writes_what_a_local_merge_writes(
    cluster, tmp_path_factory, heap_workspace, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)  # The workers are elsewhere.
    inputs = mixed_inputs(tmp_path_factory, heap_workspace, tmp_path)
    (tmp_path / "cut").write_bytes(inputs[0].path.read_bytes()[:200])
    words = [f"--weighted-input={each.weight},{os.path.relpath(each.path)}" for each in inputs]
    words += ["cut", "--failure-mode=all"]
    fleet = call("merge", *words, "--scheduler", cluster.address)
    assert fleet.data == call("merge", *words).data
    assert "cut: left out: truncated" in fleet.stderr


def test_a_refusal_comes_back_from_the_cluster(cluster, tmp_path):
    inputs = write_counts(tmp_path / "fe", f=1), write_counts(tmp_path / "ir", ":ir\n", f=1)
    with pytest.raises(profcore.IncompatibleProfiles):
        profcore.merge(inputs, scheduler=cluster.address)


def test_a_worker_of_another_version_is_refused(cluster, tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "__version__", "0.0.0")
    with pytest.raises(profcore.ProfileError, match="a worker runs proflens"):
        profcore.merge(write_counts(tmp_path / "a", f=1), scheduler=cluster.address)


def test_a_worker_killed_midway_changes_no_byte(cluster, tmp_path):
    from distributed import Client

    inputs = [write_many_counts(tmp_path / f"{n}.proftext", 3000, seed=n) for n in range(32)]
    killed_at = []

    def kill_a_worker_that_holds_a_sum(done, total):
        if done and not killed_at:
            holder = next(address for address, keys in observer.has_what().items() if keys)
            cluster.workers[holder].kill()
            killed_at.append(done / total)

    with Client(cluster.address, set_as_default=False) as observer:
        progress = kill_a_worker_that_holds_a_sum
        fleet = profcore.merge(inputs, scheduler=cluster.address, progress=progress)
        assert len(observer.nthreads()) == 1
    assert 0 < killed_at[0] < 1
    profcore.write(fleet, tmp_path / "fleet")
    profcore.write(profcore.merge(inputs, threads=1), tmp_path / "local")
    assert (tmp_path / "fleet").read_bytes() == (tmp_path / "local").read_bytes()


def test_a_scheduler_that_does_not_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        arguments = (write_counts(tmp_path / "a", f=1), "--scheduler", address)
        assert f"the merge on {address} failed" in call("merge", *arguments, status=1).stderr


def test_without_dask_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    arguments = (write_counts(tmp_path / "a", f=1), "--scheduler=tcp://127.0.0.1:1")
    assert "pip install distributed" in call("merge", *arguments, status=1).stderr
