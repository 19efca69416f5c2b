"""The findings of the real pipeline, history included, on given slips and on a repository's untouched commits."""

import os
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change
from ccbert_hook.git.hunks import normalise
from ccbert_hook.git.process import Git
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import require_head
from ccbert_hook.history import Need
from ccbert_hook.history.labels import is_usual_size, lines_added
from ccbert_hook.pipeline import Pipeline
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Candidate, Finding, Place
from ccbert_hook.syntax.code_lines import code_lines
from model_training.slips.trials import is_near, lines_of_slip
from model_training.tables import read_table

_COLUMNS = ("repo", "commit", "kind", "path", "right", "wrong")
_AUTHOR = {f"GIT_{who}_{what}": "slip" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
HOOK, RULES, PROPOSERS, LONGEST_LINE = "hook", "two rules", "every candidate", "longest added line"


class Case(NamedTuple):
    """A real commit, as it would have been with `wrong` in the place of `right`."""

    repo: str
    commit: str
    kind: str
    path: str
    right: str
    wrong: str


class CaseResult(NamedTuple):
    case: Case
    named_by: set[str]  # methods
    lines_added: int


class CommitResult(NamedTuple):
    repo: str
    commit: str
    flagged_by: set[str]
    lines_added: int
    findings: list[Finding]


def read_cases(path: Path) -> list[Case]:
    records = read_table(path, {name: (name,) for name in _COLUMNS}, _COLUMNS[:-1])
    return [Case(*(record.cells.get(name, "") for name in _COLUMNS)) for record in records]


def measure_clone(
    name: str, clone: Path, cases: Sequence[Case], commits: int, model: Path | None
) -> tuple[list[CaseResult], list[CommitResult]]:
    """Slips are committed in a scratch clone, so the given one is left as it is."""
    with TemporaryDirectory() as scratch:
        Git(env={"GIT_ALLOW_PROTOCOL": "file"}).run("clone", "--quiet", "--bare", "--shared", "--", str(clone), scratch)
        with closing(Repository(Path(scratch))) as repository:
            head, planted = require_head(repository.git), [_planted(repository, case) for case in cases]
            tips = [head, *(case.commit for case in cases)]
            tips = [repository.git.find_commit(tip) or tip for tip in tips]
            with closing(Pipeline(Settings().with_flags(model=model), repository, tips, Need.CURRENT)) as pipeline:
                slips = [_of_case(pipeline, repository, case, *its) for case, its in zip(cases, planted, strict=True)]
                real = repository.commits(repository.git.lines("rev-list", "--no-merges", head, "--"))
                usual = islice((change for change in real if is_usual_size(change.files)), commits)
                return slips, [_of_commit(pipeline, name, change) for change in usual]


def _planted(repository: Repository, case: Case) -> tuple[str, range]:
    """The commit with the slip in it, and the slip's lines."""
    git = Git(repository.git.directory, {**_AUTHOR, "GIT_INDEX_FILE": str(repository.common_dir / "slip-index")})
    blob = repository.objects.read(os.fsencode(f"{case.commit}:{case.path}"))
    text = normalise(blob.data).decode(errors="surrogateescape") if blob else ""
    right, wrong = (one.replace("\r\n", "\n") for one in (case.right, case.wrong))
    if text.count(right) != 1:
        raise CcbertError(f"`right` must occur once in {case.path} at {case.commit} of {case.repo}; correct that case.")
    mistaken = text.replace(right, wrong)
    blob_id = git.run("hash-object", "-w", "--stdin", stdin=mistaken.encode(errors="surrogateescape")).decode().strip()
    git.run("read-tree", case.commit)
    git.run("update-index", "--add", "--cacheinfo", f"100644,{blob_id},{case.path}")
    (tree,) = git.lines("write-tree", "--missing-ok")
    (commit,) = git.lines("commit-tree", "--no-gpg-sign", "-m", "slip", "-p", f"{case.commit}^", tree)
    return commit, lines_of_slip(text, mistaken)


def _of_case(pipeline: Pipeline, repository: Repository, case: Case, planted: str, lines: range) -> CaseResult:
    clean, mistaken = repository.commits([repository.git.find_commit(case.commit) or case.commit, planted])
    before, after = _findings(pipeline, clean), _findings(pipeline, mistaken)
    named_by = {
        method
        for method, found in after.items()
        if any(is_near(one.at, case.path, lines) and all(one.id != old.id for old in before[method]) for one in found)
    }
    named_by |= {LONGEST_LINE for at in _longest_added(mistaken) if is_near(at, case.path, lines)}
    return CaseResult(case, named_by, lines_added(mistaken.files))


def _of_commit(pipeline: Pipeline, name: str, change: Change) -> CommitResult:
    found = _findings(pipeline, change)
    flagged_by = {method for method in found if found[method]} | {LONGEST_LINE for _ in _longest_added(change)}
    return CommitResult(name, change.id, flagged_by, lines_added(change.files), found[HOOK])


def _findings(pipeline: Pipeline, change: Change) -> dict[str, list[Finding]]:
    candidates = pipeline.candidates(change)
    code = [code_lines(hunk, file.language) for file in change.files for hunk in file.hunks]
    _, findings = pipeline.find(change, code, candidates)
    by_rule = [one.finding for one in candidates if _meets_a_rule(one)]
    return {HOOK: findings, RULES: by_rule, PROPOSERS: [one.finding for one in candidates]}


def _meets_a_rule(candidate: Candidate) -> bool:
    """The two checks that work without learning: crossed names, and a use of what was renamed or no longer fits."""
    features = candidate.features
    if candidate.finding.kind.name == "stale-use":
        return (
            features.get("fits") == 0
            if "is_signature" in features
            else bool(features["renamed"] and features["reached_alike"])
        )
    return candidate.finding.kind.name == "swapped-arguments" and features.get("names_gain", 0) >= 1


def _longest_added(change: Change) -> Iterator[Place]:
    added = [
        (len(hunk.lines[index].text.strip()), Place(file.path, position + 1))
        for file in change.files
        for hunk in file.hunks
        for index, position in hunk.added_positions().items()
    ]
    return iter([max(added)[1]] if added else [])
