"""The report of a change that gets a warning, sized to fit a screen."""

from rich.console import Console
from rich.text import Text

from ccbert_hook.assess.assessment import Assessment, Level, ScoredHunk
from ccbert_hook.report import wording
from ccbert_hook.report.excerpt import excerpt
from ccbert_hook.report.printable import printable

_MAX_HUNKS = 3
_ROWS_OF_CODE = {1: 8, 2: 5, 3: 3}  # by the number of hunks shown
_SHARE_OF_TOP_RISK = 0.25  # a hunk with less is not worth the reader's time
_STYLES = {Level.ELEVATED: "bold yellow", Level.HIGH: "bold red"}


def print_warning(assessment: Assessment, label: str) -> None:
    console = Console(highlight=False)
    with console.capture() as captured:
        _render(console, assessment, label)
    print(captured.get(), end="")  # a console would write straight over a scan's progress bar


def _render(console: Console, assessment: Assessment, label: str) -> None:
    level = (f"{assessment.level} risk", _STYLES[assessment.level])
    console.print(Text.assemble(label, level, f": {wording.warning_verdict(assessment)}"), soft_wrap=True)
    shown = _worth_showing(assessment)
    for scored in shown:
        console.print()
        share = "" if scored.findings else f"  risk {wording.percent(scored.risk)}"
        console.print(Text.assemble((f"{printable(scored.path)}:{scored.line}", "bold"), share), soft_wrap=True)
        rows = _ROWS_OF_CODE[len(shown)]
        for row in excerpt(scored.hunk, scored.focus, rows, console.width, use_carets=not console.color_system):
            console.print(row)
        for name, sentence in (("Why:", wording.why(scored)), ("Check:", wording.what_to_check(scored))):
            first, *rest = Text(sentence).wrap(console, max(console.width - 9, 20))
            console.print(Text.assemble((f"  {name:<7}", "bold"), Text("\n" + " " * 9).join([first, *rest])))


def _worth_showing(assessment: Assessment) -> list[ScoredHunk]:
    ranked = sorted(assessment.hunks, key=lambda hunk: (bool(hunk.findings), hunk.risk), reverse=True)
    least = _SHARE_OF_TOP_RISK * max(hunk.risk for hunk in ranked)
    return [hunk for hunk in ranked if hunk.findings or (assessment.is_risky and hunk.risk >= least)][:_MAX_HUNKS]
