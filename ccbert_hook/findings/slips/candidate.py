"""What a proposer offers, and the features that every kind shares."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk, Line
from ccbert_hook.results import Candidate, Finding, Kind, Place, content_id
from ccbert_hook.syntax.grammars import GRAMMARS
from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tokens import TOKEN, WORD, subwords, symbols_of
from ccbert_hook.text import shortened

Features = dict[str, float]
_LANGUAGES = {name: number for number, name in enumerate(GRAMMARS, start=1)}
_CONTEXTS = ((0, 0), (1, 1), (2, 0), (0, 2), (4, 0), (0, 4), (3, 3))  # tokens before and after
_LINES_AROUND, _NEARBY_LINES = 1, 6
_QUOTED_CHARACTERS = 48
_MAX_TERMS = 12


class Repair(NamedTuple):
    """Text to put between two offsets."""

    source: Source
    start: int
    end: int
    text: str


def propose(
    snapshot: Snapshot,
    kind: Kind,
    repair: Repair,
    message: str,
    related: Sequence[Place],
    claim: str,
    features: Mapping[str, float],
    terms: Sequence[str] = (),
) -> Candidate:
    source, start, end, text = repair
    shared = _shared_features(snapshot, repair)
    words = [f"-{word}" for word in _terms(source.code[start:end])] + [f"+{word}" for word in _terms(text)]
    before = source.token(source.position_at(start) - 1)
    all_terms = [f"{kind.name} {term}" for term in (*words, f"after {before}", *terms)]
    at, hunk = place(source, source.line_at(start)), _as_hunk(repair)
    lines = [line for line in hunk.lines if line.origin == REMOVED] or hunk.lines
    # Like a hunk's, the id outlasts moves and rebases.
    own_id = content_id(
        os.fsencode(at.path) + "\0".join(["", kind.name, *(line.text.strip() for line in lines)]).encode()
    )
    evidence = snapshot.line(*related[0])
    finding = Finding(kind, own_id, at, None, 0, message, related, repair=hunk, evidence=evidence)
    return Candidate(finding, f"{kind.name} {claim}", {kind.name: 1, **shared, **features}, all_terms)


def tokens_replaced(source: Source, positions: range, text: str) -> Repair:
    """Where there are no tokens to replace, the text goes after the one before."""
    if positions:
        return Repair(source, source.span(positions[0])[0], source.span(positions[-1])[1], text)
    after = source.span(positions.start - 1)[1]
    return Repair(source, after, after, text)


def lines_inserted(source: Source, line: int, code: str) -> Repair:
    """Before that line, indented like the deeper of its neighbours."""
    line = min(line, len(source.lines) - 1)
    lines = [one.rstrip() for one in code.split("\n") if one.strip()]
    indent = max((_indent(one) for one in source.lines[max(line - 1, 0) : line + 1]), key=len)
    cut = min((len(_indent(one)) for one in lines), default=0)
    return Repair(
        source, source.offsets[line], source.offsets[line], "".join(f"{indent}{one[cut:]}\n" for one in lines)
    )


def carried_over(origin: Source, taken: range, source: Source, positions: range) -> Repair:
    """Puts tokens of `origin` in the place of some of `source`."""
    if taken and not positions and origin.starts_line(taken.start) and origin.starts_line(taken.stop):
        code = origin.code_of(origin.line_of(taken[0]), origin.line_of(taken[-1]) + 1)
        if source.starts_line(positions.start):
            return lines_inserted(source, source.line_of(positions.start - 1) + 1, code)
    text = origin.between(taken.start, taken.stop)
    if taken and not positions:  # with the space on each side of it
        after_space = origin.code[origin.span(taken[-1])[1] : origin.span(taken.stop)[0]]
        before_space = origin.code[origin.span(taken.start - 1)[1] : origin.span(taken.start)[0]]
        if source.starts_line(positions.start) and origin.starts_line(taken.start):
            start = source.span(positions.start)[0]
            return Repair(source, start, start, text + after_space[:1].replace("\n", " "))
        text = before_space[:1].replace("\n", " ") + text
    return tokens_replaced(source, positions, text)


def place(source: Source, line: int) -> Place:
    return Place(source.path, max(min(line + 1, len(source.lines) - 1), 1))


def quoted(code: str) -> str:
    return f"`{shortened(' '.join(code.replace('`', chr(39)).split()), _QUOTED_CHARACTERS)}`"


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _terms(code: str) -> list[str]:
    parts = (part for token in TOKEN.findall(code[:200]) for part in subwords(token) or (token,))
    return list(dict.fromkeys(parts))[:_MAX_TERMS]


def _as_hunk(repair: Repair) -> Hunk:
    source, start, end, text = repair
    first, last = source.line_at(start), source.line_at(end)
    if start == end == source.offsets[first] and text.endswith("\n"):
        old, new = [], text.split("\n")[:-1]
    else:
        old = source.lines[first : last + 1]
        mended = source.text[source.offsets[first] : start] + text + source.text[end : source.offsets[last + 1] - 1]
        new = [line for line in mended.split("\n") if line.strip()]
    above = source.lines[max(first - _LINES_AROUND, 0) : first]
    below = source.lines[first + len(old) : min(first + len(old) + _LINES_AROUND, len(source.lines) - 1)]
    sides = ((CONTEXT, above), (REMOVED, old), (ADDED, new), (CONTEXT, below))
    number = first - len(above) + 1
    return Hunk(number, number, [Line(origin, line) for origin, lines in sides for line in lines])


def _shared_features(snapshot: Snapshot, repair: Repair) -> Features:
    """Whether the file, before and after, reads more like the code as it is or like its repair."""
    source, start, end, text = repair
    first = source.position_at(start)
    actual, meant, stream = symbols_of(source.code[start:end]), symbols_of(text), source.stream
    last, line = first + len(actual), source.line_at(start)
    features: Features = {
        "language": _LANGUAGES.get(source.language, 0),
        "tokens_out": len(actual),
        "tokens_in": len(meant),
        "line_tokens": len(source.symbols[line]),
        "lines_in": text.count("\n"),
    }
    for before, after in _CONTEXTS:
        left, right = stream[max(first - before, 0) : first], stream[last : last + after]
        features[f"actual_{before}_{after}"] = stream.count(left + actual + right) if left + actual + right else -1
        features[f"meant_{before}_{after}"] = stream.count(left + meant + right) if left + meant + right else -1
    line_start, line_end = source.offsets[line], source.offsets[source.line_at(end) + 1]
    rest = source.code[line_start:start] + " " + source.code[end:line_end]
    above = source.code_of(line - _NEARBY_LINES, line)
    below = source.code[line_end : source.offsets[min(source.line_at(end) + 1 + _NEARBY_LINES, len(source.lines))]]
    own, wanted = set(subwords(source.code[start:end])), set(subwords(text))
    for name, code in (("line", rest), ("above", above), ("below", below)):
        around = {part for word in WORD.findall(code) for part in subwords(word)}
        features[f"actual_in_{name}"] = _share(own - wanted, around)
        features[f"meant_in_{name}"] = _share(wanted - own, around)
    if file := snapshot.by_path.get(source.path):
        mended_line = (
            stream[source.positions[line] : first] + meant + stream[last : source.positions[source.line_at(end) + 1]]
        )
        run = next((run for run in file.runs if line in run.new), None)
        features |= {
            "in_edited_file": 1,
            "in_new_file": not file.old.text,
            "run_added": len(run.new) if run else 0,
            "run_removed": len(run.old) if run else 0,
            "line_was_there": file.old.stream.count(source.symbols[line]) if source.symbols[line] else -1,
            "line_is_there": stream.count(source.symbols[line]) if source.symbols[line] else -1,
            "mended_was_there": file.old.stream.count(mended_line) if mended_line else -1,
            "mended_is_there": stream.count(mended_line) if mended_line else -1,
            "actual_was": file.old.stream.count(actual) if actual else -1,
            "meant_was": file.old.stream.count(meant) if meant else -1,
        }
    return features


def _share(words: set[str], among: set[str]) -> float:
    return len(words & among) / len(words) if words else -1
