"""The text report's sentences."""

import re
from collections import Counter

from ccbert_hook.git.change import REMOVED, Reason
from ccbert_hook.results import Assessment, Kind, Level, ScoredHunk
from ccbert_hook.text import SHORT_ID, cite, count, percent

_NOTABLE_FACTOR = 1.25
_NAMED_SKIPS = 2
_NAMED_SUSPECTS, _SHARE_OF_TOP_SUSPECT = 2, 0.5
# Source that went unread, with what to do about it. Other skips are routine.
UNREAD = {
    Reason.TOO_LARGE: "past the size limits; split the change, or exclude the file",
    Reason.MISSING: "this clone lacks the content; `git diff` or `git show` will fetch it",
    Reason.SHALLOW: "the parent is beyond this shallow clone; run `git fetch --unshallow`",
    Reason.CONFLICTED: "resolve the conflict and stage the result",
}
_CHECKS_OF_FINDINGS = {
    Kind.UNDOES_FIX: "that the bug stays fixed; `git show {commit}` shows the fix.",
    Kind.LOOKS_LIKE_UNFIX: "which case the old code handled; `git blame` shows why it was there.",
    Kind.SIMILAR_BUG: "whether that fix is needed here too.",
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


def tally(levels: Counter[Level], noun: str) -> str:
    counts = ", ".join(f"{levels[level]:,} {level}" for level in reversed(Level) if levels[level])
    return f"{count(levels.total(), noun)}: {counts}"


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
        dismissed = sum(hunk.dismissed_share > 0 for hunk in assessment.hunks)
        also += f", {dismissed:,} dismissed" if dismissed else ""
        return f"{brief_verdict(assessment)}, {count(len(assessment.hunks), 'hunk')} scored{also}"
    if not skipped:
        return "nothing to score: no changes"
    more = f" and {len(skipped) - _NAMED_SKIPS:,} more" if len(skipped) > _NAMED_SKIPS else ""
    return f"nothing to score; skipped {', '.join(f'{s.path} ({s.reason})' for s in skipped[:_NAMED_SKIPS])}{more}"


def warning_verdict(assessment: Assessment) -> str:
    """What follows the level's name."""
    if not assessment.is_risky and Kind.UNDOES_FIX in assessment.kinds:
        return "it undoes an earlier fix"
    if not assessment.is_risky:
        unfix = max(hunk.unfix or 0 for hunk in assessment.hunks if hunk.findings)
        return f"it may undo a bug fix (unfix score {unfix:.2f} of 1)"
    if assessment.standing and assessment.standing.rate:
        return f"among this repository's riskiest {assessment.standing.riskiest_percent:g}% of commits"
    risk, typical = assessment.risk or 0, assessment.typical_risk or 0
    return f"{percent(risk)} chance of needing a bug fix (typical: {percent(typical)})"


def standing_note(assessment: Assessment) -> str:
    """The rate behind a level that `learn` set."""
    standing = assessment.standing
    if standing and (rate := standing.rate):
        return (
            f"{percent(rate.buggy / rate.commits)} of {rate.commits:,} {assessment.level} commits here needed a fix"
            f" within {count(rate.horizon_days, 'day')}; {percent(rate.of_all)} of all did."
        )
    if standing and assessment.is_risky:
        return f"In the riskiest {standing.riskiest_percent:g}% here. Too few labels here, so that is the shipped rate."
    return ""


def history_note(assessment: Assessment) -> str:
    caveat = f" ({assessment.history_caveat})" if assessment.history_caveat else ""
    if assessment.risk is None or (assessment.history and not caveat):
        return ""
    return f"history {'limited' if assessment.history else 'not used'}{caveat}"


def unread_notes(assessment: Assessment) -> list[str]:
    notes = []
    for reason, remedy in UNREAD.items():
        if paths := [file.path for file in assessment.skipped if file.reason == reason]:
            more = f" and {count(len(paths) - 1, 'more file')}" if len(paths) > 1 else ""
            notes.append(f"Not scored: {paths[0]}{more} ({remedy}).")
    return notes


def caveats(assessment: Assessment) -> list[str]:
    """What went unread, and what history lacked."""
    return list(filter(None, (*unread_notes(assessment), history_note(assessment))))


def why(scored: ScoredHunk) -> str:
    if scored.findings:
        return scored.findings[0].message
    size = f"{count(len(scored.code.written), 'line')} of new code"
    if scored.size_factor is None:
        return f"{size}, which the model rates at {percent(scored.risk)} by itself."
    if scored.size_factor >= _NOTABLE_FACTOR:
        record = scored.file_record
        past = f"; {record.fixes} of the file's last {record.changes} changes were fixes" if record else ""
        return f"{size}, rated {scored.size_factor:.1f}x as risky as usual for that size{past}."
    return f"{size}; the risk comes from the amount of change."


def other_suspects(scored: ScoredHunk) -> str:
    """Nothing beside a finding, which has its own line."""
    suspects = {} if scored.findings else scored.suspects
    least = _SHARE_OF_TOP_SUSPECT * max(suspects.values(), default=0)
    lines = [str(line) for line, share in suspects.items() if line != scored.line and share >= least]
    return f"then line{'s' * (len(lines) > 1)} {', '.join(lines[:_NAMED_SUSPECTS])}" if lines else ""


def what_to_check(scored: ScoredHunk) -> str:
    line = scored.hunk.lines[scored.focus]
    if scored.findings:
        return _CHECKS_OF_FINDINGS[scored.findings[0].kind].format(commit=(scored.findings[0].commit or "")[:SHORT_ID])
    if line.origin == REMOVED:
        return "that nothing relied on the removed code."
    return next(
        (check for pattern, check in _CHECKS if re.search(pattern, line.text)), "that a test reaches this line."
    )


def context(scored: ScoredHunk) -> str:
    named = {finding.commit for finding in scored.findings}
    for fix in scored.recent_fixes:
        if fix.commit not in named:
            return (
                f"{'These lines' if fix.same_lines else 'This file'} had a recent fix: {cite(fix.commit, fix.subject)}."
            )
    return ""
