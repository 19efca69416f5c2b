"""The features that every kind shares: whether the code around reads more like what is there, or like its repair."""

from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.repairs import Repair
from ccbert_hook.syntax.grammars import GRAMMARS
from ccbert_hook.syntax.tokens import WORD, subwords, symbol, symbols_of
from ccbert_hook.syntax.tree import ParsedSource, Role

Features = dict[str, float]
_LANGUAGES = {name: number for number, name in enumerate(GRAMMARS, start=1)}
_CONTEXTS = ((0, 0), (1, 1), (2, 0), (0, 2), (4, 0), (0, 4), (3, 3))  # tokens before and after
_SLOTS = ((2, 1), (4, 2))
_NEARBY_LINES, _OCCURRENCES_READ = 4, 8


def cues_of(snapshot: Snapshot, repair: Repair) -> Features:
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
    if len(actual) == len(meant) == 1:
        features |= _of_slot(stream, first, meant)
    line_start, line_end = source.offsets[line], source.offsets[source.line_at(end) + 1]
    rest = source.code[line_start:start] + " " + source.code[end:line_end]
    above = source.text[source.offsets[max(line - _NEARBY_LINES, 0)] : line_start]  # comments too
    scope = source.function_at(start)
    header = source.code[scope.start : scope.start + 120].partition("(")[0] if scope else ""
    below = source.code[line_end : source.offsets[min(source.line_at(end) + 1 + _NEARBY_LINES, len(source.lines))]]
    own, wanted = set(subwords(source.code[start:end])), set(subwords(text))
    for name, code in (("line", rest), ("above", above), ("below", below), ("header", header)):
        around = {part for word in WORD.findall(code) for part in subwords(word)}
        features[f"actual_in_{name}"] = _share(own - wanted, around)
        features[f"meant_in_{name}"] = _share(wanted - own, around)
    actual_words, meant_words = (set(WORD.findall(code)) for code in (source.code[start:end], text))
    for name, words in (("actual", actual_words - meant_words), ("meant", meant_words - actual_words)):
        if words:
            rarest = min(sorted(words), key=lambda word: stream.count(symbol(word)))
            features |= {f"{name}_{key}": value for key, value in _of_word(snapshot, source, rarest, start).items()}
    if file := snapshot.by_path.get(source.path):
        mended_line = (
            stream[source.positions[line] : first] + meant + stream[last : source.positions[source.line_at(end) + 1]]
        )
        in_scope = [one for one in file.runs if source.offsets[one.new.start] in (scope or ()) or line in one.new]
        run = next((run for run in file.runs if line in run.new), None)
        features |= {
            "in_edited_file": 1,
            "scope_added": sum(len(one.new) for one in in_scope),
            "scope_removed": sum(len(one.old) for one in in_scope),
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


def _of_slot(stream: str, position: int, meant: str) -> Features:
    """What else stands between the same neighbours. Where all the others differ, a repeat is suspect."""
    features: Features = {}
    for before, after in _SLOTS:
        left, right = stream[max(position - before, 0) : position], stream[position + 1 : position + 1 + after]
        others = [part[0] for part in stream.split(left)[1:] if part and part.startswith(right, 1)] if left else []
        features[f"slot_uses_{before}"] = len(others)
        features[f"slot_variety_{before}"] = len(set(others) - {meant}) / max(len(others), 1)
    return features


def _of_word(snapshot: Snapshot, source: ParsedSource, word: str, offset: int) -> Features:
    scope, line = source.scope_at(offset), source.line_at(offset)
    everywhere = [at for at in source.find(word) if at != offset]
    inside = [at for at in everywhere if at in scope]
    roles = [source.role(at) for at in inside[:_OCCURRENCES_READ]]
    return {
        "word_in_file": len(everywhere),
        "word_in_scope": len(inside),
        "word_read": roles.count(Role.READ),
        "word_bound": sum(role.binds for role in roles),
        "word_above": line - max((source.line_at(at) for at in everywhere if at < offset), default=-(10**5)),
        "word_below": min((source.line_at(at) for at in everywhere if at > offset), default=10**5) - line,
        "word_added": snapshot.added_words[word],
        "word_removed": snapshot.removed_words[word],
        "word_defined": (word in snapshot.newly_bound) + 2 * (word in snapshot.unbound),
    }


def _share(words: set[str], among: set[str]) -> float:
    return len(words & among) / len(words) if words else -1
