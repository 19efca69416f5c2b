"""The counts from history that the model reads: FACTS, for each hunk. No author enters them."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache, lru_cache
from itertools import compress, islice
from posixpath import dirname, splitext

from ccbert_hook.git.change import REMOVED, Change, Hunk
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import RANK_TIE_BITS, Past, PastCommit
from ccbert_hook.history.provenance import UNKNOWN, Origins, Version, commit_of, unknown_origins

# What history knows of a hunk's old lines, of those near them, and of its file, folder and repository.
# New ones go at the end: a bundle reads as many as it was trained with.
_OF_LINES = ("lines", "commits", "fixes", "recent_fixes", "fix_lines", "youngest", "middle_age", "commits_since")
FACTS = (
    *(f"{scope}_{fact}" for scope in ("removed", "old", "near") for fact in _OF_LINES),
    *("file_lines", "file_code_lines", "file_changes", "file_fixes"),
    *(f"file_{what}_in_{days}" for what in ("changes", "fixes") for days in (7, 30, 180, 730)),
    *("file_last_change", "file_last_fix", "file_span", "file_commits_since", "file_companions"),
    *("folder_fixes", "area_fixes", "ending_fixes"),
    *("repository_commits", "repository_fixes", "repository_recent_fixes", "repository_span", "repository_depth"),
)
Facts = list[list[int]]  # a row of FACTS for each hunk
_MIN_COMMITS = 20
_MAX_SHARE_WITH_GAPS = 0.1  # a partial clone does not know which commits were fixes
_COMMITS_READ, _RECENT_COMMITS, _FILE_CHANGES_READ = 400, 100, 64
_LINES_NEAR = 25
_PERIODS_DAYS, _RECENT_DAYS = (7, 30, 180, 730), 365
_NEVER_DAYS = 5000


def facts_of(change: Change, past: Past) -> Facts | None:
    """None if they would mislead: in a new repository, for a merge, or where too much of the past is not known."""
    newest = past.newest(_COMMITS_READ)
    if len(newest) < _MIN_COMMITS:
        return None
    numbers, times, is_fix, has_gaps = zip(*newest, strict=True)
    if sum(has_gaps) > _MAX_SHARE_WITH_GAPS * len(newest):
        return None
    fixes = list(compress(numbers, is_fix))
    of_repository = (
        *(len(newest), len(fixes), sum(is_fix[:_RECENT_COMMITS])),
        *(_days_since(times[-1], past), past.rank >> RANK_TIE_BITS),
    )
    fixed = {(fix, place) for fix, path in past.paths_fixed_by(fixes) for place in _places(path)}
    fixes_by_place = Counter(place for _, place in fixed)
    entries, commit = {entry.path: entry for entry in change.entries}, cache(past.index.commit)
    rows = []
    for file in change.files:
        entry = entries[file.path]
        version = past.version(entry.old_paths[0], entry.old_ids[0])
        origins = past.index.provenance.origins(version) if entry.old_ids[0] else unknown_origins(0)
        if origins is None or entry.is_merged:
            return None
        of_place = (fixes_by_place[place] for place in _places(file.path))
        shared = (len(origins), len(origins) - origins.count(UNKNOWN), *_of_file(version, past), *of_place)
        for hunk in file.hunks:
            of_lines = (fact for lines in _old_lines(hunk, origins) for fact in _of_lines(lines, past, commit))
            rows.append([*of_lines, *shared, *of_repository])
    return rows


def _old_lines(hunk: Hunk, origins: Origins) -> tuple[Iterable[int], ...]:
    """The origins of its removed lines, of its whole old side, and of the lines near it."""
    positions = hunk.old_positions()
    start = min(positions.values(), default=0)
    end = start + len(positions)
    removed = [origins[at] for index, at in positions.items() if hunk.lines[index].origin == REMOVED]
    return removed, origins[start:end], origins[max(start - _LINES_NEAR, 0) : end + _LINES_NEAR]


def _of_lines(origins: Iterable[int], past: Past, commit: Callable[[int], PastCommit]) -> Sequence[int]:
    numbers = Counter(map(commit_of, filter(None, map(past.true_origin, origins) if past.ignored else origins)))
    written = sorted(((commit(number), lines) for number, lines in numbers.items()), key=lambda one: -one[0].time)
    ages = [_days_since(author.time, past) for author, lines in written for _ in range(lines)] or [_NEVER_DAYS]
    fixes = [(fix, lines) for fix, lines in written if fix.is_fix]
    return (
        *(numbers.total(), len(written), len(fixes)),
        sum(_days_since(fix.time, past) <= _RECENT_DAYS for fix, _ in fixes),
        *(sum(lines for _, lines in fixes), ages[0], ages[len(ages) // 2]),
        min((past.commits_since(author) for author, _ in written), default=0),
    )


def _of_file(version: Version | None, past: Past) -> Sequence[int]:
    changes = dict(islice(past.changes_to(version), _FILE_CHANGES_READ)) if version else {}
    ages = sorted(_days_since(commit.time, past) for commit in changes)
    fix_ages = sorted(_days_since(commit.time, past) for commit in changes if commit.is_fix)
    return (
        *(len(ages), len(fix_ages)),
        *(sum(age <= days for age in of_kind) for of_kind in (ages, fix_ages) for days in _PERIODS_DAYS),
        *(min(ages, default=_NEVER_DAYS), min(fix_ages, default=_NEVER_DAYS), max(ages, default=0)),
        min(map(past.commits_since, changes), default=0),
        sorted(map(len, changes.values()))[len(changes) // 2] if changes else 0,
    )


def _days_since(time: int, past: Past) -> int:
    """Clocks are sometimes wrong."""
    return min(max((past.time - time) // DAY, 0), _NEVER_DAYS)


@lru_cache(maxsize=1 << 12)
def _places(path: str) -> tuple[str, str, str]:
    """Its folder, the top two levels of that, and its ending; each marked, so that no two kinds are equal."""
    folder = dirname(path)
    return f"{folder}/", "/".join(folder.split("/")[:2]) + "/**", f"*{splitext(path)[1].lower()}"
