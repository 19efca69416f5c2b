"""The commits whose labels have matured since a model last learnt: the older to learn from, the newest to test on."""

from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import require_head
from ccbert_hook.history.labels import mature_before
from ccbert_hook.policy.settings import Settings
from ccbert_hook.progress import with_progress
from model_training.corpus.examples import Example
from model_training.corpus.mining import Wanted, mine
from model_training.labelled.commits import commit_times

_TEST_SHARE = 0.25
_FEWEST_TO_LEARN, _FEWEST_TO_TEST = 40, 15  # of each label


class Periods(NamedTuple):
    learning: list[Example]  # oldest first
    test: list[Example]


def new_periods(repository: Repository, settings: Settings, last_commit: str, limit: int) -> Periods:
    head = require_head(repository.git)
    rows = (row.split() for row in repository.git.lines("rev-list", "--timestamp", "--parents", head, "--"))
    commits = [(int(time), commit, len(parents)) for time, commit, *parents in rows]
    since = _time_of(repository, last_commit)
    now, horizon = max(commits)[0], settings.horizon_days
    new = sorted(
        (time, commit)
        for time, commit, parents in commits
        if parents < 2 and time < mature_before(now, horizon) and (since is None or time > since)
    )[-limit:]
    wanted = Wanted({commit for _, commit in new}, horizon, settings.fix_pattern)
    mined = with_progress(mine(repository, wanted), len(new), "Labelling") if new else ()
    examples = sorted((example for example in mined if example.blamed), key=lambda example: example.time)
    split = len(examples) - round(_TEST_SHARE * len(examples))
    periods = Periods(examples[:split], examples[split:])
    _require_enough(periods, horizon, since is not None)
    return periods


def _time_of(repository: Repository, commit: str) -> int | None:
    """It may be on another branch. A model from another repository has learnt from nothing here."""
    found = commit and repository.git.find_commit(commit)
    return commit_times(repository.git, [found])[found] if found else None


def _require_enough(periods: Periods, horizon: int, has_learnt: bool) -> None:
    buggy = [sum(any(example.blamed or ()) for example in period) for period in periods]
    rarer = [min(count, len(period) - count) for count, period in zip(buggy, periods, strict=True)]
    if rarer[0] < _FEWEST_TO_LEARN or rarer[1] < _FEWEST_TO_TEST:
        raise CcbertError(
            f"too few labels. Of {sum(map(len, periods)):,} source commits that are over {horizon} days old"
            f"{' and new to the model' * has_learnt}, {buggy[0]} of the {len(periods.learning):,} to learn from and "
            f"{buggy[1]} of the {len(periods.test):,} to test on needed a fix. It takes {_FEWEST_TO_LEARN} and "
            f"{_FEWEST_TO_TEST}, and as many that did not; try later, or set `fix_pattern` if fixes go by another name."
        )
