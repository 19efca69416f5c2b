"""Slips for a real change, as its author might have made them: the likeliest wrong name, or old text left standing."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import combinations
from random import Random
from typing import NamedTuple

from rapidfuzz import fuzz, process

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.findings.slips.repairs import carried_over
from ccbert_hook.syntax.alignment import Pairing, differences, likeness
from ccbert_hook.syntax.code_lines import IMPORT
from ccbert_hook.syntax.tokens import WORD, is_word, kinship, subwords
from ccbert_hook.syntax.tree import ParsedSource, Role

_MAX_LINES_PUT_BACK, _MAX_DROPPED_LINES, _MAX_REPEATS = 6, 4, 30
_SLIPS_PER_CHANGE, _MAX_TOKENS_PUT_BACK = 2, 12
_EAGERNESS = 3  # a change with only unlikely slips of some kind mostly gets none
_CLAUSES = re.compile(
    r" ?(?:&&|\|\||\band\b|\bor\b|\?\?) (?:[^()&|{:;\n]|\([^()\n]*\))+(?<! )|\.\w+\([^()\n]*\)|, \w+ ?[=:] ?[\w.]+"
)
_BLOCK = r"\{\n(?:[^{}\n]*\n){1,3}[ \t]*\}"
_AWAIT = re.compile(r"\bawait (?!using|for)|\.await\b|(?<=\))\?(?=;)")
_RELEASE = re.compile(
    r"(?m)^[ \t]*(?:defer .*|[\w.$@>:-]*(?i:unlock|close|free|release|clean|dispose|destroy|cancel)\w*\(.*\);?)\n"
)
_HANDLING = re.compile(
    r"(?m)(?<=[ \t]{2})return (?=[\w.$>-]+\(.*\);?$)"
    r"|^[ \t]*(?:return\b[\w ,-]*|break|continue|goto \w+);?\n(?=\s*(?:\}|case |end\b|else))"
    rf"|^[ \t]*if \(?(?:err != nil|!\$?\w+|[\w$]+ ===? (?:NULL|null|nil)|\w+ < 0)\)? ?{_BLOCK}\n"
)
_TESTED_CALL = re.compile(
    rf"(?m)^([ \t]*)if (?:err :?= (.*\)); err != nil|\(!?([\w.>$-]+\(.*\))(?: [<!=]=? -?\d)?\)) {_BLOCK}$"
)
_OPPOSITES = {"==": "!=", "===": "!==", " < ": " <= ", " > ": " >= ", "&&": "||", " and ": " or "}
_SIGNS = _OPPOSITES | {other: sign for sign, other in _OPPOSITES.items()} | {"(!": "(", "if not ": "if "}
_SIGN = re.compile("|".join(map(re.escape, sorted(_SIGNS, key=len, reverse=True))))


class Slip(NamedTuple):
    """Text to put between two offsets of the file's new side."""

    file: EditedFile
    start: int
    end: int
    text: str
    likelihood: float = 1  # among those of its kind

    @property
    def planted(self) -> str:
        return self.file.new.text[: self.start] + self.text + self.file.new.text[self.end :]


_Files = Sequence[EditedFile]


def slips_in(files: _Files, kinds: set[str], random: Random) -> Iterator[tuple[str, Slip]]:
    """Up to two of each of those kinds that the change has room for."""
    for kind in (kind for kind in _PLANTERS if kind in kinds):
        possible = [slip for slip in _PLANTERS[kind](files) if slip.file.new.text[slip.start : slip.end] != slip.text]
        if random.random() < _EAGERNESS * sum(slip.likelihood for slip in possible):
            chosen = random.choices(possible, [slip.likelihood for slip in possible], k=_SLIPS_PER_CHANGE)
            yield from ((kind, slip) for slip in dict.fromkeys(chosen))


def _put_back(file: EditedFile, edit: Pairing, likelihood: float = 1) -> Iterator[Slip]:
    """The edit alone, or with the rest of its run."""
    old, new = file.old, file.new
    line = new.line_of(edit.new.start)
    run = min(file.runs, key=lambda run: abs(line - min(max(line, run.new.start), run.new.stop)))
    if max(map(len, run)) <= _MAX_LINES_PUT_BACK:
        text = "".join(f"{old.lines[at]}\n" for at in run.old)
        yield Slip(file, new.offsets[run.new.start], new.offsets[run.new.stop], text, likelihood)
    elif max(map(len, edit)) < _MAX_TOKENS_PUT_BACK and line in file.added:
        yield Slip(file, *carried_over(old, edit.old, new, edit.new)[1:], likelihood)


def _edited_words(file: EditedFile, edit: Pairing) -> frozenset[tuple[int, str]]:
    sides = [{source.token(at) for at in side[:60]} for source, side in zip((file.old, file.new), edit, strict=True)]
    return frozenset((side, word) for side in (0, 1) for word in sides[side] - sides[1 - side])


def _missed_places(files: _Files) -> Iterator[Slip]:
    edits = [(file, edit, _edited_words(file, edit)) for file in files for edit in file.edits]
    same, words = Counter(its for _, _, its in edits), Counter(word for _, _, its in edits for word in its)
    for file, edit, its in edits:
        shared = sum(words[word] > 1 and is_word(word[1]) for word in its)
        is_a_binding = any(file.new.role(file.new.span(at)[0]) >= Role.DECLARED for at in edit.new[:10])
        if not is_a_binding and 2 * shared >= sum(is_word(word) for _, word in its) > 0 and same[its] <= _MAX_REPEATS:
            yield from _put_back(file, edit, 1 / same[its] if same[its] > 1 else 0.05)


def _stale_uses(files: _Files) -> Iterator[Slip]:
    redefined: set[str] = set()
    for file in files:
        old = file.old
        for line in file.removed:
            words = WORD.finditer(old.code, *old.offsets[line : line + 2])
            redefined |= {
                word[0]
                for word in words
                if old.role(word.start()).binds and old.role(word.start()) is not Role.ASSIGNED
            }
            header = next((at for at in range(line, max(line - 8, -1), -1) if "(" in old.lines[at]), line)
            words = WORD.finditer(old.code, *old.offsets[header : header + 2])
            redefined |= {word[0] for word in words if old.role(word.start()) is Role.DEFINED}
    for file in files:
        updates = [edit for edit in file.edits if _updates_a_use(file, edit, redefined)]
        for edit in updates:
            yield from _put_back(file, edit, 1 / len(updates))
        if updates and 2 * len(updates) >= len(file.edits) and len(files) > 1:  # the whole file is forgotten
            yield Slip(file, 0, len(file.new.text), file.old.text, 2)


def _updates_a_use(file: EditedFile, edit: Pairing, redefined: set[str]) -> bool:
    old, line = file.old, file.old.line_of(edit.old.start)
    named = [word for word in old.words_in(range(line, line + 1)) if word[0] in redefined]
    if len(edit.old) >= _MAX_TOKENS_PUT_BACK or any(old.role(word.start()) > Role.IMPORTED for word in named):
        return False
    return any((0, word[0]) in _edited_words(file, edit) or old.code[word.end()] == "(" for word in named)


def _added(file: EditedFile, pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    for run in file.runs:
        start, end = file.new.offsets[run.new.start], file.new.offsets[run.new.stop]
        yield from (match for match in pattern.finditer(file.new.code, start, end + 20) if match.end() <= end)


def _wrong_names(files: _Files) -> Iterator[Slip]:
    for file in files:
        source = file.new
        for word in _added(file, WORD):
            if source.role(word.start()) is Role.READ and (scope := source.function_at(word.start())):
                is_member = source.is_member(word.start())
                found = WORD.finditer(source.code, max(scope.start, word.start() - 1500), word.start())
                names = {one[0]: one.start() for one in found if source.is_member(one.start()) == is_member}
                known = [
                    name
                    for name, at in names.items()
                    if name != word[0]
                    and source.role(at)
                    and _is_called(source, at, name) == _is_called(source, word.start(), word[0])
                ]
                home = source.line_at(source.code.find(word[0], scope.start))
                origins = WORD.findall(source.code_of(home, home + 1)) if not is_member and word[0] in names else []
                scores = {
                    name: kinship(name, word[0]) + fuzz.ratio(name, word[0]) / 300 + 0.4 * (name in origins)
                    for name in known
                    if name not in ("self", "this")
                }
                if scores and scores[best := max(scores, key=scores.__getitem__)] > 0.1:
                    yield Slip(
                        file, *word.span(), best, scores[best] ** 2 * (0.3 if is_member or word[0] not in names else 1)
                    )


def _names_left_idle(files: _Files) -> Iterator[Slip]:
    """The name was made ready for this very place, which is when an author most easily types the old one."""
    for slip in _wrong_names(files):
        source, name = slip.file.new, slip.file.new.text[slip.start : slip.end]
        scope = source.function_at(slip.start) or range(0)
        others = [at for at in source.find(name) if at != slip.start]
        others = [at for at in others if at in scope] or others
        if len(others) <= 2 and any(slip.file.is_added(at) and source.role(at).binds for at in others):
            yield slip._replace(likelihood=slip.likelihood / len(others) ** 2)


def _is_called(source: ParsedSource, offset: int, name: str) -> bool:
    return source.code[offset + len(name) : offset + len(name) + 1] == "("


def _pasted_names(files: _Files) -> Iterator[Slip]:
    """Likelier where the author changed the same words elsewhere in the copy."""
    for file in files:
        source = file.new
        for line in (line for line in sorted(file.added) if len(source.symbols[line]) > 3):
            found = process.extract(source.symbols[line], source.symbols, scorer=likeness, score_cutoff=0.65, limit=6)
            for _, score, twin in sorted((one for one in found if one[2] != line), key=lambda one: abs(one[2] - line))[
                :2
            ]:
                own = _renamings(source, twin, line)
                steps = (by for by in (-3, -2, -1, 1, 2, 3) if abs(by) < abs(line - twin) and own)
                around = [one for by in steps for one in _renamings(source, twin + by, line + by)]
                for position, left, dropped in own:
                    repeats = sum(not dropped.isdisjoint(other) for at, _, other in own + around if at != position)
                    if source.role(source.span(position)[0]) < Role.DECLARED:
                        yield Slip(file, *source.span(position), left, score**3 * (0.02 + min(repeats, 2)))


def _renamings(source: ParsedSource, twin: int, line: int) -> list[tuple[int, str, set[str]]]:
    """Each word that stands for another in the line's twin: its position, that word, and the sub-words that differ."""
    if min(twin, line) < 0 or max(twin, line) >= len(source.lines):
        return []
    changes = differences(source, source, Pairing(range(twin, twin + 1), range(line, line + 1)))
    pairs = (
        (one.new.start, source.token(one.old.start), source.token(one.new.start))
        for one in changes
        if len(one.old) == len(one.new) == 1
    )
    return [
        (at, was, set(subwords(was)) ^ set(subwords(now)))
        for at, was, now in pairs
        if was[-1].isalnum() and now[-1].isalnum()
    ]


def _lost_in_moves(files: _Files) -> Iterator[Slip]:
    removed = {file.old.symbols[line] for file in files for line in file.removed if len(file.old.symbols[line]) > 2}
    for file in files:
        source = file.new
        moved = {line for line in file.added if source.symbols[line] in removed}
        for line in (line for line in sorted(moved) if len(moved.intersection(range(line - 6, line + 7))) > 2):
            start = source.offsets[line]
            for end in range(line + 1, min(line + _MAX_DROPPED_LINES + 1, len(source.lines))):
                if end - 1 in file.added and _stands_alone(source, line, end):
                    yield Slip(file, start, source.offsets[end], "", 0.3 if " = " in source.lines[line] else 1)
                    break
            for sign in _SIGN.finditer(source.code, start, source.offsets[line + 1]):
                yield Slip(file, *sign.span(), _SIGNS[sign[0]], 0.1)
            for pattern in (_CLAUSES, _AWAIT):
                yield from (
                    Slip(file, *one.span(), "", 0.5)
                    for one in pattern.finditer(source.code, start, source.offsets[line + 1])
                )


def _stands_alone(source: ParsedSource, line: int, end: int) -> bool:
    """Whether those lines are one statement, entry or chained call, inside a function."""
    code = source.code_of(line, end)
    start = source.offsets[line] + len(code) - len(code.lstrip())
    stop = source.offsets[line] + len(code.rstrip().rstrip(",;"))
    node = source.root and source.root.descendant_for_byte_range(start, stop)
    is_link = code.lstrip().startswith(".") and code.count("(") == code.count(")")
    is_whole = bool(node and node.start_byte == start and node.end_byte <= stop + 1)
    return (is_link or is_whole or (not source.root and code.count("{") == code.count("}"))) and not IMPORT.match(code)


def _swapped_arguments(files: _Files) -> Iterator[Slip]:
    for file in files:
        for call in file.calls:
            for (i, a), (j, b) in combinations(enumerate(call.positional[:8]), 2):
                if file.is_added(a.start) and file.is_added(b.start) and "\n" not in a.text + b.text:
                    text = b.text + file.new.text[a.end : b.start] + a.text
                    is_plausible = a.shape == b.shape or not any(one.text[0] in "\"'`[{" for one in (a, b))
                    yield Slip(
                        file,
                        a.start,
                        b.end,
                        text,
                        (1 if is_plausible else 0.1) * (1 + kinship(a.text, b.text)) / (j - i) ** 3,
                    )


def _dropped_handling(files: _Files) -> Iterator[Slip]:
    yield from _dropped(_HANDLING, files)
    for file in files:
        for match in _added(file, _TESTED_CALL):
            yield Slip(file, *match.span(), match[1] + (match[2] or f"{match[3]};"))


def _dropped(pattern: re.Pattern[str], files: _Files) -> Iterator[Slip]:
    return (Slip(file, *match.span(), "") for file in files for match in _added(file, pattern))


def _wrong_conditions(files: _Files) -> Iterator[Slip]:
    return (Slip(file, *sign.span(), _SIGNS[sign[0]], 0.2) for file in files for sign in _added(file, _SIGN))


_PLANTERS: dict[str, Callable[[_Files], Iterator[Slip]]] = {
    "stale-use": _stale_uses,
    "missed-place": _missed_places,
    "lost-in-move": _lost_in_moves,
    "paste": _pasted_names,
    "wrong-name": _wrong_names,
    "name-left-idle": _names_left_idle,
    "swapped-arguments": _swapped_arguments,
    "dropped-handling": _dropped_handling,
    "dropped-await": partial(_dropped, _AWAIT),
    "dropped-release": partial(_dropped, _RELEASE),
    "wrong-condition": _wrong_conditions,
}
