"""`swapped-arguments`: two arguments suit each other's places better than their own."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import Features, Repair, place, propose, quoted
from ccbert_hook.results import Candidate, Kind, Place
from ccbert_hook.syntax.calls import Argument, Call, Definition, calls_to
from ccbert_hook.syntax.tokens import WORD, kinship, subwords, symbols_of
from ccbert_hook.syntax.tree import Role

KIND = Kind(
    "swapped-arguments",
    "A call whose arguments suit each other's places better than their own.",
    "two arguments may be swapped",
)
_MAX_ARGUMENTS, _MAX_OTHER_CALLS, _MAX_NAME_CHARACTERS = 10, 12, 60
_PAIRS_PER_CALL = 2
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
        if a.text != b.text and (file.is_added(a.start) or file.is_added(b.start)):
            features = _against_definitions(call, i, j, definitions, declarations)
            features |= _against_calls("others", a, b, i, j, others) | _against_calls("before", a, b, i, j, before)
            features |= _against_the_file(call, a, b)
            gains = {name: features.get(f"{name}_gain", 0) for name in ("names", "types", "others", "before", "order")}
            if max(gains.values()) >= _LEAST_GAIN:
                pairs.append((sum(gains.values()), i, j, features, gains))
    pairs.sort(key=lambda pair: -pair[0])
    for rank, (_, i, j, features, gains) in enumerate(pairs[:_PAIRS_PER_CALL]):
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
        terms += [f"first {ends[0]}", f"second {ends[1]}"]
        if definitions and j < len(parameters := definitions[0].parameters):
            terms += [
                f"{part} takes {one.shape}"
                for at, one in ((i, a), (j, b))
                for part in subwords(parameters[at].text)[:4]
            ]
        repair = Repair(source, a.start, b.end, b.text + source.text[a.end : b.start] + a.text)
        message, related = _evidence(call, a, b, gains, definitions, before, others)
        yield propose(snapshot, KIND, repair, message, related, f"{source.path} {call.offset}", features, terms)


def _evidence(
    call: Call,
    a: Argument,
    b: Argument,
    gains: Features,
    definitions: Sequence[Definition],
    before: Sequence[Call],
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
    line = call.source.line_of(_other_order(call, a, b)[0])
    return f"{passes}; elsewhere they come in the other order.", [place(call.source, line)]


def _name(argument: Argument) -> str:
    return argument.text[:_MAX_NAME_CHARACTERS]


def _last_word(argument: Argument) -> str:
    return (WORD.findall(_name(argument)) or [""])[-1]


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


def _other_order(call: Call, a: Argument, b: Argument) -> list[int]:
    """The positions of lists that have `b` soon before `a`."""
    stream, (first, second) = call.source.stream, (symbols_of(_last_word(one)) for one in (b, a))
    comma, found, at = symbols_of(","), [], -1
    while first and second and first != second and (at := stream.find(first, at + 1)) >= 0:
        following = stream[at + 1 : at + 6]
        if second in following and following.partition(second)[0].count(comma) == 1:
            found.append(at)
    return found


def _against_the_file(call: Call, a: Argument, b: Argument) -> Features:
    other, same = len(_other_order(call, a, b)), len(_other_order(call, b, a))
    return {"order_gain": (other - max(same - 1, 0)) / (other + same + 1), "order_other": other, "order_same": same}
