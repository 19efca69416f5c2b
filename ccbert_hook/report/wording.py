"""The reports' sentences."""

import re
from collections import Counter

from ccbert_hook.git.change import ADDED, REMOVED, UNREAD
from ccbert_hook.results import Assessment, Finding, Level, ScoredHunk
from ccbert_hook.text import SHORT_ID, cite, count, percent, shortened

_NOTABLE_FACTOR = 1.25
_NAMED_SKIPS = 2
_REPAIR_CHARACTERS = 200
_NAMED_SUSPECTS, _SHARE_OF_TOP_SUSPECT = 2, 0.5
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


def warning_verdict(assessment: Assessment) -> tuple[str, str]:
    """The level, and the reason for it."""
    risk, title = percent(assessment.risk or 0), f"{assessment.level} risk"
    if not assessment.is_risky:
        beside = "" if assessment.risk is None else f" (risk {risk})"
        return assessment.level, f"{assessment.findings[0].kind.headline}{beside}"
    if assessment.rate:
        return title, f"{risk}, among this repository's riskiest {assessment.riskiest_percent:g}% of commits"
    return title, f"{risk} chance of needing a bug fix (typical: {percent(assessment.typical_risk or 0)})"


def rate_note(assessment: Assessment) -> str:
    """What is behind a level of risk that `learn` set. It says nothing of findings."""
    if not (assessment.is_risky and assessment.riskiest_percent):
        return ""
    if rate := assessment.rate:
        return (
            f"{percent(rate.buggy / rate.commits)} of {rate.commits:,} {assessment.level} commits here needed a fix"
            f" within {count(rate.horizon_days, 'day')}; {percent(rate.of_all)} of all did."
        )
    return f"In the riskiest {assessment.riskiest_percent:g}% here. Too few labels here, so that is the shipped rate."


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


def other_findings(assessment: Assessment, alone_shown: int, hunks_shown: int) -> list[tuple[str, Finding]]:
    """Those whose code there is no room for, each with the id that silences its place."""
    of_hunks = [(hunk.id, finding) for hunk in assessment.worth_showing[hunks_shown:] for finding in hunk.findings]
    return [(finding.id, finding) for finding in assessment.findings_alone[alone_shown:]] + of_hunks


def evidence(finding: Finding) -> str:
    """Where to see it."""
    places = ", ".join(f"{path}:{line}" for path, line in dict.fromkeys(finding.related))
    return f"git show {finding.commit[:SHORT_ID]}" if finding.commit else places


def where_to_repair(other_path: str) -> str:
    return f"updating it, or putting this back in {other_path}" if other_path else "this edit"


def repair(finding: Finding) -> str:
    """For a report that cannot show a diff."""
    lines = finding.repair.lines if finding.repair else []
    new = " ".join(line.text.strip() for line in lines if line.origin == ADDED)
    return (
        f"Try {where_to_repair(finding.repair_path)}: {shortened(new, _REPAIR_CHARACTERS)}"
        if new
        else "Try taking it out."
    )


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
        return f"that the bug stays fixed; `{evidence(scored.findings[0])}` shows the fix."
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
