"""`missed-place`: an edit was made at some places, and not at one like them."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from ccbert_hook.codebase.edited_file import EditedFile
from ccbert_hook.codebase.snapshot import Snapshot
from ccbert_hook.findings.slips.candidate import place, propose, quoted
from ccbert_hook.findings.slips.cues import Features
from ccbert_hook.findings.slips.repairs import Repair, carried_over
from ccbert_hook.results import Candidate, Kind
from ccbert_hook.syntax.alignment import Pairing, imbalance, likeness, shared_start
from ccbert_hook.syntax.code_lines import IMPORT
from ccbert_hook.syntax.tokens import WORD, kinship, symbol, symbols_of
from ccbert_hook.syntax.tree import ParsedSource
from ccbert_hook.text import count

KIND = Kind(
    "missed-place",
    "A place like those that the change edits, which it leaves as it was.",
    "a like place was not edited",
)
_MAX_OLD_TOKENS, _MAX_NEW_TOKENS = 40, 80
_ANCHORS = ((0, 0), (1, 1), (2, 0), (0, 2), (2, 2), (4, 0), (0, 4), (8, 0), (0, 8), (5, 5))  # tokens before and after
_MAX_MATCHES, _CONTEXT_TOKENS = 6, 30
_EXAMPLES, _SITES_PER_EDIT, _OTHER_FILES, _MAX_RELATED = 3, 3, 3, 5
_LEAST_MATCH_OF_A_LONE_EDIT, _MAX_EDITS_IN_BRACKETS = 6, 3


class Edit(NamedTuple):
    file: EditedFile
    tokens: Pairing

    @property
    def before(self) -> str:
        return self.file.old.stream[max(self.tokens.old.start - _CONTEXT_TOKENS, 0) : self.tokens.old.start]

    @property
    def after(self) -> str:
        return self.file.old.stream[self.tokens.old.stop : self.tokens.old.stop + _CONTEXT_TOKENS]

    def words(self, side: int) -> list[str]:
        source, positions = (self.file.old, self.file.new)[side], self.tokens[side]
        return WORD.findall(source.between(positions.start, positions.stop))


class Site(NamedTuple):
    source: ParsedSource
    position: int
    like: Edit
    left: int  # how many tokens match on each side
    right: int


def candidates(snapshot: Snapshot) -> Iterator[Candidate]:
    alike: dict[tuple[str, str], list[Edit]] = {}
    for file in (file for file in snapshot.files if file.old.text and file.new.text):
        for one in file.edits:
            if len(one.old) <= _MAX_OLD_TOKENS and len(one.new) <= _MAX_NEW_TOKENS:
                key = file.old.stream[one.old.start : one.old.stop], file.new.stream[one.new.start : one.new.stop]
                alike.setdefault(key, []).append(Edit(file, one))
    brought, dropped = (
        Counter(
            word
            for edits in alike.values()
            for edit in edits
            for word in set(edit.words(side)) - set(edit.words(1 - side))
        )
        for side in (1, 0)
    )
    for (was, now), edits in alike.items():
        yield from _unedited(snapshot, was, now, edits, brought, dropped)


def _unedited(
    snapshot: Snapshot, was: str, now: str, edits: list[Edit], brought: Counter[str], dropped: Counter[str]
) -> Iterator[Candidate]:
    first = edits[0]
    old_words, new_words = set(first.words(0)) - set(first.words(1)), set(first.words(1)) - set(first.words(0))
    rarest_new = min(sorted(new_words), key=lambda word: first.file.old.stream.count(symbol(word)), default="")
    rarest_old = min(sorted(old_words), key=lambda word: first.file.new.stream.count(symbol(word)), default="")
    loosely = max(brought[rarest_new], dropped[rarest_old], len(edits))
    shared_left = shared_start(*(edit.before[::-1] for edit in edits))
    shared_right = shared_start(*(edit.after for edit in edits))
    sources = snapshot.edited_like(first.file.new)
    if (len(edits) > 1 or dropped[rarest_old] > 1) and (
        words := _telling_words(first, shared_left, shared_right, len(edits))
    ):
        sources += islice(snapshot.untouched_with(words, first.file.new), _OTHER_FILES)
    sites = [site for source in sources for site in _sites(source, was, now, edits)]
    sites = [
        site for site in sites if loosely > 1 or site.left + site.right + 2 * len(was) >= _LEAST_MATCH_OF_A_LONE_EDIT
    ]
    sites.sort(key=lambda site: -min(site.left, 10) - min(site.right, 10))
    for rank, site in enumerate(sites[:_SITES_PER_EDIT]):
        source, position, like, left, right = site
        line, like_line = source.line_of(position), like.file.new.line_of(like.tokens.new.start)
        repair = _repair(site)
        if IMPORT.match(source.lines[line]) or imbalance(symbols_of(repair.text)) != imbalance(
            symbols_of(source.code[repair.start : repair.end])
        ):
            continue
        features: Features = {
            "times": len(edits),
            "times_loosely": loosely,
            "times_here": sum(edit.file.new is source for edit in edits),
            "files_edited": len({edit.file for edit in edits}),
            "rank": rank,
            "rivals": len(sites),
            "rivals_as_good": sum(
                one.left >= min(left, shared_left) and one.right >= min(right, shared_right) for one in sites
            ),
            "left": left,
            "right": right,
            "both_sides": min(left, right),
            "left_over_shared": left - shared_left if len(edits) > 1 else -99,
            "right_over_shared": right - shared_right if len(edits) > 1 else -99,
            "shared_left": shared_left,
            "shared_right": shared_right,
            "distance": line - like_line if like.file.new is source else 10**5,
            "is_between": len(
                {edit.file.new.line_of(edit.tokens.new.start) < line for edit in edits if edit.file.new is source}
            ),
            "old_words": len(old_words),
            "words": len(new_words),
            "rarest_before": like.file.old.stream.count(symbol(rarest_new)) if rarest_new else -1,
            "dropped_word_left": sum(one.stream.count(symbol(rarest_old)) for one in sources) if rarest_old else -1,
            "dropped_word_times": dropped[rarest_old],
            **_surroundings(snapshot, site, was, now, new_words),
        }
        old_code, new_code = (
            its.between(side.start, side.stop)
            for its, side in zip((like.file.old, like.file.new), like.tokens, strict=True)
        )
        did = (
            f"changed {quoted(old_code)} to {quoted(new_code)}"
            if was and now
            else f"added {quoted(new_code)}"
            if now
            else f"removed {quoted(old_code)}"
        )
        message = f"You {did} at {count(len(edits), 'place')} like this one, but not here."
        related = [
            place(edit.file.new, edit.file.new.line_of(edit.tokens.new.start)) for edit in dict.fromkeys([like, *edits])
        ]
        yield propose(snapshot, KIND, repair, message, related[:_MAX_RELATED], f"{source.path} {line}", features)


def _repair(site: Site) -> Repair:
    """An edit that opens a bracket comes with the later one that closes it."""
    source, position, (file, first), _, _ = site
    old, new = file.old.stream, file.new.stream
    repair = carried_over(file.new, first.new, source, range(position, position + len(first.old)))
    if not (imbalance(old[first.old.start : first.old.stop]) or imbalance(new[first.new.start : first.new.stop])):
        return repair
    later = file.edits[file.edits.index(first) + 1 :][:_MAX_EDITS_IN_BRACKETS]
    last = next((one for one in later if not imbalance(new[first.new.start : one.new.stop])), None)
    for end in range(position + len(first.old), position + _MAX_NEW_TOKENS) if last else ():
        is_closed = last and not imbalance(source.stream[position : end + len(last.old)])
        if last and is_closed and source.stream.startswith(old[last.old.start : last.old.stop + 1], end):
            closing = carried_over(file.new, last.new, source, range(end, end + len(last.old)))
            if closing.start >= repair.end:
                return Repair(
                    source,
                    repair.start,
                    closing.end,
                    repair.text + source.text[repair.end : closing.start] + closing.text,
                )
    return repair


def _telling_words(edit: Edit, left: int, right: int, times: int) -> list[str]:
    """Those that any other place for this edit would have, if they are enough to search by."""
    old, tokens = edit.file.old, edit.tokens.old
    reach = 4 if times > 1 else 0
    words = set(WORD.findall(old.between(tokens.start - min(left, reach), tokens.stop + min(right, reach))))
    return sorted(words)[:6] if len(words) > 2 or any(len(word) > 6 for word in words) else []


def _sites(source: ParsedSource, was: str, now: str, edits: list[Edit]) -> Iterator[Site]:
    stream, positions = source.stream, set()
    if was not in stream:
        return
    examples = sorted(edits, key=lambda edit: edit.file.new is not source)[:_EXAMPLES]
    for left, right in {
        (edit.before[len(edit.before) - a :], edit.after[:b]) for edit in examples for a, b in _ANCHORS
    }:
        pattern, at = left + was + right, -1
        if pattern and 0 < stream.count(pattern) <= _MAX_MATCHES + len(edits) * (not was or was in now):
            while (at := stream.find(pattern, at + 1)) >= 0:
                positions.add(at + len(left))
    done = [edit.tokens.new for edit in edits if edit.file.new is source]
    for position in sorted(positions):
        before = stream[max(position - _CONTEXT_TOKENS, 0) : position]
        after = stream[position + len(was) : position + len(was) + _CONTEXT_TOKENS]
        has_it = len(now) > len(was) and now in stream[max(position - len(now), 0) : position + len(was) + len(now)]
        if not has_it and not any(one.start <= position <= one.stop for one in done):
            matches = [
                Site(
                    source,
                    position,
                    edit,
                    shared_start(edit.before[::-1], before[::-1]),
                    shared_start(edit.after, after),
                )
                for edit in examples
            ]
            yield max(matches, key=lambda site: site.left + site.right)


def _surroundings(snapshot: Snapshot, site: Site, was: str, now: str, new_words: set[str]) -> Features:
    source, position, like, _, _ = site
    old, stream, line = like.file.old, source.stream, source.line_of(position)
    old_line = old.line_of(like.tokens.old.start)
    scope = source.scope_at(source.span(position)[0])
    in_scope = stream[source.position_at(scope.start) : source.position_at(scope.stop)]
    symbols, file = [symbol(word) for word in new_words], snapshot.by_path.get(source.path)
    features: Features = {
        "line_likeness": likeness(source.symbols[line], old.symbols[old_line]),
        "before_likeness": likeness(stream[max(position - _CONTEXT_TOKENS, 0) : position], like.before),
        "after_likeness": likeness(stream[position + len(was) : position + len(was) + _CONTEXT_TOKENS], like.after),
        "whole_lines": like.file.new.starts_line(like.tokens.new.start)
        and like.file.new.starts_line(like.tokens.new.stop),
        "same_line_start": source.starts_line(position) == old.starts_line(like.tokens.old.start),
        "same_function": like.file.new is source and source.span(like.tokens.new.start)[0] in scope,
        "role": source.role(source.span(position)[0]),
        "like_role": old.role(old.span(like.tokens.old.start)[0]),
        "lost_in_scope": in_scope.count(now) if now else -1,
        "actual_in_scope": in_scope.count(was) if was else -1,
        "edits_on_like_line": sum(old.line_of(one.old.start) == old_line for one in like.file.edits),
    }
    around = WORD.findall(source.between(position - min(site.left, 4), position + len(was) + min(site.right, 4)))
    like_scope = like.file.new.function_at(like.file.new.span(like.tokens.new.start)[0])
    features |= {
        "imbalance": imbalance(was) + imbalance(now),
        "redefined_around": sum(word in snapshot.unbound for word in around),
        "header_kinship": kinship(_header(source, scope), _header(like.file.new, like_scope or range(0))),
        "like_run_added": min(
            (len(run.new) for run in like.file.runs if run.old.start <= old_line <= run.old.stop), default=0
        ),
        "like_run_removed": min(
            (len(run.old) for run in like.file.runs if run.old.start <= old_line <= run.old.stop), default=0
        ),
        "done_before": sum(
            one.old.stream.count(like.before[-2:] + now + like.after[:2])
            for one in snapshot.files
            if one.new in (source, like.file.new)
        ),
    }
    if symbols:
        features["words_in_scope"] = sum(one in in_scope for one in symbols) / len(symbols)
        features["words_in_file"] = sum(one in stream for one in symbols) / len(symbols)
    if file:
        features["from_an_edit"] = min(abs(line - min(max(line, run.new.start), run.new.stop)) for run in file.runs)
        features["scope_is_edited"] = any(source.offsets[run.new.start] in scope for run in file.runs)
    return features


def _header(source: ParsedSource, function: range) -> str:
    return source.code[function.start : min(function.stop, function.start + 100)].partition("\n")[0]
