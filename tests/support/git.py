"""Repositories made by the real git."""

import os
import subprocess

_IDENTITY = ["-c", "user.name=test", "-c", "user.email=test@example.com"]


def git(folder, *arguments):
    environment = {**os.environ, "GIT_CONFIG_GLOBAL": os.devnull}
    command = ["git", *_IDENTITY, *arguments]
    done = subprocess.run(command, cwd=folder, env=environment, check=True, capture_output=True)
    return done.stdout.decode().strip()


def commit(folder):
    """Commit all that `folder` holds, in a new repository if it has none."""
    git(folder, "init", "-qb", "main")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "change")
