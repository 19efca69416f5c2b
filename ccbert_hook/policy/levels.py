"""Where the levels of risk start: as the model was shipped, or so that a repository's own commits keep to a budget.

`learn` stores past commits' risks. Levels are fitted as those are read, so a new budget applies at once.
"""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.history.keys import short_key
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.risk import Floats
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Level, Rate
from ccbert_hook.storage import write_atomically
from ccbert_hook.text import notify

FORMAT = 2  # in 1, each risk is the first of a row
MIN_COMMITS = 40
MIN_BUGGY, MIN_IN_LEVEL = 20, 20  # for a rate
SCORED_LEVELS = (Level.LOW, Level.ELEVATED, Level.HIGH)


class Levels(NamedTuple):
    high: float
    elevated: float
    riskiest_percent: Mapping[Level, float] = {}  # these two are empty unless `learn` set them
    rates: Mapping[Level, Rate] = {}

    @staticmethod
    def shipped(calibration: Calibration) -> "Levels":
        return Levels(calibration.high, calibration.elevated)

    def steps(self, risk: ArrayLike, has_finding: ArrayLike = False) -> NDArray[np.int64]:
        """The warning rule: the place in SCORED_LEVELS of one change, or of many."""
        return np.where(np.asarray(risk) >= self.high, 2, (np.asarray(risk) >= self.elevated) | np.asarray(has_finding))


class Sample(NamedTuple):
    recent: Floats  # risks
    labelled: Floats
    buggy: Floats  # for each of those
    horizon_days: int

    def levels(self, settings: Settings) -> Levels | None:
        """The thresholds need no labels."""
        if len(self.recent) < MIN_COMMITS:
            return None
        high_percent, elevated_percent = settings.high_percent, settings.elevated_percent
        high_places, places = (int(len(self.recent) * percent / 100) for percent in (high_percent, elevated_percent))
        high = _start_of_top(self.recent, high_places) if high_percent else np.inf
        elevated = min(_start_of_top(self.recent[self.recent < high], places), high) if elevated_percent else high
        steps, rates = Levels(high, elevated).steps(self.labelled), {}
        for step, level in enumerate(SCORED_LEVELS):
            of_level = self.buggy[steps == step]
            if self.buggy.sum() >= MIN_BUGGY and len(of_level) >= MIN_IN_LEVEL:
                rates[level] = Rate(int(of_level.sum()), len(of_level), float(self.buggy.mean()), self.horizon_days)
        riskiest = {Level.ELEVATED: high_percent + elevated_percent, Level.HIGH: high_percent}
        return Levels(high, elevated, riskiest, rates)

    def save(self, folder: Path, bundle: Bundle) -> None:
        stored = {name: np.asarray(value).tolist() for name, value in self._asdict().items()}
        write_atomically(_path(folder, bundle), json.dumps({"format": FORMAT, "model": bundle.name, **stored}).encode())


def learnt_levels(folder: Path, bundle: Bundle, settings: Settings) -> Levels | None:
    """None unless `learn` has been run with this model, on enough commits."""
    path = _path(folder, bundle)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] not in (1, FORMAT):
            raise ValueError
        recent, labelled, buggy = (
            np.array([row[0] if isinstance(row, list) else row for row in stored[name]], dtype=np.float64)
            for name in ("recent", "labelled", "buggy")
        )
        return Sample(recent, labelled, buggy, int(stored["horizon_days"])).levels(settings)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, LookupError, TypeError):
        if settings.is_gate:
            raise CcbertError(f"fail_on needs {path}, which cannot be read; delete it, or run `learn` again.") from None
        notify(f"{path} cannot be read, so the shipped levels apply; delete it, or run `learn` again.")
        return None


def _start_of_top(risks: Floats, places: int) -> float:
    """Just above the highest that has no place, so that ties cannot overspend."""
    return float(np.nextafter(np.sort(risks)[-places - 1], np.inf)) if places < len(risks) else 0.0


def _path(folder: Path, bundle: Bundle) -> Path:
    """One model's thresholds mean nothing to another."""
    return folder / f"levels-{short_key(bundle.name, repr(bundle.calibration))}.json"
