"""A branch's commits with their labels, and what the hook would have said of each."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from ccbert_hook.git.change import Change
from ccbert_hook.history.access import History
from ccbert_hook.history.labels import blames_within, is_mature, is_usual_size, lines_added
from ccbert_hook.history.past import PastCommit
from ccbert_hook.pipeline import Assessor
from ccbert_hook.policy.levels import LABELLED_COMMITS, RECENT_COMMITS, Levels, Sample, Signals, as_table
from ccbert_hook.progress import with_progress
from ccbert_hook.results import Assessment, Kind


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


def take_sample(timeline: Timeline) -> Sample:
    recent = timeline.replay(timeline.commits, RECENT_COMMITS, only_usual=False)
    labelled = [one for one in recent if one.is_labelled]
    if len(recent) == RECENT_COMMITS:
        oldest = recent[-1].commit
        older = [commit for commit in timeline.mature if (commit.time, commit.rank) < (oldest.time, oldest.rank)]
        labelled += timeline.replay(older, LABELLED_COMMITS - len(labelled), only_usual=True)
    return Sample(
        as_table([one.signals for one in recent]),
        as_table([one.signals for one in labelled]),
        np.array([one.fix is not None for one in labelled], dtype=np.float64),
        timeline.horizon_days,
    )
