"""`undoes-fix`: a hunk takes out what a fix put in, or puts back what it took out."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from rapidfuzz import fuzz, process

from ccbert_hook.findings.sites import Site
from ccbert_hook.git.change import CONTEXT
from ccbert_hook.history.keys import NetEdit, edit_key, key_of, net_edit
from ccbert_hook.history.past import Past, PastEdit
from ccbert_hook.history.provenance import UNKNOWN
from ccbert_hook.model.risk import SMALL_CHANGE_HUNKS
from ccbert_hook.syntax.code_lines import code_lines
from ccbert_hook.syntax.reformatting import changed_runs

# Refactoring often undoes some incidental part of a large fix, so enough of the fix must go.
_SHARE_OF_FIX, _SHARE_OF_FIX_IN_SMALL_CHANGE = 0.5, 0.2
_MAX_HUNKS_FOR_LOOSE_MATCHES = 8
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
    is_large: bool


def undone_fixes(sites: Sequence[Site], past: Past) -> list[Undoing | None]:
    rewriting = _Rewriting(
        Counter(site.code.code[index] for site in sites for index in site.code.written),
        {site.code.code[index] for site in sites for index in site.code.erased},
        len(sites) > _MAX_HUNKS_FOR_LOOSE_MATCHES,
    )
    by_site = [list(_undoings(site, past, rewriting)) for site in sites]
    undone: Counter[int] = Counter()  # lines, by fix
    for edit, taken_out, put_back, is_exact in chain.from_iterable(by_site):
        undone[edit.commit.number] += edit.lines if is_exact else len(taken_out + put_back)
    needed = _SHARE_OF_FIX_IN_SMALL_CHANGE if len(sites) <= SMALL_CHANGE_HUNKS else _SHARE_OF_FIX
    enough = {fix for fix, lines in undone.items() if lines >= needed * past.index.lines_edited_by(fix)}
    return [
        max(
            (undoing for undoing in undoings if undoing.edit.commit.number in enough),
            key=lambda undoing: (undoing.is_exact, undoing.edit.commit.rank, undoing.edit.id),
            default=None,
        )
        for undoings in by_site
    ]


def _undoings(site: Site, past: Past, rewriting: _Rewriting) -> Iterator[Undoing]:
    code = site.code
    core = net_edit(site.hunk, code, site.language)
    if site.version is None or core.is_empty:
        return
    keys = [edit_key(core.old, core.new), *(key_of(code.code[index]) for index in code.written)]
    candidates = past.edits_with_keys(site.version.file, keys)
    candidates |= past.edits_that_wrote(site.origins.get(index, UNKNOWN) for index in code.erased)
    for edit in map(past.index.edit, candidates):
        undoing = _compare(site, core, edit, past, rewriting)
        if undoing and (undoing.is_exact or (edit.commit.is_fix and not rewriting.is_large)):
            yield undoing


def _compare(site: Site, core: NetEdit, edit: PastEdit, past: Past, rewriting: _Rewriting) -> Undoing | None:
    code, text = site.code, site.code.code
    fix_code = code_lines(edit.hunk, edit.language)
    fix = net_edit(edit.hunk, fix_code, edit.language)
    if not _is_same_place(site, core, edit, fix, past):
        return None
    fix_wrote = {fix_code.code[index] for index in fix_code.written}
    fix_erased = {fix_code.code[index] for index in fix_code.erased} - fix_wrote
    taken_out = [index for index in code.erased if site.origins.get(index) in edit.written]
    put_back = [
        index
        for index in code.written
        if text[index] not in rewriting.erased
        and (before := _likeness(text[index], fix_erased)) >= _NEARLY_THE_SAME
        and before > _likeness(text[index], fix_wrote)
    ]
    if (core.old, core.new) == (fix.new, fix.old):
        own = Counter(text[index] for index in code.written)
        has_moved = code.erased and all(rewriting.written[text[index]] > own[text[index]] for index in code.erased)
        return None if has_moved and not put_back else Undoing(edit, taken_out, put_back, True)

    gone = [index for index in taken_out if text[index] not in rewriting.written]
    is_restored = 2 * len({text[index] for index in put_back}) > len(fix_erased)
    is_mostly_old_code = 2 * len(put_back) >= len(code.written)
    if is_restored and is_mostly_old_code and (gone or not edit.written):
        return Undoing(edit, gone, put_back, False)
    replaced = {index for run in changed_runs(site.hunk) if not set(run).isdisjoint(code.written) for index in run}
    is_deleted = (
        gone == taken_out
        and 2 * len(gone) >= len(code.erased) > 0  # or it went with the code that it protected
        and not (fix_erased and len(gone) >= len(edit.written))  # or the faulty code itself is gone
        and replaced.isdisjoint(gone)
        and all(_likeness(text[index], rewriting.written) < _SAME_LINE_EDITED for index in gone)
    )
    return Undoing(edit, gone, [], False) if is_deleted else None


def _is_same_place(site: Site, core: NetEdit, edit: PastEdit, fix: NetEdit, past: Past) -> bool:
    around = set(map(past.true_origin, (*edit.written, *edit.nearby))) - {UNKNOWN}
    if around and site.origins:
        return not around.isdisjoint(site.origins.values())
    return core.above[-1:] == fix.above[-1:] or core.below[:1] == fix.below[:1]


def _likeness(line: str, others: Collection[str]) -> float:
    best = process.extractOne(line, list(others), scorer=fuzz.ratio)
    return best[1] if best else 0
