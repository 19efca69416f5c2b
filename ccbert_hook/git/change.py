"""What every reader produces."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from ccbert_hook.git.listing import Entry

ADDED, REMOVED, CONTEXT = "+", "-", " "
CONTEXT_LINES = 3
_OPPOSITES = {ADDED: REMOVED, REMOVED: ADDED, CONTEXT: CONTEXT}


class Reason(StrEnum):
    """Why a file was not scored."""

    BINARY = "binary"
    CONFLICTED = "conflicted"
    DELETED = "deleted"
    EXAMPLE = "example"
    EXCLUDED = "excluded"
    GENERATED = "generated"
    LFS = "lfs"
    LOCK = "lock"
    MERGED = "merged"
    MISSING = "missing"
    NOT_SOURCE = "not-source"
    PROSE = "prose"
    RENAMED = "renamed"
    SHALLOW = "shallow"
    SUBMODULE = "submodule"
    SYMLINK = "symlink"
    TEST = "test"
    TOO_LARGE = "too-large"
    UNCHANGED = "unchanged"
    VENDORED = "vendored"


# Source that went unread, with what to do about it. Other skips are routine.
UNREAD = {
    Reason.TOO_LARGE: "past the size limits; split the change, or exclude the file",
    Reason.MISSING: "this clone lacks the content; `git diff` or `git show` will fetch it",
    Reason.SHALLOW: "the parent is beyond this shallow clone; run `git fetch --unshallow`",
    Reason.CONFLICTED: "resolve the conflict and stage the result",
}


class Line(NamedTuple):
    origin: str  # ADDED, REMOVED or CONTEXT
    text: str  # without its line end


@dataclass(frozen=True, slots=True)
class Hunk:
    """The starts are those of the hunk header: counted from 1, or the line before when that side is empty."""

    old_start: int
    new_start: int
    lines: list[Line]

    def count(self, origin: str) -> int:
        return sum(line.origin == origin for line in self.lines)

    @property
    def changed_lines(self) -> int:
        return len(self.lines) - self.count(CONTEXT)

    @property
    def new_lines(self) -> int:
        return len(self.lines) - self.count(REMOVED)

    def old_positions(self) -> dict[int, int]:
        """Where each line of the old side is in the old file, from 0, by its index in `lines`."""
        old_side = (index for index, line in enumerate(self.lines) if line.origin != ADDED)
        return {index: position for position, index in enumerate(old_side, max(self.old_start - 1, 0))}

    def added_positions(self) -> dict[int, int]:
        """The same for each added line, in the new file."""
        new_side = (index for index, line in enumerate(self.lines) if line.origin != REMOVED)
        return {index: at for at, index in enumerate(new_side, self.new_start - 1) if self.lines[index].origin == ADDED}

    def edited_lines(self) -> list[int]:
        """Their indexes, without blank ones, which diffs are free to put at either end."""
        return [index for index, line in enumerate(self.lines) if line.origin != CONTEXT and line.text.strip()]

    def reversed(self) -> "Hunk":
        """The edit that undoes it, in the new file."""
        lines: list[Line] = []
        for _, run in groupby(self.lines, key=lambda line: line.origin == CONTEXT):
            lines += sorted(
                (Line(_OPPOSITES[origin], text) for origin, text in run), key=lambda line: line.origin == ADDED
            )
        return Hunk(self.new_start, self.new_start, lines)

    def new_line_number(self, index: int) -> int:
        """Where `lines[index]` is in the new file; for a removed line, where it would be."""
        return max(self.new_start, 1) + sum(line.origin != REMOVED for line in self.lines[:index])


class FileChange(NamedTuple):
    path: str
    language: str
    hunks: list[Hunk]
    parent_positions: Sequence[int] = ()  # if the old side is a merge's: where its lines are in the first parent
    new_text: bytes = b""  # the whole file, which a patch does not show


class Skipped(NamedTuple):
    path: str
    reason: Reason


@dataclass(slots=True)
class Change:
    id: str
    subject: str = ""
    files: list[FileChange] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)  # a patch has none, and no entries
    entries: list[Entry] = field(default_factory=list)
    given_up: list["Change"] = field(default_factory=list)  # by a merge, of each parent
    amends: str | None = None  # that commit is part of the change, and not of its past
