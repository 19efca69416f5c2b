"""A branch's commits with their labels, and what the hook would have said of them. Each is scored once at most."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.access import History
from ccbert_hook.history.labels import is_usual_size, lines_added, mature_before
from ccbert_hook.model.risk import Floats
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy.levels import Levels, Sample
from ccbert_hook.policy.verdict import Policy
from ccbert_hook.progress import with_progress
from ccbert_hook.results import Assessment, Kind

RECENT_COMMITS, LABELLED_COMMITS = 1000, 2000  # read for the thresholds, and for the rates
_Rows = NDArray[np.intp]  # places in `Replay.commits`, which has the newest first


class Known(NamedTuple):
    """What `learn` reads at some commit."""

    recent: _Rows
    labelled: _Rows
    buggy: Floats  # for each of those, by the fixes made so far
    horizon_days: int

    def sample(self, scores: Floats) -> Sample:
        return Sample(scores[self.recent], scores[self.labelled], self.buggy, self.horizon_days)


class Replay:
    def __init__(self, pipeline: Pipeline, repository: Repository, history: History, head: str) -> None:
        self._pipeline, self._repository, self._history = pipeline, repository, history
        self.horizon_days = pipeline.settings.horizon_days
        commits, self.caveat = history.commits()
        self.blames, self.now = history.blames(self.horizon_days), history.past([head]).time
        self.commits = sorted((one for one in commits if not one.is_merge), key=lambda one: (-one.time, -one.rank))
        self._numbers, self._times = np.array([(one.number, one.time) for one in self.commits]).T
        blames = (self.blames.get(commit.id, ()) for commit in self.commits)
        links = [(row, blame.fix.number) for row, of_commit in enumerate(blames) for blame in of_commit]
        self._culprits, self._fix_numbers = np.array(links, dtype=np.intp).reshape(-1, 2).T
        # These have an item for each commit. Until it is read, it may have source and be of usual size.
        self.risks, self.lines_added = np.full((2, len(self.commits)), np.nan)
        self._has_source, self._is_usual = np.ones((2, len(self.commits)), dtype=bool)
        self.kinds: dict[int, set[Kind]] = {}
        self.parents: dict[int, list[str]] = {}

    def known_at(self, commit_ids: Sequence[str]) -> Known:
        """`learn` and the backtest both set their levels from this."""
        past = self._history.past(commit_ids)
        is_earlier, is_made = (
            np.searchsorted(past.ancestry.bounds, numbers, side="right") % 2 == 1
            for numbers in (self._numbers, self._fix_numbers)
        )
        recent = self._newest(is_earlier, self._has_source, RECENT_COMMITS)
        labelled = self.labelled(LABELLED_COMMITS, past.time, is_earlier)
        return Known(recent, labelled, np.isin(labelled, self._culprits[is_made]).astype(float), self.horizon_days)

    def labelled(self, limit: int, now: int, among: NDArray[np.bool_] | bool = True) -> _Rows:
        return self._newest((self._times < mature_before(now, self.horizon_days)) & among, self._is_usual, limit)

    def assessment(self, row: int, levels: Levels) -> Assessment:
        (assessment,) = self._pipeline.assess(self._repository.commits([self.commits[row].id]), 1, Policy(levels))
        return assessment

    def _newest(self, among: NDArray[np.bool_], is_wanted: NDArray[np.bool_], limit: int) -> _Rows:
        """Reading commits shows which of them are not wanted after all, and older ones take their places."""
        while True:
            rows = np.flatnonzero(among & is_wanted)[:limit]
            if not (unscored := {self.commits[row].id: row for row in rows[np.isnan(self.risks[rows])].tolist()}):
                return rows
            assessed = self._pipeline.assess(self._read(unscored, is_wanted), len(unscored), Policy())
            for assessment in with_progress(assessed, len(unscored)):
                row = unscored[assessment.id]
                self.risks[row], self.kinds[row] = assessment.risk, {one.kind for one in assessment.findings}

    def _read(self, rows: dict[str, int], is_wanted: NDArray[np.bool_]) -> Iterator[Change]:
        for change in self._repository.commits(list(rows)):
            row = rows[change.id]
            self._has_source[row], self._is_usual[row] = bool(change.files), is_usual_size(change.files)
            self.lines_added[row], self.parents[row] = lines_added(change.files), change.parents
            if is_wanted[row]:
                yield change
