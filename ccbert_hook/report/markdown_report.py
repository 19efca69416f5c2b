"""The Markdown report, for a pull request. Users' text goes in code spans, where nothing links, pings or renders."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from ccbert_hook.git.change import Hunk
from ccbert_hook.policy.dismissals import SHARED_NAME
from ccbert_hook.report import wording
from ccbert_hook.results import Assessment, Finding, Level, ScoredHunk
from ccbert_hook.text import SHORT_ID, count, printable, shortened

_MAX_CHARACTERS = 60_000  # GitHub refuses a comment of over 65,536
_MAX_HUNKS, _MAX_REPAIRS, _MAX_OTHER_FINDINGS, _MAX_NOTES = 3, 10, 100, 10
_LINES_AROUND, _LINE_CHARACTERS = 4, 160


def markdown_report(assessments: Iterable[Assessment]) -> str:
    levels: Counter[Level] = Counter()
    notes: dict[str, None] = {}
    sections: list[tuple[Level, str]] = []
    for assessment in assessments:
        levels[assessment.level] += 1
        notes.update(dict.fromkeys(wording.caveats(assessment)))
        if assessment.is_warning:
            sections.append((assessment.level, "\n\n".join(_section(assessment))))
    if levels.total() == 1 and not sections:
        summary = (
            _code(wording.quiet_verdict(assessment)) if assessment.risk is None else wording.quiet_verdict(assessment)
        )
    else:
        summary = wording.tally(levels, "change") if levels else "nothing to score"
    blocks = [f"**ccbert:** {summary}", *[_code(note) for note in notes][:_MAX_NOTES]]
    sections.sort(key=lambda section: list(Level).index(section[0]), reverse=True)
    for shown, (_, section) in enumerate(sections):
        if sum(map(len, blocks)) + len(section) > _MAX_CHARACTERS:
            blocks.append(f"And {count(len(sections) - shown, 'more change')} with warnings.")
            break
        blocks.append(section)
    if sections:
        blocks.append(f"To silence a warning, commit its id as a line of `{SHARED_NAME}`.")
    return "\n\n".join(blocks)


def _section(assessment: Assessment) -> Iterator[str]:
    is_commit = re.fullmatch("[0-9a-f]{40,64}", assessment.id)
    name = assessment.id[:SHORT_ID] if is_commit else assessment.id
    yield f"### {_code(shortened(f'{name} {assessment.subject}'.strip(), _LINE_CHARACTERS))}"
    title, reason = wording.warning_verdict(assessment)
    yield f"**{title.capitalize()}:** {reason}. {wording.rate_note(assessment)}".strip()
    for finding in assessment.findings_alone[:_MAX_REPAIRS]:
        yield from _alone(finding)
    for hunk in assessment.worth_showing[:_MAX_HUNKS]:
        yield from _hunk(hunk)
    others = wording.other_findings(assessment, _MAX_REPAIRS, _MAX_HUNKS)
    for warning_id, finding in others[:_MAX_OTHER_FINDINGS]:
        yield f"{_code(f'{finding.at.path}:{finding.at.line}')} (id `{warning_id}`): {_message(finding)}"
    if left := others[_MAX_OTHER_FINDINGS:]:
        yield f"And {count(len(left), 'more finding')}."


def _alone(finding: Finding) -> Iterator[str]:
    yield f"{_code(f'{finding.at.path}:{finding.at.line}')}, {finding.kind.name} (id `{finding.id}`)"
    yield f"**Why:** {_message(finding)}"
    quoted = finding.evidence and f": {_code(shortened(finding.evidence, _LINE_CHARACTERS))}"
    yield f"**See:** {_code(wording.evidence(finding))}{quoted}"
    if finding.repair:
        yield f"**Try:** {wording.where_to_repair(finding.repair_path and _code(finding.repair_path))}"
        yield _diff(finding.repair, (finding.repair.edited_lines() or [0])[0])


def _hunk(scored: ScoredHunk) -> Iterator[str]:
    finding = scored.findings[0] if scored.findings else None
    others = wording.other_suspects(scored)
    yield f"{_code(f'{scored.path}:{scored.line}')}{others and f', {others}'} (id `{scored.id}`)"
    yield _diff(scored.hunk, scored.focus)
    yield f"**Why:** {_message(finding) if finding else _prose(wording.why(scored))}"
    if context := wording.context(scored):
        yield f"**Past:** {_prose(context)}"
    yield f"**Check:** {wording.what_to_check(scored)}"


def _diff(hunk: Hunk, focus: int) -> str:
    lines = hunk.lines[max(focus - _LINES_AROUND, 0) : focus + _LINES_AROUND + 1]
    text = "\n".join(origin + printable(shortened(text.expandtabs(4), _LINE_CHARACTERS)) for origin, text in lines)
    fence = _fence(text, 3)
    return f"{fence}diff\n{text}\n{fence}"


def _message(finding: Finding) -> str:
    """A slip's message quotes code between backticks, and has none elsewhere."""
    return _prose(finding.message) if finding.commit else _in_spans(finding.message.split("`"))


def _prose(sentence: str) -> str:
    """Of a sentence of ours that quotes a subject."""
    return _in_spans(re.split('(".*")', sentence))


def _in_spans(parts: list[str]) -> str:
    return "".join(_code(part) if at % 2 else _escaped(part) for at, part in enumerate(parts))


def _escaped(text: str) -> str:
    return re.sub(r"[^\w\s.,;:%]|_", r"\\\g<0>", printable(text), flags=re.ASCII) if text.isascii() else _code(text)


def _code(text: str) -> str:
    fence = _fence(text := printable(text), 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
