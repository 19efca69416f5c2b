"""What every kind of finding is given."""

from collections.abc import Callable
from typing import NamedTuple

from ccbert_hook.git.change import Change
from ccbert_hook.history.lookup import Lookup
from ccbert_hook.model.encoding import Array
from ccbert_hook.model.scoring import Scores


class Evidence(NamedTuple):
    change: Change
    lookup: Lookup
    scores: Scores
    embed: Callable[[Change], Array]  # the encoder's vector of any code
