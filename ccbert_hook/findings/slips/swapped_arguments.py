"""`swapped-arguments`: two arguments suit each other's places better than their own."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import combinations, islice

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place, propose, quoted
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair
from ccbert_hook.results import Candidate, Kind, Place
from ccbert_hook.syntax.calls import Argument, Call, Definition, calls_to
from ccbert_hook.syntax.tokens import WORD, kinship, subwords
from ccbert_hook.syntax.tree import ParsedSource, Role

KIND = Kind(
    "swapped-arguments",
    "A call whose arguments suit each other's places better than their own.",
    "two arguments may be swapped",
)
_MAX_ARGUMENTS, _MAX_OTHER_CALLS, _MAX_NAME_CHARACTERS = 30, 12, 60
_MAX_APART = 3
_PAIRS_PER_CALL = 2
_NEXT_ITEM = re.compile(r"(?:[^,;()\n]|\(\))*,\s*[^,;()\n]*")
_LEAST_GAIN = 0.15
_FILES_FOR_OTHER_CALLS = 2


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    for file in snapshot.files:
        for call in file.calls:
            if 2 <= len(call.positional) <= _MAX_ARGUMENTS:
                yield from _swaps(snapshot, file, call)


def _swaps(snapshot: Snapshot, file: EditedFile, call: Call) -> Iterator[Candidate]:
    source, arguments = call.source, call.positional
    known = snapshot.definitions(call)
    definitions = [one for one in known if one.accepts(call)]
    others = snapshot.other_calls(call, _FILES_FOR_OTHER_CALLS * (not definitions))
    others = [one for one in others if len(one.positional) >= 2]
    others = sorted(others, key=lambda one: len(one.positional) != len(arguments))[:_MAX_OTHER_CALLS]
    before = (
        [one for one in calls_to(file.old, call.name) if not file.removed.isdisjoint(one.lines)] if file.removed else []
    )
    declarations = [_declaration(call, one) for one in arguments]
    pairs = []
    for i, j in combinations(range(len(arguments)), 2):
        a, b = arguments[i], arguments[j]
        if a.text != b.text and j - i <= _MAX_APART and (file.is_added(a.start) or file.is_added(b.start)):
            features = _against_definitions(call, i, j, definitions, declarations)
            features |= _against_calls("others", a, b, i, j, others) | _against_calls("before", a, b, i, j, before)
            features |= _against_lists(
                sources := _with_both(snapshot, call, a, b, j - i == 1 and not definitions), a, b
            )
            gains = {name: features.get(f"{name}_gain", 0) for name in ("names", "types", "others", "before", "order")}
            if max(gains.values()) >= _LEAST_GAIN:
                pairs.append((sum(gains.values()), i, j, features, gains, sources))
    pairs.sort(key=lambda pair: -pair[0])
    for rank, (_, i, j, features, gains, sources) in enumerate(pairs[:_PAIRS_PER_CALL]):
        a, b = arguments[i], arguments[j]
        features |= {
            "rank": rank,
            "rivals": len(pairs),
            "arguments": len(arguments),
            "apart": j - i,
            "first_place": i,
            "definitions": len(known),
            "fitting_definitions": len(definitions),
            "has_receiver": bool(call.receiver) and call.receiver not in ("self", "this"),
            "same_shape": a.shape == b.shape,
            "kinship": kinship(_name(a), _name(b)),
        }
        ends = [(subwords(_name(one)) or ("",))[-1] for one in (a, b)]
        terms = [f"call {call.name}", "order {} {}".format(*ends), f"shapes {a.shape} {b.shape}"]
        terms += [
            f"{call.name} {at} {word}"
            for at, one, end in ((i, a, ends[0]), (j, b, ends[1]))
            for word in (one.shape, end)
        ]
        terms.append("words {} {}".format(*((subwords(word) or ("",))[-1] for word in _telling_words(a, b) or "__")))
        terms += [f"first {ends[0]}", f"second {ends[1]}"]
        if definitions and j < len(parameters := definitions[0].parameters):
            terms += [
                f"{part} takes {one.shape}"
                for at, one in ((i, a), (j, b))
                for part in subwords(parameters[at].text)[:4]
            ]
        repair = Repair(source, a.start, b.end, b.text + source.text[a.end : b.start] + a.text)
        message, related = _evidence(call, a, b, gains, definitions, sources, others)
        yield propose(snapshot, KIND, repair, message, related, f"{source.path} {call.offset}", features, terms)


def _evidence(
    call: Call,
    a: Argument,
    b: Argument,
    gains: Features,
    definitions: Sequence[Definition],
    sources: Sequence[ParsedSource],
    others: Sequence[Call],
) -> tuple[str, list[Place]]:
    passes = f"This passes {quoted(a.text)} before {quoted(b.text)}"
    if max(gains["names"], gains["types"]) >= _LEAST_GAIN:
        defined = definitions[0]
        return f"{passes}, but it is defined as `{defined.signature}`.", [place(defined.source, defined.line)]
    if gains["others"] >= _LEAST_GAIN:
        i, j = call.positional.index(a), call.positional.index(b)
        like = max(others, key=lambda one: _against_calls("", a, b, i, j, [one]).get("_gain", 0))
        return f"{passes}; other calls to `{call.name}` have the other order.", [place(like.source, like.line)]
    if gains["before"] >= _LEAST_GAIN:
        return f"{passes}; the call that it replaces had the other order.", [place(call.source, call.line)]
    source, offset = _in_order(sources, b, a)[0]
    return f"{passes}; elsewhere they come in the other order.", [place(source, source.line_at(offset))]


def _name(argument: Argument) -> str:
    return argument.text[:_MAX_NAME_CHARACTERS]


def _last_word(argument: Argument) -> str:
    return str((WORD.findall(_name(argument)) or [""])[-1])


def _suits(argument: Argument, name: str) -> float:
    return max(kinship(_name(argument), name), 0.9 * kinship(_last_word(argument), name))


def _declaration(call: Call, argument: Argument) -> str:
    """The code around the variable's declaration, which often has its type."""
    source = call.source
    earlier = [at for at in source.find(argument.text) if at < argument.start] if argument.text.isidentifier() else []
    for offset in reversed(earlier[-12:]):
        if source.role(offset) in (Role.DECLARED, Role.ASSIGNED):
            node = source.node_at(offset)
            around = node and node.parent
            if around and around.end_byte - around.start_byte < 2 * len(argument.text):
                around = around.parent
            return source.text_of(around)[:_MAX_NAME_CHARACTERS] if around else ""
    return _name(argument)


def _against_definitions(
    call: Call, i: int, j: int, definitions: Sequence[Definition], declarations: Sequence[str]
) -> Features:
    fitting = [one for one in definitions if j < len(one.parameters)]
    if not fitting or fitting[0] is not definitions[0]:
        return {}
    a, b = call.positional[i], call.positional[j]
    suits = [
        [_suits(argument, one.parameters[at].name) for argument, at in ((a, i), (b, j), (a, j), (b, i))]
        for one in fitting
    ]
    gains = [one[2] + one[3] - one[0] - one[1] for one in suits]
    first, (own_a, own_b, cross_a, cross_b) = fitting[0], suits[0]
    typed = [kinship(declarations[x], first.parameters[y].text) for x, y in ((i, i), (j, j), (i, j), (j, i))]
    rest = [
        _suits(one, its.name) for one, its in zip(call.positional, first.parameters, strict=False) if one not in (a, b)
    ]
    return {
        "names_gain": gains[0],
        "least_gain": min(gains),
        "own_best": max(own_a, own_b),
        "own_worst": min(own_a, own_b),
        "cross_best": max(cross_a, cross_b),
        "cross_worst": min(cross_a, cross_b),
        "types_gain": typed[2] + typed[3] - typed[0] - typed[1],
        "types_own": max(typed[:2]),
        "types_cross": min(typed[2:]),
        "rest_suit": sum(rest) / len(rest) if rest else -1,
        "defined_here": first.source is call.source,
        "owner_suits": kinship(call.receiver, first.owner),
        "is_recursive": first.source is call.source and first.offset in (call.source.function_at(call.offset) or ()),
        "parameters_kinship": kinship(first.parameters[i].name, first.parameters[j].name),
    }


def _against_calls(name: str, a: Argument, b: Argument, i: int, j: int, calls: Sequence[Call]) -> Features:
    rows = [
        [
            _alike(a, one.positional[i]),
            _alike(b, one.positional[j]),
            _alike(a, one.positional[j]),
            _alike(b, one.positional[i]),
        ]
        for one in calls
        if j < len(one.positional)
    ]
    if not rows:
        return {}
    gains = [row[2] + row[3] - row[0] - row[1] for row in rows]
    return {
        f"{name}_gain": sum(gains) / len(gains),
        f"{name}_for": sum(gain > _LEAST_GAIN for gain in gains),
        f"{name}_against": sum(gain < -_LEAST_GAIN for gain in gains),
        f"{name}_own": max(max(row[:2]) for row in rows),
        f"{name}_cross": max(min(row[2:]) for row in rows),
        f"{name}_cross_one": max(max(row[2:]) for row in rows),
    }


def _alike(one: Argument, other: Argument) -> float:
    is_same_case = one.text[:1].isupper() == other.text[:1].isupper()
    return (
        1
        if one.text == other.text
        else 0.7 * kinship(_name(one), _name(other)) + 0.25 * (one.shape == other.shape and is_same_case)
    )


def _telling_words(a: Argument, b: Argument) -> list[str]:
    """The last word of each that the other lacks, or none."""
    ours, theirs = (WORD.findall(_name(one)) for one in (a, b))
    own = [word for word in ours if word not in theirs][-1:], [word for word in theirs if word not in ours][-1:]
    return [*own[0], *own[1]] if all(own) else []


def _with_both(snapshot: Snapshot, call: Call, a: Argument, b: Argument, may_search: bool) -> list[ParsedSource]:
    words = _telling_words(a, b)
    found = [
        source for source in snapshot.edited_like(call.source) if words and all(word in source.text for word in words)
    ]
    if may_search and words and len(_in_order(found, a, b) + _in_order(found, b, a)) < 3:
        found += islice(snapshot.untouched_with(words, call.source), _FILES_FOR_OTHER_CALLS)
    return found


def _in_order(sources: Sequence[ParsedSource], a: Argument, b: Argument) -> list[tuple[ParsedSource, int]]:
    """The lists that have `a` just before `b`."""
    found = []
    for source in sources:
        first, second = _telling_words(a, b)
        later = source.find(second)
        for offset in source.find(first) if later else ():
            following = later[min(bisect_right(later, offset), len(later) - 1)]
            if 0 < following - offset < 2 * _MAX_NAME_CHARACTERS and _NEXT_ITEM.fullmatch(
                source.code, offset, following
            ):
                found.append((source, offset))
    return found


def _against_lists(sources: Sequence[ParsedSource], a: Argument, b: Argument) -> Features:
    other, same = len(_in_order(sources, b, a)), len(_in_order(sources, a, b))
    return {"order_gain": (other - max(same - 1, 0)) / (other + same + 1), "order_other": other, "order_same": same}
