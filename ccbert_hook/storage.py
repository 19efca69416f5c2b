"""Writes the files that outlast a run."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

ADAPTED_FOLDER = "adapted"  # in a repository's state folder


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The file changes in one step, or not at all. The draft is made afresh, so a link in its place is not followed."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.partial")
    draft.unlink(missing_ok=True)
    try:
        with draft.open("xb") as file:
            yield file
        draft.replace(path)
    except BaseException:
        draft.unlink(missing_ok=True)
        raise


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)


def share_like(folder: Path, example: Path) -> None:
    """If other users may write to `example`, lets them write to all that we own of `folder`."""
    with suppress(OSError):
        wanted = example.stat()
        is_shared = wanted.st_mode & 0o022 and sys.platform != "win32" and not folder.is_symlink()
        for path in (folder, *folder.rglob("*")) if is_shared else ():
            with suppress(OSError):  # another user's
                if not path.is_symlink():
                    os.chown(path, -1, wanted.st_gid)
                    path.chmod(wanted.st_mode & (0o7777 if path.is_dir() else 0o666))
