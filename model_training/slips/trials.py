"""The candidates of one real change, untouched or with a slip in it."""

from collections.abc import Iterable
from types import ModuleType

from ccbert_hook.codebase.edited_file import EditedFile, runs_of
from ccbert_hook.codebase.snapshot import Snapshot, Sources
from ccbert_hook.findings.slips.proposers import PROPOSERS, proposed_by
from ccbert_hook.git.change import Change
from ccbert_hook.git.hunks import diff
from ccbert_hook.results import Candidate, Place
from ccbert_hook.syntax.alignment import shared_start
from ccbert_hook.syntax.tree import ParsedSource

NEAR_LINES = 2


class PlantedSources(Sources):
    """A slip may put a file back as it was, so that it is searched like any untouched one."""

    planted: ParsedSource | None = None

    def read(self, name: str, path: str) -> ParsedSource | None:
        return self.planted if self.planted and self.planted.path == path else super().read(name, path)


def edited(old: ParsedSource, text: str) -> EditedFile:
    runs = list(runs_of(diff(old.text.encode(), text.encode())))
    return EditedFile(old, ParsedSource(old.path, old.language, text), runs)


def candidates_with(
    change: Change,
    sources: PlantedSources,
    files: Iterable[EditedFile],
    planted: EditedFile,
    proposers: Iterable[ModuleType] = PROPOSERS,
) -> list[Candidate]:
    """`planted` takes the place of the file with its path."""
    files = [file for file in files if file.new.path != planted.new.path]
    sources.planted = planted.new
    try:
        snapshot = Snapshot(change, sources, [planted, *files] if planted.runs else files)
        return [one for proposer in proposers for one in proposed_by(proposer, snapshot)]
    finally:
        sources.planted = None


def lines_of_slip(right: str, wrong: str) -> range:
    """Counted from 1, in the whole file with the slip. Where lines were only dropped, it is the line after them."""
    ours, theirs = right.split("\n"), wrong.split("\n")
    head = shared_start(ours, theirs)
    tail = shared_start(ours[head:][::-1], theirs[head:][::-1])
    return range(head + 1, max(len(theirs) - tail, head + 1) + 1)


def is_near(at: Place, path: str, lines: range) -> bool:
    return at.path == path and lines.start - NEAR_LINES <= at.line < lines.stop + NEAR_LINES
