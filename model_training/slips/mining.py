"""A repository's candidates, labelled: those of its untouched commits, and those that a planted slip brings."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.codebase.word_index import WordIndex
from ccbert_hook.findings.slips.proposers import candidates_in
from ccbert_hook.git.change import ADDED, REMOVED, Change, Line
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.fixes import Purpose, purpose_of
from ccbert_hook.history.labels import is_usual_size
from ccbert_hook.results import Candidate
from ccbert_hook.syntax.tokens import symbols_of, without_comments
from ccbert_hook.syntax.tree import ParsedSource
from model_training.slips.planting import KINDS, slips_in
from model_training.slips.table import ELSEWHERE, MENDS, NEAR, REAL_FIX, UNTOUCHED, Table, Trial, as_table
from model_training.slips.trials import PlantedSources, candidates_with, edited, is_near, lines_of_slip

_CHARACTERS_KEPT = 12_000_000
_MAX_LINES_FOR_SLIPS, _MAX_LINES_FOR_TRAINING = 120, 400
_LINES_AROUND_A_FIX = 4
_LEFT_STANDING = ("stale-use", "missed-place")
_COMMITS_PER_WANTED = 6  # how far back to look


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
        snapshot, untouched = Snapshot(change, sources), None
        if done[UNTOUCHED] < wanted.commits:
            done[UNTOUCHED] += 1
            untouched = candidates_in(snapshot)
            yield Trial(UNTOUCHED, change.id, untouched, [ELSEWHERE] * len(untouched))
        if size == 2 and done[REAL_FIX] < wanted.slips and purpose_of(change.subject, "") is Purpose.BUG_FIX:
            done[REAL_FIX] += 1
            yield from _undone_fix(change, sources, snapshot.files[0])
        kinds = {kind for kind in KINDS if done[kind] < wanted.slips} if size <= _MAX_LINES_FOR_SLIPS else set()
        for kind, slip in slips_in(snapshot.files, kinds, Random(change.id)):
            done[kind] += 1
            untouched = candidates_in(snapshot) if untouched is None else untouched
            found = candidates_with(change, sources, snapshot.files, planted := edited(slip.file.old, slip.planted))
            yield _labelled(kind, change, found, untouched, slip.file.new, planted.new)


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
        (MENDS if _mends(one, kind, right, lines) else NEAR)
        if is_near(one.finding.at, wrong.path, lines)
        else ELSEWHERE
        for one in new
    ]
    return Trial(kind, change.id, new, labels)


def _identity(candidate: Candidate) -> tuple[str, ...]:
    return candidate.finding.id, *(line.text for line in _repair(candidate) if line.origin == ADDED)


def _repair(candidate: Candidate) -> list[Line]:
    return candidate.finding.repair.lines if candidate.finding.repair else []


def _mends(candidate: Candidate, kind: str, right: ParsedSource, lines: range) -> bool:
    """Old text that was left standing is named by any finding of that sort at its place, as its repair may be rough."""
    finding = candidate.finding
    if kind in _LEFT_STANDING and finding.kind.name in _LEFT_STANDING and finding.at.line in lines:
        return True
    mended = "\n".join(line.text for line in _repair(candidate) if line.origin != REMOVED)
    return not finding.repair_path and symbols_of(without_comments(mended, right.language)) in right.stream
