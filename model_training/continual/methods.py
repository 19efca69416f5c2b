"""REPEAT, its baselines and its ablations, as settings of one method."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Method:
    title: str
    replays: bool = True  # trains on the exemplars too
    penalty: float = 2000.0  # for moving the weights that matter to the exemplars
    clusters: int = 5
    prefers_low_loss: bool = True
    scales_penalty: bool = True  # by how like the exemplars the new set is
    retrains: bool = False  # from the start, on every set so far

    @property
    def keeps_exemplars(self) -> bool:
        return self.replays or self.penalty > 0


REPEAT = Method("REPEAT")
_AT_RANDOM = replace(REPEAT, clusters=1, prefers_low_loss=False, scales_penalty=False)
METHODS = {
    "ft": replace(_AT_RANDOM, title="FT", replays=False, penalty=0),
    "emr": replace(_AT_RANDOM, title="EMR", penalty=0),
    "ewc": replace(_AT_RANDOM, title="EWC", replays=False),
    "repeat": REPEAT,
    "upper": replace(_AT_RANDOM, title="Upper", replays=False, penalty=0, retrains=True),
    "no-clusters": replace(REPEAT, title="REPEAT, one cluster", clusters=1),
    "no-loss-filter": replace(REPEAT, title="REPEAT, no loss filter", prefers_low_loss=False),
    "no-cosine": replace(REPEAT, title="REPEAT, fixed penalty", scales_penalty=False),
}
