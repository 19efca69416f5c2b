"""The report of a change that gets a warning, sized to fit a screen."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from ccbert_hook.report import wording
from ccbert_hook.report.excerpt import excerpt, repair_excerpt
from ccbert_hook.results import Assessment, Finding, Level, ScoredHunk
from ccbert_hook.text import percent, printable

_SCREEN_ROWS = 22  # the advice on dismissing follows
# Hunks, and rows of code for each. The first that fits is taken.
_LAYOUTS = ((3, 3), (2, 5), (2, 3), (1, 8), (1, 4), (0, 0))
_MAX_REPAIRS, _ROWS_OF_A_REPAIR = 3, 6
_STYLES = {Level.ELEVATED: "bold yellow", Level.HIGH: "bold red"}
_LABEL_WIDTH = 9


def print_warning(assessment: Assessment, label: str, note: str) -> None:
    console = Console(highlight=False)
    with console.capture() as captured:
        render_warning(console, assessment, label, note)
    print(captured.get(), end="")  # a console would write straight over a scan's progress bar


def render_warning(console: Console, assessment: Assessment, label: str = "", note: str = "") -> None:
    """A finding with no room for its code is still given, so many of them overrun the screen."""
    worth_showing = assessment.worth_showing
    alone = [row for finding in assessment.findings_alone[:_MAX_REPAIRS] for row in (Text(), *_alone(console, finding))]
    fewest = 0 if sum(bool(scored.findings) for scored in worth_showing) > 1 or alone else 1
    for hunks, rows_of_code in (layout for layout in _LAYOUTS if fewest <= layout[0] <= max(len(worth_showing), 1)):
        rows = [*_heading(assessment, label, note), *alone]
        for scored in worth_showing[:hunks]:
            rows += [Text(), *_hunk(console, assessment, scored, rows_of_code)]
        for warning_id, finding in wording.other_findings(assessment, _MAX_REPAIRS, hunks):
            rows += [Text(), _place(*finding.at, "", warning_id), *_labelled(console, "Why:", finding.message)]
            rows += _labelled(console, "See:", wording.evidence(finding)) if finding.stands_alone else ()
        if len(rows) <= _SCREEN_ROWS:
            break
    console.print(Text("\n").join(rows), soft_wrap=True)


def _heading(assessment: Assessment, label: str, note: str) -> Iterator[Text]:
    title, reason = wording.warning_verdict(assessment)
    yield Text.assemble(label, (title, _STYLES[assessment.level]), f": {reason}")
    if rate := wording.rate_note(assessment):
        yield Text(rate)
    if note:
        yield Text(f"{note[0].upper()}{note[1:]}.", style="dim")


def _hunk(console: Console, assessment: Assessment, scored: ScoredHunk, rows_of_code: int) -> Iterator[Text]:
    # Beside a rate measured here, the shipped model's percentages would only confuse.
    share = "" if scored.findings or assessment.rate else f"  risk {percent(scored.risk)}"
    others = wording.other_suspects(scored)
    yield _place(scored.path, scored.line, (others and f" ({others})") + share, scored.id)
    yield from excerpt(scored.hunk, scored.focus, rows_of_code, console.width, use_carets=not console.color_system)
    yield from _labelled(console, "Why:", wording.why(scored))
    if context := wording.context(scored):
        yield from _labelled(console, "Past:", context)
    yield from _labelled(console, "Check:", wording.what_to_check(scored))


def _alone(console: Console, finding: Finding) -> Iterator[Text]:
    yield _place(*finding.at, f"  {finding.kind.name}", finding.id)
    yield from _labelled(console, "Why:", finding.message)
    yield from _labelled(console, "See:", wording.evidence(finding))
    if finding.evidence:
        quoted = Text(f"{'|':>{_LABEL_WIDTH - 1}} {printable(finding.evidence.expandtabs(4))}", style="dim")
        quoted.truncate(max(console.width, 30), overflow="ellipsis")
        yield quoted
    if finding.repair:
        yield from _labelled(console, "Try:", wording.where_to_repair(finding.repair_path))
        yield from repair_excerpt(finding.repair, _ROWS_OF_A_REPAIR, console.width, use_carets=not console.color_system)


def _place(path: str, line: int, details: str, warning_id: str) -> Text:
    return Text.assemble((f"{printable(path)}:{line}", "bold"), details, (f"  id {warning_id}", "dim"))


def _labelled(console: Console, name: str, sentence: str) -> Iterator[Text]:
    for row in Text(printable(sentence)).wrap(console, max(console.width - _LABEL_WIDTH, 20)):
        row.rstrip()
        yield Text.assemble((f"  {name}".ljust(_LABEL_WIDTH), "bold"), row)
        name = ""
