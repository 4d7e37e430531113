"""Merge as a tree on a Dask cluster whose workers can read the inputs."""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable, Sequence
from typing import Any

from profcore.errors import ProfileError
from profcore.merging.codes import ClusterFailed
from profcore.merging.inputs import MergeInput
from profcore.merging.shards import PartialMerge, Setup, merge_shard, split
from profcore.version import __version__

FAN_IN = 4
# Several shards for each thread even out the load, and a lost worker takes less work with it.
SHARDS_PER_THREAD = 4
CONNECT_SECONDS = 10
FIRST_WORKER_SECONDS = 120


def merge_on_cluster(
    address: str, inputs: Sequence[MergeInput], setup: Setup, advance: Callable[[int], None]
) -> PartialMerge:
    try:
        from distributed import Client
    except ImportError:
        raise ClusterFailed(
            "merging on a cluster needs Dask", remedy="Run: pip install distributed"
        ) from None
    inputs = [each._replace(path=os.path.abspath(each.path)) for each in inputs]
    try:
        with Client(address, timeout=CONNECT_SECONDS, set_as_default=False) as client:
            client.wait_for_workers(1, timeout=FIRST_WORKER_SECONDS)
            shards = split(inputs, SHARDS_PER_THREAD * sum(client.nthreads().values()))
            total: PartialMerge = pickle.loads(_run_tree(client, shards, setup, advance))
    except ProfileError:
        raise
    except Exception as error:  # Dask's failures share no base class.
        cause = f"the merge on {address} failed: {str(error) or type(error).__name__}"
        raise ClusterFailed(cause) from error
    return total


def _run_tree(
    client: Any,
    shards: Sequence[Sequence[MergeInput]],
    setup: Setup,
    advance: Callable[[int], None],
) -> bytes:
    from distributed import as_completed

    # Dask searches plain arguments for tasks, and would copy tuples into lists.
    requests = (pickle.dumps((setup, shard)) for shard in shards)
    level = [client.submit(_merge_leaf, request, __version__, pure=False) for request in requests]
    sizes = {leaf.key: len(shard) for leaf, shard in zip(level, shards, strict=True)}
    finished = as_completed(level, loop=client.loop)
    while len(level) > 1:
        groups = [level[start : start + FAN_IN] for start in range(0, len(level), FAN_IN)]
        level = [client.submit(_merge_branch, *group, pure=False) for group in groups]
        del groups  # A partial merge stays in the cluster's memory for as long as we hold it.
    for leaf in finished:
        advance(sizes[leaf.key])
    return bytes(level[0].result())


# Tasks pass bytes, which nothing can alter: Dask runs a task again when it loses a worker.


def _merge_leaf(request: bytes, version: str) -> bytes:
    if version != __version__:
        raise ClusterFailed(f"a worker runs proflens {__version__}, and this is {version}")
    return pickle.dumps(merge_shard(*pickle.loads(request)), pickle.HIGHEST_PROTOCOL)


def _merge_branch(first: bytes, *others: bytes) -> bytes:
    total: PartialMerge = pickle.loads(first)
    for other in others:
        total.absorb(pickle.loads(other))
    return pickle.dumps(total, pickle.HIGHEST_PROTOCOL)
