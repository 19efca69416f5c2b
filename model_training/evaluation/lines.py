"""How well a bundle ranks the lines of buggy commits, against a list of the lines that were at fault."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import ADDED
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.labels import is_usual_size
from ccbert_hook.model.scoring import Scorer
from ccbert_hook.results import ScoredHunk
from model_training.evaluation.metrics import Figures
from model_training.labelled.commits import Located, locate
from model_training.labelled.label_file import COMMIT_HEADINGS, Row
from model_training.tables import read_table

_TOP = 5
_COLUMNS = {"commit": COMMIT_HEADINGS, "file": ("file", "path"), "lines": ("lines", "line")}
BuggyLines = dict[str, set[tuple[str, int]]]  # by commit: paths, with line numbers in the new file


def read_buggy_lines(path: Path, clones: Sequence[Path]) -> BuggyLines:
    by_written: BuggyLines = defaultdict(set)
    for record in read_table(path, _COLUMNS, list(_COLUMNS)):
        if not re.fullmatch(r"[0-9\s]+", numbers := record.cells["lines"]):
            raise CcbertError(f"{record.place}: `lines` is '{numbers[:40]}'; give line numbers with spaces between.")
        by_written[record.cells["commit"].lower()] |= {(record.cells["file"], int(line)) for line in numbers.split()}
    found, _ = locate([Row(commit, True, bug=commit) for commit in by_written], clones)
    return {one.row.id: by_written[one.row.bug] for one in found}


def line_figures(commits: Sequence[Located], buggy_lines: BuggyLines, scorer: Scorer) -> Figures:
    """The mean share of a commit's top five added lines that are buggy. It is scored without history."""
    rows = []
    for clone in dict.fromkeys(commit.clone for commit in commits):
        commit_ids = [one.row.id for one in commits if one.clone == clone and one.row.id in buggy_lines]
        with closing(Repository(clone)) as repository:
            changes = (change for change in repository.commits(commit_ids) if is_usual_size(change.files))
            for encoded in scorer.encode(changes, len(commit_ids)):
                if row := _accuracies(scorer.score(encoded).hunks, buggy_lines[encoded.change.id]):
                    rows.append(row)
    if not rows:
        raise CcbertError("no listed line was added by a commit that can be scored; check the paths and numbers.")
    return {"commits": len(rows)} | {f"top_5.{name}": float(np.mean([row[name] for row in rows])) for name in rows[0]}


def _accuracies(hunks: Sequence[ScoredHunk], buggy: Collection[tuple[str, int]]) -> Figures:
    added = [(one, index) for one in hunks for index, line in enumerate(one.hunk.lines) if line.origin == ADDED]
    is_buggy = np.array([(one.path, one.hunk.new_line_number(index)) in buggy for one, index in added], dtype=bool)
    if not is_buggy.any():
        return {}
    is_code = np.array([index in one.line_shares for one, index in added])
    rankings = {
        "model": np.array([-np.log1p(-one.risk) * one.line_shares.get(index, 0) for one, index in added]),
        "longest_lines": np.array([len(one.code.code[index]) for one, index in added]) * is_code,
        "any_code": is_code,
        "any_line": np.zeros(len(added)),
    }
    return {name: _share_of_top(scores, is_buggy) for name, scores in rankings.items()}


def _share_of_top(scores: np.ndarray, is_buggy: np.ndarray) -> float:
    """Ties are broken at random, in expectation."""
    _, tier = np.unique(scores, return_inverse=True)
    expected = (np.bincount(tier, is_buggy) / np.bincount(tier))[np.sort(tier)]
    return float(expected[-_TOP:].mean())
