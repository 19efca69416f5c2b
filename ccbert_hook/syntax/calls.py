"""Calls, and the definitions of what they call."""

import re
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import islice
from typing import NamedTuple

from tree_sitter import Node

from ccbert_hook.syntax.tokens import WORD
from ccbert_hook.syntax.tree import ParsedSource, Role, parts, remembered

_CALLEE = re.compile(r"(\w+)[?!]?\s*(?:(?:::)?<[^()]*>|\?\.)?\s*$")
_RECEIVER = re.compile(r"(\w+|[)\]])[?!&]?\s*(?:\.|->|::)\s*#?$")
_OPTIONAL = re.compile(r"(?<![=!<>])=(?![=>])|^[\w ]+\?(?::|$)")
SETTLED = re.compile(r"\s*\.(?:then|catch|finally|ConfigureAwait|GetAwaiter|Wait)\(")  # as good as awaited
_LOOK_BACK = 80
_MAX_CALLS_TO_A_NAME = 40
_MAX_STEPS_TO_HEADER = 4


class Use(StrEnum):
    """What becomes of a call's result."""

    AWAITED = "awaited"
    PROPAGATED = "propagated"  # Rust's `?`
    RETURNED = "returned"
    DISCARDED = "discarded"
    CHAINED = "chained"
    KEPT = "kept"


_USES = {
    **dict.fromkeys(("await", "await_expression", "yield", "yield_expression"), Use.AWAITED),
    **dict.fromkeys(("return", "return_statement", "return_expression", "arrow_function"), Use.RETURNED),
    **dict.fromkeys(("attribute", "member_expression", "member_access_expression", "field_expression"), Use.CHAINED),
    "try_expression": Use.PROPAGATED,
}
_TRANSPARENT = {"parenthesized_expression", "expression_list", "non_null_expression"}


class Argument(NamedTuple):
    text: str
    start: int
    end: int
    shape: str  # its node's type
    key: str = ""


class Call(NamedTuple):
    source: ParsedSource
    name: str
    receiver: str  # the last word before the name, if it is a member
    offset: int  # of the name
    start: int
    end: int
    positional: list[Argument]
    named: list[Argument]
    has_spread: bool
    use: Use

    @property
    def line(self) -> int:
        return self.source.line_at(self.offset)

    @property
    def lines(self) -> range:
        return range(self.line, self.source.line_at(self.end - 1) + 1)


class Parameter(NamedTuple):
    name: str
    text: str
    is_optional: bool
    is_named_only: bool


class Definition(NamedTuple):
    source: ParsedSource
    name: str
    owner: str  # its class
    offset: int
    end: int  # of its parameters
    parameters: list[Parameter]
    is_variadic: bool
    is_async: bool

    @property
    def line(self) -> int:
        return self.source.line_at(self.offset)

    @property
    def signature(self) -> str:
        return f"{self.name}({', '.join(one.name or '_' for one in self.parameters)})"

    def accepts(self, call: Call) -> bool:
        places = [one for one in self.parameters if not one.is_named_only]
        keys, names = {one.key for one in call.named}, {one.name for one in self.parameters}
        given = len(call.positional)
        if self.source.grammar.instantiator and keys and len(places) == len(self.parameters):  # they make one hash
            given, keys = given + 1, set()
        if not self.is_variadic and (given > len(places) or keys - names):
            return False
        left = (one for one in self.parameters if one not in places[:given] and one.name not in keys)
        return call.has_spread or all(one.is_optional for one in left)


def calls_in(source: ParsedSource, lines: range) -> Iterator[Call]:
    """Those that open on these lines, and the innermost one that is open where they start."""
    start, end = source.offsets[lines.start], source.offsets[lines.stop]
    around = source.enclosing(start, f"{source.grammar.calls} {source.grammar.functions}")
    if around and (call := _call(source, around)) and call.offset < start:
        yield call
    for opening in re.compile(source.grammar.opening).finditer(source.code, start, end):
        for node in islice(source.ancestors(source.node_at(opening.start())), _MAX_STEPS_TO_HEADER):
            if node.start_byte == opening.start() and node.type.startswith("argument"):
                yield from filter(None, [_call(source, node.parent)])
            elif node.start_byte < opening.start():
                break


@remembered
def calls_to(source: ParsedSource, name: str) -> list[Call]:
    found = []
    for offset in source.find(name)[:_MAX_CALLS_TO_A_NAME] if source.grammar.loader else ():
        if offset in source.headers.get(name, ()) and source.role(offset) is Role.DEFINED:
            continue
        for node in islice(source.ancestors(source.node_at(offset)), _MAX_STEPS_TO_HEADER + 1):
            if (call := _call(source, node)) and call.offset == offset:
                found.append(call)
                break
    return found


def _call(source: ParsedSource, node: Node | None) -> Call | None:
    grammar, code = source.grammar, source.code
    if not node or node.type not in parts(grammar.calls) or node.has_error:
        return None
    listed = next((child for child in node.children if child.type.startswith("argument")), None)
    callee = listed and _CALLEE.search(code, max(node.start_byte, listed.start_byte - _LOOK_BACK), listed.start_byte)
    if not listed or not callee:
        return None
    receiver = _RECEIVER.search(code, max(node.start_byte, callee.start() - _LOOK_BACK), callee.start())
    if receiver and callee[1] == grammar.instantiator:
        callee, receiver = receiver, None
    given = [
        _argument(source, one) for one in listed.named_children if not one.is_extra and one.type != "block_argument"
    ]
    spread = next((at for at, one in enumerate(given) if re.search(grammar.spread, one.text)), None)
    positional, named = [one for one in given[:spread] if not one.key], [one for one in given if one.key]
    place = callee.start(), node.start_byte, listed.end_byte
    return Call(
        source,
        callee[1],
        receiver[1] if receiver else "",
        *place,
        positional,
        named,
        spread is not None,
        _use(source, node),
    )


def _argument(source: ParsedSource, node: Node) -> Argument:
    text, fields = source.text_of(node), parts(source.grammar.keys).get(node.type, ())
    key = next(filter(None, map(node.child_by_field_name, fields)), None)
    inner = node.named_children[-1] if node.type == "argument" and node.named_children else node
    return Argument(text, node.start_byte, node.end_byte, inner.type, source.text_of(key) if key else "")


def _use(source: ParsedSource, node: Node) -> Use:
    while (parent := node.parent) and parent.type in _TRANSPARENT:
        node = parent
    if SETTLED.match(source.code, node.end_byte):
        return Use.AWAITED
    if parent and parent.type in parts(source.grammar.statements):
        is_value_of_block = source.grammar.instantiator and not node.next_named_sibling
        return Use.RETURNED if is_value_of_block else Use.DISCARDED
    return _USES.get(parent.type, Use.KEPT) if parent else Use.KEPT


@remembered
def definitions_of(source: ParsedSource, name: str) -> list[Definition]:
    """A class stands for its constructor."""
    found = [_definition(source, name, offset) for offset in source.headers.get(name, ())]
    if found and source.grammar.constructor:
        offsets = source.headers.get(source.grammar.constructor, ())
        found += [_definition(source, name, offset) for offset in offsets if source.class_at(offset) == name]
    return list(filter(None, found))


def definitions_in(source: ParsedSource, lines: Sequence[int]) -> Iterator[Definition]:
    """Those whose name or parameters are on any of these lines, which are in order."""
    wanted, reach = set(lines), 25
    near = {line - back for line in lines for back in range(reach)}
    for name, offsets in source.headers.items():
        for offset in (offset for offset in offsets if source.line_at(offset) in near):
            called = source.class_at(offset) if name == source.grammar.constructor else name
            one = _definition(source, called, offset) if called else None
            if one and not wanted.isdisjoint(range(one.line, source.line_at(one.end) + 1)):
                yield one


def _definition(source: ParsedSource, name: str, offset: int) -> Definition | None:
    grammar = source.grammar
    if source.role(offset) < Role.KEY:
        return None
    for node in islice(source.ancestors(source.node_at(offset)), 1, _MAX_STEPS_TO_HEADER):
        node = node.child_by_field_name("value") or node.child_by_field_name("right") or node
        listed = node.child_by_field_name("parameters")
        if node.type in parts(grammar.classes) or (listed and (listed.start_byte < offset or listed.has_error)):
            return None
        if listed or (node.type in parts(grammar.functions) and not node.child_by_field_name("parameter")):
            start, end = (listed.start_byte, listed.end_byte) if listed else (offset, offset)
            is_async = "async" in WORD.findall(source.code, node.start_byte, start)
            parameters, is_variadic = _parameters(source, listed) if listed else ([], False)
            return Definition(source, name, source.class_at(offset), offset, end, parameters, is_variadic, is_async)
    return None


def _parameters(source: ParsedSource, listed: Node) -> tuple[list[Parameter], bool]:
    grammar, found, is_variadic, is_past_star = source.grammar, [], False, False
    for node in listed.children:
        text = source.text_of(node).strip()
        if re.search(grammar.variadic, text):
            is_variadic, is_past_star = is_variadic or text != "*", True
            if not node.is_named:  # C#'s `params`, whose type and name follow loose
                break
        elif node.is_named and text and not re.search(grammar.receiver, text):
            words = WORD.finditer(source.code, node.start_byte, node.end_byte)
            names = [word[0] for word in words if source.role(word.start()) is Role.DECLARED]
            is_named_only = bool(re.search(grammar.named_only, text))
            is_optional = not text.endswith(":") if is_named_only else bool(_OPTIONAL.search(text))
            shared = len(node.children_by_field_name("name")) or 1  # Go's `a, b int`
            for name in (names or [""])[:shared]:
                is_pattern = text[0] in "{[(" and len(names) > 1
                found.append(Parameter("" if is_pattern else name, text, is_optional, is_named_only or is_past_star))
    return found, is_variadic
