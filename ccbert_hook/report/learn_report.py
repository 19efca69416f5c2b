"""What `learn` found."""

from ccbert_hook.assess.assessment import Level
from ccbert_hook.assess.learnt import Sample
from ccbert_hook.assess.levels import MIN_BUGGY, MIN_COMMITS, SCORED_LEVELS, Levels
from ccbert_hook.report.wording import count, percent


def print_levels(sample: Sample, levels: Levels | None) -> None:
    scored = count(len(sample.recent), "commit")
    if not levels:
        print(f"Kept the shipped levels: source changed in only {scored}, and setting levels takes {MIN_COMMITS}.")
        return
    print(f"Set the levels from the newest {scored} that changed source:")
    steps = levels.steps(sample.recent)
    starts = {Level.HIGH: levels.high, Level.ELEVATED: levels.elevated}
    for step, level in reversed(list(enumerate(SCORED_LEVELS))):
        start = f"risk from {starts[level]:.1%}" if starts.get(level, 2) <= 1 else ""
        rate = levels.standings[level].rate
        measured = f"{percent(rate.buggy / rate.commits):>4} of {rate.commits:,} needed a fix" if rate else ""
        print(f"  {level:<9} {(steps == step).mean():5.1%} of commits  {start:<16} {measured}".rstrip())
    buggy, days = int(sample.buggy.sum()), count(sample.horizon_days, "day")
    labels = f"{buggy:,} of {count(len(sample.buggy), 'commit')} older than {days} needed a fix in that time"
    if buggy < MIN_BUGGY:
        print(
            f"Too few labels to measure rates, so warnings give the shipped ones:\n{labels}, and it takes {MIN_BUGGY}."
        )
    else:
        print(f"In all, {labels}.")
