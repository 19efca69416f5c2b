"""`similar-bug`: a hunk writes code like that which a fix once corrected.

The index finds lines of the same shape. CCBERT's vectors then say whether the code around them is alike as well.
Vectors alone will not do: unrelated hunks of the same size and language are often closer than copies.
"""

from collections.abc import Iterator
from textwrap import dedent
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz

from ccbert_hook.findings.evidence import Evidence
from ccbert_hook.git.change import ADDED, REMOVED, Change, FileChange, Hunk, Line
from ccbert_hook.git.hunks import new_positions
from ccbert_hook.history.lookup import Site
from ccbert_hook.history.past import PastEdit
from ccbert_hook.history.shapes import faulty_lines, is_guard, shapes_of
from ccbert_hook.results import Finding, Kind, Place, finding_in
from ccbert_hook.syntax.code_lines import CodeLines, code_lines
from ccbert_hook.text import cite

KIND = Kind(
    "similar-bug",
    "Code like that which a fix once corrected.",
    "it writes code like that which once needed a fix",
    "whether that fix is needed here too.",
)
_MIN_COSINE = 0.98
_LINES_AROUND, _GUARD_REACH = 2, 3
_MAX_COMPARISONS = 3


class Resemblance(NamedTuple):
    site: int
    line: int  # index into its hunk's lines
    edit: PastEdit
    ours: str  # the code around each
    theirs: str


def find(evidence: Evidence) -> Iterator[Finding]:
    sites = evidence.lookup.sites
    if not any(site.fixes_alike for site in sites):
        return
    # A line that has only moved, or had its variables renamed, is not news.
    erased = {key for site in sites for key in shapes_of(site.hunk, site.code, site.code.erased).values()}
    candidates = [found for position, site in enumerate(sites) for found in _candidates(position, site, erased)]
    candidates.sort(key=lambda one: (fuzz.ratio(one.ours, one.theirs), one.edit.commit.rank, one.edit.id), reverse=True)
    similar = set()
    for one in candidates[:_MAX_COMPARISONS]:
        if one.site not in similar and (one.ours == one.theirs or _cosine(one, evidence) >= _MIN_COSINE):
            similar.add(one.site)
            site, edit, fix = sites[one.site], one.edit, one.edit.commit
            message = f"Code like this in {edit.path} needed {cite(fix.id, fix.subject)}."
            related = _after(evidence.change, edit.place) if edit.place else []
            finding = finding_in(KIND, one.site, site.path, site.hunk, one.line, message)
            yield finding._replace(related=related, commit=fix.id, subject=fix.subject, path=edit.path, fix=edit.hunk)


def _after(change: Change, place: Place) -> list[Place]:
    """Where a line of the parent is on the new side, if it still is."""
    path = next((entry.new_id and entry.path for entry in change.entries if place.path in entry.old_paths), place.path)
    hunks = next((file.hunks for file in change.files if file.path == path), [])
    line = new_positions(hunks, place.line)[-1] + 1
    return [Place(path, line)] if path and line else []


def _candidates(position: int, site: Site, erased: set[int]) -> Iterator[Resemblance]:
    hunk, code = site.hunk, site.code
    shapes = shapes_of(hunk, code, code.written)
    new_side = {text for text, line in zip(code.code, hunk.lines, strict=True) if line.origin != REMOVED}
    for edit in site.fixes_alike:
        if edit.language != site.language:
            continue
        fix = code_lines(edit.hunk, edit.language)
        faulty = faulty_lines(edit.hunk, fix)
        corrected = set(shapes_of(edit.hunk, fix, fix.written).values())
        if fix.code[fix.written[0]] in new_side or (corrected - faulty.keys()).intersection(shapes.values()):
            continue  # it has the cure too
        for index, key in shapes.items():
            if key not in faulty or key in erased:
                continue
            if key in corrected and code.code[index] != fix.code[faulty[key]]:
                continue  # the fix changed a variable, so here the names matter
            ours, theirs = _Passage(hunk, code, REMOVED, index), _Passage(edit.hunk, fix, ADDED, faulty[key])
            reach = min(ours.above, theirs.above), min(ours.below, theirs.below)
            if fix.erased or not ours.is_guarded:
                yield Resemblance(position, index, edit, ours.text(*reach), theirs.text(*reach))


class _Passage:
    """A line, and the code around it on one side of a hunk."""

    def __init__(self, hunk: Hunk, code: CodeLines, other_side: str, index: int) -> None:
        kept = [at for at, line in enumerate(hunk.lines) if line.origin != other_side and code.code[at]]
        self._lines = [hunk.lines[at].text for at in kept]
        self._at = kept.index(index)
        self.above, self.below = min(self._at, _LINES_AROUND), min(len(kept) - self._at - 1, _LINES_AROUND)
        self.is_guarded = any(map(is_guard, self._lines[max(self._at - _GUARD_REACH, 0) : self._at]))

    def text(self, above: int, below: int) -> str:
        return dedent("\n".join(self._lines[self._at - above : self._at + below + 1]))


def _cosine(one: Resemblance, evidence: Evidence) -> float:
    """Both are read as new code, so that only the code itself can set them apart."""
    hunks = (Hunk(0, 1, [Line(ADDED, line) for line in text.split("\n")]) for text in (one.ours, one.theirs))
    ours, theirs = (evidence.embed(Change("", files=[FileChange("", one.edit.language, [hunk])])) for hunk in hunks)
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs)))
