"""Labels that people gave, as opposed to mined ones."""

import re
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.process import Git
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.fixes import FIXES_TRAILER
from ccbert_hook.model.lineage import SHORT_DIGITS
from model_training.corpus.layout import UNLABELLED
from model_training.dataset import Dataset
from model_training.labelled.commits import locate, messages_oldest_first
from model_training.labelled.label_file import Row

SAID_COSMETIC = "change.said_cosmetic"
# Whole subjects, after any `area:`. They go by the authors' words alone, as the model has its own test of such code.
_SOME = r"((?!(and|based|review|with)\b)\w+ ){0,3}"
COSMETICS = {
    "comments": rf"(add|clarify|correct|fix|improve|remove|reword|update)\w* {_SOME}(comment|docstring|javadoc)s?",
    "formatting": rf"((apply|fix|remove|run|tidy|clean ?up)\w* {_SOME})?(code )?"
    r"(reformat|formatting|(re)?indent(ation)?|white ?space|gofmt|go fmt|rustfmt|cargo fmt|black|prettier|clang-format)"
    r"( code| fix(es)?| clean ?up| only)?",
    "renaming": rf"rename[ds]? (\S+ (to|as|->|=>) \S+|{_SOME}(variable|var|parameter|argument|function|method)s?)",
}
_WHOLE_SUBJECT = r"(?i)(\S+: )?({})\.?( \(#\d+\))?"


def said_cosmetic(data: Dataset, clones: Sequence[Path]) -> NDArray[np.int8]:
    """For each change: the place in COSMETICS, from 1, of what its author called it; or else 0."""
    said = {
        int(commit[:SHORT_DIGITS], 16): place
        for clone in clones
        for commit, message in messages_oldest_first(Git(clone))
        for place, pattern in enumerate(COSMETICS.values(), start=1)
        if re.fullmatch(_WHOLE_SUBJECT.format(pattern), message.partition("\n")[0].strip())
    }
    return np.array([said.get(commit, 0) for commit in data["change.id"].tolist()], dtype=np.int8)


def declared_labels(clone: Path) -> list[Row]:
    """From the first `Fixes:` trailer on, a commit is buggy if one names it."""
    with closing(Repository(clone)) as repository:
        named = {commit: FIXES_TRAILER.findall(message) for commit, message in messages_oldest_first(repository.git)}
    if not (first := next((commit for commit, hashes in named.items() if hashes), None)):
        raise CcbertError(f"{clone} has no `Fixes: <hash>` trailer; leave out --declared.")
    found, _ = locate([Row(short.lower(), True) for hashes in named.values() for short in hashes], [clone])
    culprits, commits = {one.row.id for one in found}, list(named)
    return [Row(commit, commit in culprits) for commit in commits[commits.index(first) :]]


def relabelled(data: Dataset, rows: Sequence[Row]) -> Dataset:
    """Keeps the listed commits that are old enough to have a label, and their reversals. Hashes must be whole."""
    labels = {int(row.id[:SHORT_DIGITS], 16): row.label for row in rows}
    listed = data.subset(np.isin(data["change.id"], list(labels)))
    given = np.array([labels[commit] for commit in listed["change.id"].tolist()], dtype=np.int8)
    no_windows = np.zeros(len(listed.windows.lengths), dtype=bool)
    columns = {"window.blamed": no_windows, "window.rewritten": no_windows}
    columns["line.rewritten"] = np.zeros_like(listed["line.rewritten"])
    return replace(listed, columns=columns | {"change.buggy": np.where(listed.labelled, given, UNLABELLED)})
