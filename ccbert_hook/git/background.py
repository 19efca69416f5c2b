"""Starts work on a repository that outlives the hook."""

import os
import sys
from pathlib import Path
from subprocess import DEVNULL, Popen

_OF_THE_COMMIT = ("GIT_INDEX_FILE", "GIT_WORK_TREE", "GIT_PREFIX", "GIT_COMMON_DIR")


def start_in_background(git_folder: Path, module: str, *arguments: str) -> None:
    """It shares no pipe, terminal or work tree with the hook, so nothing that waits for the hook waits for it."""
    env = {name: os.environ[name] for name in os.environ.keys() - _OF_THE_COMMIT} | {"GIT_DIR": str(git_folder)}
    command = [sys.executable, "-P", "-m", module, *arguments]
    Popen(command, cwd=git_folder, env=env, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True)


def give_way() -> None:
    if hasattr(os, "nice"):
        os.nice(19)
