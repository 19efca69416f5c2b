"""One version of a file, by offset, by line and by token. Each view is made when it is first asked for."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from ccbert_hook.syntax.tokens import TOKEN, WORD, symbols_of, without_comments

_MEMBER_MARK = re.compile(r"(?:(?<!\.)\.|->|::|@|#)\s*$")


class Source:
    """Lines count from 0. A position is a token's index in `stream`."""

    def __init__(self, path: str, language: str, text: str) -> None:
        self.path = path
        self.language = language
        self.text = text
        self._found: dict[str, list[int]] = {}
        self._spans: dict[int, list[tuple[int, int]]] = {}

    @cached_property
    def code(self) -> str:
        return without_comments(self.text, self.language)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def offsets(self) -> list[int]:
        """Of each line, and of the end."""
        return list(accumulate((len(line) + 1 for line in self.lines), initial=0))

    @cached_property
    def symbols(self) -> list[str]:
        """Of each line."""
        return list(map(symbols_of, self.code.split("\n")))

    @cached_property
    def stream(self) -> str:
        return "".join(self.symbols)

    @cached_property
    def positions(self) -> list[int]:
        """Of each line's first token, and of the end."""
        return list(accumulate(map(len, self.symbols), initial=0))

    def line_at(self, offset: int) -> int:
        return min(bisect_right(self.offsets, offset), len(self.lines)) - 1

    def line_of(self, position: int) -> int:
        return min(bisect_right(self.positions, position), len(self.lines)) - 1

    def starts_line(self, position: int) -> bool:
        return self.positions[self.line_of(position)] == position or position == len(self.stream)

    def code_of(self, first_line: int, end_line: int) -> str:
        return self.code[self.offsets[max(first_line, 0)] : self.offsets[min(max(end_line, 0), len(self.lines))]]

    def words_in(self, lines: range) -> Iterator[re.Match[str]]:
        return WORD.finditer(self.code, self.offsets[lines.start], self.offsets[lines.stop])

    def span(self, position: int) -> tuple[int, int]:
        """The token's offsets. Past either end of the file there is an empty one."""
        if not 0 <= position < len(self.stream):
            return (0, 0) if position < 0 else (len(self.text), len(self.text))
        line = self.line_of(position)
        return self._spans_of(line)[position - self.positions[line]]

    def position_at(self, offset: int) -> int:
        """Of the first token that ends after the offset."""
        line = self.line_at(offset)
        return self.positions[line] + sum(end <= offset for _, end in self._spans_of(line))

    def token(self, position: int) -> str:
        return self.code[slice(*self.span(position))]

    def between(self, start: int, end: int) -> str:
        """The code from one position up to another."""
        return self.code[self.span(start)[0] : self.span(end - 1)[1]] if end > start else ""

    def find(self, word: str) -> list[int]:
        """The offsets of a whole word, outside comments."""
        if word not in self._found:
            self._found[word] = [one.start() for one in _whole(word).finditer(self.code)] if word in self.text else []
        return self._found[word]

    def is_member(self, offset: int) -> bool:
        """Whether the name there is reached through something else, as in `a.name`."""
        return bool(_MEMBER_MARK.search(self.code, max(offset - 3, 0), offset))

    def _spans_of(self, line: int) -> list[tuple[int, int]]:
        if line not in self._spans:
            self._spans[line] = [one.span() for one in TOKEN.finditer(self.code, *self.offsets[line : line + 2])]
        return self._spans[line]


@lru_cache(4096)
def _whole(word: str) -> re.Pattern[str]:
    """With the word first, the search runs many times faster than it would after a `\\b`."""
    return re.compile(rf"{re.escape(word)}(?!\w)(?<!\w.{{{len(word)}}})")
