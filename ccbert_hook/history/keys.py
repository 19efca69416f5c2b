"""The hashes by which the index finds files, lines and edits."""

import hashlib
from bisect import bisect_left
from collections.abc import Iterable
from itertools import takewhile
from typing import NamedTuple

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.git.languages import INDENTATION_IS_SYNTAX
from ccbert_hook.syntax.code_lines import CodeLines

MENDED, FAULTY = "mended", "faulty"  # a passage, as a fix left it or found it
_TELLING_CHARACTERS = 30


class NetEdit(NamedTuple):
    """What a hunk replaces with what, however it was aligned. Comments and idle white space are left out."""

    above: list[str]
    old: list[str]
    new: list[str]
    below: list[str]

    @property
    def is_empty(self) -> bool:
        return not (self.old or self.new)


def net_edit(hunk: Hunk, code: CodeLines, language: str) -> NetEdit:
    texts = code.code
    if language in INDENTATION_IS_SYNTAX:
        indents = (line.text[: len(line.text) - len(line.text.lstrip())] for line in hunk.lines)
        texts = [text and indent + text for indent, text in zip(indents, texts, strict=True)]
    old, new = (
        [text for text, line in zip(texts, hunk.lines, strict=True) if text and line.origin != other_side]
        for other_side in (ADDED, REMOVED)
    )
    above = _shared_start(old, new)
    old, new = old[len(above) :], new[len(above) :]
    below = _shared_start(old[::-1], new[::-1])[::-1]
    return NetEdit(above, old[: len(old) - len(below)], new[: len(new) - len(below)], below)


def passage_keys(hunk: Hunk, code: CodeLines, indexes: Iterable[int], role: str) -> set[int]:
    """Of each of those edited lines together with its neighbours, which is how code is known after it has moved."""
    keys = set()
    sides = {
        origin: [at for at, line in enumerate(hunk.lines) if line.origin in (origin, CONTEXT) and code.code[at]]
        for origin in (ADDED, REMOVED)
    }
    for index in indexes:
        side = sides[hunk.lines[index].origin]
        at = bisect_left(side, index)
        texts = [code.code[one] for one in side[max(at - 1, 0) : at + 2]]
        if len(texts) > 1 and sum(map(len, texts)) >= _TELLING_CHARACTERS:
            keys.add(key_of(role, *texts))
    return keys


def key_of(*parts: str) -> int:
    """A hash that fits SQLite's integers."""
    text = "\0".join(parts).encode(errors="surrogateescape")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), signed=True)


def short_key(*parts: str) -> str:
    """For a file's name."""
    return f"{key_of(*parts) % 16**8:08x}"


def edit_key(old: list[str], new: list[str]) -> int:
    return key_of(*old, "", *new)


def _shared_start(first: list[str], second: list[str]) -> list[str]:
    return [pair[0] for pair in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False))]
