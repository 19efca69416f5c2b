"""Hunks between versions of a file, computed by pygit2, which never opens the repository."""

import os
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from functools import cache
from importlib import import_module
from itertools import count, groupby
from pathlib import Path
from types import ModuleType

from ccbert_hook.git.change import ADDED, CONTEXT, CONTEXT_LINES, REMOVED, Hunk, Line


def normalise(content: bytes) -> bytes:
    """Drops the BOM and ends every line with LF, so that neither counts as a change."""
    content = content.removeprefix(BOM_UTF8)
    if b"\r" in content:
        content = content.replace(b"\r\n" if b"\n" in content else b"\r", b"\n")
    return content if content.endswith(b"\n") or not content else content + b"\n"


def diff(old: bytes, new: bytes) -> list[Hunk]:
    """Both sides must be normalised."""
    return [
        Hunk(old_start, new_start, [Line(origin, raw[:-1].decode(errors="replace")) for origin, raw in lines])
        for old_start, new_start, lines in _raw_hunks(old, new, CONTEXT_LINES)
    ]


def has_surplus_context(hunk: Hunk) -> bool:
    runs = [len(list(run)) * is_context for is_context, run in groupby(line.origin == CONTEXT for line in hunk.lines)]
    return max(runs[0], runs[-1]) > CONTEXT_LINES or max(runs) > 2 * CONTEXT_LINES


def new_positions(hunks: Sequence[Hunk], old_length: int) -> list[int]:
    """Where each line of the old file is in the new one, from 0. A removed line has -1."""
    removed = {at for one in hunks for index, at in one.old_positions().items() if one.lines[index].origin == REMOVED}
    added = {at for hunk in hunks for at in hunk.added_positions().values()}
    kept = (at for at in count() if at not in added)
    return [-1 if at in removed else next(kept) for at in range(old_length)]


def merge_base_text(parents: Sequence[bytes], merged: bytes) -> bytes:
    """A merged file without the merge's own edits: those that differ from every parent."""
    first, *others = (_edits(parent, merged) for parent in parents)
    new_in_all = set(first[0]).intersection(*(added for added, _ in others))
    gone_from_others = [{text for texts in removed.values() for text in texts} for _, removed in others]
    added, removed = first
    own_edits = {added[number] for number in new_in_all}
    lines = [line + b"\n" for line in merged.split(b"\n")[:-1]]
    base: list[bytes] = []
    for number in range(1, len(lines) + 2):
        for text in removed.get(number, ()):
            if number in own_edits or all(text in gone for gone in gone_from_others):
                base.append(text)
        if number <= len(lines) and number not in new_in_all:
            base.append(lines[number - 1])
    return b"".join(base)


def _edits(old: bytes, new: bytes) -> tuple[dict[int, int], dict[int, list[bytes]]]:
    """Where the edit of each added line starts, and the lines removed at each such start (new side, from 1)."""
    added: dict[int, int] = {}
    removed: dict[int, list[bytes]] = {}
    for _, new_start, lines in _raw_hunks(old, new, context=0):
        sides = {origin: [raw for _, raw in group] for origin, group in groupby(lines, key=lambda line: line[0])}
        start = new_start if ADDED in sides else new_start + 1
        added.update(dict.fromkeys(range(start, start + len(sides.get(ADDED, ()))), start))
        removed[start] = sides.get(REMOVED, [])
    return added, removed


def _raw_hunks(old: bytes, new: bytes, context: int) -> Iterator[tuple[int, int, list[tuple[str, bytes]]]]:
    if old == new:
        return
    pygit2 = _pygit2()
    flags = pygit2.enums.DiffOption.FORCE_TEXT | pygit2.enums.DiffOption.INDENT_HEURISTIC
    for hunk in pygit2.Patch.create_from(old, new, flag=flags, context_lines=context).hunks:
        lines = [(line.origin, line.raw_content) for line in hunk.lines if line.origin in (ADDED, REMOVED, CONTEXT)]
        yield hunk.old_start, hunk.new_start, lines


@cache
def _pygit2() -> ModuleType:
    """Imported late, as a commit with no source should not pay its 50 ms."""
    try:
        return import_module("pygit2")
    except Exception:  # it will not start without somewhere to look for certificates, though we never connect
        from unittest.mock import patch

        with patch.dict(os.environ, SSL_CERT_FILE="", SSL_CERT_DIR=str(Path(__file__).parent)):
            return import_module("pygit2")
