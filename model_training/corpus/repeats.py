"""Marks the training windows that another shard already holds. The keys go to disk, so memory stays flat."""

import hashlib
import io
import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ccbert_hook.storage import write_atomically
from model_training.corpus.layout import Corpus, map_shard, repeats_path


def mark_repeats(corpus: Corpus) -> tuple[int, int]:
    """Returns how many training windows are new, and how many are repeats."""
    held_out, training = (
        [path for name in corpus.repositories(role) for path in corpus.shard_paths(name)]
        for role in ("validation", "train")
    )
    version = [[path.parent.name, path.name, path.stat().st_mtime_ns] for path in (*held_out, *training)]
    summary = corpus.folder / "repeats.json"
    known = json.loads(summary.read_bytes()) if summary.exists() else {}
    if known.get("shards") == version:
        return known["new"], known["repeated"]
    summary.unlink(missing_ok=True)
    new = repeated = 0
    with TemporaryDirectory(dir=corpus.folder) as scratch, closing(sqlite3.connect(Path(scratch, "keys"))) as keys:
        keys.executescript(
            "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; CREATE TABLE seen (key INTEGER PRIMARY KEY)"
        )
        for path in (*held_out, *training):  # in this order, so that no validation window is trained on
            is_repeat = [
                None if key is None else not keys.execute("INSERT OR IGNORE INTO seen VALUES (?)", [key]).rowcount
                for key in _keys(path)
            ]
            if path in training:
                stored = io.BytesIO()
                np.save(stored, np.array(is_repeat, dtype=bool))
                write_atomically(repeats_path(path), stored.getvalue())
                new, repeated = new + is_repeat.count(False), repeated + is_repeat.count(True)
    write_atomically(summary, json.dumps({"new": new, "repeated": repeated, "shards": version}).encode())
    return new, repeated


def _keys(shard: Path) -> Iterator[int | None]:
    """None for a window that was stored without its units."""
    columns = map_shard(shard)
    old, new, start = columns["unit.old"], columns["unit.new"], 0
    for end in np.cumsum(columns["window.length"]).tolist():
        digest = hashlib.blake2b(old[start:end].tobytes() + new[start:end].tobytes(), digest_size=8).digest()
        yield int.from_bytes(digest, signed=True) if end > start else None
        start = end
