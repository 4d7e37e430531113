"""One node of a Dask cluster on loopback: the scheduler, or a worker of the one that is named."""

import asyncio
import socket
import sys

from distributed import Scheduler, Worker

LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def stay_on_loopback(event, arguments):
    if event in ("socket.bind", "socket.connect") and arguments[0].family != socket.AF_UNIX:
        assert arguments[1][0] == LOOPBACK["host"], arguments[1]


async def serve(scheduler=None):
    node = Worker(scheduler, nthreads=1, **LOOPBACK) if scheduler else Scheduler(port=0, **LOOPBACK)
    async with node:
        print(node.address, flush=True)
        await asyncio.to_thread(sys.stdin.read)  # Until the test ends, however it ends.


if __name__ == "__main__":
    sys.addaudithook(stay_on_loopback)
    asyncio.run(serve(*sys.argv[1:]))
