"""Assesses changes, and loads the model only once one of them has something to score."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from ccbert_hook.assess.assessment import Assessment
from ccbert_hook.git.change import Change
from ccbert_hook.model.devices import require_cuda

if TYPE_CHECKING:
    from ccbert_hook.assess.scorer import Scorer


class Assessor:
    def __init__(self, model: Path | None = None, device: str = "auto") -> None:
        self._model = model
        self._device = device
        # What the user asked for by name is checked whether or not there is anything to score.
        if device == "cuda":
            require_cuda()
        if model:
            _ = self._scorer

    @property
    def model_name(self) -> str:
        return self._scorer.bundle.name

    def assess(self, changes: Iterable[Change], count: int) -> Iterator[Assessment]:
        remaining = iter(changes)
        for done, change in enumerate(remaining):
            if change.files:
                yield from self._scorer.assess(chain([change], remaining), count - done)
                return
            yield Assessment(change.id, change.subject, change.skipped)

    @cached_property
    def _scorer(self) -> "Scorer":
        from ccbert_hook.assess.scorer import Scorer
        from ccbert_hook.model.bundle import load_bundle

        bundle = load_bundle(self._model)
        bundle.require_calibration()
        return Scorer(bundle, self._device)
