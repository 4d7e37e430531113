"""One damaged file must not hide what the others say."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from profcore.errors import FileChanged, ProfileError, blaming
from profcore.problems import Problem


@contextmanager
def noting(problems: list[Problem], path: Path) -> Iterator[None]:
    """Turn an error into a problem, which names `path` unless the error names another file."""
    try:
        with blaming(path):
            yield
    except FileChanged:
        raise
    except ProfileError as error:
        problems.append(error.problem)
