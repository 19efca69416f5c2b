"""Labelled changes as mining leaves them: one JSON line each, before any vocabulary is chosen."""

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ccbert_hook.assess.probability import SMALL_CHANGE_HUNKS, SMALL_CHANGE_LINES
from ccbert_hook.git.change import FileChange, Hunk, Line


@dataclass(slots=True)
class Example:
    commit: str
    time: int
    files: list[FileChange]
    is_fix: bool
    is_backwards: bool  # the commit undone: new to old
    blamed: list[list[int]] | None  # per hunk, the indexes of lines that a fix rewrote; None when unlabelled

    @property
    def is_small(self) -> bool:
        hunks = [hunk for file in self.files for hunk in file.hunks]
        return len(hunks) <= SMALL_CHANGE_HUNKS and sum(hunk.changed_lines for hunk in hunks) <= SMALL_CHANGE_LINES


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    partial = path.with_suffix(".partial")
    with gzip.open(partial, "wt", compresslevel=1) as out:
        for example in examples:
            files = [
                (file.path, file.language, [(hunk.old_start, hunk.new_start, hunk.lines) for hunk in file.hunks])
                for file in example.files
            ]
            row = (example.commit, example.time, files, example.is_fix, example.is_backwards, example.blamed)
            out.write(json.dumps(row) + "\n")
    partial.replace(path)


def read_examples(path: Path) -> Iterator[Example]:
    with gzip.open(path, "rt") as rows:
        for row in rows:
            commit, time, files, is_fix, is_backwards, blamed = json.loads(row)
            files = [
                FileChange(name, language, [Hunk(old, new, list(map(Line._make, lines))) for old, new, lines in hunks])
                for name, language, hunks in files
            ]
            yield Example(commit, time, files, is_fix, is_backwards, blamed)
