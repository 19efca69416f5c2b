"""The list of repositories and folders of diffs, and what each may be used for."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ccbert_hook.errors import CcbertError
from model_training.tables import read_table

DEFAULT_MANIFEST = Path(__file__).with_name("repositories.csv")
ROLES = ("train", "validation", "unseen")


@dataclass(frozen=True)
class Source:
    source: str  # a path, a URL or GitHub's owner/name
    role: str

    @property
    def name(self) -> str:
        source = os.path.normpath(Path(self.source).absolute()) if Path(self.source).is_dir() else self.source
        return "/".join(re.findall(r"[\w.+-]+", source.removesuffix(".git"))[-2:])

    def clone_in(self, clones: Path) -> Path:
        if Path(self.source).is_dir():
            return Path(self.source)
        clone = clones / self.name
        if not clone.exists():
            url = f"https://github.com/{self.source}.git" if self.source == self.name else self.source
            if subprocess.run(["git", "clone", "--quiet", "--bare", "--", url, clone], check=False).returncode:
                raise CcbertError(f"{self.source} could not be cloned; check the address, or put a clone at {clone}.")
        return clone


def read_manifest(path: Path) -> list[Source]:
    """Rows with a role outside ROLES are for other uses, and are passed over."""
    records = read_table(path, {"repo": ("repo",), "role": ("role",)}, ("repo", "role"))
    listed = [Source(record.cells["repo"], record.cells["role"].lower()) for record in records]
    require_distinct(listed)
    return [source for source in listed if source.role in ROLES]


def require_distinct(sources: Sequence[Source]) -> None:
    for name, count in Counter(source.name for source in sources).items():
        if count > 1:
            raise CcbertError(f"{name} is listed twice; give each source once, with one role.")
