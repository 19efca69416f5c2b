"""Where the levels start: as the model was shipped, or so that a repository's own commits keep to a budget."""

import json
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccbert_hook.history.keys import short_key
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.risk import Floats
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Kind, Level, Rate, ScoredHunk, Standing
from ccbert_hook.storage import write_atomically
from ccbert_hook.text import printable

RECENT_COMMITS, LABELLED_COMMITS = 1000, 2000  # read for the thresholds, and for the rates
MIN_COMMITS = 40
MIN_BUGGY, MIN_IN_LEVEL = 20, 20  # for a rate
SCORED_LEVELS = (Level.LOW, Level.ELEVATED, Level.HIGH)
FORMAT = 1


class Signals(NamedTuple):
    """All that a level depends on. A table of them has a row for each commit."""

    risk: float
    unfix_evidence: float = 0.0
    undoes_fix: bool = False

    @staticmethod
    def of(risk: float, hunks: Sequence[ScoredHunk]) -> "Signals":
        undoes_fix = any(finding.kind is Kind.UNDOES_FIX for hunk in hunks for finding in hunk.findings)
        return Signals(risk, max(hunk.unfix_evidence for hunk in hunks), undoes_fix)


@dataclass(frozen=True)
class Levels:
    high: float
    elevated: float
    unfix: float
    undoing_raises: bool = True
    standings: dict[Level, Standing] = field(default_factory=dict)

    @staticmethod
    def shipped(calibration: Calibration) -> "Levels":
        return Levels(calibration.high, calibration.elevated, calibration.unfix)

    def level_of(self, signals: Signals) -> Level:
        return SCORED_LEVELS[self.steps(np.array([signals]))[0]]

    def steps(self, table: Floats) -> "np.typing.NDArray[np.int64]":
        """Each commit's place in SCORED_LEVELS."""
        risk, unfix, undoes_fix = table.T
        is_raised = (unfix >= self.unfix) | ((undoes_fix > 0) & self.undoing_raises)
        return np.where(risk >= self.high, 2, is_raised | (risk >= self.elevated))


def fit_levels(recent: Floats, unfix: float, settings: Settings) -> Levels:
    """Needs no labels. `elevated` goes first to `undoes-fix`, then to `looks-like-unfix`, and what is left to risk."""
    high_places = int(len(recent) * settings.high_percent / 100)
    high = _start_of_top(recent[:, 0], high_places) if settings.high_percent else np.inf
    if not settings.elevated_percent:
        return Levels(high, high, np.inf, False)
    places = int(len(recent) * settings.elevated_percent / 100)
    others = recent[recent[:, 0] < high]
    undoing = int(others[:, 2].sum())
    undoing_raises = undoing <= places
    if undoing_raises:
        others, places = others[others[:, 2] == 0], places - undoing
    unfix = max(unfix, _start_of_top(others[:, 1], places))
    is_unfix = others[:, 1] >= unfix
    elevated = _start_of_top(others[~is_unfix, 0], places - int(is_unfix.sum()))
    return Levels(high, min(elevated, high), unfix, undoing_raises)


def with_standings(levels: Levels, labelled: Floats, buggy: Floats, settings: Settings) -> Levels:
    steps = levels.steps(labelled)
    riskiest = (100, settings.high_percent + settings.elevated_percent, settings.high_percent)
    standings = {}
    for step, level in enumerate(SCORED_LEVELS):
        of_level = buggy[steps == step]
        has_enough = buggy.sum() >= MIN_BUGGY and len(of_level) >= MIN_IN_LEVEL
        rate = (
            Rate(int(of_level.sum()), len(of_level), float(buggy.mean()), settings.horizon_days) if has_enough else None
        )
        standings[level] = Standing(riskiest[step], rate)
    return replace(levels, standings=standings)


def _start_of_top(scores: Floats, places: int) -> float:
    """Just above the best score that has no place, so that ties cannot overspend."""
    return float(np.nextafter(np.sort(scores)[-places - 1], np.inf)) if places < len(scores) else 0.0


class Sample(NamedTuple):
    recent: Floats  # tables of Signals
    labelled: Floats
    buggy: Floats
    horizon_days: int

    def levels(self, calibration: Calibration, settings: Settings) -> Levels | None:
        if len(self.recent) < MIN_COMMITS:
            return None
        levels = fit_levels(self.recent, calibration.unfix, settings)
        return with_standings(levels, self.labelled, self.buggy, settings._replace(horizon_days=self.horizon_days))


def as_table(rows: object) -> Floats:
    return np.array(rows, dtype=np.float64).reshape(-1, len(Signals._fields))


def save_sample(folder: Path, bundle: Bundle, sample: Sample) -> None:
    stored = {name: np.asarray(value).tolist() for name, value in sample._asdict().items()}
    write_atomically(_path(folder, bundle), json.dumps({"format": FORMAT, "model": bundle.name, **stored}).encode())


def load_levels(folder: Path, bundle: Bundle, settings: Settings) -> Levels | None:
    """None unless `learn` has been run with this model, on enough commits."""
    calibration, path = bundle.require_calibration(), _path(folder, bundle)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError
        tables = as_table(stored["recent"]), as_table(stored["labelled"]), np.array(stored["buggy"], dtype=np.float64)
        return Sample(*tables, int(stored["horizon_days"])).levels(calibration, settings)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError):
        warning = f"{path} cannot be read, so the shipped levels apply; delete it, or run `learn` again."
        print(f"ccbert-hook: {printable(warning)}", file=sys.stderr)
        return None


def _path(folder: Path, bundle: Bundle) -> Path:
    """One model's thresholds mean nothing to another."""
    return folder / f"levels-{short_key(bundle.name, repr(bundle.calibration))}.json"
