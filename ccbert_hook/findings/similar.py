"""`similar-bug`: a hunk writes code like that which a fix once corrected.

The index finds lines of the same shape. CCBERT's vectors then say whether the code around them is alike as well.
Vectors alone will not do: unrelated hunks of the same size and language are often closer than copies.
"""

from collections.abc import Callable, Iterator, Sequence
from textwrap import dedent
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from ccbert_hook.findings.sites import Site
from ccbert_hook.git.change import ADDED, REMOVED, Change, FileChange, Hunk, Line
from ccbert_hook.history.past import ANY_FILE, Past, PastEdit
from ccbert_hook.history.shapes import faulty_lines, is_guard, shape_key
from ccbert_hook.syntax.code_lines import CodeLines, code_lines

Embed = Callable[[Change], NDArray[np.float32]]
_MIN_COSINE = 0.98
_LINES_AROUND, _GUARD_REACH = 2, 3
_MAX_COMPARISONS = 3


class Resemblance(NamedTuple):
    site: int
    line: int  # index into its hunk's lines
    edit: PastEdit
    ours: str  # the code around each
    theirs: str


def similar_bugs(sites: Sequence[Site], past: Past, embed: Embed) -> dict[int, Resemblance]:
    """By the site's position."""
    # A line that has only moved, or had its variables renamed, is not news.
    erased = {key for site in sites for key in _shapes(site.hunk, site.code, site.code.erased).values()}
    candidates = [found for position, site in enumerate(sites) for found in _candidates(position, site, erased, past)]
    candidates.sort(key=lambda one: (fuzz.ratio(one.ours, one.theirs), one.edit.commit.rank, one.edit.id), reverse=True)
    similar: dict[int, Resemblance] = {}
    for one in candidates[:_MAX_COMPARISONS]:
        if one.site not in similar and (one.ours == one.theirs or _cosine(one, embed) >= _MIN_COSINE):
            similar[one.site] = one
    return similar


def _candidates(position: int, site: Site, erased: set[int], past: Past) -> Iterator[Resemblance]:
    hunk, code = site.hunk, site.code
    shapes = _shapes(hunk, code, code.written)
    new_side = {text for text, line in zip(code.code, hunk.lines, strict=True) if line.origin != REMOVED}
    for edit in map(past.index.edit, past.edits_with_keys(ANY_FILE, set(shapes.values())) if shapes else ()):
        if edit.language != site.language:
            continue
        fix = code_lines(edit.hunk, edit.language)
        faulty = faulty_lines(edit.hunk, fix)
        corrected = set(_shapes(edit.hunk, fix, fix.written).values())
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


def _shapes(hunk: Hunk, code: CodeLines, indexes: list[int]) -> dict[int, int]:
    return {index: key for index in indexes if (key := shape_key(hunk.lines[index].text, code.code[index]))}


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


def _cosine(one: Resemblance, embed: Embed) -> float:
    """Both are read as new code, so that only the code itself can set them apart."""
    hunks = (Hunk(0, 1, [Line(ADDED, line) for line in text.split("\n")]) for text in (one.ours, one.theirs))
    ours, theirs = (embed(Change("", files=[FileChange("", one.edit.language, [hunk])])) for hunk in hunks)
    return float(ours @ theirs / (np.linalg.norm(ours) * np.linalg.norm(theirs)))
