"""A source's syntax tree, asked about one offset at a time. Walking all of it from Python would be too slow."""

import re
from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import cache, cached_property, wraps
from importlib import import_module
from typing import cast

from tree_sitter import Language, Node, Parser

from ccbert_hook.syntax.grammars import NO_GRAMMAR, grammar_of, headers_in
from ccbert_hook.syntax.source import Source
from ccbert_hook.syntax.tokens import WORD

_MAX_CHARACTERS = 600_000
_MAX_DEPTH = 200  # each step up costs a descent from the root


class Role(IntEnum):
    """What a word is, where it stands."""

    TEXT = 0  # a keyword, part of a string, or anything in a file that has no tree
    READ = 1
    KEY = 2
    IMPORTED = 3
    ASSIGNED = 4
    DECLARED = 5
    DEFINED = 6

    @property
    def binds(self) -> bool:
        return self >= Role.IMPORTED


def remembered[Question, Answer](
    ask: "Callable[[ParsedSource, Question], Answer]",
) -> "Callable[[ParsedSource, Question], Answer]":
    """Keeps each answer with its source, so that the two are let go together."""

    @wraps(ask)
    def answer(source: "ParsedSource", question: Question) -> Answer:
        if (key := (ask, question)) not in source.answers:
            source.answers[key] = ask(source, question)
        return cast(Answer, source.answers[key])

    return answer


class ParsedSource(Source):
    def __init__(self, path: str, language: str, text: str) -> None:
        super().__init__(path, language, text)
        self.grammar = grammar_of(path, language) if len(text) <= _MAX_CHARACTERS else NO_GRAMMAR
        self.answers: dict[object, object] = {}

    @cached_property
    def root(self) -> Node | None:
        if not self.grammar.loader:
            return None
        # With one byte for each character, the tree's offsets are the text's.
        one_byte_each = self.text if self.text.isascii() else re.sub(r"[^\0-\x7f]", "x", self.text)
        return _parser(self.grammar.loader).parse(one_byte_each.encode()).root_node

    @cached_property
    def headers(self) -> dict[str, list[int]]:
        """Where functions and classes seem to be named. It needs no tree."""
        found: dict[str, list[int]] = {}
        for name, offset in headers_in(self.text, self.grammar):
            found.setdefault(name, []).append(offset)
        return found

    def node_at(self, offset: int) -> Node | None:
        return self.root and self.root.descendant_for_byte_range(offset, offset + 1)

    def ancestors(self, node: Node | None) -> Iterator[Node]:
        """From the node itself."""
        for _ in range(_MAX_DEPTH):
            if node is None:
                return
            yield node
            node = node.parent

    def enclosing(self, offset: int, types: str) -> Node | None:
        wanted = parts(types)
        return next((node for node in self.ancestors(self.node_at(offset)) if node.type in wanted), None)

    @remembered
    def function_at(self, offset: int) -> range | None:
        """The offsets of the innermost one."""
        node = self.enclosing(offset, self.grammar.functions)
        return range(node.start_byte, node.end_byte) if node else None

    def scope_at(self, offset: int) -> range:
        """The innermost function, or else the whole file."""
        return self.function_at(offset) or range(len(self.text))

    def class_at(self, offset: int) -> str:
        node = self.enclosing(offset, self.grammar.classes)
        name = node and (node.child_by_field_name("name") or node.child_by_field_name("type"))
        found = name and WORD.search(self.text_of(name))
        return found[0] if found else ""

    def text_of(self, node: Node) -> str:
        return self.code[node.start_byte : node.end_byte]

    @remembered
    def role(self, offset: int) -> Role:
        grammar, node = self.grammar, self.node_at(offset)
        if not node or not (node.type.endswith("identifier") or node.type in parts(grammar.names)):
            return Role.TEXT
        is_path = False
        while (parent := node.parent) and _is_part(node, parent, grammar.wrappers):
            if node == parent.child_by_field_name("type"):  # the `Some` of `Some(x)`
                return Role.READ
            node, is_path = parent, is_path or self.is_member(offset)
        if parent and _is_part(node, parent, grammar.matches):
            return Role.READ if is_path or self.text[offset].isupper() else Role.DECLARED
        places = (grammar.keys, grammar.imports, grammar.assigns, grammar.declares, grammar.defines)
        roles = (Role.KEY, Role.IMPORTED, Role.ASSIGNED, Role.DECLARED, Role.DEFINED)
        found = (role for role, place in zip(roles, places, strict=True) if parent and _is_part(node, parent, place))
        role = next(found, Role.READ)
        return Role.READ if is_path and role is Role.DECLARED else role


@cache
def parts(listed: str) -> dict[str, list[str]]:
    """Each type, with its fields."""
    found: dict[str, list[str]] = {}
    for part in listed.split():
        node_type, _, field = part.partition(".")
        found.setdefault(node_type, []).append(field)
    return found


def _is_part(node: Node, parent: Node, listed: str) -> bool:
    return any(
        not field or node in parent.children_by_field_name(field) for field in parts(listed).get(parent.type, ())
    )


@cache
def _parser(loader: str) -> Parser:
    module, _, function = loader.partition(":")
    return Parser(Language(getattr(import_module(module), function)()))
