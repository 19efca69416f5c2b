"""The network's outputs for one change, into its risk and its hunks' scores."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ccbert_hook.assess.assessment import FileRecord, ScoredHunk
from ccbert_hook.assess.identity import hunk_id
from ccbert_hook.assess.probability import Floats, calibrated_risk, hazard, hazard_kept, sigmoid, unfix_evidence
from ccbert_hook.encoding.encoder import EncodedHunk, all_windows
from ccbert_hook.encoding.measures import FACTS, Facts, as_input
from ccbert_hook.git.change import CONTEXT
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.config import Calibration
from ccbert_hook.model.network import Network, Outputs

_FEWEST_FIXES_CITED = 2


class Scores(NamedTuple):
    risk: float
    hunks: list[ScoredHunk]
    calibration: Calibration
    reads_history: bool = False


def scores_from_heads(
    bundle: Bundle, heads: Network, hunks: Sequence[EncodedHunk], outputs: Sequence[Outputs], facts: Facts | None
) -> Scores:
    """`outputs` has an item for each window. Give `facts` only to a bundle that reads history."""
    calibration = (facts and bundle.history_calibration) or bundle.require_calibration()
    windows = np.array([len(hunk.windows) for hunk in hunks])
    starts = windows.cumsum() - windows
    measures = np.array([window.measures for window in all_windows(hunks)], dtype=np.float32)
    known = as_input(facts).astype(np.float32).repeat(windows, axis=0) if facts else None
    risks = heads.risks(np.stack([output.pooled for output in outputs]), measures, known)
    by_head = hazard([*risks, heads.risk_without_encoder(measures, None)]) * hazard_kept(measures)
    window_hazards = by_head[0]
    hazards, without_encoder, by_size = np.add.reduceat(by_head, starts, axis=1)
    risk = float(calibrated_risk(hazards.sum(), calibration))
    scored = []
    for at, (encoded, hunk_risk) in enumerate(zip(hunks, _shared_out(risk, hazards), strict=True)):
        own = slice(starts[at], starts[at] + windows[at])
        unfix = max(float(window.unfix) for window in outputs[own])
        shares = _line_shares(encoded, outputs[own], window_hazards[own])
        is_owed_to_history = without_encoder[at] / by_size[at] > hazards[at] / without_encoder[at]
        scored.append(
            ScoredHunk(
                id=hunk_id(encoded.path, encoded.hunk),
                path=encoded.path,
                hunk=encoded.hunk,
                code=encoded.code,
                risk=float(hunk_risk),
                focus=max(shares, key=shares.__getitem__, default=_first_edit(encoded)),
                unfix=float(sigmoid(unfix)),
                unfix_evidence=float(unfix_evidence(unfix, encoded.hunk.changed_lines, len(hunks))),
                size_factor=float(hazards[at] / by_size[at]),
                file_record=_file_record(facts[at]) if facts and is_owed_to_history else None,
                line_shares=shares,
            )
        )
    return Scores(risk, scored, calibration, bool(facts))


def scores_from_classifier(hunks: Sequence[EncodedHunk], odds: Floats, risk: float, calibration: Calibration) -> Scores:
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
    return Scores(risk, scored, calibration)


def _shared_out(risk: float, weights: Floats) -> Floats:
    """Hunks' risks that combine, by noisy-or, into the change's."""
    return np.asarray(-np.expm1(np.log1p(-risk) * weights / weights.sum()))


def _line_shares(encoded: EncodedHunk, outputs: Sequence[Outputs], hazards: Floats) -> dict[int, float]:
    """Each window's hazard is shared among the units of its written lines."""
    is_written = np.zeros(len(encoded.hunk.lines), dtype=bool)
    is_written[encoded.code.written] = True
    by_line = np.zeros(len(is_written))
    for window, output, of_window in zip(encoded.windows, outputs, hazards, strict=True):
        odds = np.exp(output.blame.astype(np.float64)) * is_written[window.units.line]
        by_line += np.bincount(window.units.line, odds, len(by_line)) * of_window / (odds.sum() or 1)
    return dict(zip(encoded.code.written, (by_line[is_written] / (by_line.sum() or 1)).tolist(), strict=True))


def _file_record(facts: Sequence[int]) -> FileRecord | None:
    record = FileRecord(*(facts[FACTS.index(name)] for name in ("file_fixes", "file_changes")))
    return record if record.fixes >= _FEWEST_FIXES_CITED else None


def _first_edit(encoded: EncodedHunk) -> int:
    edited = encoded.code.written or [index for index, line in enumerate(encoded.hunk.lines) if line.origin != CONTEXT]
    return edited[0]
