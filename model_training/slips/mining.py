"""A repository's candidates, labelled: those of its untouched commits, and those that a planted slip brings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.codebase.word_index import WordIndex
from ccbert_hook.findings.slips import (
    lost_in_move,
    missed_place,
    paste_slip,
    stale_use,
    swapped_arguments,
    unlike_other_calls,
    wrong_name,
)
from ccbert_hook.findings.slips.proposers import PROPOSERS, proposed_by
from ccbert_hook.git.change import ADDED, REMOVED, Change, Line
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.fixes import Purpose, purpose_of
from ccbert_hook.history.labels import is_usual_size
from ccbert_hook.results import Candidate
from ccbert_hook.syntax.tokens import symbols_of, without_comments
from ccbert_hook.syntax.tree import ParsedSource
from model_training.corpus.planting import slips_in
from model_training.slips.table import ELSEWHERE, MENDS, NEAR, REAL_FIX, UNTOUCHED, Table, Trial, as_table
from model_training.slips.trials import PlantedSources, candidates_with, edited, is_near, lines_of_slip

_CHARACTERS_KEPT = 12_000_000
_MAX_LINES_FOR_SLIPS, _MAX_LINES_FOR_TRAINING = 120, 400
_LINES_AROUND_A_FIX, _MAX_LINES_AT_ONE_PLACE = 4, 8
_LEFT_STANDING = ("stale-use", "missed-place")
_MAX_CHARACTERS_FOR_SLIPS = 200_000  # each slip has its file parsed again
_COMMITS_PER_WANTED = 3  # how far back to look
_SEEN_BY = {  # the proposers that could mend each kind
    **dict.fromkeys(_LEFT_STANDING, (stale_use, missed_place)),
    **dict.fromkeys(("wrong-name", "name-left-idle", "paste"), (wrong_name, paste_slip)),
    **dict.fromkeys(("dropped-handling", "dropped-release"), (unlike_other_calls, paste_slip)),
    "dropped-await": (unlike_other_calls, stale_use),
    "lost-in-move": (lost_in_move,),
    "swapped-arguments": (swapped_arguments,),
}


class Wanted(NamedTuple):
    commits: int  # untouched, the newest first
    slips: int  # of each kind
    is_for_calibration: bool  # so commits of every usual size count


def mine_clone(clone: Path, wanted: Wanted) -> Table:
    """The index is a scratch one, so the clone is left as it is."""
    with (
        TemporaryDirectory() as scratch,
        closing(Repository(clone)) as repository,
        closing(WordIndex(repository, may_wait=True, path=Path(scratch, "words"))) as index,
    ):
        return as_table(_trials(repository, PlantedSources(repository, index, _CHARACTERS_KEPT), wanted))


def _trials(repository: Repository, sources: PlantedSources, wanted: Wanted) -> Iterator[Trial]:
    most = f"--max-count={_COMMITS_PER_WANTED * wanted.commits}"
    done: Counter[str] = Counter()
    for change in repository.commits(repository.git.lines("rev-list", "--no-merges", most, "HEAD", "--")):
        size = sum(hunk.changed_lines for file in change.files for hunk in file.hunks)
        if not is_usual_size(change.files) or (size > _MAX_LINES_FOR_TRAINING and not wanted.is_for_calibration):
            continue
        snapshot = Snapshot(change, sources)
        untouched = cache(partial(proposed_by, snapshot=snapshot))
        if done[UNTOUCHED] < wanted.commits:
            done[UNTOUCHED] += 1
            found = [one for proposer in PROPOSERS for one in untouched(proposer)]
            yield Trial(UNTOUCHED, change.id, found, [ELSEWHERE] * len(found))
        if size == 2 and done[REAL_FIX] < wanted.slips and purpose_of(change.subject, "") is Purpose.BUG_FIX:
            done[REAL_FIX] += 1
            yield from _undone_fix(change, sources, snapshot.files[0])
        is_small = (
            size <= _MAX_LINES_FOR_SLIPS
            and sum(len(one.new.text) for one in snapshot.files) <= _MAX_CHARACTERS_FOR_SLIPS
        )
        kinds = {kind for kind in _SEEN_BY if is_small and done[kind] < wanted.slips}
        for kind, slip in slips_in(snapshot.files, kinds, Random(change.id)):
            done[kind] += 1
            planted, proposers = edited(slip.file.old, slip.planted), _SEEN_BY[kind]
            found = candidates_with(change, sources, snapshot.files, planted, proposers)
            known = [one for proposer in proposers for one in untouched(proposer)]
            yield _labelled(kind, change, found, known, slip.file.new, planted.new)


def _undone_fix(change: Change, sources: PlantedSources, fix: EditedFile) -> Iterator[Trial]:
    """The bug as if its lines had just been written. Simply reversing the fix would teach that small edits are bugs."""
    line = fix.runs[0].new.start
    kept = fix.new.lines[: max(line - _LINES_AROUND_A_FIX, 0)] + fix.new.lines[line + _LINES_AROUND_A_FIX + 1 :]
    before = ParsedSource(fix.new.path, fix.new.language, "\n".join(kept or [""]))
    right, wrong = (candidates_with(change, sources, [], edited(before, one.text)) for one in (fix.new, fix.old))
    yield _labelled(REAL_FIX, change, wrong, right, fix.new, fix.old)


def _labelled(
    kind: str,
    change: Change,
    found: Sequence[Candidate],
    untouched: Sequence[Candidate],
    right: ParsedSource,
    wrong: ParsedSource,
) -> Trial:
    known, lines = set(map(_identity, untouched)), lines_of_slip(right.text, wrong.text)
    new = [one for one in found if _identity(one) not in known]
    labels = [
        (MENDS if _mends(one, kind, right, wrong, lines) else NEAR)
        if is_near(one.finding.at, wrong.path, lines)
        else ELSEWHERE
        for one in new
    ]
    return Trial(kind, change.id, new, labels)


def _identity(candidate: Candidate) -> tuple[str, ...]:
    return candidate.finding.id, *(line.text for line in _repair(candidate) if line.origin == ADDED)


def _repair(candidate: Candidate) -> list[Line]:
    return candidate.finding.repair.lines if candidate.finding.repair else []


def _mends(candidate: Candidate, kind: str, right: ParsedSource, wrong: ParsedSource, lines: range) -> bool:
    """Old or pasted text that was left standing is named by a finding of that sort at its place, however repaired."""
    finding = candidate.finding
    if kind in _LEFT_STANDING and finding.kind.name in _LEFT_STANDING and finding.at.line in lines:
        return len(lines) < _MAX_LINES_AT_ONE_PLACE or wrong.symbols[finding.at.line - 1] not in right.symbols
    if kind == "paste" and "now_words" in candidate.features and finding.at.line in lines:
        return True
    mended = "\n".join(line.text for line in _repair(candidate) if line.origin != REMOVED)
    return not finding.repair_path and symbols_of(without_comments(mended, right.language)) in right.stream
