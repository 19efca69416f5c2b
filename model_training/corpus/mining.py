"""Reads a repository's history with the hook's own reader, and labels the lines that later fixes rewrote."""

import pickle
from bisect import bisect_right
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryFile

from ccbert_hook.git.attributes import CommittedAttributes
from ccbert_hook.git.change import ADDED, REMOVED, FileChange, Reason
from ccbert_hook.git.files import Versions, read_versions, reason_by_entry, source_file
from ccbert_hook.git.hunks import diff
from ccbert_hook.git.listing import Commit, Entry, list_commits
from ccbert_hook.git.objects import ObjectReader
from ccbert_hook.git.process import Git
from ccbert_hook.history.fixes import is_fix
from ccbert_hook.history.provenance import Provenance, TracedHunk
from model_training.corpus.examples import Example

HORIZON_SECONDS = 730 * 24 * 3600
MAX_HUNKS, MAX_ADDED_LINES = 100, 2999  # larger commits are imports and sweeps
MAX_FIX_FILES, MAX_FIX_REMOVED_LINES = 10, 100  # larger fixes blame too widely
ORDINARY_PER_UNDONE = 3  # every small fix is also stored backwards, and one in so many other small commits

_TracedFile = tuple[FileChange, Versions, list[TracedHunk]]


def mine(clone: Path) -> Iterator[Example]:
    git = Git(clone)
    commits = list(list_commits(git, git.lines("rev-list", "--topo-order", "--reverse", "HEAD", "--")))
    fixed_ids: set[int] = set()
    with TemporaryFile() as waiting:  # no label is known until the last commit has been read
        sizes = [waiting.write(pickle.dumps(found)) for found in _unlabelled(git, commits, fixed_ids)]
        waiting.seek(0)
        for example, written in map(pickle.loads, map(waiting.read, sizes)):
            if not example.is_backwards and commits[-1].time - example.time > HORIZON_SECONDS:
                example.blamed = [[index for index, line_id in ids.items() if line_id in fixed_ids] for ids in written]
            yield example


def _unlabelled(git: Git, commits: list[Commit], fixed_ids: set[int]) -> Iterator[tuple[Example, list[dict[int, int]]]]:
    """Each example with the ids of the lines that it wrote. Adds those that fixes rewrote to `fixed_ids`."""
    first_ids: list[int] = []  # per commit, the first line id that it could give
    with closing(ObjectReader(git)) as objects:
        sources = _source_entries(git, objects, commits)
        provenance = Provenance(entry for entries in sources for entry in entries)
        for commit, entries in zip(commits, sources, strict=True):
            first_ids.append(provenance.next_id)
            files = [file for entry in entries if (file := _trace(entry, objects, provenance))]
            hunks = [hunk for _, _, traced in files for hunk in traced]
            fixes = is_fix(commit.subject, commit.body) and any(traced.written or traced.erased for traced in hunks)
            removed = sum(traced.hunk.count(REMOVED) for traced in hunks)
            if fixes and len(files) <= MAX_FIX_FILES and removed <= MAX_FIX_REMOVED_LINES:
                for line_id in (line_id for traced in hunks for line_id in traced.erased):
                    if commit.time - commits[bisect_right(first_ids, line_id) - 1].time <= HORIZON_SECONDS:
                        fixed_ids.add(line_id)
            if 1 <= len(hunks) <= MAX_HUNKS and sum(traced.hunk.count(ADDED) for traced in hunks) <= MAX_ADDED_LINES:
                example = Example(commit.id, commit.time, [file for file, _, _ in files], fixes, False, None)
                yield example, [traced.written for traced in hunks]
                if _is_worth_undoing(example):
                    yield Example(commit.id, commit.time, _undone(files), fixes, True, None), []


def _source_entries(git: Git, objects: ObjectReader, commits: list[Commit]) -> list[list[Entry]]:
    """Attributes come from the newest commit, so that a file is followed for the whole of its life or not at all."""
    candidates = [[entry for entry in commit.entries if not reason_by_entry(entry)] for commit in commits]
    paths = list({entry.path for entries in candidates for entry in entries})
    marked = CommittedAttributes(git, objects).marked(commits[-1].id, paths)
    return [[entry for entry in entries if entry.path not in marked] for entries in candidates]


def _trace(entry: Entry, objects: ObjectReader, provenance: Provenance) -> _TracedFile | None:
    versions = read_versions(entry, objects)
    if isinstance(versions, Reason):
        return None
    traced = provenance.trace(entry, versions)
    file = source_file(entry.path, versions.language, [one.hunk for one in traced])
    return (file, versions, traced) if isinstance(file, FileChange) else None


def _is_worth_undoing(example: Example) -> bool:
    return (
        example.is_small
        and all(file.hunks[0].old_start for file in example.files)  # a new file undone is deleted, and never scored
        and (example.is_fix or int(example.commit[:8], 16) % ORDINARY_PER_UNDONE == 0)
    )


def _undone(files: list[_TracedFile]) -> list[FileChange]:
    """Diffed afresh: swapping the signs would leave traces of the direction for the model to find."""
    return [FileChange(file.path, file.language, diff(versions.new, versions.old[0])) for file, versions, _ in files]
