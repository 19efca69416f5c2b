"""Which lines of two sources are versions of each other, and the tokens in which they differ."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from rapidfuzz.distance import Indel, Prefix

from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tokens import is_word, symbol

likeness = Indel.normalized_similarity
TELLING_TOKENS = 3  # a shorter line, such as `}`, matches anywhere
_MAX_TOKEN_PAIRS = 40_000
_ALIKE, _ALIKE_AFTER_A_GAP = 0.55, 0.75
_MAX_GAP, _COST_OF_A_GAP = 4, 0.12
_BRACKETS = [(symbol(opening), symbol(closing)) for opening, closing in ("()", "[]", "{}")]
_GAPS = sorted(((a, b) for a in range(_MAX_GAP + 1) for b in range(_MAX_GAP + 1)), key=sum)
_MAX_SLIDE = 30


class Pairing(NamedTuple):
    """A stretch of one source and a stretch of another, both in lines or both in positions."""

    old: range
    new: range


def shared_start(*sequences: Sequence[Hashable]) -> int:
    """How many items they all start with."""
    return min((Prefix.similarity(sequences[0], other) for other in sequences[1:]), default=len(sequences[0]))


def grown(old: Source, new: Source, old_line: int, new_line: int, limits: Pairing) -> Pairing:
    """The lines around two that match, for as long as they go on matching."""
    ends = []
    for step in (-1, 1):
        ours = [at for at in _onward(limits.old, old_line, step) if old.symbols[at]]
        theirs = [at for at in _onward(limits.new, new_line, step) if new.symbols[at]]
        a = b = 0
        while gap := _next_match(old, new, ours[a : a + _MAX_GAP + 1], theirs[b : b + _MAX_GAP + 1]):
            a, b = a + gap[0] + 1, b + gap[1] + 1
        ends.append((ours[a - 1], theirs[b - 1]) if a else (old_line, new_line))
    (old_first, new_first), (old_last, new_last) = ends
    return Pairing(range(old_first, old_last + 1), range(new_first, new_last + 1))


def _onward(lines: range, start: int, step: int) -> range:
    return range(start + step, lines.stop if step > 0 else lines.start - 1, step)


def _next_match(old: Source, new: Source, ours: list[int], theirs: list[int]) -> tuple[int, int] | None:
    best, found = 0.0, None
    for a, b in _GAPS:
        if best >= 1 - _COST_OF_A_GAP * (a + b):
            break
        if a < len(ours) and b < len(theirs):
            one, other = old.symbols[ours[a]], new.symbols[theirs[b]]
            is_telling = len(one) >= TELLING_TOKENS or not b
            score = likeness(one, other) if is_telling else 0
            if score >= (_ALIKE_AFTER_A_GAP if a or b else _ALIKE) and score - _COST_OF_A_GAP * (a + b) > best:
                best, found = score - _COST_OF_A_GAP * (a + b), (a, b)
    return found


def imbalance(symbols: str) -> int:
    """How many of its brackets have no partner in it."""
    return sum(abs(symbols.count(opening) - symbols.count(closing)) for opening, closing in _BRACKETS)


def differences(old: Source, new: Source, lines: Pairing) -> list[Pairing]:
    """In positions, in order."""
    found: list[Pairing] = []
    for gap in _between_equal_lines(old, new, lines):
        a, b = gap.old.start, gap.new.start
        ours, theirs = old.stream[a : gap.old.stop], new.stream[b : gap.new.stop]
        if ours == theirs:
            continue
        if not 0 < len(ours) * len(theirs) <= _MAX_TOKEN_PAIRS:
            found.append(gap)
            continue
        for tag, a0, a1, b0, b1 in SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes():
            if tag != "equal":
                one = Pairing(range(a + a0, a + a1), range(b + b0, b + b1))
                if found and _is_one_edit(old, found[-1], one):
                    last = found.pop()
                    one = Pairing(range(last.old.start, one.old.stop), range(last.new.start, one.new.stop))
                found.append(one)
    return [_slid(old, new, one) for one in found]


def _between_equal_lines(old: Source, new: Source, lines: Pairing) -> Iterator[Pairing]:
    ours = [at for at in lines.old if len(old.symbols[at]) >= TELLING_TOKENS]
    theirs = [at for at in lines.new if len(new.symbols[at]) >= TELLING_TOKENS]
    a, b = lines.old.start, lines.new.start
    edits = Indel.editops([old.symbols[at] for at in ours], [new.symbols[at] for at in theirs])
    equal = [(ours[one.a + at], theirs[one.b + at]) for one in edits.as_matching_blocks() for at in range(one.size)]
    for a_end, b_end in (*equal, (lines.old.stop, lines.new.stop)):
        yield Pairing(range(old.positions[a], old.positions[a_end]), range(new.positions[b], new.positions[b_end]))
        a, b = a_end + 1, b_end + 1


def _is_one_edit(old: Source, first: Pairing, second: Pairing) -> bool:
    """Whether only a sign, which matched by chance, stands between two differences that are more than renames."""
    is_renaming = all(len(side) == 1 for side in (*first, *second))
    return second.old.start - first.old.stop == 1 and not is_renaming and not is_word(old.token(first.old.stop))


def _slid(old: Source, new: Source, one: Pairing) -> Pairing:
    """What is only put in or only taken out can often be cut in several ways. Whole lines are the natural one."""
    if one.old and one.new:
        return one
    source, run = (old, one.old) if one.old else (new, one.new)
    stream, shifts = source.stream, [0]
    for step in (-1, 1):
        shift, back = 0, min(step, 0)
        while (
            abs(shift) < _MAX_SLIDE
            and min(one.old.start, one.new.start) + shift + back >= 0
            and one.old.stop + shift + back < len(old.stream)
            and one.new.stop + shift + back < len(new.stream)
            and stream[run.start + shift + back] == stream[run.stop + shift + back]
        ):
            shifts.append(shift := shift + step)
    best = max(shifts, key=lambda by: source.starts_line(run.start + by) and source.starts_line(run.stop + by))
    return Pairing(*(range(side.start + best, side.stop + best) for side in one))
