"""How well a bundle ranks the lines of buggy commits, against a list of the lines that were at fault."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import ADDED
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.labels import is_usual_size
from ccbert_hook.model.scoring import Scorer
from ccbert_hook.results import ScoredHunk
from model_training.evaluation.figures import TOP_LINES
from model_training.evaluation.metrics import Figures, buggy_among_top, mean
from model_training.labelled.commits import Located, locate
from model_training.labelled.label_file import COMMIT_HEADINGS, Row
from model_training.tables import read_table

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
    """The mean share of a commit's top five added lines that are buggy, and how often any is. History is not used."""
    tables = []
    for clone in dict.fromkeys(commit.clone for commit in commits):
        commit_ids = [one.row.id for one in commits if one.clone == clone and one.row.id in buggy_lines]
        with closing(Repository(clone)) as repository:
            changes = (change for change in repository.commits(commit_ids) if is_usual_size(change.files))
            for encoded in scorer.encode(changes, len(commit_ids)):
                table = _added_lines(scorer.score(encoded).hunks, buggy_lines[encoded.change.id])
                if table["is_buggy"].any():
                    tables.append(table)
    if not tables:
        raise CcbertError("no listed line was added by a commit that can be scored; check the paths and numbers.")
    columns = {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}
    is_buggy, added = columns.pop("is_buggy"), np.array([len(table["is_buggy"]) for table in tables])
    commit = np.arange(len(tables)).repeat(added)
    is_ranked = np.bincount(commit, columns["any_code"]) > TOP_LINES
    figures = {"commits": float(len(tables)), "ranked_commits": float(is_ranked.sum())}
    for name, scores in columns.items():
        hits = buggy_among_top(commit, scores, is_buggy, TOP_LINES)
        figures[f"top_{TOP_LINES}.{name}"] = mean(hits / added.clip(max=TOP_LINES))
        figures[f"fixed_line_in_top_{TOP_LINES}.{name}"] = mean(hits[is_ranked] > 0)
    return figures


def _added_lines(hunks: Sequence[ScoredHunk], buggy: Collection[tuple[str, int]]) -> dict[str, NDArray[Any]]:
    """Whether each is buggy, and its score in each ranking."""
    added = [(one, index) for one in hunks for index, line in enumerate(one.hunk.lines) if line.origin == ADDED]
    is_code = np.array([index in one.line_shares for one, index in added])
    return {
        "is_buggy": np.array([(one.path, one.hunk.new_line_number(index)) in buggy for one, index in added], bool),
        "model": np.array([-np.log1p(-one.risk) * one.line_shares.get(index, 0) for one, index in added]),
        "longest_lines": np.array([len(one.code.code[index]) for one, index in added]) * is_code,
        "any_code": is_code,
        "any_line": np.zeros(len(added)),
    }
