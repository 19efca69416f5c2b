"""A file before and after a change, and which of its lines were edited."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby

from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.syntax.alignment import Pairing, differences
from ccbert_hook.syntax.calls import Call, calls_in
from ccbert_hook.syntax.tree import ParsedSource


class EditedFile:
    def __init__(self, old: ParsedSource, new: ParsedSource, runs: list[Pairing], is_whole: bool = True) -> None:
        """`runs` are in lines. Of a patch's file, only the hunks are known."""
        self.old = old
        self.new = new
        self.runs = runs
        self.is_whole = is_whole
        self.added = {line for run in runs for line in run.new}
        self.removed = {line for run in runs for line in run.old}

    @cached_property
    def edits(self) -> list[Pairing]:
        """In positions."""
        return [one for run in self.runs for one in differences(self.old, self.new, run)]

    @cached_property
    def calls(self) -> list[Call]:
        """Those with an added line."""
        found = (call for run in self.runs if run.new for call in calls_in(self.new, run.new))
        return list({call.offset: call for call in found}.values())

    @cached_property
    def added_words(self) -> list[re.Match[str]]:
        return [word for run in self.runs for word in self.new.words_in(run.new)]

    @cached_property
    def removed_words(self) -> list[re.Match[str]]:
        return [word for run in self.runs for word in self.old.words_in(run.old)]

    def new_line(self, old_line: int) -> int:
        """Where that line is now, or what took its place."""
        run = next((run for run in reversed(self.runs) if run.old.start <= old_line), None)
        if not run:
            return old_line
        if old_line in run.old:
            return run.new.start + min(old_line - run.old.start, max(len(run.new) - 1, 0))
        return old_line + run.new.stop - run.old.stop

    def is_added(self, offset: int) -> bool:
        return self.new.line_at(offset) in self.added


def runs_of(hunks: Sequence[Hunk]) -> Iterator[Pairing]:
    """The old side's numbers are counted, as those of a patch that was edited by hand may be wrong."""
    old = new = 0
    for hunk in hunks:
        start = max(hunk.new_start - bool(hunk.new_lines), 0)
        old, new = old + start - new, start
        for is_context, lines in groupby(hunk.lines, key=lambda line: line.origin == CONTEXT):
            origins = [line.origin for line in lines]
            old_end, new_end = old + len(origins) - origins.count(ADDED), new + len(origins) - origins.count(REMOVED)
            if not is_context:
                yield Pairing(range(old, old_end), range(new, new_end))
            old, new = old_end, new_end


def old_text(new_lines: Sequence[str], hunks: Sequence[Hunk]) -> str:
    """The hunks, undone. A merge's old side is in no blob."""
    removed = (line.text for hunk in hunks for line in hunk.lines if line.origin == REMOVED)
    lines: list[str] = []
    taken = 0
    for run in runs_of(hunks):
        lines += [*new_lines[taken : run.new.start], *(next(removed) for _ in run.old)]
        taken = run.new.stop
    return "\n".join([*lines, *new_lines[taken:]])


def patched_text(hunks: Sequence[Hunk]) -> str:
    """As much of the new file as a patch shows, with each line where it belongs."""
    lines: list[str] = []
    for hunk in hunks:
        lines += [""] * (hunk.new_start - bool(hunk.new_lines) - len(lines))
        lines += [line.text for line in hunk.lines if line.origin != REMOVED]
    return "\n".join([*lines, ""])
