"""One change's logits into its risk and its hunks' scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccbert_hook.assess.assessment import ScoredHunk
from ccbert_hook.assess.identity import hunk_id
from ccbert_hook.assess.probability import Floats, calibrated_risk, hazard, sigmoid, unfix_evidence
from ccbert_hook.encoding.encoder import EncodedHunk
from ccbert_hook.git.change import CONTEXT
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.network import Logits


class Scores(NamedTuple):
    risk: float
    hunks: list[ScoredHunk]


def scores_from_heads(
    hunks: Sequence[EncodedHunk], logits: Sequence[Sequence[Logits]], calibration: Calibration
) -> Scores:
    """`logits` holds each hunk's windows."""
    hazards = np.array([hazard([window.risk for window in windows]).sum() for windows in logits])
    risk = float(calibrated_risk(hazards.sum(), calibration))
    hunk_risks = _shared_out(risk, hazards)
    scored = []
    for encoded, windows, hunk_hazard, hunk_risk in zip(hunks, logits, hazards, hunk_risks, strict=True):
        unfix = max(float(window.unfix) for window in windows)
        scored.append(
            ScoredHunk(
                id=hunk_id(encoded.path, encoded.hunk),
                path=encoded.path,
                hunk=encoded.hunk,
                code=encoded.code,
                risk=float(hunk_risk),
                focus=_most_to_blame(encoded, windows),
                unfix=float(sigmoid(unfix)),
                unfix_evidence=float(unfix_evidence(unfix, encoded.hunk.changed_lines, len(hunks))),
                code_factor=float(hunk_hazard / hazard([window.size_risk for window in windows]).sum()),
            )
        )
    return Scores(risk, scored)


def scores_from_classifier(hunks: Sequence[EncodedHunk], odds: Floats, risk: float) -> Scores:
    """Labels on whole commits teach nothing about undone fixes or single lines. `odds` holds each hunk's."""
    scored = [
        ScoredHunk(
            hunk_id(encoded.path, encoded.hunk),
            encoded.path,
            encoded.hunk,
            encoded.code,
            float(share),
            _first_edit(encoded),
        )
        for encoded, share in zip(hunks, _shared_out(risk, odds), strict=True)
    ]
    return Scores(risk, scored)


def _shared_out(risk: float, weights: Floats) -> Floats:
    """Hunks' risks that combine, by noisy-or, into the change's."""
    return np.asarray(-np.expm1(np.log1p(-risk) * weights / weights.sum()))


def _most_to_blame(encoded: EncodedHunk, logits: Sequence[Logits]) -> int:
    lines = encoded.hunk.lines
    if not encoded.code.written:
        return _first_edit(encoded)
    line_of_unit = np.concatenate([window.units.line for window in encoded.windows])
    blame = np.concatenate([sigmoid(window.risk) * sigmoid(window.blame) for window in logits])
    mean = np.bincount(line_of_unit, blame, len(lines)) / np.bincount(line_of_unit, minlength=len(lines)).clip(1)
    return max(encoded.code.written, key=lambda index: mean[index])


def _first_edit(encoded: EncodedHunk) -> int:
    edited = encoded.code.written or [index for index, line in enumerate(encoded.hunk.lines) if line.origin != CONTEXT]
    return edited[0]
