"""A change's scores and the evidence from history, into its findings and level."""

from dataclasses import replace
from typing import TYPE_CHECKING

from ccbert_hook.assess.assessment import Assessment, Finding, Kind, Level, ScoredHunk
from ccbert_hook.assess.levels import Levels, Signals
from ccbert_hook.assess.scorer import Scorer
from ccbert_hook.assess.scores import Scores
from ccbert_hook.git.change import Change

if TYPE_CHECKING:
    from ccbert_hook.history.past import Past

_UNFIX = Finding(Kind.LOOKS_LIKE_UNFIX, "This edit reads like a bug fix run backwards.")


def judge(change: Change, scores: Scores, scorer: Scorer, levels: Levels, past: "Past | None") -> Assessment:
    hunks: list[ScoredHunk] = scores.hunks
    findings: list[Finding] = []
    if past:
        from ccbert_hook.evidence.gathering import gather, with_context

        hunks, findings = gather(change, hunks, past, scorer.vector)
    hunks = [_as_unfix(hunk) if hunk.unfix_evidence >= levels.unfix else hunk for hunk in hunks]
    level = levels.level_of(Signals.of(scores.risk, hunks))
    return Assessment(
        change.id,
        change.subject,
        change.skipped,
        history=past is not None,
        level=level,
        risk=scores.risk,
        typical_risk=scorer.bundle.require_calibration().typical_risk,
        is_risky=scores.risk >= levels.elevated,
        standing=levels.standings.get(level),
        hunks=with_context(change, hunks, past) if past and level.reaches(Level.ELEVATED) else hunks,
        findings=findings,
    )


def _as_unfix(hunk: ScoredHunk) -> ScoredHunk:
    focus = hunk.code.erased[0] if hunk.code.erased and not hunk.findings else hunk.focus
    return replace(hunk, findings=[*hunk.findings, _UNFIX], focus=focus)
