"""`lost-in-move`: code moved, and part of it did not arrive."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from rapidfuzz import process

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place, propose, quoted
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import carried_over
from ccbert_hook.results import Candidate, Kind
from ccbert_hook.syntax.alignment import TELLING_TOKENS, Pairing, differences, grown, imbalance, likeness
from ccbert_hook.syntax.code_lines import IMPORT
from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tokens import WORD, symbol
from ccbert_hook.syntax.tree import Role

KIND = Kind(
    "lost-in-move",
    "Code that moved, and lost a statement or token on the way.",
    "moved code lost something",
)
_SEED_TOKENS, _SEED_LIKENESS, _SEEDS_PER_LINE = 4, 0.7, 4
_LEAST_KEPT_TOKENS, _MAX_LOST_TOKENS = 6, 70
_MAX_REACH, _MAX_EDGE_LINES, _MAX_CONTEXT_LINES = 150, 7, 2
_LOSSES_PER_MOVE, _LOSSES_PER_EDGE = 5, 2


class Move(NamedTuple):
    origin: EditedFile
    target: EditedFile
    lines: Pairing


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    moves = list(_moves(snapshot))
    written = "".join(file.new.symbols[line] for file in snapshot.files for line in sorted(file.added)) if moves else ""
    for move in moves:
        yield from _losses(snapshot, move, moves, written)


def _moves(snapshot: Snapshot) -> Iterator[Move]:
    """Each added line belongs to one move at most: the largest."""
    removed: dict[str, list[tuple[EditedFile, int]]] = {}
    for file in snapshot.files:
        for line in sorted(file.removed):
            if len(file.old.symbols[line]) >= _SEED_TOKENS:
                removed.setdefault(file.old.symbols[line], []).append((file, line))
    choices = list(removed)
    for target in snapshot.files if removed else ():
        taken = -1
        for line in sorted(target.added):
            symbols = target.new.symbols[line]
            if line <= taken or len(symbols) < _SEED_TOKENS:
                continue
            if symbols not in removed:
                best = process.extractOne(symbols, choices, scorer=likeness, score_cutoff=_SEED_LIKENESS)
                symbols = best[0] if best else ""
            seeds = sorted(removed.get(symbols, ()), key=lambda seed: (seed[0] is not target, abs(seed[1] - line)))
            reach = _reach(target.new, target.added, line)
            reach = range(max(reach.start, taken + 1), reach.stop)
            found = [
                Move(
                    origin,
                    target,
                    grown(origin.old, target.new, at, line, Pairing(_reach(origin.old, origin.removed, at), reach)),
                )
                for origin, at in seeds[:_SEEDS_PER_LINE]
            ]
            if found:
                move = max(found, key=lambda one: len(one.lines.new))
                taken = move.lines.new[-1]
                yield move


def _reach(source: Source, edited: set[int], line: int) -> range:
    """The edited lines around one. A diff leaves short lines in place where it can, so a few may come between."""
    ends = []
    for step in (-1, 1):
        at = end = line
        context = 0
        while 0 <= (at := at + step) < len(source.lines) and abs(at - line) < _MAX_REACH:
            context = 0 if at in edited else context + (len(source.symbols[at]) >= TELLING_TOKENS)
            if context > _MAX_CONTEXT_LINES:
                break
            end = at if at in edited or not context else end
        ends.append(end)
    return range(ends[0], ends[1] + 1)


def _losses(snapshot: Snapshot, move: Move, moves: list[Move], written: str) -> Iterator[Candidate]:
    origin, target, lines = move
    old, new = origin.old, target.new
    start, end = old.positions[lines.old.start], old.positions[lines.old.stop]
    changes = differences(old, new, lines)
    kept = end - start - sum(len(one.old) for one in changes)
    distance = abs(origin.new_line(lines.old.start) - lines.new.start) if origin is target else -1
    taken = {
        old.symbols[line] for line in lines.old if line in origin.removed and len(old.symbols[line]) >= TELLING_TOKENS
    }
    intact = sum(new.symbols[line] in taken for line in lines.new if line in target.added)
    is_in_place = 0 <= distance <= len(lines.new)
    if kept < _LEAST_KEPT_TOKENS or (is_in_place and not intact):  # that is an edit, and its author has seen it
        return
    pairs = Counter(
        (old.stream[one.old.start : one.old.stop], new.stream[one.new.start : one.new.stop]) for one in changes
    )
    edges = list(_left_at_edges(move, moves))
    losses = [
        one
        for one in (*changes, *edges)
        if 0 < len(one.old) <= _MAX_LOST_TOKENS and len(one.new) <= min(len(one.old), 3)
    ]
    losses = [
        one
        for one in losses
        if (at := old.line_of(one.old.start)) in origin.removed and not IMPORT.match(old.lines[at])
    ]
    losses.sort(
        key=lambda one: (
            bool(one.new),
            pairs[old.stream[one.old.start : one.old.stop], new.stream[one.new.start : one.new.stop]] > 1,
            imbalance(old.stream[one.old.start : one.old.stop]),
        )
    )
    of_move: Features = {
        "intact_lines": intact,
        "intact_share": intact / max(len(taken), 1),
        "kept_tokens": kept,
        "kept_lines": len(lines.new),
        "kept_share": kept / (end - start),
        "differences": len(changes),
        "distinct_differences": len(pairs),
        "gains": sum(len(one.new) > len(one.old) for one in changes),
        "rivals": len(losses),
        "distance": distance,
        "indent_change": _indent(new, lines.new.start) - _indent(old, lines.old.start),
        "origin_is_deleted": not origin.new.text,
        "copies": sum(one.origin is origin and one.lines.old.start in lines.old for one in moves),
        "added_share": sum(line in target.added for line in lines.new) / len(lines.new),
    }
    for one in losses[:_LOSSES_PER_MOVE]:
        lost, put = old.stream[one.old.start : one.old.stop], new.stream[one.new.start : one.new.stop]
        code = old.between(one.old.start, one.old.stop)
        features = of_move | _of_loss(move, one, code, written)
        features |= {
            "times": pairs[lost, put],
            "at_edge": one in edges,
            "kept_before": one.old.start
            - max(
                (other.old.stop for other in changes if other.old.stop <= one.old.start and other != one), default=start
            ),
            "kept_after": min(
                (other.old.start for other in changes if other.old.start >= one.old.stop and other != one), default=end
            )
            - one.old.stop,
        }
        fate = f"became {quoted(new.between(one.new.start, one.new.stop))}" if one.new else "did not arrive"
        size = "This line was" if len(lines.old) == 1 else f"These {len(lines.old)} lines were"
        message = f"{size} {'rewritten' if is_in_place else 'moved'}, and {quoted(code)} {fate}."
        came_from = place(origin.new, origin.new_line(old.line_of(one.old.start)))
        related = [came_from if origin.new.text else place(new, lines.new.start)]
        terms = [f"first {old.token(one.old.start)}", f"next {old.token(one.old.stop)}"]
        repair = carried_over(old, one.old, new, one.new)
        yield propose(snapshot, KIND, repair, message, related, f"{old.path} {one.old.start}", features, terms)


def _left_at_edges(move: Move, moves: list[Move]) -> Iterator[Pairing]:
    """A lost first or last statement has matching lines on one side only."""
    origin, target, lines = move
    old, new = origin.old, target.new
    for step, first, position in ((-1, lines.old.start - 1, lines.new.start), (1, lines.old.stop, lines.new.stop)):
        left: list[int] = []
        found = 0
        for line in range(first, first + step * _MAX_EDGE_LINES, step):
            if line not in origin.removed or any(one.origin is origin and line in one.lines.old for one in moves):
                break
            left = sorted([*left, line])
            lost = range(old.positions[left[0]], old.positions[left[-1] + 1])
            if lost and not imbalance(old.stream[lost.start : lost.stop]):
                yield Pairing(lost, range(new.positions[position], new.positions[position]))
                left, found = [], found + 1
                if found == _LOSSES_PER_EDGE:
                    break


def _of_loss(move: Move, loss: Pairing, code: str, written: str) -> Features:
    origin, target, _ = move
    old, new = origin.old, target.new
    lost, line = old.stream[loss.old.start : loss.old.stop], new.line_of(loss.new.start)
    words = list(dict.fromkeys(map(symbol, WORD.findall(code))))
    scope = new.scope_at(new.span(loss.new.start)[0])
    nearby = new.stream[new.position_at(scope.start) : new.position_at(scope.stop)]
    rarest = min(words, key=old.stream.count, default="")
    features: Features = {
        "whole_lines": old.starts_line(loss.old.start) and old.starts_line(loss.old.stop),
        "imbalance": imbalance(lost),
        "words": len(words),
        "lost_is_written": written.count(lost),
        "lost_in_scope": nearby.count(lost),
        "lost_before": old.stream.count(lost),
        "lost_after": origin.new.stream.count(lost),
        "beside_added": (line in target.added) + (line - 1 in target.added),
        "likest_written": _likest(old.symbols[old.line_of(loss.old.start)], target, line),
    }
    matches = WORD.finditer(old.code, old.span(loss.old.start)[0], old.span(loss.old.stop - 1)[1])
    roles = {word[0]: old.role(word.start()) for word in reversed(list(matches))}
    bound = [symbol(word) for word, role in roles.items() if role.binds]
    needed = [symbol(word) for word, role in roles.items() if role is Role.READ]
    features["binds"] = max(roles.values(), default=-1)
    features["bound_in_scope"] = min(map(nearby.count, bound), default=-1)
    features["needed_in_scope"] = min(map(nearby.count, needed), default=-1)
    features["needed_in_file"] = min(map(new.stream.count, needed), default=-1)
    if words:
        features |= {
            "words_in_scope": sum(word in nearby for word in words) / len(words),
            "words_in_file": sum(word in new.stream for word in words) / len(words),
            "words_written": sum(word in written for word in words) / len(words),
            "rarest_before": old.stream.count(rarest),
            "rarest_after": new.stream.count(rarest),
            "rarest_in_scope": nearby.count(rarest),
            "rarest_removed": sum(old.symbols[at].count(rarest) for at in origin.removed),
            "rarest_written": written.count(rarest),
            "first_word_in_scope": nearby.count(words[0]),
        }
    return features


def _likest(symbols: str, target: EditedFile, line: int) -> float:
    """Whether the line lives on nearby, in another form."""
    nearby = [target.new.symbols[at] for at in range(line - 40, line + 40) if at in target.added]
    best = process.extractOne(symbols, nearby, scorer=likeness)
    return best[1] if best else 0


def _indent(source: Source, line: int) -> int:
    text = source.lines[line].expandtabs(4)
    return len(text) - len(text.lstrip())
