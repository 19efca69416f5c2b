"""A real commit with a slip planted in it, for the encoder to find and repair."""

from collections import Counter
from collections.abc import Iterator
from random import Random

from ccbert_hook.codebase.snapshot import Snapshot, Sources
from ccbert_hook.git.change import REMOVED, Change, FileChange
from ccbert_hook.git.hunks import diff
from ccbert_hook.syntax.alignment import shared_start
from model_training.corpus.examples import Example, Repair
from model_training.corpus.layout import MUTATIONS, SLIPS
from model_training.corpus.planting import Slip, slips_in

_SLIPS_OF_EACH_KIND = 400  # in one repository
_MAX_CHANGED_LINES, _MAX_CHARACTERS = 120, 60_000


class Planter:
    def __init__(self) -> None:
        self._sources = Sources(None)
        self._planted: Counter[str] = Counter()

    def examples_of(self, change: Change, time: int) -> Iterator[Example]:
        lines = sum(hunk.changed_lines for file in change.files for hunk in file.hunks)
        if lines > _MAX_CHANGED_LINES or sum(len(file.new_text) for file in change.files) > _MAX_CHARACTERS:
            return
        kinds = {kind for kind in SLIPS if self._planted[kind] < _SLIPS_OF_EACH_KIND}
        for kind, slip in slips_in(Snapshot(change, self._sources).files, kinds, Random(change.id)):
            if example := _example(change.id, time, slip):
                self._planted[kind] += 1
                example.mutation = len(MUTATIONS) + SLIPS.index(kind) + 1
                yield example


def _example(commit: str, time: int, slip: Slip) -> Example | None:
    """Of the one hunk that shows the slip, if any does."""
    right, text = slip.file.new, slip.planted.encode()
    number = shared_start(right.lines, slip.planted.split("\n"))
    file = FileChange(right.path, right.language, diff(slip.file.old.text.encode(), text), new_text=text)
    for position, hunk in enumerate(file.hunks):
        new_side = [index for index, line in enumerate(hunk.lines) if line.origin != REMOVED]
        if 0 <= (step := number - hunk.new_start + 1) < len(new_side) and number < len(right.lines):
            whole = Example.of(commit, time, [file])
            files = [whole.files[0]._replace(hunks=[hunk])]
            repair = Repair(new_side[step], right.lines[number])
            return Example(commit, time, files, surroundings=whole.surroundings[position : position + 1], repair=repair)
    return None
