"""`undoes-fix`: a hunk takes out what a fix put in, or puts back what it took out."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from rapidfuzz import fuzz, process

from ccbert_hook.git.change import CONTEXT, Change
from ccbert_hook.history.keys import NetEdit, net_edit
from ccbert_hook.history.lookup import Lookup, Site
from ccbert_hook.history.past import PastEdit
from ccbert_hook.results import Finding, Kind, finding_in, place_in
from ccbert_hook.syntax.code_lines import code_lines
from ccbert_hook.syntax.reformatting import changed_runs
from ccbert_hook.text import cite

KIND = Kind(
    "undoes-fix",
    "An edit that takes out what a fix put in, or puts back what it took out.",
    "it undoes an earlier fix",
)
_MESSAGES = {(True, False): "It takes out what {} put in.", (False, True): "It puts back what {} took out."}
_MAX_RELATED = 10
# Refactoring often undoes some incidental part of a large fix, so amid other edits more of the fix must go.
_SHARE_OF_FIX, _SHARE_OF_FIX_ALONE = 0.5, 0.2
_NEARBY_LINES, _MAX_ERASED_NEARBY = 20, 12
# Likeness of two lines, in percent.
_SAME_LINE_EDITED, _NEARLY_THE_SAME = 70, 90


class Undoing(NamedTuple):
    edit: PastEdit
    taken_out: list[int]  # indexes into the hunk's lines
    put_back: list[int]
    is_exact: bool

    def focus(self, site: Site) -> int:
        changed = [index for index, line in enumerate(site.hunk.lines) if line.origin != CONTEXT]
        return (self.put_back or self.taken_out or [index for index in changed if site.code.code[index]] or changed)[0]


class _Rewriting(NamedTuple):
    """The code of the whole change, for telling what is gone from what has moved."""

    written: Counter[str]
    erased: set[str]


def find(change: Change, lookup: Lookup) -> list[Finding]:
    """A fix is never held against the amend that replaces it."""
    found = [finding for finding in _findings(lookup.sites) if finding.commit != change.amends]
    named = {(finding.commit, finding.at.path) for finding in found}
    lost = (finding for sites in lookup.given_up for finding in _findings(sites))
    return found + [one._replace(hunk=None) for one in lost if (one.commit, one.at.path) not in named]


def _findings(sites: Sequence[Site]) -> Iterator[Finding]:
    undoings = undone_fixes(sites)
    places = {at: place_in(sites[at].path, sites[at].hunk, one.focus(sites[at])) for at, one in undoings.items()}
    for position, undoing in undoings.items():
        site, fix = sites[position], undoing.edit.commit
        message = _MESSAGES.get((bool(undoing.taken_out), bool(undoing.put_back)), "It reverses {}.")
        message = message.format(cite(fix.id, fix.subject))
        others = [places[at] for at, other in undoings.items() if other.edit.commit == fix and at != position]
        finding = finding_in(KIND, position, site.path, site.hunk, undoing.focus(site), message)
        yield finding._replace(
            related=others[:_MAX_RELATED], commit=fix.id, subject=fix.subject, repair=site.hunk.reversed()
        )


def undone_fixes(sites: Sequence[Site]) -> dict[int, Undoing]:
    """By the site's position."""
    rewriting = _Rewriting(
        Counter(site.code.code[index] for site in sites for index in site.code.written),
        {site.code.code[index] for site in sites for index in site.code.erased},
    )
    found = [
        (position, undoing)
        for position, site in enumerate(sites)
        for edit in (*site.fixes_here, *site.fixes_moved_here)
        if (undoing := _compare(site, edit, rewriting))
        and (undoing.is_exact or (edit.commit.is_fix and not _is_amid_rewriting(site, sites, undoing, rewriting)))
    ]
    undone: Counter[int] = Counter()  # lines, by fix
    for _, (edit, taken_out, put_back, is_exact) in found:
        undone[edit.commit.number] += edit.lines if is_exact else len(taken_out + put_back)
    found.sort(key=lambda pair: (pair[0], pair[1].is_exact, pair[1].edit.commit.rank, pair[1].edit.id))  # surest last
    needed = {
        at: _SHARE_OF_FIX if _erased_nearby(sites[at], sites, one, rewriting) else _SHARE_OF_FIX_ALONE
        for at, one in found
    }
    return {at: one for at, one in found if undone[one.edit.commit.number] >= needed[at] * one.edit.lines_of_fix}


def _is_amid_rewriting(site: Site, sites: Sequence[Site], undoing: Undoing, rewriting: _Rewriting) -> bool:
    return _erased_nearby(site, sites, undoing, rewriting) > _MAX_ERASED_NEARBY


def _erased_nearby(site: Site, sites: Sequence[Site], undoing: Undoing, rewriting: _Rewriting) -> int:
    """Other lines whose code is gone. Only near ones count, so that unrelated edits hide nothing."""
    start, end = site.hunk.new_start - _NEARBY_LINES, site.hunk.new_start + site.hunk.new_lines + _NEARBY_LINES
    near = (one for one in sites if one.path == site.path and start - one.hunk.new_lines <= one.hunk.new_start <= end)
    gone = sum(one.code.code[index] not in rewriting.written for one in near for index in one.code.erased)
    return max(gone - len(undoing.taken_out), 0)


def _compare(site: Site, edit: PastEdit, rewriting: _Rewriting) -> Undoing | None:
    code, text = site.code, site.code.code
    fix_code = code_lines(edit.hunk, edit.language)
    fix = net_edit(edit.hunk, fix_code, edit.language)
    has_moved_here = edit in site.fixes_moved_here
    if not (has_moved_here or _is_same_place(site, edit, fix)):
        return None
    fix_wrote = {fix_code.code[index] for index in fix_code.written}
    fix_erased = {fix_code.code[index] for index in fix_code.erased} - fix_wrote
    taken_out = [
        index
        for index in code.erased
        if (text[index] in fix_wrote if has_moved_here else site.origins.get(index) in edit.written)
    ]
    put_back = [
        index
        for index in code.written
        if text[index] not in rewriting.erased
        and (before := _likeness(text[index], fix_erased)) >= _NEARLY_THE_SAME
        and before > _likeness(text[index], fix_wrote)
    ]
    if (site.net.old, site.net.new) == (fix.new, fix.old):
        own = Counter(text[index] for index in code.written)
        has_moved = code.erased and all(rewriting.written[text[index]] > own[text[index]] for index in code.erased)
        return None if has_moved and not put_back else Undoing(edit, taken_out, put_back, True)

    gone = [index for index in taken_out if text[index] not in rewriting.written]
    if site.is_given_up and gone:  # the other side never saw the fix, so its own edits here do not explain the loss
        written = [text[index] for index in code.written]
        is_kept = any(
            _likeness(line, fix_wrote) > max(_likeness(line, fix_erased), _NEARLY_THE_SAME) for line in written
        )
        return None if is_kept else Undoing(edit, gone, put_back, False)
    is_restored = 2 * len({text[index] for index in put_back}) > len(fix_erased)
    is_mostly_old_code = 2 * len(put_back) >= len(code.written)
    if is_restored and is_mostly_old_code and (gone or not edit.written):
        return Undoing(edit, gone, put_back, False)
    replaced = {index for run in changed_runs(site.hunk) if not set(run).isdisjoint(code.written) for index in run}
    all_gone = sum(text[index] not in rewriting.written for index in code.erased)
    is_deleted = (
        gone == taken_out
        and 2 * len(gone) >= all_gone > 0  # or it went with the code that it protected
        and not (fix_erased and len(gone) >= len(edit.written))  # or the faulty code itself is gone
        and replaced.isdisjoint(gone)
        and all(_likeness(text[index], rewriting.written) < _SAME_LINE_EDITED for index in gone)
    )
    return Undoing(edit, gone, [], False) if is_deleted else None


def _is_same_place(site: Site, edit: PastEdit, fix: NetEdit) -> bool:
    if edit.around and site.origins:
        return not edit.around.isdisjoint(site.origins.values())
    return site.net.above[-1:] == fix.above[-1:] or site.net.below[:1] == fix.below[:1]


def _likeness(line: str, others: Collection[str]) -> float:
    best = process.extractOne(line, list(others), scorer=fuzz.ratio)
    return best[1] if best else 0
