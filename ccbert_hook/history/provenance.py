"""Carries each line's origin forward through history, which gives blame for every fix in one pass."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ccbert_hook.encoding.code_lines import code_lines
from ccbert_hook.git.change import ADDED, CONTEXT, REMOVED, Hunk
from ccbert_hook.git.files import Versions
from ccbert_hook.git.hunks import diff
from ccbert_hook.git.listing import Entry

UNKNOWN = 0


@dataclass(frozen=True, slots=True)
class TracedHunk:
    hunk: Hunk
    written: dict[int, int]  # index of a line of new code -> the id that it was given
    erased: list[int]  # ids of the lines of code that the hunk rewrote or removed


class Provenance:
    """Gives each line of new code a rising id, which it keeps through renames, merges, comments and reformatting.

    Ids are stored per blob, so commits may come in any order that puts parents first.
    """

    def __init__(self, entries_to_come: Iterable[Entry]) -> None:
        self.next_id = UNKNOWN + 1
        self._ids_by_blob: dict[str, array[int]] = {}
        self._reads_left = Counter(blob for entry in entries_to_come for blob in entry.old_ids)

    def trace(self, entry: Entry, versions: Versions) -> list[TracedHunk]:
        """The file's hunks against the first parent. A merge's own lines have no origin, and it returns none."""
        is_merge = len(entry.old_ids) > 1
        ids = array("I")
        traced: list[TracedHunk] = []
        for blob, old in zip(entry.old_ids, versions.old, strict=True):
            old_ids = self._take(blob) or array("I", [UNKNOWN]) * old.count(b"\n")
            from_parent, traced = self._apply(old_ids, diff(old, versions.new), versions.language, not is_merge)
            ids = array("I", map(max, ids, from_parent)) if ids else from_parent
        if self._reads_left[entry.new_id] > 0:
            self._ids_by_blob[entry.new_id] = ids
        return [] if is_merge else traced

    def _take(self, blob: str) -> "array[int] | None":
        self._reads_left[blob] -= 1
        return self._ids_by_blob.get(blob) if self._reads_left[blob] > 0 else self._ids_by_blob.pop(blob, None)

    def _apply(
        self, old_ids: "array[int]", hunks: Sequence[Hunk], language: str, give_ids: bool
    ) -> "tuple[array[int], list[TracedHunk]]":
        ids = array("I")
        traced = []
        copied = 0
        for hunk in hunks:
            first = max(hunk.old_start - 1, 0)
            ids += old_ids[copied:first]
            old_side = [index for index, line in enumerate(hunk.lines) if line.origin != ADDED]
            copied = first + len(old_side)
            old_id_at = dict(zip(old_side, old_ids[first:copied], strict=True))
            code = code_lines(hunk, language)
            written = {index: self.next_id + step for step, index in enumerate(code.written)} if give_ids else {}
            self.next_id += len(written)
            for index, line in enumerate(hunk.lines):
                if line.origin == CONTEXT or index in code.carried:
                    ids.append(old_id_at[code.carried.get(index, index)])
                elif line.origin != REMOVED:
                    ids.append(written.get(index, UNKNOWN))
            erased = [old_id_at[index] for index in code.erased if old_id_at[index] != UNKNOWN]
            traced.append(TracedHunk(hunk, written, erased))
        return ids + old_ids[copied:], traced
