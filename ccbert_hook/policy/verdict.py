"""A change's scores, the evidence from history and the user's dismissals, into its findings and level."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

from ccbert_hook.git.change import Change
from ccbert_hook.model.scoring import Scorer, Scores
from ccbert_hook.policy.dismissals import Dismissals
from ccbert_hook.policy.levels import Levels, Signals
from ccbert_hook.results import Assessment, Finding, Kind, Level, ScoredHunk

if TYPE_CHECKING:
    from ccbert_hook.history.past import Past

_UNFIX = Finding(Kind.LOOKS_LIKE_UNFIX, "This edit reads like a bug fix run backwards.")


def judge(
    change: Change, scores: Scores, scorer: Scorer, learnt: Levels | None, dismissals: Dismissals, past: "Past | None"
) -> Assessment:
    levels = learnt or Levels.shipped(scores.calibration)
    hunks: list[ScoredHunk] = scores.hunks
    findings: list[Finding] = []
    if past:
        from ccbert_hook.findings.gathering import gather, with_context

        hunks, findings = gather(change, hunks, past, scorer.vector)
    hunks = [_as_unfix(hunk) if hunk.unfix_evidence >= levels.unfix else hunk for hunk in hunks]
    hunks = [_less_dismissed(hunk, dismissals.covered(hunk.path, hunk.hunk)) for hunk in hunks]
    open_risk = _open_risk(hunks) if any(hunk.dismissed_share for hunk in hunks) else scores.risk
    level = levels.level_of(Signals.of(open_risk, hunks))
    return Assessment(
        change.id,
        change.subject,
        change.skipped,
        history=past is not None,
        level=level,
        risk=scores.risk,
        risk_reads_history=scores.reads_history,
        typical_risk=scores.calibration.typical_risk,
        is_risky=open_risk >= levels.elevated,
        standing=levels.standings.get(level),
        hunks=with_context(change, hunks, past) if past and level.reaches(Level.ELEVATED) else hunks,
        findings=[finding for finding in findings if finding.id not in dismissals.ids],
    )


def _as_unfix(hunk: ScoredHunk) -> ScoredHunk:
    focus = hunk.code.erased[0] if hunk.code.erased and not hunk.findings else hunk.focus
    return replace(hunk, findings=[*hunk.findings, _UNFIX], focus=focus)


def _less_dismissed(hunk: ScoredHunk, covered: set[int]) -> ScoredHunk:
    if not covered:
        return hunk
    code = hunk.code.written or hunk.code.erased or [hunk.focus]
    left = [index for index in code if index not in covered]
    if hunk.focus in covered:
        hunk = replace(hunk, findings=[], unfix_evidence=0.0, focus=left[0] if left else hunk.focus)
    shares = {index: share for index, share in hunk.line_shares.items() if index not in covered}
    return replace(hunk, dismissed_share=1 - len(left) / len(code), line_shares=shares)


def _open_risk(hunks: Sequence[ScoredHunk]) -> float:
    return 1 - prod(1 - hunk.open_risk for hunk in hunks)
