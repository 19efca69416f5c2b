"""The text report's sentences."""

import re

from ccbert_hook.assess.assessment import Assessment, ScoredHunk
from ccbert_hook.git.change import REMOVED, Reason

_NOTABLE_CODE_FACTOR = 1.25
_NAMED_SKIPS = 2
# Source that went unread, with what to do about it. Other skips are routine.
_UNREAD = {
    Reason.TOO_LARGE: "past the size limits; smaller commits are scored in full",
    Reason.MISSING: "this clone lacks the content; `git diff` or `git show` will fetch it",
    Reason.SHALLOW: "the parent is beyond this shallow clone; run `git fetch --unshallow`",
    Reason.CONFLICTED: "resolve the conflict and stage the result",
}
# The model picks the line; these only suggest what tends to go wrong on such a line.
_CHECKS = (
    (r"\b(await|async|\w*[Ll]ock|mutex|atomic|[Tt]hread|synchronized)\b", "what happens if this runs twice at once."),
    (r"\b(catch|except|rescue|raise|throw|err|finally|unwrap)\b", "what callers see when this fails."),
    (r"\b(\w*alloc|free|[Oo]pen|[Cc]lose|dispose)\(", "that it is released once, on every path."),
    (r"\b(if|elif|elsif|unless|while|until)\b|[=!<>]=|&&|\|\|", "both outcomes of the condition, and its boundary."),
    (r"\b(re\.|[Rr]eg[Ee]x|split|replace|[Pp]arse|strip|trim)", "empty, odd and non-ASCII input."),
    (
        r"\b(?!list|dict|set|tuple|type)[a-z_]\w*\[[^]]|\b(for|len|length|size|slice|index)\b",
        "empty input, missing keys, and the first and last item.",
    ),
    (r"\b(None|null|nil|NULL|undefined)\b", "every use of a value that may be missing."),
)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(probability: float) -> str:
    return "<1%" if probability < 0.005 else f"{min(probability, 0.99):.0%}"


def brief_verdict(assessment: Assessment) -> str:
    """Also a row in a list of commits."""
    if assessment.risk is None:
        return "unscored"
    # Warnings are rationed, so the level `low` reaches figures that nobody would call low.
    words = "low risk" if assessment.risk <= (assessment.typical_risk or 0) else "no warning"
    return f"{words} ({percent(assessment.risk)})"


def quiet_verdict(assessment: Assessment) -> str:
    """The whole report of a change that gets no warning."""
    skipped = assessment.skipped
    if assessment.risk is not None:
        also = f", {count(len(skipped), 'file')} skipped" if skipped else ""
        return f"{brief_verdict(assessment)}, {count(len(assessment.hunks), 'hunk')} scored{also}"
    if not skipped:
        return "nothing to score: no changes"
    more = f" and {len(skipped) - _NAMED_SKIPS:,} more" if len(skipped) > _NAMED_SKIPS else ""
    return f"nothing to score; skipped {', '.join(f'{s.path} ({s.reason})' for s in skipped[:_NAMED_SKIPS])}{more}"


def warning_verdict(assessment: Assessment) -> str:
    """What follows the level's name."""
    risk, typical = assessment.risk or 0, assessment.typical_risk or 0
    if not assessment.is_risky:
        unfix = max(hunk.unfix or 0 for hunk in assessment.hunks if hunk.findings)
        return f"it may undo a bug fix (unfix score {unfix:.2f} of 1)"
    return f"{percent(risk)} chance of needing a bug fix (typical: {percent(typical)})"


def unread_notes(assessment: Assessment) -> list[str]:
    notes = []
    for reason, remedy in _UNREAD.items():
        if paths := [file.path for file in assessment.skipped if file.reason == reason]:
            more = f" and {count(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
            notes.append(f"Not scored: {paths[0]}{more} ({remedy}).")
    return notes


def why(scored: ScoredHunk) -> str:
    if scored.findings:
        return " ".join(finding.message for finding in scored.findings)
    size = f"{count(scored.written_lines, 'line')} of new code"
    if scored.code_factor is None:
        return f"{size}, which the model rates at {percent(scored.risk)} by itself."
    if scored.code_factor >= _NOTABLE_CODE_FACTOR:
        return f"{size}, rated {scored.code_factor:.1f}x as risky as usual for that size."
    return f"{size}; the risk comes from the amount of change."


def what_to_check(scored: ScoredHunk) -> str:
    line = scored.hunk.lines[scored.focus]
    if scored.findings:
        return "which case the old code handled; `git blame` shows why it was there."
    if line.origin == REMOVED:
        return "that nothing relied on the removed code."
    return next(
        (check for pattern, check in _CHECKS if re.search(pattern, line.text)), "that a test reaches this line."
    )
