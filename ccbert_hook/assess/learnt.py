"""What `learn` stores: past commits' scores. Levels are fitted as they are read, so a new budget applies at once."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ccbert_hook.assess.levels import MIN_COMMITS, Levels, Signals, fit_levels, with_standings
from ccbert_hook.assess.probability import Floats
from ccbert_hook.history.cores import short_key
from ccbert_hook.model.bundle import Bundle, write_atomically
from ccbert_hook.model.config import Calibration
from ccbert_hook.report.printable import printable
from ccbert_hook.settings import Settings

FORMAT = 1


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
