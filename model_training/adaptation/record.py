"""An adapted model: its bundle, how far it has learnt, and its exemplars."""

import json
import zlib
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle, load_bundle
from ccbert_hook.policy.adapted import RECORD
from ccbert_hook.storage import write_atomically
from model_training.corpus.examples import Example, read_examples, write_examples

FORMAT = 1
EXEMPLARS = "exemplars.jsonl.gz"


@dataclass(frozen=True)
class Adapted:
    bundle: Bundle
    last_commit: str = ""  # the newest that it has learnt from
    memory: list[list[Example]] = field(default_factory=list)  # for each past update; they hold source code

    def save(self, folder: Path) -> None:
        self.bundle.save(folder)
        if self.memory:
            write_examples(folder / EXEMPLARS, chain.from_iterable(self.memory))
        else:
            (folder / EXEMPLARS).unlink(missing_ok=True)
        record = {"format": FORMAT, "last_commit": self.last_commit, "exemplars": list(map(len, self.memory))}
        write_atomically(folder / RECORD, json.dumps(record, indent=2).encode() + b"\n")


def load_adapted(folder: Path | None) -> Adapted:
    """A bundle that was never adapted has learnt from no commit."""
    bundle = load_bundle(folder)
    if not (folder and (folder / RECORD).is_file()):
        return Adapted(bundle)
    try:
        record = json.loads((folder / RECORD).read_bytes())
        if record["format"] != FORMAT:
            raise CcbertError(f"{folder / RECORD} has format {record['format']}, not {FORMAT}; upgrade ccbert-hook.")
        exemplars = read_examples(folder / EXEMPLARS) if (folder / EXEMPLARS).is_file() else iter(())
        memory = [list(islice(exemplars, count)) for count in record["exemplars"]]
        return Adapted(bundle, bytes.fromhex(record["last_commit"]).hex(), list(filter(None, memory)))
    except (ValueError, LookupError, TypeError, EOFError, OSError, zlib.error):
        raise CcbertError(f"{RECORD} or {EXEMPLARS} in {folder} is damaged; delete both to adapt afresh.") from None
