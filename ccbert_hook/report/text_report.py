"""The text report: a line for each quiet change, and a screenful for each warning."""

from collections import Counter
from collections.abc import Iterable

from ccbert_hook.assess.assessment import Assessment, Level
from ccbert_hook.report import wording
from ccbert_hook.report.printable import printable

_SHORT_ID = 9
_SUBJECT_CHARACTERS = 68
_VERDICT_CHARACTERS = 16


def print_staged(assessments: Iterable[Assessment], verbose: bool) -> None:
    for assessment in assessments:
        if assessment.hunks or assessment.skipped:
            _print_change(assessment, "ccbert: ", verbose)
        else:
            print("ccbert: nothing to score: no changes are staged")


def print_patches(assessments: Iterable[Assessment], verbose: bool) -> None:
    for assessment in assessments:
        _print_change(assessment, f"{printable(assessment.id)}: ", verbose)


def print_commits(assessments: Iterable[Assessment], verbose: bool) -> None:
    levels: Counter[Level] = Counter()
    gap = False
    for assessment in assessments:
        is_long = verbose or assessment.level.reaches(Level.ELEVATED) or bool(wording.unread_notes(assessment))
        if gap or (is_long and levels):
            print()
        short_id, subject = assessment.id[:_SHORT_ID], printable(assessment.subject)
        if is_long:
            print(f"{short_id} {_shortened(subject, _SUBJECT_CHARACTERS)}")
            _print_change(assessment, "", verbose)
        else:
            verdict = wording.brief_verdict(assessment).ljust(_VERDICT_CHARACTERS)
            print(f"{short_id} {verdict} {_shortened(subject, _SUBJECT_CHARACTERS - _VERDICT_CHARACTERS)}")
        levels[assessment.level] += 1
        gap = is_long
    if not levels:
        print("ccbert: nothing to score: the range holds no commits")
    elif levels.total() > 1:
        tally = ", ".join(f"{levels[level]:,} {level}" for level in reversed(Level) if levels[level])
        print(f"\nccbert: {wording.count(levels.total(), 'commit')}: {tally}")


def _print_change(assessment: Assessment, label: str, verbose: bool) -> None:
    if assessment.level.reaches(Level.ELEVATED):
        from ccbert_hook.report.warning import print_warning  # most commits never need rich's 40 ms

        print_warning(assessment, label)
    else:
        print(label + printable(wording.quiet_verdict(assessment)))
    for note in wording.unread_notes(assessment):
        print(printable(note))
    if verbose:
        for hunk in assessment.hunks:
            unfix = "" if hunk.unfix is None else f"  unfix {hunk.unfix:.2f}"
            print(f"  risk {hunk.risk:5.1%}{unfix}  {printable(hunk.path)}:{hunk.line}")
        for file in assessment.skipped:
            print(f"  skipped {printable(file.path)} ({file.reason})")


def _shortened(text: str, characters: int) -> str:
    return text if len(text) <= characters else text[: characters - 3] + "..."
