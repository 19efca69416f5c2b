"""The calls that still follow a function's old signature."""

from collections.abc import Iterator
from itertools import islice
from pathlib import PurePosixPath

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair
from ccbert_hook.findings.slips.stale_names import StaleUse
from ccbert_hook.syntax.calls import Call, Definition, Use, calls_to, definitions_in, definitions_of
from ccbert_hook.syntax.tokens import kinship, subwords, symbols_of

_OTHER_FILES, _CALLS_PER_FUNCTION = 6, 4


def uses(snapshot: Snapshot, file: EditedFile) -> Iterator[StaleUse]:
    touched = sorted({line for run in file.runs for line in run.old or (run.old.start,)})
    for was in definitions_in(file.old, touched):
        untouched = set(map(_texts, definitions_of(file.old, was.name))) - {_texts(was)}
        overloads = [one for one in definitions_of(file.new, was.name) if _texts(one) not in untouched]
        line = file.new_line(was.line)
        now = min(overloads, key=lambda one: (one.owner != was.owner, abs(one.line - line)), default=None)
        if now and _texts(was) not in map(_texts, (one for one in overloads if one.owner == was.owner)):
            yield from _calls(snapshot, file, was, now)


def _texts(definition: Definition) -> tuple[object, ...]:
    return (
        *(symbols_of(one.text) + one.name for one in definition.parameters),
        definition.is_variadic,
        definition.is_async,
    )


def _calls(snapshot: Snapshot, file: EditedFile, was: Definition, now: Definition) -> Iterator[StaleUse]:
    sources = [*snapshot.edited_like(file.new), *islice(snapshot.untouched_with([was.name], file.new), _OTHER_FILES)]
    calls = [call for source in sources for call in calls_to(source, was.name)]
    namesakes = [one for source in sources for one in definitions_of(source, was.name) if one != now] if calls else []
    updated = [call for call in calls if _is_edited(snapshot, call)]
    old_names, new_names = ([one.name for one in side.parameters] for side in (was, now))
    stale = []
    for call in (call for call in calls if was.accepts(call) and _may_reach(call, now)):
        is_edited, given = call in updated, len(call.positional)
        shifted = sum(name in new_names and new_names.index(name) != at for at, name in enumerate(old_names[:given]))
        retyped = sum(
            symbols_of(a.text) != symbols_of(b.text)
            for a, b in zip(was.parameters[:given], now.parameters, strict=False)
        )
        gain = _suit(call, was) - _suit(call, now)
        is_unawaited = now.is_async and not was.is_async and call.use not in (Use.AWAITED, Use.RETURNED)
        passing_more = sum(len(one.positional + one.named) > given + len(call.named) for one in updated)
        is_left_out = not is_edited and (retyped or passing_more)
        if not now.accepts(call) or is_unawaited or is_left_out or (shifted and (gain > 0 or not is_edited)):
            features: Features = {
                "is_signature": 1,
                "fits": now.accepts(call),
                "is_unawaited": is_unawaited,
                "shifted": shifted,
                "retyped": retyped,
                "renamed": sum(name not in new_names for name in old_names[:given]),
                "names_gain": gain,
                "rest_suit": _suit(call, was) / max(given, 1),
                "is_added": is_edited,
                "passing_more": passing_more,
                "fitting_definitions": sum(one.accepts(call) for one in namesakes),
                "fitting_here": sum(one.accepts(call) for one in namesakes if one.source is call.source),
            }
            stale.append((call, features))
    stale.sort(key=lambda pair: (pair[1]["fits"], pair[1]["fitting_definitions"]))
    for call, features in stale[:_CALLS_PER_FUNCTION]:
        features |= {
            "uses_left": len(stale),
            "uses_updated": len(updated),
            "uses_updated_here": sum(one.source is call.source for one in updated),
            "definitions": len(namesakes),
            "uses_fitting": sum(now.accepts(one) for one in calls),
            "uses_foreign": sum(not now.accepts(one) and not was.accepts(one) for one in calls),
            "line_moved": abs(file.new_line(was.line) - now.line),
            "arguments": len(call.positional),
            "parameters_gained": len(new_names) - len(old_names),
            "has_owner": bool(now.owner),
            "is_member": bool(call.receiver),
            "is_own_member": call.receiver in ("self", "this"),
            "reached_alike": any(one.receiver == call.receiver for one in updated if one != call),
            "owner_suits": kinship(call.receiver, now.owner or PurePosixPath(now.source.path).stem),
            "names_owner": bool(call.source.find(now.owner)) if now.owner else -1,
            "names_module": PurePosixPath(now.source.path).stem in call.source.text,
            "defined_here": call.source is file.new,
            "was_words": len(subwords(was.name)),
            "was_letters": len(was.name),
        }
        where = "" if call.source.path in snapshot.by_path else ", in a file that you did not touch,"
        if features["is_unawaited"]:
            did, repair = (
                f"made `{now.name}` asynchronous",
                Repair(
                    call.source,
                    call.start,
                    call.end,
                    call.source.grammar.awaiting.format(call.source.text[call.start : call.end]),
                ),
            )
        else:
            did = (
                f"changed `{was.signature}` to `{now.signature}`"
                if old_names != new_names
                else f"changed the parameters of `{now.signature}`"
            )
            repair = _rearranged(call, was, now)
        yield StaleUse(repair, f"You {did}; this call{where} was not updated.", place(now.source, now.line), features)


def _may_reach(call: Call, definition: Definition) -> bool:
    """Not if it goes through another type."""
    return (
        not call.receiver[:1].isupper()
        or bool(definition.source.find(call.receiver))
        or call.receiver in definition.source.path
    )


def _is_edited(snapshot: Snapshot, call: Call) -> bool:
    file = snapshot.by_path.get(call.source.path)
    return bool(file and not file.added.isdisjoint(call.lines))


def _suit(call: Call, definition: Definition) -> float:
    return sum(
        kinship(one.text[:60], its.name) for one, its in zip(call.positional, definition.parameters, strict=False)
    )


def _rearranged(call: Call, was: Definition, now: Definition) -> Repair:
    """Each argument goes to its parameter's new place. A new parameter's own name stands in for its value."""
    given = dict(zip((one.name for one in was.parameters), (one.text for one in call.positional), strict=False))
    named = {one.key: one.text for one in call.named}
    old_names = {one.name for one in was.parameters}
    texts = [
        given.get(one.name) or named.get(one.name) or one.name
        for one in now.parameters
        if one.name in given or one.name in named or not one.is_optional or one.name not in old_names
    ]
    return Repair(call.source, call.offset, call.end, f"{call.name}({', '.join(texts)})")
