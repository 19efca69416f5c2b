"""Builds the hook's own index of a repository's history, and labels the lines that later fixes blame."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ccbert_hook.git.change import Change, FileChange
from ccbert_hook.git.files import Versions, read_versions
from ccbert_hook.git.hunks import diff
from ccbert_hook.git.listing import list_commits, unknown_commits
from ccbert_hook.git.process import ObjectReader
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import require_head
from ccbert_hook.history import database
from ccbert_hook.history.facts import facts_of
from ccbert_hook.history.indexing import index_commits
from ccbert_hook.history.labels import Blame, blames_within, is_usual_size, mature_before, rewritten_within
from ccbert_hook.history.past import Index, Past, PastCommit
from ccbert_hook.history.provenance import commit_of
from model_training.corpus.examples import Example, is_small
from model_training.corpus.mutations import mutants_of
from model_training.corpus.slipping import Planter

HORIZON_DAYS = 730
ORDINARY_PER_UNDONE = 3  # every small fix is also stored backwards, and one in so many other small commits
COMMITS_PER_MUTATION, COMMITS_PER_PLANTING = 8, 3
MAX_SUSPECTED_COMMITS, MAX_OTHER_COMMITS = 2000, 2500  # of a `train` repository, so that none dominates

_Origins = dict[int, int]  # of a hunk's added lines, by their index


class Wanted(NamedTuple):
    newest: int | None = None  # only so many of those with a label, and only as they were committed
    after: str = ""  # and only those newer than this commit
    horizon_days: int = HORIZON_DAYS
    fix_pattern: str = ""
    role: str = "unseen"


def mine_clone(clone: Path, role: str) -> Iterator[Example]:
    with closing(Repository(clone)) as repository:
        yield from mine(repository, Wanted(role=role))


def mine(repository: Repository, wanted: Wanted) -> Iterator[Example]:
    """The index is a scratch one, so the clone is left as it is."""
    with TemporaryDirectory() as scratch, closing(Index(database.create(Path(scratch, "history"), 0))) as index:
        head = require_head(repository.git)
        index_commits(index, repository, unknown_commits(repository.git, [head], index)[0], wanted.fix_pattern)
        past = index.past([head])
        labels, planter = _Labels(past, wanted.horizon_days), Planter()
        chosen = _chosen(repository, past, wanted)
        sample = _sample(chosen, labels.suspected) if wanted.role == "train" else set(chosen)
        commits = {commit.id: commit for commit in chosen if commit in sample or commit.is_fix}
        for change in (change for change in repository.commits(list(commits)) if is_usual_size(change.files)):
            commit = commits[change.id]
            if commit not in sample and not is_small(change.files):  # small fixes are too few to spare
                continue
            example = Example.of(commit.id, commit.time, change.files, is_fix=bool(commit.is_fix))
            if commit in sample and not repository.cut_off:
                example.facts = facts_of(change, index.past(change.parents))
            if commit in sample and commit.time < mature_before(past.time, wanted.horizon_days):
                labels.mark(example, change)
            yield example
            if wanted.newest:
                continue
            if _is_worth_undoing(example):
                files = _undone(change, repository.objects)
                yield Example.of(commit.id, commit.time, files, is_fix=example.is_fix, is_backwards=True)
            if int(commit.id[8:16], 16) % COMMITS_PER_MUTATION == 0:
                yield from mutants_of(commit.id, commit.time, change.files)
            if wanted.role != "unseen" and int(commit.id[16:24], 16) % COMMITS_PER_PLANTING == 0:
                yield from planter.examples_of(change, commit.time)


class _Labels:
    def __init__(self, past: Past, horizon_days: int) -> None:
        self._index = past.index
        self._blames = blames_within(past, horizon_days)
        self._rewritten = rewritten_within(past, horizon_days)
        self.suspected = {*map(commit_of, self._rewritten), *(one[0].culprit.number for one in self._blames.values())}

    def mark(self, example: Example, change: Change) -> None:
        origins = list(_origins_of_added(change, self._index.past([change.id])))
        example.blamed = [_blamed(of_hunk, self._blames.get(change.id, [])) for of_hunk in origins]
        example.rewritten = [[at for at in of_hunk if of_hunk[at] in self._rewritten] for of_hunk in origins]


def _sample(commits: Sequence[PastCommit], suspected: Collection[int]) -> set[PastCommit]:
    """Commits that needed a fix are the rarer and teach more. A repository's offset absorbs their larger share."""
    sample: set[PastCommit] = set()
    for is_suspected, most in ((True, MAX_SUSPECTED_COMMITS), (False, MAX_OTHER_COMMITS)):
        among = [commit for commit in commits if (commit.number in suspected) == is_suspected]
        sample.update(Random(0).sample(among, min(len(among), most)))
    return sample


def _chosen(repository: Repository, past: Past, wanted: Wanted) -> list[PastCommit]:
    commits = [commit for commit in past.commits() if not commit.is_merge]
    if not wanted.newest:
        return commits
    start, end = -1, mature_before(past.time, wanted.horizon_days)
    if found := wanted.after and repository.git.find_commit(wanted.after):  # it may be on another branch
        start = (past.commit_named(found) or next(list_commits(repository.git, [found]))).time
    return sorted((one for one in commits if start < one.time < end), key=lambda one: one.time)[-wanted.newest :]


def _origins_of_added(change: Change, after: Past) -> Iterator[_Origins]:
    """For each hunk."""
    blobs = {entry.path: entry.new_id for entry in change.entries}
    for file in change.files:
        origins = after.index.provenance.origins(after.version(file.path, blobs[file.path]))
        for hunk in file.hunks:
            yield {index: origins[at] for index, at in hunk.added_positions().items()} if origins else {}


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


def _undone(change: Change, objects: ObjectReader) -> list[FileChange]:
    """Diffed afresh: swapping the signs would leave traces of the direction for the model to find."""
    entries = {entry.path: entry for entry in change.entries}
    return [
        FileChange(file.path, file.language, diff(versions.new, versions.old[0]), new_text=versions.old[0])
        for file in change.files
        if isinstance(versions := read_versions(entries[file.path], objects), Versions)
    ]
