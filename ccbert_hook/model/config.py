"""The settings that a bundle carries."""

from dataclasses import dataclass
from typing import Literal

Task = Literal["defect", "patch-correctness", "bug-fix"]


@dataclass(frozen=True)
class Architecture:
    vocabulary_size: int
    width: int
    layers: int
    heads: int
    feed_forward: int
    max_units: int
    context_units: int  # unchanged units kept on each side of an edit
    # `paper` runs difflib over the whole hunk and keeps the first units. The others align each run of changed lines.
    alignment: Literal["levenshtein", "difflib", "paper"]
    project_old: bool  # without it, a replacement and its reverse are the same input
    norm_first: bool
    concatenated: bool = False  # CCMLM, the control: it reads the old text and then the new, not units
    reads_surroundings: bool = False  # what the rest of the file says of a hunk


@dataclass(frozen=True)
class Calibration:
    """Turns the heads' outputs into probabilities and levels. Fitted on validation repositories."""

    slope: float  # risk = sigmoid(slope * log(sum of the windows' hazards) + intercept)
    intercept: float
    elevated: float  # the risk at which each level starts
    high: float
    unfix: float  # the `unfix` score at which a one-hunk change looks like an undone fix
    typical_risk: float  # the share of commits that needed a fix
