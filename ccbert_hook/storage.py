"""Writes the files that outlast a run."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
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
