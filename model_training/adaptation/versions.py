"""Keeps a repository's adapted models. Only the replacing of one small file changes which is in force."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.history.database import writers_lock
from ccbert_hook.policy.adapted import FORMAT, LISTING, Adopted, base_key, read_adopted
from ccbert_hook.storage import ADAPTED_FOLDER, write_atomically
from model_training.adaptation.record import Adapted

_VERSIONS_KEPT = 3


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
