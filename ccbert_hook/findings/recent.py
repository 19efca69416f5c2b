"""Recent fixes to a hunk's lines or file. They are context for a warning, and never a warning themselves."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

from ccbert_hook.findings.sites import Site
from ccbert_hook.history.labels import DAY
from ccbert_hook.history.past import Past, PastCommit
from ccbert_hook.history.provenance import Version, commit_of
from ccbert_hook.results import RecentFix

_DAYS = 180
_MAX_FIXES = 3


def recent_fixes(sites: Sequence[Site], past: Past) -> Iterator[list[RecentFix]]:
    """For each site: those that wrote its lines, and then the rest, newest first."""
    by_file = {version: _fixes_to(version, past) if version else [] for version in {site.version for site in sites}}
    for site in sites:
        wrote_here = set(map(commit_of, site.origins.values()))
        fixes = [RecentFix(fix.id, fix.subject, fix.number in wrote_here) for fix in by_file[site.version]]
        yield sorted(fixes, key=lambda fix: not fix.same_lines)[:_MAX_FIXES]


def _fixes_to(version: Version, past: Past) -> list[PastCommit]:
    commits = (commit for commit, _ in past.changes_to(version))
    return [commit for commit in takewhile(lambda one: past.time - one.time <= _DAYS * DAY, commits) if commit.is_fix]
