"""`paste-slip`: new code is a copy of other code, and was not adapted all the way."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import process

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place, propose, quoted
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair, carried_over
from ccbert_hook.results import Candidate, Kind
from ccbert_hook.syntax.alignment import Pairing, differences, grown, imbalance, likeness, shared_start
from ccbert_hook.syntax.code_lines import IMPORT
from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tokens import SUBWORD, TOKEN, WORD, is_word, subwords, symbol
from ccbert_hook.syntax.tree import Role

KIND = Kind(
    "paste-slip",
    "A copy of nearby code that was not adapted all the way.",
    "a copy may not be fully adapted",
)
_SEED_TOKENS, _SEED_LIKENESS, _TWINS_PER_LINE = 4, 0.6, 3
_SEARCHED_LINES, _MAX_COPY_LINES = 800, 30  # on each side
_MAX_RENAMED_TOKENS, _MAX_LEFT, _MAX_OMITTED_TOKENS = 3, 4, 30
_MAX_DIFFERENCES_FOR_OMISSIONS, _LEAST_KEPT_FOR_OMISSIONS = 8, 14
_LEAST_SHARED_LETTERS, _COMMENT_LINES = 3, 3
_Words = tuple[str, ...]


class Copy(NamedTuple):
    file: EditedFile
    lines: Pairing  # `old` is the original
    changes: list[Pairing]
    features: Features


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    for file in snapshot.files:
        best: dict[tuple[int, int, str], tuple[Copy, Repair, str, int, Features]] = {}
        support: Counter[tuple[int, int, str]] = Counter()
        for copy in sorted(_copies(file), key=lambda copy: copy.features["differing_share"]):
            for repair, message, original, features in (*_unrenamed(snapshot, copy), *_omitted(copy)):
                support[repair[1:]] += 1
                best.setdefault(repair[1:], (copy, repair, message, original, features))
        at_offset = Counter(start for start, _, _ in best)
        for key, (copy, repair, message, original, features) in best.items():
            features |= copy.features | {"support": support[key], "rivals": at_offset[key[0]]}
            claim = f"{file.new.path} {copy.lines.new.start}"
            yield propose(snapshot, KIND, repair, message, [place(file.new, original)], claim, features)


def _copies(file: EditedFile) -> Iterator[Copy]:
    source, symbols = file.new, file.new.symbols
    done: list[Pairing] = []
    for line in sorted(file.added):
        done = [lines for lines in done if line in lines.new]
        if len(symbols[line]) < _SEED_TOKENS:
            continue
        first = max(line - _SEARCHED_LINES, 0)
        found = process.extract(
            symbols[line],
            symbols[first : line + _SEARCHED_LINES],
            scorer=likeness,
            score_cutoff=_SEED_LIKENESS,
            limit=None,
        )
        alike = [(score, first + at) for _, score, at in found if first + at != line]
        nearest = sorted(alike, key=lambda one: abs(one[1] - line))[:4]
        ranked = sorted(
            {*alike[:8], *nearest},
            key=lambda one: (-_in_context(symbols, line, one[1]) - 2 * one[0], abs(one[1] - line), one[1]),
        )
        for rank, (_, twin) in enumerate(ranked[: max(_TWINS_PER_LINE - len(done), 1)]):
            if any(twin in lines.old for lines in done):
                continue
            lines = _extent(file, line, twin)
            done.append(lines)
            changes = differences(source, source, lines)
            tokens = source.positions[lines.new.stop] - source.positions[lines.new.start]
            differing = sum(max(map(len, one)) for one in changes)
            features = {
                "copy_lines": len(lines.new),
                "copy_tokens": tokens,
                "differences": len(changes),
                "differing_share": differing / tokens,
                "distance": line - twin,
                "twin_rank": rank,
                "twins": len(alike),
                "added_share": sum(at in file.added for at in lines.new) / len(lines.new),
                "original_is_added": twin in file.added,
            }
            yield Copy(file, lines, changes, features)


def _in_context(symbols: list[str], line: int, twin: int) -> float:
    steps = (step for step in (-2, -1, 1, 2) if min(line, twin) + step >= 0 and max(line, twin) + step < len(symbols))
    return sum(likeness(symbols[line + step], symbols[twin + step]) for step in steps) / 2


def _extent(file: EditedFile, line: int, twin: int) -> Pairing:
    """The copy never overlaps its original."""
    source, apart = file.new, abs(line - twin)
    back = min(_MAX_COPY_LINES, apart - 1, line, twin)
    start = next((by for by in range(back + 1) if line - by - 1 not in file.added), back)
    start = min(start + (apart > start + 3) * 2, back)
    ahead = min(_MAX_COPY_LINES, apart - start, len(source.lines) - max(line, twin))
    old, new = (range(at - start, at + ahead) for at in (twin, line))
    if apart > _MAX_COPY_LINES or twin < line:  # the later one may be the longer
        end = next((at for at in range(line, len(source.lines)) if at not in file.added), line) + 2
        new = range(new.start, min(end, line + _MAX_COPY_LINES, len(source.lines)))
    return grown(source, source, twin, line, Pairing(old, new))


def _unrenamed(snapshot: Snapshot, copy: Copy) -> Iterator[tuple[Repair, str, int, Features]]:
    source, lines = copy.file.new, copy.lines
    renames: Counter[tuple[_Words, _Words]] = Counter()
    sites: dict[tuple[_Words, _Words], list[int]] = {}
    for one in copy.changes:
        if one.old and one.new and max(map(len, one)) <= _MAX_RENAMED_TOKENS:
            for rename in _renames(*(source.between(side.start, side.stop) for side in one)):
                renames[rename] += 1
                sites.setdefault(rename, []).append(one.new.start)
    if not renames:
        return
    changed = {position for one in copy.changes for position in one.new}
    start, end = source.offsets[lines.new.start], source.offsets[lines.new.stop]
    tokens = enumerate(TOKEN.finditer(source.code, start, end), source.positions[lines.new.start])
    unchanged = [(position, token) for position, token in tokens if position not in changed and token[0][-1].isalnum()]
    for (was, now), times in renames.items():
        left = [(position, token, meant) for position, token in unchanged if (meant := _renamed(token[0], was, now))]
        for position, token, meant in left if len(left) <= _MAX_LEFT else ():
            line = source.line_of(position)
            if line not in copy.file.added or IMPORT.match(source.lines[line]):
                continue
            if not source.find(meant) and source.role(token.start()) is not Role.TEXT:  # as the author spells it
                meant = next((word for word in snapshot.added_words if subwords(word) == subwords(meant)), meant)
            original = min(max(line - lines.new.start + lines.old.start, lines.old.start), lines.old.stop - 1)
            scope = source.scope_at(token.start())
            comments = _comments(source, start, end)
            features: Features = {
                "renamed": times,
                "left": len(left),
                "renames": len(renames),
                "was_in_comments": "".join(was) in comments,
                "now_in_comments": "".join(now) in comments,
                "other_targets": sum(other == was for other, _ in renames) - 1,
                "is_whole_word": subwords(token[0]) == was,
                "was_words": len(was),
                "now_words": len(now),
                "was_letters": len("".join(was)),
                "from_renamed": min(abs(position - at) for at in sites[was, now]),
                "renamed_before": sum(at < position for at in sites[was, now]),
                "role": source.role(token.start()),
                "is_member": source.is_member(token.start()),
                "is_called": source.token(position + 1) == "(",
                "actual_in_scope": sum(at in scope for at in source.find(token[0])),
                "meant_in_scope": sum(at in scope for at in source.find(meant)),
                "meant_in_change": sum(symbol(meant) in other.stream for other in snapshot.edited_like(source)),
                "meant_elsewhere": -1
                if source.find(meant) or not is_word(meant)
                else any(snapshot.untouched_with([meant], source)),
            }
            message = f"This copy turns `{'_'.join(was)}` into `{'_'.join(now)}`, but still says `{token[0]}` here."
            yield Repair(source, *token.span(), meant), message, original, features


def _comments(source: Source, start: int, end: int) -> str:
    """The letters of those between the offsets, and just above."""
    start = source.offsets[max(source.line_at(start) - _COMMENT_LINES, 0)]
    return "".join(
        shown
        for shown, code in zip(source.text[start:end], source.code[start:end], strict=True)
        if shown != code and shown.isalnum()
    ).lower()


def _renames(was: str, now: str) -> list[tuple[_Words, _Words]]:
    """What one name's sub-words became in the other, whole and in parts. Added or dropped ones keep a neighbour."""
    old, new = subwords(was), subwords(now)
    if not old or not new or old == new:
        return []
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    if head + tail in (len(old), len(new)):
        head, tail = (head - 1, tail) if head else (head, tail - 1)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    found = [(old, new)]
    if len(old) == len(new) > 1:
        found += [((one,), (other,)) for one, other in zip(old, new, strict=True) if one != other]
    elif len(old) == len(new):
        shared = shared_start(old[0][::-1], new[0][::-1])
        if _LEAST_SHARED_LETTERS <= shared < min(len(old[0]), len(new[0])) - 1:
            found.append(((old[0][:-shared],), (new[0][:-shared],)))
    return list(dict.fromkeys(found))


def _renamed(token: str, was: _Words, now: _Words) -> str:
    """In the token's own style, or empty if it lacks those words."""
    words = subwords(token)
    if was[0] not in token.lower() or ("".join(now) in "".join(words) and len(now) > len(was)):
        return ""
    parts = list(SUBWORD.finditer(token))
    for at in range(len(words) - len(was) + 1):
        if words[at : at + len(was)] == was:
            first, last = parts[at], parts[at + len(was) - 1]
            is_snake = "_" in token.strip("_") or token.isupper() or (token.islower() and len(words) == 1)
            text = ("_" if is_snake else "").join(word if is_snake else word.capitalize() for word in now)
            text = (
                text.upper()
                if token.isupper() and len(token) > 1
                else (str.upper if first[0][0].isupper() else str.lower)(text[0]) + text[1:]
            )
            return (
                token[: first.start()]
                + text.replace("_", "", text[-1:].isdigit() and text.count("_") == 1)
                + token[last.end() :]
            )
    if (
        len(was) == len(now) == 1
        and len(was[0]) >= _LEAST_SHARED_LETTERS
        and token.startswith(was[0])
        and token.islower()
    ):
        return now[0] + token[len(was[0]) :]
    return ""


def _omitted(copy: Copy) -> Iterator[tuple[Repair, str, int, Features]]:
    """What the original has and a close copy lacks."""
    source = copy.file.new
    if len(copy.changes) > _MAX_DIFFERENCES_FOR_OMISSIONS or copy.features["copy_tokens"] < _LEAST_KEPT_FOR_OMISSIONS:
        return
    reshaped = [one for one in copy.changes if len(one.old) != len(one.new)]
    for one in copy.changes:
        code, line = source.between(one.old.start, one.old.stop), source.line_of(one.new.start)
        is_omission = 0 < len(one.old) <= _MAX_OMITTED_TOKENS and not one.new
        is_whole = not imbalance(source.stream[one.old.start : one.old.stop])
        if is_omission and is_whole and len(reshaped) <= 2 and not copy.file.added.isdisjoint((line - 1, line)):
            scope = source.scope_at(source.span(one.new.start)[0])
            words = set(WORD.findall(code))
            features: Features = {
                "reshaped": len(reshaped),
                "whole_lines": source.starts_line(one.old.start) and source.starts_line(one.old.stop),
                "kept_before": one.new.start - source.positions[copy.lines.new.start],
                "kept_after": source.positions[copy.lines.new.stop] - one.new.stop,
                "words_in_scope": sum(any(at in scope for at in source.find(word)) for word in words) / len(words)
                if words
                else -1,
                "lost_in_scope": source.code.count(code, scope.start, scope.stop),
            }
            message = f"This is a close copy of other code, but lacks its {quoted(code)}."
            yield carried_over(source, one.old, source, one.new), message, source.line_of(one.old.start), features
