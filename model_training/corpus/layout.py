"""A corpus on disk. Reading one needs neither git nor pygit2."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from ccbert_hook.encoding.vocabulary import Vocabulary
from ccbert_hook.errors import CcbertError
from ccbert_hook.model.bundle import Bundle, write_atomically
from ccbert_hook.model.config import Architecture

FORMAT = 1
# A unit's `flags` hold its action in the low bits.
ACTION_BITS, ON_WRITTEN_LINE, ON_BLAMED_LINE = 3, 4, 8
UNLABELLED = -1
ID_DIGITS = 12


@dataclass(frozen=True)
class Corpus:
    folder: Path
    preset: str | None  # None when the vocabulary is a bundle's
    architecture: Architecture
    vocabulary: str
    roles: dict[str, str]  # repository -> role

    def repositories(self, role: str) -> list[str]:
        return [name for name, its_role in self.roles.items() if its_role == role]

    @property
    def seen(self) -> dict[str, str]:
        """The repositories that go into a model made from this corpus, with their roles."""
        return {name: role for name, role in self.roles.items() if role != "unseen"}

    def shard_path(self, repository: str) -> Path:
        return self.folder / "shards" / self.roles[repository] / f"{file_stem(repository)}.safetensors"

    def is_for(self, bundle: Bundle) -> bool:
        return self.architecture == bundle.architecture and self.vocabulary == bundle.vocabulary.definition

    def require_match(self, bundle: Bundle) -> None:
        if not self.is_for(bundle):
            raise CcbertError(
                f"{self.folder} was encoded for another model than {bundle.name}; "
                "build a corpus for this one with `ccbert-train corpus --model`."
            )

    def load_vocabulary(self) -> Vocabulary:
        return Vocabulary(self.vocabulary)

    def save(self) -> None:
        index = {
            "format": FORMAT,
            "preset": self.preset,
            "architecture": asdict(self.architecture),
            "roles": self.roles,
        }
        write_atomically(self.folder / "vocabulary.json", self.vocabulary.encode())
        write_atomically(self.folder / "corpus.json", json.dumps(index, indent=2).encode())


def file_stem(repository: str) -> str:
    return repository.replace("/", "+")


def is_corpus(folder: Path) -> bool:
    return (folder / "corpus.json").is_file()


def open_corpus(folder: Path) -> Corpus:
    index = json.loads((folder / "corpus.json").read_bytes()) if is_corpus(folder) else {}
    if index.get("format") != FORMAT:
        raise CcbertError(f"{folder} is not a corpus of format {FORMAT}; build one with `ccbert-train corpus`.")
    vocabulary = (folder / "vocabulary.json").read_text(encoding="utf-8")
    return Corpus(folder, index["preset"], Architecture(**index["architecture"]), vocabulary, index["roles"])
