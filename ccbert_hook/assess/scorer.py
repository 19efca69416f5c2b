"""Encodes changes and runs the model on them, several at a time."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from ccbert_hook.assess.assessment import Assessment
from ccbert_hook.assess.verdict import judge
from ccbert_hook.encoding.encoder import EncodedHunk, encode_files
from ccbert_hook.git.change import Change
from ccbert_hook.model.bundle import load_bundle
from ccbert_hook.model.devices import Runner


class Scorer:
    def __init__(self, model: Path | None, device: str) -> None:
        self.bundle = load_bundle(model)
        self._calibration = self.bundle.require_calibration()
        self._runner = Runner(self.bundle, device)

    def assess(self, changes: Iterator[Change], count: int) -> Iterator[Assessment]:
        """In order. `count` says how many changes to expect."""
        while group := self._next_group(changes):
            windows = [window for _, hunks in group for hunk in hunks for window in hunk.windows]
            logits = iter(self._runner.run(windows, windows_in_sight=len(windows) * count / len(group)))
            count -= len(group)
            for change, hunks in group:
                if hunks:
                    by_hunk = [list(islice(logits, len(hunk.windows))) for hunk in hunks]
                    yield judge(change, hunks, by_hunk, self._calibration)
                else:
                    yield Assessment(change.id, change.subject, change.skipped)

    def _next_group(self, changes: Iterator[Change]) -> list[tuple[Change, list[EncodedHunk]]]:
        group = []
        windows = 0
        for change in changes:
            hunks = encode_files(change.files, self.bundle.vocabulary, self.bundle.architecture)
            group.append((change, hunks))
            windows += sum(len(hunk.windows) for hunk in hunks) or 1
            if windows >= self._runner.windows_per_run:
                break
        return group
