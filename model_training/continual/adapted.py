"""A repository's adapted models, with their exemplars. Replacing one small file changes which is in force."""

import json
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.history.database import writers_lock
from ccbert_hook.model.bundle import Bundle, load_bundle
from ccbert_hook.policy.adapted import FORMAT, LISTING, RECORD, Adopted, base_key, read_adopted
from ccbert_hook.storage import ADAPTED_FOLDER, write_atomically
from model_training.corpus.examples import Example, read_examples, write_examples

EXEMPLARS = "exemplars.jsonl.gz"
_VERSIONS_KEPT = 3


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


class AdaptedVersions:
    def __init__(self, state_folder: Path, named: Path | None) -> None:
        """`named` is the model in the settings, if there is one."""
        self._folder, self._base = state_folder / ADAPTED_FOLDER, base_key(named)
        adopted = read_adopted(state_folder)
        self._versions = adopted.versions if adopted.base == self._base else []
        self._next_version = max(adopted.versions, default=0) + 1

    def adopt(self, model: Adapted) -> None:
        folder = self._folder / str(self._next_version)
        shutil.rmtree(folder, ignore_errors=True)  # a killed run's
        model.save(folder)
        self._list([*self._versions, self._next_version][-_VERSIONS_KEPT:])

    def restore(self) -> None:
        if not self._versions:
            raise CcbertError("no adapted model is in force here, so there is none to take back.")
        self._list(self._versions[:-1])

    def _list(self, versions: list[int]) -> None:
        listing = {"format": FORMAT, **Adopted(self._base, versions)._asdict()}
        write_atomically(self._folder / LISTING, json.dumps(listing).encode())
        for folder in self._folder.iterdir():
            if folder.name.isdecimal() and int(folder.name) not in versions:
                shutil.rmtree(folder)


@contextmanager
def locked_versions(state_folder: Path, named: Path | None) -> Iterator[AdaptedVersions]:
    (state_folder / ADAPTED_FOLDER).mkdir(parents=True, exist_ok=True)
    with writers_lock(state_folder / ADAPTED_FOLDER / LISTING, seconds=0) as is_held:
        if not is_held:
            raise CcbertError("another `ccbert-train adapt` is running in this repository; wait for it to end.")
        yield AdaptedVersions(state_folder, named)
