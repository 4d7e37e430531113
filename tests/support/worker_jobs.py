"""Jobs that misbehave. The worker imports them by name."""

import os
from pathlib import Path


def pid(snapshot):
    return os.getpid()


def wait_for(snapshot, path):
    """Runs until `path` exists, and leaves a mark if it is dropped before that."""
    try:
        while not Path(path).exists():
            yield
    except GeneratorExit:
        Path(f"{path}.dropped").touch()
        raise
    return "opened"


def die(snapshot):
    os._exit(9)


def fail(snapshot):
    return 1 / 0


def chatter(snapshot):
    print("not a message", flush=True)
    return "a message"


def finds(snapshot, module):
    from importlib.util import find_spec

    return find_spec(module) is not None


def sums_with_numpy(numbers):
    """{this process: the sum}. A new helper first imports numpy here."""
    import numpy as np

    return {os.getpid(): int(np.sum(list(numbers)))}
