"""Reads a folder of diffs, such as Megadiff's `<changed lines>/<sha>.diff.xz`, a part at a time."""

import bz2
import gzip
import hashlib
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.classify import ALL_TEXT
from ccbert_hook.git.patches import MAX_PATCH_BYTES, read_patch
from model_training.corpus.examples import Example

DIFFS_PER_PART = 2000
_DIFF_NAME = re.compile(r"[^.].*\.(diff|patch)(\.(xz|gz|bz2))?", re.IGNORECASE)
_OPENERS: dict[str, Callable[..., Any]] = {".xz": lzma.open, ".gz": gzip.open, ".bz2": bz2.open}


def is_folder_of_diffs(path: Path) -> bool:
    is_clone = (path / ".git").exists() or ((path / "HEAD").is_file() and (path / "objects").is_dir())
    return path.is_dir() and not is_clone and next(_diff_files(path), None) is not None


def parts_of(folder: Path) -> Iterator[tuple[str, list[str]]]:
    """Each part's files, and a version that changes when they do."""
    files = _diff_files(folder)
    while part := list(islice(files, DIFFS_PER_PART)):
        states = [(name, *_size_and_time(folder / name)) for name in part]
        yield hashlib.sha256(ascii(states).encode()).hexdigest(), part


def read_diffs(folder: Path, names: Sequence[str], faults: list[str]) -> Iterator[Example]:
    """Adds a line to `faults` for each file that gives no example."""
    for name in names:
        path = folder / name
        try:
            with _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
                content = file.read(MAX_PATCH_BYTES + 1)
            files = read_patch(str(path), content, ALL_TEXT).files
        except CcbertError as error:
            faults.append(str(error))
        except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
            faults.append(f"{path} cannot be read: {error}")
        else:
            if files:
                yield Example(hashlib.sha256(content).hexdigest(), 0, files)
            else:
                faults.append(f"{path} edits no text within the size limits.")


def _diff_files(folder: Path) -> Iterator[str]:
    for parent, children, names in os.walk(folder):
        children[:] = sorted(child for child in children if not child.startswith("."))
        below = Path(parent).relative_to(folder)
        yield from (str(below / name) for name in sorted(names) if _DIFF_NAME.fullmatch(name))


def _size_and_time(path: Path) -> tuple[int, int]:
    state = path.stat() if path.exists() else path.lstat()
    return state.st_size, state.st_mtime_ns
