"""How likely each line that a fix touched is to have caused its bug, as `Fixes:` trailers teach."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ccbert_hook.history.labels import DAY, Fix, fixes_in
from ccbert_hook.history.past import Past, PastCommit
from ccbert_hook.history.provenance import commit_of


class Evidence(NamedTuple):
    lost_lines: float  # whether the fix rewrote any of the commit's lines
    share: float  # of those that it rewrote, or else of those around it
    is_newest: float
    log_days: float


# A logistic regression, which benchmarks/trailers.py fits to the commits that trailers name.
WEIGHTS, INTERCEPT = Evidence(lost_lines=0.43, share=3.35, is_newest=0.89, log_days=-0.16), -2.13


class Suspect(NamedTuple):
    commit: PastCommit
    origins: set[int]
    evidence: Evidence


def suspects_of(fix: Fix, past: Past, horizon_days: int) -> Iterator[Suspect]:
    """The commits that wrote the lines that it rewrote, or those around them."""
    touched = fix.erased or fix.nearby
    lines = Counter(map(commit_of, touched))
    commits = map(past.index.commit, {commit_of(origin) for origin in (*fix.erased, *fix.nearby)})
    for place, commit in enumerate(sorted(commits, key=lambda one: -one.rank)):
        if (days := (fix.commit.time - commit.time) / DAY) <= horizon_days:
            erased, nearby = fix.lines_of(commit)
            evidence = Evidence(bool(erased), lines[commit.number] / len(touched), place == 0, math.log1p(max(days, 0)))
            yield Suspect(commit, erased or nearby, evidence)


def guilt_within(past: Past, horizon_days: int) -> dict[int, float]:
    """By origin: the chance that some fix's bug was its commit's doing. A fix that names its culprits is believed."""
    innocence: defaultdict[int, float] = defaultdict(lambda: 1.0)
    for fix in fixes_in(past):
        for commit, origins, evidence in suspects_of(fix, past, horizon_days):
            odds = math.exp(INTERCEPT + sum(weight * value for weight, value in zip(WEIGHTS, evidence, strict=True)))
            for origin in origins:
                innocence[origin] *= commit not in fix.named if fix.named else 1 / (1 + odds)
    return {origin: 1 - chance for origin, chance in innocence.items() if chance < 1}
