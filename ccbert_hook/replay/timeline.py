"""A branch's commits with their labels, and what the hook would have said of each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ccbert_hook.assess.assessment import Assessment, Kind
from ccbert_hook.assess.assessor import Assessor
from ccbert_hook.assess.levels import Levels, Signals
from ccbert_hook.git.change import Change
from ccbert_hook.history.access import History
from ccbert_hook.history.labels import blames_within, is_mature, is_usual_size, lines_added
from ccbert_hook.history.past import PastCommit
from ccbert_hook.report.progress import with_progress


class Replayed(NamedTuple):
    commit: PastCommit
    signals: Signals
    kinds: set[Kind]
    lines_added: int
    is_labelled: bool
    fix: PastCommit | None  # the first to blame it within the horizon


class Timeline:
    def __init__(self, history: History, head: str, assessor: Assessor) -> None:
        self._repository = history.repository
        self._assessor = assessor
        self.horizon_days = history.settings.horizon_days

        (commits, self._blames, self._now), self.caveat = history.require(
            [head], lambda past: (list(past.commits()), blames_within(past, self.horizon_days), past.time)
        )
        commits.sort(key=lambda commit: (commit.time, commit.rank), reverse=True)
        self.commits = [commit for commit in commits if not commit.is_merge]  # newest first
        self.mature = [commit for commit in self.commits if is_mature(commit.time, self._now, self.horizon_days)]

    def replay(self, commits: Sequence[PastCommit], limit: int, only_usual: bool) -> list[Replayed]:
        """The first `limit` of `commits` that have source, or of those, that are of usual size."""
        by_id = {commit.id: commit for commit in commits}
        sizes: dict[str, tuple[int, bool]] = {}

        def wanted() -> Iterator[Change]:
            changes = (change for change in self._repository.commits(list(by_id)) if change.files)
            for change in islice((one for one in changes if not only_usual or is_usual_size(one.files)), limit):
                sizes[change.id] = lines_added(change.files), is_usual_size(change.files)
                yield change

        count = min(limit, len(commits))
        shipped = Levels.shipped(self._assessor.scorer.bundle.require_calibration())
        return [
            self._replayed(by_id[assessment.id], assessment, *sizes[assessment.id])
            for assessment in with_progress(self._assessor.assess(wanted(), count, shipped), count)
        ]

    def assessment(self, commit: PastCommit, levels: Levels) -> Assessment:
        (assessment,) = self._assessor.assess(self._repository.commits([commit.id]), 1, levels)
        return assessment

    def _replayed(self, commit: PastCommit, assessment: Assessment, added: int, is_usual: bool) -> Replayed:
        is_labelled = is_usual and is_mature(commit.time, self._now, self.horizon_days)
        blames = self._blames.get(commit.id)
        signals = Signals.of(assessment.risk or 0, assessment.hunks)
        return Replayed(commit, signals, assessment.kinds, added, is_labelled, blames[0].fix if blames else None)
