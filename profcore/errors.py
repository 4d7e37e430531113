"""Every error that profcore raises on purpose."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from profcore.problems import Code, Problem


class ProfileError(Exception):
    """A file cannot be used. Parsers give the cause, and `with_error_path` adds the file."""

    code: ClassVar[Code] = Code("malformed-file", "The file is damaged. Make it again.")

    def __init__(
        self, cause: str, path: Path | None = None, line: int | None = None, remedy: str = ""
    ) -> None:
        super().__init__(cause)
        self.cause = cause
        self.path = path
        self.line = line
        self.remedy = remedy

    @property
    def problem(self) -> Problem:
        return self.code.problem(self.path, self.cause, line=self.line, remedy=self.remedy)

    def __str__(self) -> str:
        return str(self.problem)


class MalformedFile(ProfileError):
    """The bytes contradict the format that they claim."""


class TruncatedFile(MalformedFile):
    code = Code("truncated-file", "Let the program or the copy finish, or make the file again.")


class EmptyFile(ProfileError):
    code = Code(
        "empty-profile",
        "Let the program exit normally. To survive a kill, build with -fprofile-continuous "
        "and put %c in LLVM_PROFILE_FILE.",
    )


class UnknownFormat(ProfileError):
    code = Code("unknown-format", "Delete the file, or name it in the `exclude` setting.")


class UnsupportedVersion(ProfileError):
    code = Code(
        "unsupported-version", "Update proflens, or use a compiler that docs/formats.md lists."
    )


class LimitExceeded(ProfileError):
    code = Code("limit-exceeded", "No real program needs this much. Make the file again.")


class UnreadableFile(ProfileError):
    code = Code("unreadable-file", "Check that it exists and that you may read it.")


class FileChanged(ProfileError):
    code = Code("file-changed", "Try again once the build or the run has finished.")


class BinaryNeeded(ProfileError):
    code = Code(
        "binary-needed",
        "Put the binary that wrote the profile in the workspace, or name it in the `binaries` "
        "setting. If it has been rebuilt since, run it again and delete this profile.",
    )


class IncompatibleProfiles(ProfileError):
    code = Code("incompatible-profiles", "Merge each kind of profile on its own.")


class CannotWrite(ProfileError):
    code = Code("cannot-write", "Choose another output, or another format.")


class _SystemFailures:
    """How often this process has run out of memory or met an I/O error.

    Such an error may be caught and leave only a gap in some result, which the cache must not keep.
    """

    count = 0


system_failures = _SystemFailures()


@contextmanager
def with_error_path(path: Path | None) -> Iterator[None]:
    """Name `path` in any of our errors that names no file yet."""
    try:
        yield
    except ProfileError as error:
        error.path = error.path or path
        raise
    except MemoryError:  # A small file can unpack to the very edge of every limit.
        system_failures.count += 1
        remedy = "If the file is sound, free some memory."
        raise LimitExceeded(
            "reading it needs more memory than there is", path, None, remedy
        ) from None


@contextmanager
def errors_as_problems(problems: list[Problem], path: Path | None) -> Iterator[None]:
    """Turn an error into a problem, so that one damaged file does not hide what the others say.

    The problem names `path` unless the error names another file. FileChanged passes through,
    since the caller should start again with a new snapshot.
    """
    try:
        with with_error_path(path):
            yield
    except FileChanged:
        raise
    except ProfileError as error:
        problems.append(error.problem)
