"""A labelled set, encoded for one model. Using one needs neither git nor pygit2."""

import json
import sys
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import safe_open

from ccbert_hook.storage import write_atomically
from ccbert_hook.text import printable
from model_training.batches import Indexes
from model_training.checkpoint import holds_a_run
from model_training.corpus.layout import map_shard
from model_training.outputs import write_csv

_NAMED_ON_THE_TERMINAL = 3


@dataclass(frozen=True)
class Listing:
    """What is known of the examples in words. The first six have an entry for each."""

    ids: list[str]
    splits: list[str]
    bugs: list[str]
    tools: list[str]
    change_keys: list[str]  # equal for copies of one edit
    paths: list[list[str]]  # for the history baseline only
    repositories: list[str]
    not_found: dict[str, str]  # id -> why
    landmarks: dict[str, list[str]] = field(default_factory=dict)  # by the starting bundle's name for each, if any


@dataclass(frozen=True)
class LabelledSet:
    listing: Listing
    columns: dict[str, NDArray[Any]]  # a shard's `unit.` and `window.` columns, and `change.` ones of its own

    def __len__(self) -> int:
        return len(self.listing.ids)

    @property
    def labels(self) -> NDArray[np.bool_]:
        return self.columns["change.label"]

    @property
    def has_text(self) -> NDArray[np.bool_]:
        return np.asarray(self.columns["change.windows"] > 0)

    @property
    def oldest_first(self) -> Indexes:
        return np.argsort(self.columns["change.time"], kind="stable")

    @cached_property
    def checksum(self) -> int:
        listing = asdict(self.listing)
        del listing["landmarks"]  # they move as a clone grows, and a stopped run must still resume
        checksum = zlib.crc32(json.dumps(listing).encode())
        for _, column in sorted(self.columns.items()):
            checksum = zlib.crc32(column.tobytes(), checksum)
        return checksum

    def windows_of(self, change: int) -> Indexes:
        """Those that are stored: a sample, if the change is large."""
        return np.arange(*self._first_windows[change : change + 2])

    @cached_property
    def _first_windows(self) -> Indexes:
        return np.searchsorted(self.columns["window.change"], np.arange(len(self) + 1))

    def report_not_found(self, out: Path) -> None:
        listed = out / "not_found.csv"
        if not holds_a_run(out):  # which has its own list
            write_csv(listed, ("id", "reason"), self.listing.not_found.items())
        if missing := list(self.listing.not_found):
            named = ", ".join(missing[:_NAMED_ON_THE_TERMINAL]) + " and more" * (len(missing) > _NAMED_ON_THE_TERMINAL)
            message = (
                f"{len(missing):,} of {len(missing) + len(self):,} could not be found or read: {named}. See {listed}."
            )
            print(printable(message), file=sys.stderr)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, safetensors.numpy.save(self.columns, {"listing": json.dumps(asdict(self.listing))}))


def joined_sets(sets: Sequence[LabelledSet]) -> LabelledSet:
    """One after another, without the baselines' measures, which differ from file to file."""
    lists = {
        field.name: [entry for one in sets for entry in getattr(one.listing, field.name)] for field in fields(Listing)
    }
    listing = Listing(**lists | {"not_found": {}, "landmarks": {}})  # type: ignore[arg-type]
    names = sets[0].columns.keys() - {"change.measures"}
    columns = {name: np.concatenate([one.columns[name] for one in sets]) for name in names}
    firsts = np.cumsum([0, *map(len, sets[:-1])])
    columns["window.change"] += np.repeat(firsts, [len(one.columns["window.change"]) for one in sets])
    return LabelledSet(listing, columns)


def load_set(path: Path) -> LabelledSet:
    with safe_open(path, "np") as stored:
        listing = json.loads(stored.metadata()["listing"])
    return LabelledSet(Listing(**listing), map_shard(path))
