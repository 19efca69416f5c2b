"""The warnings that the backtest's page shows: the newest of each sort, so that none is picked for its looks."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ccbert_hook.assess.assessment import Assessment, Kind
from ccbert_hook.replay.backtest import Backtest, Case
from ccbert_hook.replay.timeline import Replayed, Timeline


class Example(NamedTuple):
    title: str
    replayed: Replayed
    assessment: Assessment


def examples(result: Backtest, timeline: Timeline) -> Iterator[Example]:
    sorts: dict[str, Callable[[Case], bool]] = {
        "A warning that came true": lambda case: case.step > 0 and case.replayed.fix is not None,
        "A warning that did not": lambda case: case.step > 0 and case.replayed.fix is None,
        **{f"With {kind}": _has(kind) for kind in Kind},
    }
    shown = set()
    for title, fits in sorts.items():
        for case in filter(fits, reversed(result.cases)):
            commit = case.replayed.commit
            if commit not in shown and (assessment := timeline.assessment(commit, case.levels)).has_more_to_say:
                shown.add(commit)
                yield Example(title, case.replayed, assessment)
                break


def _has(kind: Kind) -> Callable[[Case], bool]:
    return lambda case: kind in case.replayed.kinds
