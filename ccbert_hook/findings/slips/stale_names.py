"""The uses that are left of a name whose definition is gone."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair
from ccbert_hook.results import Place
from ccbert_hook.syntax.tokens import WORD, kinship, subwords
from ccbert_hook.syntax.tree import ParsedSource, Role

_OTHER_FILES, _USES_PER_FILE, _USES_PER_NAME, _OCCURRENCES_READ = 6, 2, 4, 30
_Use = tuple[ParsedSource, int]
_OWN = ("self", "this", "@", "Self", "cls", "static")


class StaleUse(NamedTuple):
    repair: Repair
    message: str
    defined: Place
    features: Features
    restoration: Repair | None = None  # of the definition, shown where nothing took its place


def uses(snapshot: Snapshot, file: EditedFile) -> Iterator[StaleUse]:
    old, seen = file.old, set()
    for edit in file.edits:
        start, end = old.span(edit.old.start)[0], old.span(edit.old.stop - 1)[1]
        put = set(WORD.findall(file.new.between(edit.new.start, edit.new.stop)))
        for word in WORD.finditer(old.code, start, end) if edit.old else ():
            name, offset = word[0], word.start()
            if name in put or old.line_at(offset) not in file.removed or not (role := old.role(offset)).binds:
                continue
            is_shared = role is Role.DEFINED or old.is_member(offset)
            scope = None if is_shared else old.function_at(offset)
            if (name, scope) not in seen:
                seen.add((name, scope))
                found = _in_function(file, name, scope) if scope else _anywhere(snapshot, file, name, offset)
                yield from _described(snapshot, file, name, offset, put, *found)


def _in_function(file: EditedFile, name: str, old_scope: range) -> tuple[list[_Use], Features]:
    old, new = file.old, file.new
    first, last = (file.new_line(old.line_at(offset)) for offset in (old_scope.start, old_scope.stop - 1))
    everywhere = [at for at in new.find(name) if not new.is_member(at)]
    left = [at for at in everywhere if first <= new.line_at(at) <= last and new.role(at) is Role.READ]
    if not left:
        return [], {}
    scopes = [new.function_at(at) for at in everywhere[: 4 * _OCCURRENCES_READ] if new.role(at).binds]
    left = [at for at in left if not any(scope and at in scope for scope in scopes)]
    function = left and new.enclosing(left[0], new.grammar.functions)
    if function and function.has_error:  # its declaration may be in the part that could not be read
        return [], {}
    return [(new, at) for at in left], {"is_local": 1, "bound_outside": None in scopes}


def _anywhere(snapshot: Snapshot, file: EditedFile, name: str, offset: int) -> tuple[list[_Use], Features]:
    old, role = file.old, file.old.role(offset)
    own = _bindings(file.new, name)
    owner = old.class_at(offset)
    moved_within = [at for at in own if file.is_added(at) and bool(file.new.class_at(at)) != bool(owner)]
    if any(file.new.role(at) >= role or role is not Role.DEFINED for at in own if at not in moved_within):
        return [], {}
    if role is Role.ASSIGNED and old.is_member(offset) and _reached_by(old, offset) not in _OWN:
        return [], {}  # another object's field, which is defined elsewhere
    sources = [file.new] if role is Role.IMPORTED else snapshot.edited_like(file.new)
    edited = len(sources)
    if role is not Role.IMPORTED:
        sources += islice(snapshot.untouched_with([name], file.new), _OTHER_FILES)
    binders = [one for one in sources[1:] if any(one.role(at) is not Role.IMPORTED for at in _bindings(one, name))]
    users = [one for one in sources if one not in binders]
    if len(sources) - edited == _OTHER_FILES and binders:
        return [], {}
    is_moved = bool(moved_within) or any(one.path in snapshot.by_path for one in binders)
    wanted = (Role.READ, Role.KEY, Role.IMPORTED, Role.ASSIGNED)
    found = [(one, at) for one in users for at in one.find(name)[:_OCCURRENCES_READ] if one.role(at) in wanted]
    found = [(one, at) for one, at in found if one.is_member(at) or not _is_local(one, name, at)]
    found = [(one, at) for one, at in found if _may_mean(one, at, file, offset) and at not in moved_within]
    features: Features = {
        "is_moved": is_moved,
        "bound_here": len(own),
        "bound_elsewhere": len(binders),
        "other_files": len(sources) - edited,
    }
    return found, features


def _may_mean(source: ParsedSource, use: int, file: EditedFile, definition: int) -> bool:
    """Whether the way in which the use is reached could lead to that definition."""
    old, reached_by = file.old, _reached_by(source, use)
    if old.role(definition) is Role.IMPORTED:
        return not source.is_member(use)
    if source is not file.new and source.role(use) is Role.IMPORTED:
        return PurePosixPath(old.path).stem in source.text or PurePosixPath(old.path).parent.name in source.text
    is_another_type = reached_by[:1].isupper() and reached_by not in _OWN and not old.find(reached_by)
    return not is_another_type or reached_by == PurePosixPath(old.path).stem


def _bindings(source: ParsedSource, name: str) -> list[int]:
    """Those that other functions can see."""
    bound = (at for at in source.find(name)[: 4 * _OCCURRENCES_READ] if source.role(at).binds)
    return [at for at in bound if source.role(at) is Role.DEFINED or source.is_member(at) or not source.function_at(at)]


def _is_local(source: ParsedSource, name: str, offset: int) -> bool:
    earlier = [at for at in source.find(name) if at <= offset and not source.is_member(at)][-_OCCURRENCES_READ:]
    return any(source.role(at) is Role.DECLARED and offset in (source.function_at(at) or ()) for at in earlier)


def _described(
    snapshot: Snapshot, file: EditedFile, name: str, offset: int, put: set[str], found: list[_Use], of_name: Features
) -> Iterator[StaleUse]:
    if not found:
        return
    old = file.old
    updated = [
        (one.old, at) for one in snapshot.files for at in one.old.find(name) if one.old.line_at(at) in one.removed
    ]
    updated.remove((old, offset))
    successor, renamed = _successor(snapshot, name, put)
    known_as = {_reached_by(*one) for one in updated}
    owner, module = old.class_at(offset), PurePosixPath(old.path).stem
    per_file = Counter(source for source, _ in found)
    taken: Counter[ParsedSource] = Counter()
    for source, at in sorted(found, key=lambda use: _reached_by(*use) not in known_as):
        if taken[source] == _USES_PER_FILE or taken.total() == _USES_PER_NAME:
            continue
        taken[source] += 1
        position, edited = source.position_at(at), snapshot.by_path.get(source.path)
        features = of_name | {
            "like_role": old.role(offset),
            "role": source.role(at),
            "was_member": old.is_member(offset),
            "has_owner": bool(owner),
            "is_member": source.is_member(at),
            "is_own_member": _reached_by(source, at) in _OWN,
            "is_called": source.token(position + 1) == "(",
            "was_called": old.token(old.position_at(offset) + 1) == "(",
            "reached_alike": _reached_by(source, at) in known_as,
            "owner_suits": kinship(_reached_by(source, at), owner or module),
            "names_owner": bool(source.find(owner)) if owner else -1,
            "names_module": module in source.text,
            "defined_here": source is file.new,
            "same_folder": PurePosixPath(source.path).parent == PurePosixPath(old.path).parent,
            "uses_left": len(found),
            "uses_left_here": per_file[source],
            "files_left": len(per_file),
            "uses_updated": len(updated),
            "uses_updated_here": sum(one.path == source.path for one, _ in updated),
            "uses_added": sum(
                bool(its := snapshot.by_path.get(one.path)) and its is not None and its.is_added(where)
                for one, where in found
            ),
            "is_added": bool(edited and edited.is_added(at)),
            "renamed": renamed,
            "kinship": kinship(name, successor),
            "was_words": len(subwords(name)),
            "was_letters": len(name),
            "origin_is_deleted": not file.new.text,
            "was_override": "verride" in old.code_of(old.line_at(offset) - 1, old.line_at(offset) + 1),
            "was_bound": sum(old.role(one).binds for one in old.find(name)[:_OCCURRENCES_READ]),
            "is_named_in_text": sum(file.new.role(one) is Role.TEXT for one in file.new.find(name)[:_OCCURRENCES_READ]),
            "tree_has_error": bool(file.new.root and file.new.root.has_error),
        }
        did = (
            f"renamed `{name}` to `{successor}`"
            if successor
            else f"removed the import of `{name}`"
            if old.role(offset) is Role.IMPORTED
            else f"{'moved' if of_name.get('is_moved') else 'removed'} `{name}`"
        )
        where = "" if edited else ", in a file that you did not touch,"
        repair = Repair(source, at, at + len(name), successor)
        line = old.line_at(offset)
        run = next(run for run in file.runs if line in run.old)
        back = file.new.offsets[run.new.start]
        restoration = (
            None
            if successor
            else Repair(
                file.new, back, back, "".join(f"{old.lines[one]}\n" for one in _statement(old, offset, run.old))
            )
        )
        message = f"You {did}; this use{where} was not updated."
        yield StaleUse(repair, message, place(file.new, file.new_line(line)), features, restoration)


def _statement(source: ParsedSource, offset: int, within: range) -> range:
    """The lines of what starts on the line of that offset."""
    line = source.line_at(offset)
    nodes = takewhile(
        lambda node: node.start_byte >= source.offsets[line] and node.parent, source.ancestors(source.node_at(offset))
    )
    end = next(
        (node.end_byte for node in nodes if node.parent and node.parent.start_byte < source.offsets[line]), offset + 1
    )
    return range(line, min(source.line_at(end - 1) + 1, within.stop))


def _reached_by(source: ParsedSource, offset: int) -> str:
    if not source.is_member(offset):
        return ""
    position = source.position_at(offset)
    return "@" if source.token(position - 1) == "@" else source.token(position - 2)


def _successor(snapshot: Snapshot, name: str, put: set[str]) -> tuple[str, int]:
    """The name that took its place, and how often."""
    became = Counter(
        file.new.token(edit.new.start)
        for file in snapshot.files
        if name in file.old.text
        for edit in file.edits
        if len(edit.old) == len(edit.new) == 1 and file.old.token(edit.old.start) == name
    )
    likest = max(sorted(put), key=lambda word: kinship(name, word), default="")
    return became.most_common(1)[0] if became else (likest if kinship(name, likest) >= 0.5 else "", 0)
