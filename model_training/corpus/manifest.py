"""The list of repositories, and what each may be used for."""

import csv
import io
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ccbert_hook.errors import CcbertError

DEFAULT_MANIFEST = Path(__file__).with_name("repositories.csv")
ROLES = ("train", "validation", "unseen")


@dataclass(frozen=True)
class Repository:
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


def read_manifest(path: Path) -> list[Repository]:
    """Rows with a role outside ROLES are for other uses, and are passed over."""
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    separator = max(",;\t", key=text.partition("\n")[0].count)
    rows = [[cell.strip() for cell in row] for row in csv.reader(io.StringIO(text), delimiter=separator)]
    header = [cell.lower() for cell in rows[0]] if rows else []
    records = [dict(zip(header, row, strict=False)) for row in rows[1:] if any(row)]
    if not records or not all(record.get("repo") and record.get("role") for record in records):
        raise CcbertError(f"{path} is not a list of repositories; give every row the columns `repo` and `role`.")
    listed = [Repository(record["repo"], record["role"].lower()) for record in records]
    names = [repository.name for repository in listed]
    if repeated := next((name for name in names if names.count(name) > 1), None):
        raise CcbertError(f"{path} lists {repeated} twice; give each repository one role.")
    return [repository for repository in listed if repository.role in ROLES]
