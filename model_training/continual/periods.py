"""The commits whose labels have matured since a model last learnt: the older to learn from, the newest to test on."""

from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.repository import Repository
from ccbert_hook.policy.settings import Settings
from ccbert_hook.progress import with_progress
from model_training.corpus.examples import Example
from model_training.corpus.mining import Wanted, mine

_TEST_SHARE = 0.25
_FEWEST_TO_LEARN, _FEWEST_TO_TEST = 40, 15  # of each label


class Periods(NamedTuple):
    learning: list[Example]  # oldest first
    test: list[Example]


def new_periods(repository: Repository, settings: Settings, last_commit: str, limit: int) -> Periods:
    wanted = Wanted(limit, last_commit, settings.horizon_days, settings.fix_pattern)
    examples = list(with_progress(mine(repository, wanted), None, "Labelling"))
    split = len(examples) - round(_TEST_SHARE * len(examples))
    periods = Periods(examples[:split], examples[split:])
    _require_enough(periods, settings.horizon_days, bool(last_commit and repository.git.find_commit(last_commit)))
    return periods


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
