"""Which commit each fix blames. The corpus, `learn` and `backtest` all take their labels from here."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ccbert_hook.git.change import ADDED, FileChange
from ccbert_hook.history.past import Past, PastCommit
from ccbert_hook.history.provenance import UNKNOWN, commit_of, unpack

DAY = 24 * 3600
_MAX_HUNKS, _MAX_ADDED_LINES = 100, 2999


class Blame(NamedTuple):
    fix: PastCommit
    culprit: PastCommit
    origins: set[int]  # the culprit's lines; none if only the fix's message points to it


def blames(past: Past, trust_messages: bool = True) -> Iterator[Blame]:
    """A fix blames the commits that it names, or else the one that wrote most of what it rewrote.

    If it only added lines, it blames the commit that wrote most of those around them.
    """
    for fix, named, erased, nearby in _fixes(past):
        culprits = _named(past, fix, named) if trust_messages else []
        for culprit in culprits or _wrote_most(past, erased or nearby):
            own = ({origin for origin in side if commit_of(origin) == culprit.number} for side in (erased, nearby))
            yield Blame(fix, culprit, next(filter(None, own), set()))


def blames_within(past: Past, horizon_days: int) -> dict[str, list[Blame]]:
    """By culprit, earliest fix first."""
    by_culprit: dict[str, list[Blame]] = {}
    for blame in sorted(blames(past), key=lambda blame: (blame.fix.time, blame.fix.rank)):
        if blame.fix.time - blame.culprit.time <= horizon_days * DAY:
            by_culprit.setdefault(blame.culprit.id, []).append(blame)
    return by_culprit


def rewritten_within(past: Past, horizon_days: int) -> set[int]:
    """A looser label: the origin of every line that a fix rewrote, whichever commit it blames."""
    return {
        origin
        for fix, _, erased, _ in _fixes(past)
        for origin in erased
        if fix.time - past.index.commit(commit_of(origin)).time <= horizon_days * DAY
    }


def mature_before(now: int, horizon_days: int) -> int:
    """A newer commit has no label, even if it has been fixed: only its bugs could be known so soon."""
    return now - horizon_days * DAY


def is_usual_size(files: Sequence[FileChange]) -> bool:
    """Larger commits are imports and sweeps. They, and those with no source, would flatter any measure of risk."""
    return 1 <= sum(len(file.hunks) for file in files) <= _MAX_HUNKS and lines_added(files) <= _MAX_ADDED_LINES


def lines_added(files: Sequence[FileChange]) -> int:
    return sum(hunk.count(ADDED) for file in files for hunk in file.hunks)


def _fixes(past: Past) -> Iterator[tuple[PastCommit, list[str], list[int], list[int]]]:
    """Each with the hashes that it names, and the origins of the lines that it erased and of those around them."""
    database = past.index.database
    for number, named in database.execute("SELECT number, culprits FROM commits WHERE is_fix").fetchall():
        if past.counts(number):
            edits = database.execute("SELECT erased, nearby FROM edits WHERE number = ?", (number,)).fetchall()
            origins = ([past.true_origin(origin) for edit in edits for origin in unpack(edit[side])] for side in (0, 1))
            erased, nearby = ([origin for origin in side if origin != UNKNOWN] for side in origins)
            yield past.index.commit(number), named.split(), erased, nearby


def _named(past: Past, fix: PastCommit, short_ids: list[str]) -> list[PastCommit]:
    named = {past.commit_named(short_id) for short_id in short_ids}
    return sorted(one for one in named if one and one.rank < fix.rank and not one.is_merge)


def _wrote_most(past: Past, origins: list[int]) -> list[PastCommit]:
    lines = Counter(map(commit_of, origins))
    commits = map(past.index.commit, lines)
    return sorted(commits, key=lambda commit: (lines[commit.number], commit.rank))[-1:]
