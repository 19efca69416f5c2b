"""Labelled changes as mining leaves them: one JSON line each, before any vocabulary is chosen."""

import gzip
import json
from base64 import b64decode, b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, NamedTuple

from ccbert_hook.git.change import FileChange, Hunk, Line
from ccbert_hook.history.facts import Facts
from ccbert_hook.model.risk import SMALL_CHANGE_HUNKS, SMALL_CHANGE_LINES
from ccbert_hook.model.surroundings import Surroundings, surroundings_of
from ccbert_hook.storage import replacing


class Repair(NamedTuple):
    line: int  # the index of the hunk's first line that is not as it should be
    text: str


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
    surroundings: list[Surroundings] = field(default_factory=list)  # none if they were not mined
    repair: Repair | None = None  # of a planted slip, which has one hunk

    @classmethod
    def of(cls, commit: str, time: int, files: list[FileChange], **others: Any) -> "Example":
        """It keeps what the model reads of each file's text, and lets the text go."""
        surroundings = [one for file in files for one in surroundings_of(file)]
        return cls(commit, time, [file._replace(new_text=b"") for file in files], surroundings=surroundings, **others)

    @property
    def is_small(self) -> bool:
        return is_small(self.files)


def is_small(files: list[FileChange]) -> bool:
    hunks = [hunk for file in files for hunk in file.hunks]
    return len(hunks) <= SMALL_CHANGE_HUNKS and sum(hunk.changed_lines for hunk in hunks) <= SMALL_CHANGE_LINES


def write_examples(path: Path, examples: Iterable[Example]) -> None:
    with replacing(path) as stored, gzip.open(stored, "wt", compresslevel=1) as out:
        for example in examples:
            files = [
                (file.path, file.language, [(hunk.old_start, hunk.new_start, hunk.lines) for hunk in file.hunks])
                for file in example.files
            ]
            around = [(text, *(b64encode(one).decode() for one in codes)) for text, *codes in example.surroundings]
            row = {column.name: getattr(example, column.name) for column in fields(example)}
            out.write(json.dumps(row | {"files": files, "surroundings": around}) + "\n")


def read_examples(path: Path) -> Iterator[Example]:
    with gzip.open(path, "rt") as rows:
        for row in rows:
            stored = json.loads(row)
            files = [
                FileChange(name, language, [Hunk(old, new, list(map(Line._make, lines))) for old, new, lines in hunks])
                for name, language, hunks in stored.pop("files")
            ]
            around = [Surroundings(text, *map(b64decode, codes)) for text, *codes in stored.pop("surroundings", ())]
            repair = stored.pop("repair", None)
            yield Example(files=files, surroundings=around, repair=repair and Repair(*repair), **stored)
