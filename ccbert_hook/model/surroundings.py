"""What the rest of its file says of a hunk: the function that it is in, how its words are used, and how usual it is."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ccbert_hook.git.change import CONTEXT, REMOVED, FileChange, Line
from ccbert_hook.model.vocabulary import as_model_text
from ccbert_hook.syntax.grammars import grammar_of
from ccbert_hook.syntax.outline import function_spans
from ccbert_hook.syntax.tokens import without_comments

# A token's usage. Each range holds the cases that its function below tells apart.
UNKNOWN, SIGNATURE, _SIGN, _LINE_BREAKS, _REMOVED_WORDS, _ADDED_WORDS, USAGES = 0, 1, 2, 3, 17, 21, 45
SURPRISES = 24  # one more than the bits that a token takes to tell; 0 is unknown
_FUNCTION_LINES = (10, 40, 120)
_PRIOR_TOKENS = (50, 3, 3)  # how much each length of n-gram leans on the one before
_CHANCE_OF_ANY_TOKEN = 2**-12
_PLACE_BITS = np.uint64(24)
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.full(256, _MIXER).cumprod()
_IS_IN_WORD = np.array([byte > 127 or chr(byte).isalnum() or chr(byte) == "_" for byte in range(256)])
_LINE_BREAK, _SPACE = b"\n "
_Numbers = NDArray[np.intp]


class Surroundings(NamedTuple):
    """The last two have a code for each byte of the hunk, as the model reads it. A patch has none of the three."""

    signature: str = ""  # the header of the function that the hunk starts in
    usage: bytes = b""
    surprise: bytes = b""


NOT_KNOWN = Surroundings()


class _Tally:
    """Counts how often something occurs between two places."""

    def __init__(self, hashes: NDArray[np.uint64], places: _Numbers) -> None:
        self._keys = hashes >> _PLACE_BITS << _PLACE_BITS
        self._sorted = np.sort(self._keys | places.astype(np.uint64))

    def before(self, tokens: _Numbers, *places: _Numbers | int) -> list[_Numbers]:
        """Counted from the same unknown start, so only their differences mean anything."""
        return [self._sorted.searchsorted(self._keys[tokens] | np.asarray(one, dtype=np.uint64)) for one in places]


class _Tokens:
    """The words and signs of the new file, followed by those of its removed lines. Each line starts with its break."""

    def __init__(self, file: FileChange, text: str) -> None:
        removed = ("".join(f"{line}\n" for origin, line in hunk.lines if origin == REMOVED) for hunk in file.hunks)
        new, *gone = (without_comments(part.encode().decode("latin-1"), file.language) for part in (text, *removed))
        self.code = "\n" + new
        raw = np.frombuffer("".join([self.code, *gone]).encode("latin-1"), np.uint8)
        self.is_shown = (raw > _SPACE) | (raw == _LINE_BREAK)
        in_word = _IS_IN_WORD.take(raw)
        is_start = self.is_shown.copy()
        is_start[1:] &= ~(in_word[1:] & in_word[:-1])
        self.starts, self.of_byte = np.flatnonzero(is_start), is_start.cumsum() - 1
        depth = (np.arange(len(raw)) - self.starts.take(self.of_byte)).astype(np.uint8)
        self.hashes = np.add.reduceat(_POWERS.take(depth) * (raw * self.is_shown), self.starts).view(np.uint64)
        self.is_word = in_word[self.starts]
        is_break = raw[self.starts] == _LINE_BREAK
        self.breaks, self.line = np.flatnonzero(is_break), is_break.cumsum() - 1
        self.new_lines = text.count("\n")


def surroundings_of(file: FileChange) -> list[Surroundings]:
    """For each hunk."""
    if not file.new_text:
        return [NOT_KNOWN] * len(file.hunks)
    text = file.new_text.decode(errors="replace")
    tokens = _Tokens(file, text)
    numbers = list(_line_numbers(file, tokens.new_lines))
    is_added = np.zeros(len(tokens.breaks), dtype=bool)
    is_added[[at for hunk in file.hunks for at in hunk.added_positions().values()]] = True
    added, removed = np.flatnonzero(is_added[tokens.line]), np.arange(tokens.breaks[tokens.new_lines], len(tokens.line))
    functions = _functions(file, tokens)
    # The old file comes first, and then each added token in turn.
    order = np.zeros(len(tokens.line), dtype=np.intp)
    order[added] = added + 1

    usage, surprise = np.zeros((2, len(tokens.line)), dtype=np.uint8)
    beside = [number for hunk in file.hunks for number in _new_side_numbers(hunk.new_start, hunk.lines)]
    usage[added], usage[removed] = _usages(tokens, added, removed, order, functions, np.array([*beside, 0]))
    surprise[added] = _surprises(tokens.hashes, added, order)
    by_byte = [(codes.take(tokens.of_byte) * tokens.is_shown).tobytes() for codes in (usage, surprise)]
    line_starts, lines = tokens.starts[tokens.breaks].tolist(), text.split("\n")
    found = []
    for hunk, of_hunk in zip(file.hunks, numbers, strict=True):
        spans = [
            slice(line_starts[number], line_starts[number] + len(as_model_text(line.text).encode()))
            for number, line in zip(of_hunk, hunk.lines, strict=True)
        ]
        first_edit = next(index for index, line in enumerate(hunk.lines) if line.origin != CONTEXT)
        first, end = functions[max(hunk.new_start - 1, 0) + first_edit - bool(first_edit)]
        signature = lines[first].strip() if first < hunk.new_start - 1 and end - first < tokens.new_lines + 1 else ""
        found.append(Surroundings(signature, *(b"".join(codes[span] for span in spans) for codes in by_byte)))
    return found


def _line_numbers(file: FileChange, new_lines: int) -> Iterator[list[int]]:
    """Of each hunk's lines, among the tokens."""
    removed = count(new_lines)
    for hunk in file.hunks:
        kept = count(hunk.new_start - 1)
        yield [next(removed if line.origin == REMOVED else kept) for line in hunk.lines]


def _new_side_numbers(new_start: int, lines: list[Line]) -> Iterator[int]:
    """For each removed line, the new file's line before it."""
    number = new_start - 2
    for origin, _ in lines:
        if origin == REMOVED:
            yield max(number, 0)
        else:
            number += 1


def _functions(file: FileChange, tokens: _Tokens) -> _Numbers:
    """For each line of the new file, the first line of its function and the end. Outside any, the whole file's."""
    spans = [(span.start, span.stop) for span in function_spans(tokens.code, grammar_of(file.path, file.language))]
    functions = np.full((tokens.new_lines + 1, 2), (0, tokens.new_lines + 1))
    for first, end in (
        tokens.starts[tokens.breaks].searchsorted(spans).reshape(-1, 2).clip(0, tokens.new_lines).tolist()
    ):
        functions[first:end] = first, end
    return functions


def _usages(
    tokens: _Tokens, added: _Numbers, removed: _Numbers, order: _Numbers, functions: _Numbers, beside: _Numbers
) -> tuple[_Numbers, _Numbers]:
    """An added word is new or known, first met here or not, read again or not, and local or not."""
    by_place, by_order = _Tally(tokens.hashes, np.arange(len(order))), _Tally(tokens.hashes, order)
    end_of_file = int(tokens.breaks[tokens.new_lines])

    def counts(asked: _Numbers, lines: _Numbers) -> tuple[_Numbers, ...]:
        start, end = tokens.breaks[functions[lines].clip(0, tokens.new_lines)].T
        none, to_start, to_here, to_end, every = by_place.before(asked, 0, start, asked, end, end_of_file)
        return to_here - to_start, to_end - to_start, every - none

    earlier, in_function, in_file = counts(added, tokens.line[added])
    none, old = by_order.before(added, 0, 1)
    cases = 8 * np.digitize(old - none, (1, 3)) + 4 * (earlier > 0) + 2 * (in_function > earlier + 1)
    of_added = np.where(tokens.is_word[added], _ADDED_WORDS + cases + (in_file > in_function), _SIGN)
    is_break = tokens.breaks[tokens.line[added]] == added
    of_added[is_break] = _LINE_BREAKS + _places(tokens.line[added[is_break]], functions)

    _, in_function, in_file = counts(removed, beside[tokens.line[removed] - tokens.new_lines])
    is_written_again = np.isin(tokens.hashes[removed], tokens.hashes[added])
    cases = np.select([is_written_again, in_function > 0, in_file > 0], [3, 2, 1])
    return of_added, np.where(tokens.is_word[removed], _REMOVED_WORDS + cases, _SIGN)


def _places(lines: _Numbers, functions: _Numbers) -> _Numbers:
    """A line is outside any function, a header, or in one of the thirds of a function of some length."""
    first, end = functions[lines].T
    inside = 2 + 3 * np.digitize(end - first, _FUNCTION_LINES) + 3 * (lines - first) // (end - first)
    return np.select([end == len(functions), lines == first], [0, 1], inside)


def _surprises(hashes: NDArray[np.uint64], added: _Numbers, order: _Numbers) -> _Numbers:
    """Under a trigram model of the old file, which also learns from each added token in turn."""
    chance = np.full(len(added), _CHANCE_OF_ANY_TOKEN)
    ngrams, contexts = hashes, len(hashes) - len(added) + np.arange(len(added))
    for prior in _PRIOR_TOKENS:
        tally = _Tally(ngrams, order)
        none, earlier = tally.before(added, 0, added + 1)
        chance = (earlier - none + prior * chance) / (np.maximum(contexts, earlier - none) + prior)
        none, earlier = tally.before(added - 1, 0, added)
        ngrams, contexts = np.roll(ngrams, 1) * _MIXER + hashes, earlier - none
    return np.asarray(1 + (-np.log2(chance)).clip(0, SURPRISES - 2).astype(np.intp))
