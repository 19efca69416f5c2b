"""The past commits that a repository's levels, and the rates behind them, come from."""

import numpy as np

from ccbert_hook.assess.learnt import Sample, as_table
from ccbert_hook.assess.levels import LABELLED_COMMITS, RECENT_COMMITS
from ccbert_hook.replay.timeline import Timeline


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
