"""The ids of warnings. They go by content, so that they outlast moved lines, rebases and squashes."""

import hashlib
import os
from collections.abc import Sequence

from ccbert_hook.git.change import CONTEXT, Hunk

ID_DIGITS = 12


def edited_lines(hunk: Hunk) -> list[int]:
    """The indexes of the lines that an id is made from. Diffs are free to put blank ones at either end."""
    return [index for index, line in enumerate(hunk.lines) if line.origin != CONTEXT and line.text.strip()]


def hunk_id(path: str, hunk: Hunk, indexes: Sequence[int] | None = None) -> str:
    """Of the whole hunk, or of some of its edited lines."""
    lines = (hunk.lines[index] for index in (edited_lines(hunk) if indexes is None else indexes))
    return _digest(os.fsencode(path) + "".join(f"\n{line.origin}{line.text.strip()}" for line in lines).encode())


def pair_id(path: str, companion: str) -> str:
    return _digest(os.fsencode(f"{path}\0{companion}"))


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:ID_DIGITS]
