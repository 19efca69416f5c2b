"""The text report: a line for each quiet change, and a screenful for each warning."""

import os
from collections import Counter
from collections.abc import Iterable

from ccbert_hook.report import wording
from ccbert_hook.results import Assessment, Level
from ccbert_hook.text import SHORT_ID, printable, shortened

_SUBJECT_CHARACTERS = 68
_VERDICT_CHARACTERS = 16


def print_staged(assessments: Iterable[Assessment], verbose: bool) -> None:
    for assessment in assessments:
        if assessment.hunks or assessment.skipped or assessment.findings:
            _print_change(assessment, "ccbert: ", verbose)
        else:
            print("ccbert: nothing to score: no changes are staged")
        if assessment.is_warning:
            print(_how_to_dismiss())


def print_patches(assessments: Iterable[Assessment], verbose: bool) -> None:
    for assessment in assessments:
        _print_change(assessment, f"{printable(assessment.id)}: ", verbose)


def print_commits(assessments: Iterable[Assessment], verbose: bool, is_push: bool = False) -> None:
    """A push leaves its quiet commits to the tally."""
    levels: Counter[Level] = Counter()
    notes = set()
    has_printed = was_long = False
    for assessment in assessments:
        levels[assessment.level] += 1
        notes.add(wording.history_note(assessment))
        is_long = verbose or assessment.is_warning or bool(wording.unread_notes(assessment))
        if is_push and not is_long:
            continue
        if was_long or (is_long and has_printed):
            print()
        short_id, subject = assessment.id[:SHORT_ID], printable(assessment.subject)
        if is_long:
            print(f"{short_id} {shortened(subject, _SUBJECT_CHARACTERS)}")
            _print_change(assessment, "", verbose, tells_of_history=False)
        else:
            verdict = wording.brief_verdict(assessment).ljust(_VERDICT_CHARACTERS)
            print(f"{short_id} {verdict} {shortened(subject, _SUBJECT_CHARACTERS - _VERDICT_CHARACTERS)}")
        has_printed, was_long = True, is_long
    if not levels:
        print(f"ccbert: nothing to score: the {'push holds no new' if is_push else 'range holds no'} commits")
    elif levels.total() > 1 or is_push:
        print("\n" * has_printed + f"ccbert: {wording.tally(levels, 'commit')}")
    for note in sorted(filter(None, notes)):
        print(f"ccbert: {printable(note)}")


def _how_to_dismiss() -> str:
    from shutil import which

    from ccbert_hook.policy.dismissals import SHARED_NAME

    # pre-commit puts the program on the hook's PATH, but not on the user's.
    if which("ccbert-hook") and "PRE_COMMIT" not in os.environ:
        return "To silence a warning: ccbert-hook dismiss ID"
    return f"To silence a warning, add its id as a line of {SHARED_NAME} and stage that."


def _print_change(assessment: Assessment, label: str, verbose: bool, tells_of_history: bool = True) -> None:
    history = printable(wording.history_note(assessment)) if tells_of_history else ""
    if assessment.is_warning:
        from ccbert_hook.report.warning import print_warning  # most commits never need rich's 40 ms

        print_warning(assessment, label, history)
    else:
        print(label + printable(wording.quiet_verdict(assessment)) + (history and f"; {history}"))
    for note in wording.unread_notes(assessment):
        print(printable(note))
    if verbose:
        for hunk in assessment.hunks:
            unfix = "" if hunk.unfix is None else f"  unfix {hunk.unfix:.2f}"
            print(f"  risk {hunk.risk:5.1%}{unfix}  {printable(hunk.path)}:{hunk.line}  id {hunk.id}")
        for finding in assessment.findings:
            print(printable(f"  {finding.kind.name}  {finding.at.path}:{finding.at.line}  id {finding.id}"))
        for file in assessment.skipped:
            print(f"  skipped {printable(file.path)} ({file.reason})")
