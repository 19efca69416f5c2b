"""A change's two signals, its risk and its findings, less what is dismissed, into its level."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import NamedTuple

from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.lookup import Lookup
from ccbert_hook.model.bundle import Bundle
from ccbert_hook.model.scoring import Scores
from ccbert_hook.policy.dismissals import Dismissals, read_dismissals
from ccbert_hook.policy.levels import SCORED_LEVELS, Levels, learnt_levels
from ccbert_hook.policy.settings import Settings
from ccbert_hook.results import Assessment, Finding, Level, ScoredHunk


class Policy(NamedTuple):
    levels: Levels | None = None  # None: the model's own
    dismissals: Dismissals = Dismissals()


def policy_of(repository: Repository | None, bundle: Bundle, settings: Settings, is_learnt: bool) -> Policy:
    levels = learnt_levels(repository.state_folder, bundle, settings) if repository and is_learnt else None
    return Policy(levels, read_dismissals(repository)) if repository else Policy()


def judge(change: Change, lookup: Lookup, scores: Scores, findings: Sequence[Finding], policy: Policy) -> Assessment:
    levels, dismissals = policy.levels or Levels.shipped(scores.calibration), policy.dismissals
    hunks = [replace(hunk, findings=[]) for hunk in scores.hunks]
    covered = [dismissals.covered(hunk.path, hunk.hunk) for hunk in hunks]
    kept = []
    for finding in (finding for finding in findings if finding.id not in dismissals.ids):
        if finding.hunk is not None:
            own = hunks[finding.hunk]
            if finding.focus in covered[finding.hunk] | dismissals.covered(own.path, own.hunk, finding.kind.name):
                continue
            if not finding.stands_alone:
                own.findings.append(finding)
        kept.append(finding)
    hunks = list(map(_focused, hunks, covered))
    open_risk = 1 - prod(1 - hunk.open_risk for hunk in hunks) if any(covered) else scores.risk
    risk_level, level = (SCORED_LEVELS[int(levels.steps(open_risk, raised))] for raised in (False, bool(kept)))
    for position, site in enumerate(lookup.sites if level.reaches(Level.ELEVATED) else ()):
        fixes = [fix for fix in site.recent_fixes if fix.commit != change.amends]
        hunks[position] = replace(hunks[position], recent_fixes=fixes)
    return Assessment(
        change.id,
        change.subject,
        change.skipped,
        history=bool(lookup.sites),
        history_caveat=lookup.caveat,
        level=level,
        risk=scores.risk,
        risk_level=risk_level,
        risk_reads_history=scores.reads_history,
        typical_risk=scores.calibration.typical_risk,
        riskiest_percent=levels.riskiest_percent.get(risk_level),
        rate=levels.rates.get(risk_level),
        hunks=hunks,
        findings=kept,
    )


def judge_unscored(assessment: Assessment, findings: Sequence[Finding], policy: Policy) -> Assessment:
    """A merge may lose a fix without having any edit of its own."""
    kept = [finding for finding in findings if finding.id not in policy.dismissals.ids]
    return replace(assessment, level=Level.ELEVATED, findings=kept) if kept else assessment


def _focused(hunk: ScoredHunk, covered: set[int]) -> ScoredHunk:
    """On its surest finding, or else on a line that is not dismissed."""
    code = hunk.code.written or hunk.code.erased or [hunk.focus]
    left = [index for index in code if index not in covered]
    focus = hunk.findings[0].focus if hunk.findings else left[0] if left and hunk.focus in covered else hunk.focus
    shares = {index: share for index, share in hunk.line_shares.items() if index not in covered}
    return replace(hunk, focus=focus, dismissed_share=1 - len(left) / len(code), line_shares=shares)
