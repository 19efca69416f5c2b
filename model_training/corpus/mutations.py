"""Breaks committed code in the two commonest small ways. Real fixes of these kinds are too few to learn from."""

import random
import re
from collections.abc import Iterator, Sequence

from ccbert_hook.git.change import CONTEXT_LINES, REMOVED, FileChange
from ccbert_hook.git.hunks import diff
from model_training.corpus.examples import Example

_Edit = tuple[int, int, list[str]]  # lines[start:end] give way to these

_CONDITION = re.compile(r"\s*(\}\s*)?(else\s*)?(if|elif|elsif|while|unless|guard)\b|\s*(return|assert)\b.*\s[=!<>]=")
_OPPOSITES = (
    *(("==", "!="), ("===", "!=="), ("<", ">="), (">", "<="), ("<", ">"), ("<", "<="), (">", ">=")),
    *(("&&", "||"), ("and", "or"), ("is", "is not"), ("in", "not in")),
)
_OPERATOR = re.compile(r"(?<=\s)([=!]==?|[<>]=?|&&|\|\||and|or|is not|is|not in|in)(?=\s)")
_NEGATION = re.compile(r"(?<=[\s(])(!(?=[\w($])|(?<!is )not (?!in\b))")
_BARE_TEST = re.compile(r"\bif\s*\(?(?=[\w$.>-]+(\(.*\))?\)?\s*[:{]?\s*$)")
_FIRST_CLAUSE = re.compile(r"\bif\s*\(?([^()&|]+?\s(&&|\|\||and|or)\s)(?=\S)")
_EXIT = r"(return|raise|throw|continue|break|goto|next|panic|bail|exit)\b"
_ONE_LINE_GUARD = re.compile(rf"\s*((if|guard)\b.*[\s)]{_EXIT}.*[^{{(,\s]$|{_EXIT}.*\s(if|unless)\s.*[^&|,\s]$)")
_GUARD_START, _GUARD_EXIT = re.compile(r"\s*(if|unless|guard)\b"), re.compile(rf"\s*{_EXIT}")
_BLOCK_END, _ELSE = re.compile(r"\s*(\}|end|fi)\s*$"), re.compile(r"\s*(\}\s*)?(else|elif|elsif)\b")
_MAX_GUARD_BODY = 3


def mutants_of(commit: str, time: int, files: Sequence[FileChange]) -> Iterator[Example]:
    """One of each kind, if the code allows: as the edit that breaks it, and as the fix for that."""
    chooser = random.Random(commit)
    sides = [
        (file, hunk, [line.text for line in hunk.lines if line.origin != REMOVED])
        for file in files
        for hunk in file.hunks
    ]
    for number, edits_at in enumerate((_dropped_guards, _flipped_conditions), start=1):
        choices = [
            (file, hunk.new_start - 1, edit)
            for file, hunk, lines in sides
            for at in range(CONTEXT_LINES, len(lines) - CONTEXT_LINES)
            for edit in edits_at(lines, at, file.language)
            if edit[1] + CONTEXT_LINES <= len(lines)
        ]
        if choices:
            file, first, (start, end, others) = chooser.choice(choices)
            whole, lines = file.new_text, file.new_text.split(b"\n")
            broken = b"\n".join([*lines[: first + start], *map(str.encode, others), *lines[first + end :]])
            for is_backwards, old, new in ((True, whole, broken), (False, broken, whole)):
                edited = FileChange(file.path, file.language, diff(old, new), new_text=new)
                yield Example.of(commit, time, [edited], is_fix=True, is_backwards=is_backwards, mutation=number)


def _flipped_conditions(lines: Sequence[str], at: int, language: str) -> Iterator[_Edit]:
    line = lines[at]
    if not _CONDITION.match(line):
        return
    spans = [(found.span(), "") for found in _NEGATION.finditer(line)]
    if not spans and (bare := _BARE_TEST.search(line)):
        spans.append(((bare.end(), bare.end()), "not " if language.lower() in ("python", "lua") else "!"))
    for found in _OPERATOR.finditer(line):
        spans += [(found.span(), pair[pair[0] == found[0]]) for pair in _OPPOSITES if found[0] in pair]
    for (start, end), text in spans:
        if sum(map(line[:start].count, "\"'")) % 2 == 0:  # not in a string
            yield at, at + 1, [line[:start] + text + line[end:]]


def _dropped_guards(lines: Sequence[str], at: int, language: str) -> Iterator[_Edit]:
    """An `if` that leaves early, or the first clause of a condition."""
    line = lines[at]
    if not (_GUARD_START.match(line) or _GUARD_EXIT.match(line)):
        return
    if clause := _FIRST_CLAUSE.search(line):
        yield at, at + 1, [line[: clause.start(1)] + line[clause.end(1) :]]
    end = at + 1
    if not _ONE_LINE_GUARD.match(line):
        while end < len(lines) and _indent(lines[end]) > _indent(line):
            end += 1
        if not (_GUARD_START.match(line) and at + 1 < end <= at + 1 + _MAX_GUARD_BODY and end < len(lines)):
            return
        if not _GUARD_EXIT.match(lines[end - 1]):
            return
        end += bool(_BLOCK_END.match(lines[end])) and _indent(lines[end]) == _indent(line)
    if end < len(lines) and not _ELSE.match(lines[end]):
        yield at, end + (not lines[end].strip() and not lines[at - 1].strip()), []


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
