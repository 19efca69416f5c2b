"""Warnings that somebody has silenced: one id to a line, in a private file and in one that the repository shares."""

import json
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Hunk
from ccbert_hook.git.repository import Repository
from ccbert_hook.results import ID_DIGITS, hunk_id
from ccbert_hook.storage import write_atomically

FORMAT = 1
SHARED_NAME = ".ccbert-dismissed"
ID = re.compile(f"[0-9a-f]{{{ID_DIGITS}}}")
_HEADER = "# Warnings that ccbert-hook leaves out. Format "


class Dismissal(NamedTuple):
    id: str
    path: str = ""  # these two let it be found inside a larger hunk
    lines: int = 0
    reason: str = ""


class Dismissals:
    def __init__(self, dismissed: Iterable[Dismissal] = ()) -> None:
        self.ids: set[str] = set()
        self._lengths: dict[str, set[int]] = {}
        for one in dismissed:
            self.ids.add(one.id)
            self._lengths.setdefault(one.path, set()).add(one.lines)

    def covered(self, path: str, hunk: Hunk, kind: str = "") -> set[int]:
        """The lines that are dismissed whole, or for one kind of finding. A squash may have joined them to others."""
        if not self.ids:
            return set()
        if hunk_id(path, hunk, kind=kind) in self.ids:
            return set(range(len(hunk.lines)))
        edited = hunk.edited_lines()
        lengths = self._lengths.get(path, set()) - {0}
        parts = (edited[at : at + length] for length in lengths for at in range(len(edited) - length + 1))
        return {index for part in parts if hunk_id(path, hunk, part, kind) in self.ids for index in part}


def dismissal_files(repository: Repository) -> list[Path]:
    """The private one, and the shared one if there is a work tree."""
    return [repository.state_folder / "dismissed", *([repository.top / SHARED_NAME] if repository.top else [])]


def read_dismissals(repository: Repository) -> Dismissals:
    return Dismissals(one for path in dismissal_files(repository) for one in read_file(path))


def read_file(path: Path) -> Iterator[Dismissal]:
    for number, row in enumerate(_rows(path), start=1):
        row = row.strip()
        if row.startswith(_HEADER) and row != f"{_HEADER}{FORMAT}":
            raise CcbertError(f"{path} has a format later than {FORMAT}; upgrade ccbert-hook.")
        if row and not row.startswith("#"):
            try:
                yield _parsed(row)
            except (ValueError, TypeError):
                raise CcbertError(f"line {number} of {path} is not a warning's id; correct or delete it.") from None


def add(path: Path, dismissed: Iterable[Dismissal]) -> None:
    rows = _rows(path) or [f"{_HEADER}{FORMAT}\n"]
    for one in dismissed:
        details = {key: value for key, value in one._asdict().items() if value and key != "id"}
        rows[-1] += "" if rows[-1].endswith("\n") else "\n"
        rows.append(f"{one.id} {json.dumps(details)}\n" if details else f"{one.id}\n")
    _write(path, rows)


def remove(path: Path, ids: set[str]) -> None:
    _write(path, [row for row in _rows(path) if row.strip()[:ID_DIGITS].lower() not in ids])


def _parsed(row: str) -> Dismissal:
    first, rest = (*row.split(maxsplit=1), "")[:2]
    if not ID.fullmatch(first := first.lower()):
        raise ValueError
    if not rest.startswith("{"):
        return Dismissal(first, reason=rest.lstrip("# "))
    details = json.loads(rest)
    return Dismissal(
        first, str(details.get("path", "")), max(int(details.get("lines", 0)), 0), str(details.get("reason", ""))
    )


def _rows(path: Path) -> list[str]:
    if path.is_symlink():  # in a clone it could lead to any file of the user's
        raise CcbertError(f"{path} is a link; replace it with a plain file.")
    if not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="surrogateescape", newline="") as file:
        return file.readlines()


def _write(path: Path, rows: list[str]) -> None:
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, "".join(rows).encode(errors="surrogateescape"))
