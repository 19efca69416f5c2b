"""Labelled changes as mining leaves them: one JSON line each, before any vocabulary is chosen."""

import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

from ccbert_hook.git.change import FileChange, Hunk, Line
from ccbert_hook.history.facts import Facts
from ccbert_hook.model.risk import SMALL_CHANGE_HUNKS, SMALL_CHANGE_LINES
from ccbert_hook.storage import replacing


@dataclass(slots=True)
class Example:
    commit: str
    time: int
    files: list[FileChange]
    is_fix: bool = False
    is_backwards: bool = False  # the commit undone: new to old
    mutation: int = 0  # one of MUTATIONS was made in the commit's code: backwards to break it, forwards to mend it
    # These have an item for each hunk, and are None when unlabelled.
    blamed: list[list[int]] | None = None  # indexes of the lines that a fix blames this commit for
    rewritten: list[list[int]] | None = None  # and of all that a fix rewrote
    facts: Facts | None = None  # None also where the hook would score without history

    @property
    def is_small(self) -> bool:
        hunks = [hunk for file in self.files for hunk in file.hunks]
        return len(hunks) <= SMALL_CHANGE_HUNKS and sum(hunk.changed_lines for hunk in hunks) <= SMALL_CHANGE_LINES


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    with replacing(path) as stored, gzip.open(stored, "wt", compresslevel=1) as out:
        for example in examples:
            files = [
                (file.path, file.language, [(hunk.old_start, hunk.new_start, hunk.lines) for hunk in file.hunks])
                for file in example.files
            ]
            row = {field.name: getattr(example, field.name) for field in fields(example)}
            out.write(json.dumps(row | {"files": files}) + "\n")


def read_examples(path: Path) -> Iterator[Example]:
    with gzip.open(path, "rt") as rows:
        for row in rows:
            stored = json.loads(row)
            files = [
                FileChange(name, language, [Hunk(old, new, list(map(Line._make, lines))) for old, new, lines in hunks])
                for name, language, hunks in stored.pop("files")
            ]
            yield Example(files=files, **stored)
