"""Finds listed commits in clones, and reads them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change
from ccbert_hook.git.classify import ALL_TEXT
from ccbert_hook.git.process import Git
from ccbert_hook.git.repository import Repository
from model_training.corpus.manifest import Source
from model_training.labelled.label_file import HASH, Row

# JIT-Defects4J names its projects without their owner.
_APACHE_PROJECT = re.compile(r"ant-ivy|commons-[a-z]+|giraph|gora|opennlp|parquet-mr")
_RENAMED = {"parquet-mr": "parquet-java"}


@dataclass(frozen=True)
class Located:
    row: Row  # with the full hash
    clone: Path
    time: int


def sources_to_search(rows: Sequence[Row], given: Sequence[str], clones: Path, role: str) -> list[Source]:
    """Those given, or else those that the rows name, or else the repository that the user is in."""
    named = list(given) or [_with_owner(name, clones) for name in dict.fromkeys(row.repo for row in rows) if name]
    return [Source(name, role) for name in named or ["."]]


def locate(rows: Sequence[Row], clones: Sequence[Path]) -> tuple[list[Located], list[str]]:
    """The commits that were found, once each and in the order listed, and the hashes of the rest."""
    hashes = list(dict.fromkeys(row.id for row in rows if re.fullmatch(HASH, row.id)))
    places: dict[str, dict[str, Path]] = defaultdict(dict)
    times: dict[str, int] = {}
    for clone in clones:
        with closing(Repository(clone)) as repository:
            found = _full_hashes(repository.git, hashes)
            times |= commit_times(repository.git, list(found.values()))
        for written, full in found.items():
            places[written].setdefault(full, clone)
    located: dict[str, Located] = {}
    missing = []
    for row in rows:
        if len(places[row.id]) != 1:  # nowhere, or a short hash that fits different commits in different clones
            missing.append(row.id)
            continue
        ((full, clone),) = places[row.id].items()
        first = located.setdefault(full, Located(replace(row, id=full), clone, times[full])).row
        if (first.label, first.split) != (row.label, row.split):
            raise CcbertError(f"commit {row.id} is listed twice, with different labels or splits; keep one row.")
    return list(located.values()), missing


def read_commits(clone: Path, commit_ids: Sequence[str]) -> Iterator[Change]:
    with closing(Repository(clone, ALL_TEXT)) as repository:
        yield from repository.commits(commit_ids)


def messages_oldest_first(git: Git) -> Iterator[tuple[str, str]]:
    """Of HEAD's history, without merges."""
    order = ("--no-merges", "--topo-order", "--reverse")
    listing = git.run("rev-list", *order, "--encoding=UTF-8", "--format=%x00%B%x00", "HEAD", "--")
    fields = listing.decode(errors="replace").split("\0")
    return ((heading.split()[-1], message) for heading, message in zip(fields[::2], fields[1::2], strict=False))


def _with_owner(name: str, clones: Path) -> str:
    if _APACHE_PROJECT.fullmatch(name) and not (Path(name).is_dir() or (clones / name).is_dir()):
        return f"apache/{_RENAMED.get(name, name)}"
    return name


def _full_hashes(git: Git, hashes: Sequence[str]) -> dict[str, str]:
    questions = "".join(f"{written}^{{commit}}\n" for written in hashes).encode()
    answers = git.run("cat-file", "--batch-check=%(objectname)", stdin=questions).decode().splitlines()
    return {written: full for written, full in zip(hashes, answers, strict=True) if re.fullmatch(HASH, full)}


def commit_times(git: Git, commit_ids: Sequence[str]) -> dict[str, int]:
    listed = "".join(f"{commit}\n" for commit in commit_ids).encode()
    fields = git.run("rev-list", "--no-walk", "--timestamp", "--stdin", stdin=listed).split() if listed else []
    return {commit.decode(): int(time) for time, commit in zip(fields[::2], fields[1::2], strict=True)}
