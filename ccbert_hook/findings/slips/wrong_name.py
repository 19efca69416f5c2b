"""`wrong-name`: new code reads one name where a name that it has just made ready was probably meant."""

from bisect import bisect_left
from collections.abc import Iterator
from heapq import nlargest
from typing import NamedTuple

from rapidfuzz import fuzz

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place, propose
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair
from ccbert_hook.results import Candidate, Kind
from ccbert_hook.syntax.tokens import WORD, kinship, symbol
from ccbert_hook.syntax.tree import ParsedSource, Role

KIND = Kind(
    "wrong-name",
    "A name that is read where a like one, which the change leaves idle, was probably meant.",
    "it may use the wrong name",
)
_SITES_PER_NAME, _MAX_SCOPE_CHARACTERS = 3, 20_000
_MAX_PAIRS = 10_000
_LEAST_KINSHIP = 0.45
_NEVER_MEANT = ("self", "this", "cls", "super")


class Read(NamedTuple):
    file: EditedFile
    name: str
    offset: int


class Binding(NamedTuple):
    file: EditedFile
    name: str
    offset: int
    reads: list[int]  # after it
    made_from: set[str]
    scope: range | None  # None outside functions
    idle_beside: int = 0  # a stub, or a callback, leaves many names unread


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    written = {
        file: [Read(file, word[0], word.start()) for word in file.added_words]
        for file in snapshot.files
        if file.is_whole and file.new.root
    }
    reads = [one for words in written.values() for one in words if _is_read(one)]
    reads.sort(key=lambda one: one.file.new.path)
    for file, words in written.items():
        scopes = dict.fromkeys(file.new.function_at(one.offset) for one in words if file.new.role(one.offset))
        for scope in (scope for scope in scopes if scope and len(scope) <= _MAX_SCOPE_CHARACTERS):
            own = [one for one in words if one.offset in scope and _is_read(one)]
            bindings = list(_locals(file, scope)) if own else []
            idle = sum(not binding.reads for binding in bindings)
            for binding in bindings:
                yield from _instead(snapshot, binding._replace(idle_beside=idle), _nearest(own, binding, bindings))
        members = list(_idle_members(snapshot, file, words))
        for binding in members:
            yield from _instead(snapshot, binding._replace(idle_beside=len(members)), _nearest(reads, binding, members))


def _nearest(reads: list[Read], binding: Binding, bindings: list[Binding]) -> list[Read]:
    """All of them, unless there are so many names, as in a table, that pairing them would take seconds."""
    room = max(_MAX_PAIRS // len(bindings), 1)
    if len(reads) <= room:
        return reads
    own = binding.file.new.path, binding.offset
    start = bisect_left(reads, own, key=lambda one: (one.file.new.path, one.offset))
    start = min(start, len(reads) - room)
    return reads[start : start + room]


def _is_read(word: Read) -> bool:
    source = word.file.new
    role = source.role(word.offset)
    return word.name not in _NEVER_MEANT and (
        role is Role.READ or (role is Role.ASSIGNED and source.is_member(word.offset))
    )


def _locals(file: EditedFile, scope: range) -> Iterator[Binding]:
    source = file.new
    found: dict[str, list[int]] = {}
    for word in WORD.finditer(source.code, scope.start, scope.stop):
        if not source.is_member(word.start()):
            found.setdefault(word[0], []).append(word.start())
    for name, offsets in found.items():
        if name.strip("_") and name not in _NEVER_MEANT and source.role(offsets[0]) in (Role.DECLARED, Role.ASSIGNED):
            bound = [at for at in offsets if at == offsets[0] or (file.is_added(at) and source.role(at).binds)][-1]
            reads = [at for at in offsets if at > bound and source.role(at) in (Role.READ, Role.TEXT)]
            if source.function_at(offsets[0]) == scope:
                yield Binding(file, name, bound, reads, _made_from(source, bound), scope)


def _idle_members(snapshot: Snapshot, file: EditedFile, words: list[Read]) -> Iterator[Binding]:
    """New fields, constants, functions and imports that no code in the change reads."""
    source = file.new
    for name, offset in {one.name: one.offset for one in reversed(words) if source.role(one.offset).binds}.items():
        role = source.role(offset)
        if file.old.find(name) or (
            role is not Role.DEFINED and not source.is_member(offset) and source.function_at(offset)
        ):
            continue
        sources = [source] if role is Role.IMPORTED else snapshot.edited_like(source)
        if not any(one.role(at) is Role.READ for one in sources for at in one.find(name)):
            yield Binding(file, name, offset, [], set(), None)


def _made_from(source: ParsedSource, offset: int) -> set[str]:
    for _, node in zip(range(4), source.ancestors(source.node_at(offset)), strict=False):
        if value := node.child_by_field_name("right") or node.child_by_field_name("value"):
            return set(WORD.findall(source.text_of(value)[:300])) if value.start_byte > offset else set()
    line = source.line_at(offset)
    return set(WORD.findall(source.code[offset : source.offsets[line + 1]].partition(" = ")[2]))


def _instead(snapshot: Snapshot, binding: Binding, reads: list[Read]) -> Iterator[Candidate]:
    home, meant = binding.file.new, binding.name
    bound_line = home.line_at(binding.offset)
    is_new = bound_line in binding.file.added
    lost_reads = sum(binding.file.old.symbols[at].count(symbol(meant)) for at in binding.file.removed)
    is_idle = not binding.reads and (is_new or lost_reads > 0)
    sites = []
    for one in reads:
        source = one.file.new
        if one.name == meant or (binding.scope and one.offset < binding.offset):
            continue
        is_member, kin = source.is_member(one.offset), kinship(one.name, meant)
        is_origin = one.name in binding.made_from and not is_member and (kin > 0 or _could_replace(binding, one))
        is_alike = kin >= _LEAST_KINSHIP and (
            not binding.scope or (is_new and not is_member and len(binding.reads) < 4)
        )
        if is_alike or is_origin or (is_idle and binding.scope and (kin or not is_member)):
            line = source.line_at(one.offset)
            if source is not home or line != bound_line or (is_idle and not binding.made_from):
                is_called = source.code.startswith("(", one.offset + len(one.name))
                closeness = 1 / (2 + abs(line - bound_line)) - is_called * bool(binding.scope) / 2
                sites.append((2 * kin + is_origin + closeness - one.name[0].isupper() * meant[0].islower(), one))
    if not is_idle and not is_new:
        sites = [(score, one) for score, one in sites if one.name in binding.made_from and len(binding.reads) > 1]
    for rank, (score, one) in enumerate(nlargest(_SITES_PER_NAME - (not is_idle), sites, key=lambda site: site[0])):
        features = _features(binding, one) | {
            "rank": rank,
            "rivals": len(sites),
            "lead": score - max((other for other, its in sites if its != one), default=-1),
            "is_idle": is_idle,
            "binding_is_added": is_new,
            "lost_reads": lost_reads,
        }
        if not binding.scope and home.role(binding.offset) is not Role.IMPORTED:
            features["meant_elsewhere"] = any(snapshot.untouched_with([meant], home))
        if not binding.reads:
            message = (
                f"`{meant}` is never read{'' if binding.scope else ' in this change'}, and `{one.name}` is read here."
            )
        elif one.name in binding.made_from:
            message = f"`{meant}` is made from `{one.name}` and read in its place, but this still reads `{one.name}`."
        else:
            message = f"This reads `{one.name}`, where the code around it reads the new `{meant}`."
        one = _likeliest_on_its_line(binding, one, [its for _, its in sites])
        repair = Repair(one.file.new, one.offset, _end_of(binding, one), meant)
        claim = f"{home.path} {binding.offset}"
        yield propose(snapshot, KIND, repair, message, [place(home, bound_line)], claim, features)


def _likeliest_on_its_line(binding: Binding, read: Read, reads: list[Read]) -> Read:
    """Of `f(a, a)`: names tend to be used in the order in which they were bound."""
    source = read.file.new
    line = source.line_at(read.offset)
    same = [one for one in reads if one[:2] == read[:2] and source.line_at(one.offset) == line]
    if not binding.scope or len(same) != 2 or source.code[same[0].offset + len(read.name) : same[1].offset] != ", ":
        return read
    return same[any(binding.scope.start <= at < binding.offset for at in source.find(read.name))]


def _could_replace(binding: Binding, read: Read) -> bool:
    """`a.b` is seldom meant to be something made from `a.c`, unless that is never read."""
    source = read.file.new
    member = source.position_at(read.offset) + 2
    if not binding.reads or not source.is_member(source.span(member)[0]):
        return True
    return source.token(member) in binding.made_from or kinship(source.token(member), binding.name) > 0


def _end_of(binding: Binding, read: Read) -> int:
    """`a.b` goes whole, if the binding was made from it, or is named like its member."""
    source, home = read.file.new, binding.file.new
    end = source.position_at(read.offset) + 2
    if not source.is_member(source.span(end)[0]) or source.token(end + 1) == "(":
        return read.offset + len(read.name)
    is_kin = kinship(source.token(end), binding.name) > kinship(read.name, binding.name)
    return (
        source.span(end)[1]
        if is_kin or (home is source and source.token(end) in binding.made_from)
        else read.offset + len(read.name)
    )


def _features(binding: Binding, read: Read) -> Features:
    home, source, scope = binding.file.new, read.file.new, binding.scope or range(len(read.file.new.text))
    line, bound_line, position = (
        source.line_at(read.offset),
        home.line_at(binding.offset),
        source.position_at(read.offset),
    )
    is_member = source.is_member(read.offset)
    same = [at for at in source.find(read.name) if at in scope and source.is_member(at) == is_member]
    bound = next((at for at in same[:8] if source.role(at).binds), None)
    node = home.node_at(binding.offset)
    statement = node and node.parent and node.parent.parent
    block = home.enclosing(binding.offset, "block statement_block compound_statement for_statement if_statement")
    return {
        "is_local": bool(binding.scope),
        "like_role": home.role(binding.offset),
        "is_parameter": bool(statement and node and node.parent and "parameter" in node.parent.type + statement.type),
        "was_member": home.is_member(binding.offset),
        "is_underscored": binding.name.startswith("_"),
        "role": source.role(read.offset),
        "is_member": is_member,
        "is_called": source.token(position + 1) == "(",
        "has_member": source.is_member(source.span(position + 2)[0]),
        "kinship": kinship(read.name, binding.name),
        "spelling": fuzz.ratio(read.name.lower(), binding.name.lower()),
        "same_case": read.name[0].isupper() == binding.name[0].isupper(),
        "is_origin": read.name in binding.made_from,
        "origin_words": len(binding.made_from),
        "distance": line - bound_line if source is home else 10**5,
        "in_block": bool(block and source is home and read.offset < block.end_byte),
        "meant_reads": len(binding.reads),
        "meant_reads_before": sum(at < read.offset for at in binding.reads),
        "meant_on_line": sum(source.line_at(at) == line for at in binding.reads),
        "meant_bindings": sum(at in scope and at < binding.offset for at in home.find(binding.name)),
        "actual_in_scope": len(same),
        "actual_on_line": sum(source.line_at(at) == line for at in same),
        "actual_earlier_on_line": sum(source.offsets[line] <= at < read.offset for at in same),
        "actual_since": sum(bound_line < source.line_at(at) for at in same),
        "actual_between": sum(bound_line < source.line_at(at) < line for at in same),
        "actual_bound": -1 if bound is None else 0 if bound > read.offset else 1 + read.file.is_added(bound),
        "bound_apart": 10**5 if bound is None or source is not home else bound_line - source.line_at(bound),
        "idle_beside": binding.idle_beside,
        "scope_lines": source.line_at(scope.stop) - source.line_at(scope.start),
    }
