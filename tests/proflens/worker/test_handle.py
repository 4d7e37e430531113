import asyncio
import sys

import psutil
import pytest

from profcore.processes import Child
from profcore.workspace import Snapshot
from proflens.worker import WORKER_MODULE
from proflens.worker.failures import InternalError, WorkerStopped
from proflens.worker.handle import Worker
from proflens.worker.messages import Setup
from tests.support import worker_jobs as jobs
from tests.support.editor import until


@pytest.fixture
async def worker(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", ["", str(tmp_path), *sys.path])
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    child, setup = Child(WORKER_MODULE), Setup((tmp_path,))
    child.send(setup)
    worker = Worker(child, setup, lambda: None)
    yield worker
    worker.stop()


async def test_a_long_job_gives_way_to_a_file_and_can_be_cancelled(worker, tmp_path):
    kept, dropped = (worker.call(jobs.wait_for, tmp_path / gate) for gate in "ab")
    measured = await worker.call(Snapshot.measure, tmp_path / "planted.py")
    assert measured.on("").lines == ()
    assert not kept.done()

    dropped.cancel()
    await until((tmp_path / "b.dropped").exists)
    (tmp_path / "a").touch()
    assert await kept == "opened"


async def test_a_faulty_job_fails_alone(worker):
    before = await worker.call(jobs.pid)
    with pytest.raises(InternalError, match=r"ZeroDivisionError.*\(worker_jobs.py:\d+\)"):
        await worker.call(jobs.fail)
    assert await worker.call(jobs.chatter) == "a message"
    assert await worker.call(jobs.pid) == before


async def test_nothing_is_imported_from_the_workspace(worker):
    assert await worker.call(jobs.finds, "numpy")
    assert not await worker.call(jobs.finds, "planted")


async def test_a_call_survives_the_death_of_its_worker(worker, tmp_path):
    waiting = worker.call(jobs.wait_for, tmp_path / "gate")
    first = await worker.call(jobs.pid)
    psutil.Process(first).kill()
    assert await worker.call(jobs.pid) != first
    (tmp_path / "gate").touch()
    assert await waiting == "opened"


async def test_a_job_that_kills_every_worker_is_given_up_and_restarts_slow_down(worker):
    with pytest.raises(WorkerStopped):
        await worker.call(jobs.die)
    with pytest.raises(WorkerStopped):
        await worker.call(jobs.die)
    assert worker.status.problems[0].code == "worker-stopped"

    await until(lambda: [problem.code for problem in worker.status.problems], ["no-profile"])
    assert await asyncio.wait_for(worker.call(jobs.pid), 60)
