"""Builds the hook's own index of a repository's history, and labels the lines that later fixes blame."""

import pickle
from collections.abc import Container, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from ccbert_hook.git.attributes import CommittedAttributes
from ccbert_hook.git.change import ADDED, REMOVED, Change, FileChange, Hunk
from ccbert_hook.git.clone import shallow_boundary
from ccbert_hook.git.files import Versions, read_versions, source_file
from ccbert_hook.git.hunks import diff
from ccbert_hook.git.listing import Commit
from ccbert_hook.git.process import ObjectReader
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import parse_range
from ccbert_hook.git.walking import unknown_commits
from ccbert_hook.history import database
from ccbert_hook.history.facts import facts_of
from ccbert_hook.history.indexing import index_commits
from ccbert_hook.history.labels import Blame, blames_within, is_mature, is_usual_size, rewritten_within
from ccbert_hook.history.past import Index
from ccbert_hook.history.provenance import commit_of
from model_training.corpus.examples import Example
from model_training.corpus.mutations import mutants_of

HORIZON_DAYS = 730
ORDINARY_PER_UNDONE = 3  # every small fix is also stored backwards, and one in so many other small commits
COMMITS_PER_MUTATION = 8

_Origins = dict[int, int]  # of a hunk's added lines, by their index


class Wanted(NamedTuple):
    commits: Container[str] | None = None  # only these, and only as they were committed
    horizon_days: int = HORIZON_DAYS
    fix_pattern: str = ""


def mine_clone(clone: Path) -> Iterator[Example]:
    with closing(Repository(clone)) as repository:
        yield from mine(repository, Wanted())


def mine(repository: Repository, wanted: Wanted) -> Iterator[Example]:
    horizon = wanted.horizon_days
    with (
        scratch_index() as index,
        TemporaryFile() as waiting,  # no label is known until the last commit has been read
    ):
        head = parse_range(repository.git, "HEAD").end
        sizes = [waiting.write(pickle.dumps(found)) for found in _unlabelled(repository, index, head, wanted)]
        past = index.past([head])
        blames, rewritten = blames_within(past, horizon), rewritten_within(past, horizon)
        waiting.seek(0)
        for example, origins in map(pickle.loads, map(waiting.read, sizes)):
            if origins and is_mature(example.time, past.time, horizon):
                example.blamed = [_blamed(of_hunk, blames.get(example.commit, [])) for of_hunk in origins]
                example.rewritten = [[at for at in of_hunk if of_hunk[at] in rewritten] for of_hunk in origins]
            yield example


@contextmanager
def scratch_index() -> Iterator[Index]:
    """Leaves the clone as it is."""
    with TemporaryDirectory() as scratch, closing(Index(database.create(Path(scratch, "history"), 0))) as index:
        yield index


def _unlabelled(
    repository: Repository, index: Index, head: str, wanted: Wanted
) -> Iterator[tuple[Example, list[_Origins]]]:
    commit_ids = unknown_commits(repository.git, [head], index).commit_ids
    cut_off, chosen = shallow_boundary(repository.common_dir), wanted.commits
    with closing(ObjectReader(repository.git)) as objects:
        attributes = CommittedAttributes(repository.git, objects)
        for reading, traced in index_commits(index, repository, commit_ids, wanted.fix_pattern):
            commit = reading.commit
            if len(commit.parents) > 1 or commit.id in cut_off or (chosen is not None and commit.id not in chosen):
                continue
            marked = attributes.marked(commit.id, list(reading.sources))
            read = (source_file(path, source.language, source.hunks) for path, source in reading.sources.items())
            files = [file for file in read if isinstance(file, FileChange) and file.path not in marked]
            files = [file for file in files if not repository.scope.reason_by_name(file.path)]
            if is_usual_size(files):
                change = Change(commit.id, files=files, entries=commit.entries)
                facts = None if cut_off else facts_of(change, index.past(commit.parents))
                example = Example(commit.id, commit.time, files, reading.is_fix, facts=facts)
                hunks = (pair for file in files for pair in zip(file.hunks, traced[file.path], strict=True))
                yield example, [_by_index(hunk, new_side.origins) for hunk, new_side in hunks]
                if chosen is None and _is_worth_undoing(example):
                    yield Example(commit.id, commit.time, _undone(commit, files, objects), reading.is_fix, True), []
                if chosen is None and int(commit.id[8:16], 16) % COMMITS_PER_MUTATION == 0:
                    yield from ((mutant, []) for mutant in mutants_of(example))


def _by_index(hunk: Hunk, new_side: list[int]) -> _Origins:
    indexes = (index for index, line in enumerate(hunk.lines) if line.origin != REMOVED)
    return {index: origin for index, origin in zip(indexes, new_side, strict=True) if hunk.lines[index].origin == ADDED}


def _blamed(origins: _Origins, blames: list[Blame]) -> list[int]:
    """A fix that names the commit, but touches none of its lines, blames them all."""
    blamed = {origin for blame in blames for origin in blame.origins}
    whole = blames[0].culprit.number if blames and not blamed else None
    return [index for index, origin in origins.items() if origin in blamed or commit_of(origin) == whole]


def _is_worth_undoing(example: Example) -> bool:
    return (
        example.is_small
        and all(file.hunks[0].old_start for file in example.files)  # a new file undone is deleted, and never scored
        and (example.is_fix or int(example.commit[:8], 16) % ORDINARY_PER_UNDONE == 0)
    )


def _undone(commit: Commit, files: list[FileChange], objects: ObjectReader) -> list[FileChange]:
    """Diffed afresh: swapping the signs would leave traces of the direction for the model to find."""
    entries = {entry.path: entry for entry in commit.entries}
    return [
        FileChange(file.path, file.language, diff(versions.new, versions.old[0]))
        for file in files
        if isinstance(versions := read_versions(entries[file.path], objects), Versions)
    ]
