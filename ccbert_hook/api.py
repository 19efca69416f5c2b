"""Scores and vectors from Python. Needs no torch."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.change import Change
from ccbert_hook.git.classify import ALL_TEXT, SOURCE
from ccbert_hook.git.patches import read_patch
from ccbert_hook.git.repository import Repository
from ccbert_hook.git.revisions import parse_range
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.devices import require_cuda
from ccbert_hook.model.risk import spread_sample
from ccbert_hook.model.scoring import Scorer
from ccbert_hook.policy.settings import DEVICES

__all__ = ["CcbertError", "Model"]
_Path = str | os.PathLike[str]


class Model:
    """A bundle: the shipped one, or the one in `folder`. `device` is auto, cpu or cuda."""

    def __init__(self, folder: _Path | None = None, device: str = "auto") -> None:
        if device not in DEVICES:
            raise CcbertError(f"the device is {device!r}; give auto, cpu or cuda.")
        if device == "cuda":
            require_cuda()
        bundle = load_bundle(None if folder is None else Path(folder))
        self.name = bundle.name
        self.task = bundle.task or ("defect" if bundle.calibration else None)
        self._scope = ALL_TEXT if bundle.task else SOURCE
        self._scorer = Scorer(bundle, device)

    def score(self, diff: str | bytes, name: str = "the diff") -> float | None:
        """The probability of the task's label, or None if there is nothing to read. Errors call the diff `name`."""
        return next(self._scores([read_patch(name, _as_bytes(diff), self._scope)], 1))

    def score_commits(self, revisions: str, repository: _Path = ".") -> Iterator[tuple[str, float | None]]:
        """The hash and score of one revision, or of each commit of `A..B`, newest first."""
        with closing(Repository(Path(repository), self._scope)) as opened:
            commit_ids = parse_range(opened, revisions).commit_ids(opened.git)
            yield from zip(commit_ids, self._scores(opened.commits(commit_ids), len(commit_ids)), strict=True)

    def vector(self, diff: str | bytes) -> NDArray[np.float32]:
        """The mean of the encoder's last layer, averaged over the diff's windows."""
        change = read_patch("the diff", _as_bytes(diff), ALL_TEXT)
        if not change.files:
            raise CcbertError(f"the diff edits no text that can be read ({change.skipped[0].reason}).")
        return np.asarray(self._scorer.vector(change))

    def _scores(self, changes: Iterable[Change], count: int) -> Iterator[float | None]:
        scorer = self._scorer
        if scorer.bundle.task:
            return (scorer.classify(one) if one.hunks else None for one in scorer.encode(changes, count, spread_sample))
        scorer.bundle.require_calibration()
        return (scorer.score(one).risk if one.hunks else None for one in scorer.encode(changes, count))


def _as_bytes(diff: str | bytes) -> bytes:
    return diff.encode(errors="replace") if isinstance(diff, str) else diff
