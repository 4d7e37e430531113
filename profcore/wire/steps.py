"""Long work as a generator, which yields wherever it can give way to more urgent work."""

from collections.abc import Generator
from typing import TypeVar

Result = TypeVar("Result")
Job = Generator[None, None, Result]


def finish(job: Job[Result]) -> Result:
    """Run a job to its end, where nothing else is waiting."""
    try:
        while True:
            next(job)
    except StopIteration as done:
        result: Result = done.value
        return result
