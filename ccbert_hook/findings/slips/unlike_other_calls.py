"""`unlike-other-calls`: other calls of a function await, use, test or release its result, and a new one does not."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place, propose, quoted
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair, lines_inserted
from ccbert_hook.results import Candidate, Kind
from ccbert_hook.syntax.alignment import imbalance
from ccbert_hook.syntax.calls import SETTLED, Call, Use, calls_to
from ccbert_hook.syntax.tokens import kinship, subwords, symbol, symbols_of
from ccbert_hook.syntax.tree import ParsedSource, Role, remembered
from ccbert_hook.text import count

KIND = Kind(
    "unlike-other-calls",
    "A call that does not await, keep, test or release what the other calls of its function do.",
    "a call is handled unlike the others",
)
_MAX_OTHERS, _MAX_RELATED, _FILES_FOR_OTHER_CALLS = 16, 3, 2
_LEAST_SHARE_OF_USE, _LEAST_SHARE_OF_SEQUEL, _SEQUELS_PER_CALL = 0.5, 0.7, 2
_NEXT_LINES, _MAX_SEQUEL_LINES = 2, 60
_MAX_ASSIGNMENTS, _MAX_CALL_LINES = 300, 12
_TARGET, _GIVEN_A_RESULT = re.compile(r"(\w+) :?= (?:await )?$"), re.compile(r" :?= (?:await )?[\w.:>$-]+\(")
_FIRST_WORD, _CALLED = re.compile(r"\n\s*(\w++)(?![.:-])"), re.compile(r"\b(\w++)\(")
_CLOSERS = ("}", "end", "else", "case", "default")
_TEST = re.compile(r"\b(?:if|unless|while|switch|assert)\b")
_FORMS = {Use.PROPAGATED: "{}?", Use.RETURNED: "return {}", Use.KEPT: "result = {}"}
_VERBS = {Use.AWAITED: "await", Use.PROPAGATED: "check", Use.RETURNED: "return", Use.KEPT: "use"}


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    for file in snapshot.files:
        for call in (call for call in file.calls if file.is_added(call.offset)):
            others = snapshot.other_calls(call, _FILES_FOR_OTHER_CALLS * (call.use is Use.DISCARDED))
            others = sorted(others, key=lambda one: one.receiver != call.receiver)[:_MAX_OTHERS]
            shared: Features = {
                "others": len(others),
                "others_here": sum(one.source is call.source for one in others),
                "reached_alike": sum(one.receiver == call.receiver for one in others),
                "is_member": bool(call.receiver),
                "use": list(Use).index(call.use),
                "was_words": len(subwords(call.name)),
            }
            yield from _other_use(snapshot, file, call, others, shared)
            if file.is_whole and call.use is Use.KEPT:
                yield from _untested(snapshot, call, shared)
            if file.is_whole and others:
                yield from _missing_sequel(snapshot, call, others, shared)


def _other_use(
    snapshot: Snapshot, file: EditedFile, call: Call, others: Sequence[Call], shared: Features
) -> Iterator[Candidate]:
    source, uses = call.source, Counter(one.use for one in others)
    if call.use in (Use.AWAITED, Use.PROPAGATED, Use.RETURNED) or SETTLED.match(
        f".{call.name}("
    ):  # its caller can handle what it returns
        return
    function = source.function_at(call.offset) or range(0)
    in_async = (
        "async" in source.code[function.start : function.start + 40]
        or "await" in source.code[function.start : function.stop]
    )
    definitions = snapshot.definitions(call) if in_async or call.use is Use.DISCARDED else []
    is_async = sum(one.is_async for one in definitions) / len(definitions) if definitions else -1
    before = (
        Counter(one.use for one in calls_to(file.old, call.name) if one.line in file.removed)
        if file.removed
        else Counter()
    )
    valued = uses[Use.KEPT] + uses[Use.CHAINED] + uses[Use.RETURNED]
    for use in _VERBS if call.use is Use.DISCARDED else (Use.AWAITED, Use.PROPAGATED):
        like = [one for one in others if one.use is use]
        share = (valued if use is Use.KEPT and like else len(like)) / max(len(others), 1)
        is_declared = use is Use.AWAITED and is_async > 0
        if share < _LEAST_SHARE_OF_USE and not is_declared and not before[use]:
            continue
        following = source.position_at(call.end)
        features = shared | {
            "usual_use": list(Use).index(use),
            "support": len(like),
            "share": share,
            "alike": uses[call.use],
            "support_reached_alike": sum(one.receiver == call.receiver for one in like),
            "was_so": before[use],
            "was_like_this": before[call.use],
            "in_async": in_async,
            "awaits_in_scope": source.code.count("await", function.start, function.stop),
            "is_tested": bool(_TEST.search(source.code, source.offsets[source.line_at(call.start)], call.start)),
            "is_async": is_async,
            "definitions": len(definitions),
            "defined_here": bool(definitions) and definitions[0].source is source,
            "tokens_to_end": source.position_at(function.stop) - following,
            "returns_in_scope": source.code.count("return ", function.start, function.stop),
        }
        if like:
            verb = _VERBS[use] if len(like) > 1 else _VERBS[use] + "s"
            message = f"{_others(like, others)} `{call.name}` {verb} its result; this one does not."
            related = [place(one.source, one.line) for one in like[:_MAX_RELATED]]
        elif is_declared:
            defined = next(one for one in definitions if one.is_async)
            message, related = (
                f"`{call.name}` is asynchronous, and this call does not await it.",
                [place(defined.source, defined.line)],
            )
        else:
            message = f"The call to `{call.name}` that this replaces did {_VERBS[use]} its result; this one does not."
            related = [place(source, call.line)]
        terms = [f"{use} {word}" for word in (call.name, *subwords(call.name), f"next {source.token(following)}")]
        yield propose(
            snapshot, KIND, _used(call, use), message, related, f"{source.path} {call.offset}", features, terms
        )


@remembered
def _tests_of(source: ParsedSource, name: str) -> dict[int, int | None]:
    """For each line that gives the name a call's result, the line that then tests it."""
    found: dict[int, int | None] = {}
    for offset in source.find(name)[:_MAX_ASSIGNMENTS]:
        if _GIVEN_A_RESULT.match(source.code, offset + len(name)):
            first = last = source.line_at(offset)
            while last < first + _MAX_CALL_LINES and imbalance(
                source.stream[source.positions[first] : source.positions[min(last + 1, len(source.lines))]]
                .replace(symbol("{"), "")
                .replace(symbol("}"), "")
            ):
                last += 1
            lines = [line for line in range(last + 1, min(last + 4, len(source.lines))) if source.symbols[line]][
                :_NEXT_LINES
            ]
            tests = (
                line
                for line in (first, *lines)
                if _TEST.search(source.code_of(line, line + 1)) and symbol(name) in source.symbols[line]
            )
            found[first] = next(tests, None)
    return found


def _untested(snapshot: Snapshot, call: Call, shared: Features) -> Iterator[Candidate]:
    source, line = call.source, call.source.line_at(call.start)
    target = _TARGET.search(source.code, source.offsets[line], call.start)
    tests = _tests_of(source, target[1]) if target else {}
    like = [test for other, test in tests.items() if test is not None and other != line]
    if target and tests.get(line, 0) is None and len(like) >= max(2, _LEAST_SHARE_OF_SEQUEL * (len(tests) - 1)):
        name, function = target[1], source.function_at(call.offset) or range(0)
        following = next((at for at in source.find(name) if call.end < at < function.stop), None)
        features = shared | {
            "is_untested": 1,
            "support": len(like),
            "share": len(like) / (len(tests) - 1),
            "role": -1 if following is None else source.role(following),
            "least_gap": -1 if following is None else source.line_at(following) - call.lines[-1],
        }
        model = min(like, key=lambda test: (test in tests, abs(test - line)))
        length = next(
            (size for size in range(1, 6) if not imbalance(symbols_of(source.code_of(model, model + size)))), 1
        )
        repair = lines_inserted(source, call.lines[-1] + 1, source.code_of(model, model + length))
        message = (
            f"{len(like)} of the {len(tests) - 1} other calls that set `{name}` go on to test it; this one does not."
        )
        yield propose(
            snapshot,
            KIND,
            repair,
            message,
            [place(source, model)],
            f"{source.path} {call.offset}",
            features,
            [f"tests {name}"],
        )


def _used(call: Call, use: Use) -> Repair:
    before, after = _FORMS.get(use, call.source.grammar.awaiting).split("{}")
    return Repair(call.source, *((call.end, call.end, after) if after else (call.start, call.start, before)))


def _others(like: Sequence[Call], others: Sequence[Call]) -> str:
    if len(like) == len(others):
        return "The other call to" if len(like) == 1 else f"The other {len(like)} calls to"
    return f"{len(like)} of {count(len(others), 'other call')} to"


@remembered
def _sequel(source: ParsedSource, offset: int) -> tuple[dict[str, int], int]:
    """The first words of the next lines and the calls in the rest of the function, with their lines; and its end."""
    line, function = source.line_at(offset - 1), source.function_at(offset - 1) or range(offset)
    end = min(function.stop, source.offsets[min(line + 1 + _MAX_SEQUEL_LINES, len(source.lines))])
    next_end = min(end, source.offsets[min(line + 1 + _NEXT_LINES, len(source.lines))])
    words = [*_FIRST_WORD.finditer(source.code, offset, next_end), *_CALLED.finditer(source.code, offset, end)]
    found = {word[1]: word.start(1) for word in reversed(words)}
    return {word: source.line_at(at) for word, at in reversed(found.items())}, source.line_at(end - 1)


def _missing_sequel(snapshot: Snapshot, call: Call, others: Sequence[Call], shared: Features) -> Iterator[Candidate]:
    source = call.source
    own, last_line = _sequel(source, call.end)
    sequels = [_sequel(one.source, one.end)[0] for one in others]
    counts = Counter(word for sequel in sequels for word in sequel if word not in own and word != call.name)
    usual = [word for word, times in counts.items() if times >= _LEAST_SHARE_OF_SEQUEL * len(others)]
    usual = [
        word for word in usual if counts[word] > 1 or kinship(word, call.name) or call.name.lower() in word.lower()
    ]
    usual.sort(key=lambda word: -counts[word] - kinship(word, call.name))
    function = source.function_at(call.offset) or range(0)
    shown: set[int] = set()
    for word in usual:
        like = [(one, sequel[word]) for one, sequel in zip(others, sequels, strict=True) if word in sequel]
        model, model_line = like[0]
        if model_line in model.lines or model_line in shown or len(shown) == _SEQUELS_PER_CALL:
            continue
        shown.add(model_line)
        if imbalance(model.source.symbols[model_line]):  # half a statement is no repair
            continue
        gaps = sorted(line - one.lines[-1] for one, line in like)
        is_next = gaps[len(gaps) // 2] <= _NEXT_LINES and gaps[-1] <= 2 * _NEXT_LINES
        where = model.source.code.find(word, model.source.offsets[model_line])
        features = shared | {
            "is_sequel": 1,
            "support": len(like),
            "share": len(like) / len(others),
            "support_reached_alike": sum(one.receiver == call.receiver for one, _ in like),
            "alike": sum(one.use is call.use for one, _ in like),
            "rivals": len(usual),
            "rank": len(shown),
            "least_gap": gaps[0],
            "most_gap": gaps[-1],
            "kinship": max(kinship(word, call.name), call.name.lower() in word.lower()),
            "is_keyword": model.source.role(where) is Role.TEXT,
            "lost_in_scope": sum(at in function for at in source.find(word)),
            "later_in_scope": sum(call.end < at < function.stop for at in source.find(word)),
            "word_in_file": model.source.stream.count(symbol(word)),
            "ends_block": source.token(source.positions[call.lines[-1] + 1]) in _CLOSERS,
            "lines_to_end": last_line - call.lines[-1],
            "sequel_shared": sum(word in own for word in sequels[0]) / max(len(sequels[0]), 1),
        }
        code = model.source.code_of(model_line, model_line + 1)
        repair = lines_inserted(source, call.lines[-1] + 1 if is_next else max(last_line, call.lines[-1] + 1), code)
        verb = "is" if len(like) == 1 else "are"
        usual_calls = f"{_others([one for one, _ in like], others)} `{call.name}`"
        message = f"{usual_calls} {verb} followed by {quoted(word)}; the one on line {call.line + 1} is not."
        related = [place(one.source, line) for one, line in like[:_MAX_RELATED]]
        terms = [f"sequel {word.lower()}", f"{call.name.lower()} then {word.lower()}"]
        yield propose(snapshot, KIND, repair, message, related, f"{source.path} {call.offset}", features, terms)
