"""A corpus on disk. Reading one needs neither git nor pygit2."""

import json
import mmap
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle, arrays_in
from ccbert_hook.model.config import Architecture
from ccbert_hook.model.encoding import Window
from ccbert_hook.model.lineage import SHORT_DIGITS
from ccbert_hook.model.units import EQUAL
from ccbert_hook.model.vocabulary import Vocabulary
from ccbert_hook.storage import write_atomically
from model_training.lineage import having_seen

FORMAT = 4
_FORMATS_READ = (3, FORMAT)
UNLABELLED = -1
# Shards store each as its place here, from 1. Any other change has 0.
MUTATIONS = ("dropped_guard", "flipped_condition")
# Their numbers go on from those.
SLIPS = (
    *("stale-use", "missed-place", "lost-in-move", "paste", "wrong-name", "name-left-idle", "swapped-arguments"),
    *("dropped-handling", "dropped-await", "dropped-release", "wrong-condition"),
)
NO_SLIP = -1
_UNIT_TYPES = {"unit.old": np.uint16, "unit.new": np.uint16} | dict.fromkeys(
    ("unit.action", "unit.usage", "unit.surprise", "unit.line"), np.uint8
)
_WINDOW_TYPES = {"window.length": np.int16, "window.measures": np.float16}
_CONTEXT_UNITS_BESIDE_A_SIGNATURE = 24  # so that windows are no longer than without one


@dataclass(frozen=True)
class Corpus:
    folder: Path
    preset: str | None  # None when the vocabulary is a bundle's
    architecture: Architecture
    vocabulary: str
    roles: dict[str, str]  # repository -> role
    parts: dict[str, int] = field(default_factory=dict)  # a folder of diffs -> its number of shards

    def repositories(self, role: str) -> list[str]:
        return [name for name, its_role in self.roles.items() if its_role == role]

    def commit_ids(self, source: str) -> list[str]:
        """Oldest first, and cut short."""
        numbers = (number for path in self.shard_paths(source) for number in map_shard(path)["change.id"].tolist())
        return [f"{number:0{SHORT_DIGITS}x}" for number in numbers]

    def seen_by(self, bundle: Bundle) -> Bundle:
        for name, role in self.roles.items():
            bundle = bundle if role == "unseen" else having_seen(bundle, name, role, self.commit_ids(name))
        return bundle

    def shard_paths(self, source: str) -> list[Path]:
        numbers = range(self.parts[source]) if source in self.parts else [None]
        return [
            self.folder / "shards" / self.roles[source] / f"{file_stem(source, one)}.safetensors" for one in numbers
        ]

    def is_for(self, bundle: Bundle) -> bool:
        """Whether it can be trained on these shards."""
        ours, theirs = (with_surroundings(one) for one in (self.architecture, bundle.architecture))
        return ours == theirs and self.vocabulary == bundle.vocabulary.definition

    def architecture_after(self, start: Bundle) -> Architecture:
        """An encoder that is trained on surroundings reads them from then on."""
        is_new = self.architecture.reads_surroundings and not start.architecture.concatenated
        return self.architecture if is_new else start.architecture

    def require_match(self, bundle: Bundle) -> None:
        if not self.is_for(bundle):
            raise CcbertError(
                f"{self.folder} was encoded for another model than {bundle.name}; "
                "build a corpus for this one with `ccbert-train corpus --model`."
            )

    def require_preset(self) -> str:
        if not self.preset:
            raise CcbertError(
                f"{self.folder} was encoded for an existing model; name it with --init, "
                "or build a corpus with `ccbert-train corpus --preset`."
            )
        return self.preset

    def load_vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary)

    def save(self) -> None:
        index = {
            "format": FORMAT,
            "preset": self.preset,
            "architecture": asdict(self.architecture),
            "roles": self.roles,
            "parts": self.parts,
        }
        write_atomically(self.folder / "vocabulary.json", self.vocabulary.encode())
        write_atomically(self.folder / "corpus.json", json.dumps(index, indent=2).encode())


def with_surroundings(architecture: Architecture) -> Architecture:
    """What a corpus is encoded as, to train such a model. CCMLM rearranges the same shards."""
    architecture = replace(architecture, concatenated=False)
    if architecture.alignment == "paper":
        return architecture
    return replace(architecture, reads_surroundings=True, context_units=_CONTEXT_UNITS_BESIDE_A_SIGNATURE)


def map_shard(path: Path) -> dict[str, NDArray[Any]]:
    """A safetensors file's arrays, mapped and read-only."""
    with path.open("rb") as file:
        return arrays_in(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def repeats_path(shard: Path) -> Path:
    return shard.with_suffix(".repeated.npy")


def file_stem(source: str, part: int | None = None) -> str:
    return source.replace("/", "+") + ("" if part is None else f"#{part}")


def language_key(language: str) -> int:
    return zlib.crc32(language.encode())


def is_corpus(folder: Path) -> bool:
    return (folder / "corpus.json").is_file()


def open_corpus(folder: Path) -> Corpus:
    index = json.loads((folder / "corpus.json").read_bytes()) if is_corpus(folder) else {}
    if index.get("format") not in _FORMATS_READ:
        raise CcbertError(f"{folder} is not a corpus of format {FORMAT}; build one with `ccbert-train corpus`.")
    vocabulary = (folder / "vocabulary.json").read_text(encoding="utf-8")
    architecture = Architecture(**index["architecture"])
    return Corpus(folder, index["preset"], architecture, vocabulary, index["roles"], index["parts"])


class Columns:
    """Gathers a shard's arrays, which are named `table.column`."""

    def __init__(self, own_types: Mapping[str, type]) -> None:
        self._types = {**_WINDOW_TYPES, **own_types}
        self._rows: dict[str, list[Any]] = {name: [] for name in self._types}
        self._units = {name: bytearray() for name in _UNIT_TYPES}

    def count(self, column: str) -> int:
        return len(self._rows[column])

    def add_window(self, window: Window, **row: Any) -> None:
        units = window.units
        old = np.where(units.action == EQUAL, 0, units.old)  # it is the new one there, and zeros compress better
        parts = (old, units.new, units.action, units.usage, units.surprise, window.line_numbers)
        for (name, kind), part in zip(_UNIT_TYPES.items(), parts, strict=True):
            self._units[name] += part.astype(kind).tobytes()
        self.add_row("window", length=len(units), measures=window.measures, **row)

    def add_rows(self, table: str, **columns: Iterable[Any]) -> None:
        for column, values in columns.items():
            self._rows[f"{table}.{column}"] += values

    def add_row(self, table: str, **row: Any) -> None:
        for column, value in row.items():
            self._rows[f"{table}.{column}"].append(value)

    def arrays(self) -> dict[str, NDArray[Any]]:
        units: dict[str, NDArray[Any]] = {
            name: np.frombuffer(self._units[name], kind) for name, kind in _UNIT_TYPES.items()
        }
        return units | {name: np.asarray(rows, dtype=self._types[name]) for name, rows in self._rows.items()}
