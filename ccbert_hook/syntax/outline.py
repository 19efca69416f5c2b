"""Where a file's functions start and end, by their indentation. It needs no tree, so it is quick in any language."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ccbert_hook.syntax.grammars import Grammar

_ANY_HEADER = r"\n[ \t]*+(?:\w++ )*?(?:def|fn|func?|function|sub|class) |\n\w++ ?\(\)"
# These open a block as a function does, and some grammars' patterns take them for one.
_STATEMENT = re.compile(r"[\s}]*(?:if|else|elif|for|foreach|while|switch|catch|when|using|lock|synchronized|return)\b")


def function_spans(code: str, grammar: Grammar) -> Iterator[range]:
    """Each from the line break before its header, outer ones first. `code` starts with one, and has no comments."""
    for match in re.finditer(grammar.headers if grammar.loader else _ANY_HEADER, code):
        start = code.rfind("\n", 0, match.start() + 1)
        header = code[start + 1 : match.end()]
        if not _STATEMENT.match(header):
            end = _next_at_most(len(header) - len(header.lstrip())).search(code, start + 1)
            yield range(start, end.start() if end else len(code))


@lru_cache(256)
def _next_at_most(indentation: int) -> re.Pattern[str]:
    """A line that starts with a word, unless it is a label or goes on with the header."""
    return re.compile(rf"\n[ \t]{{0,{indentation}}}+(?!\w++:\s|(?:where|rescue|ensure|end)\b)[\w@]")
