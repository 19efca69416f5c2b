"""The labeller against the commits that authors name in `Fixes:` trailers, whose hashes it is not shown.

Usage: python benchmarks/labeller.py CLONE
"""

import sys
from pathlib import Path

from clones import indexed

from ccbert_hook.git.listing import list_commits
from ccbert_hook.history.fixes import FIXES_TRAILER, Purpose, purpose_of
from ccbert_hook.history.labels import DAY, blames
from ccbert_hook.history.past import PastCommit

Link = tuple[PastCommit, PastCommit]  # a fix, and the commit that it blames


def main(source: Path) -> None:
    with indexed(source) as (repository, past):
        by_id = {commit.id: commit for commit in past.commits()}
        declared = {
            (by_id[commit.id], culprit)
            for commit in list_commits(repository.git, list(by_id))
            for short_id in FIXES_TRAILER.findall(commit.body)
            if (culprit := past.commit_named(short_id.lower()))
        }
        fixes = {fix for fix, _ in declared}
        of_source = {change.id for change in repository.commits([fix.id for fix in fixes]) if change.files}
        mined = {(blame.fix, blame.culprit) for blame in blames(past, trust_messages=False)}
    found = {link for link in mined if link[0] in fixes}
    print("| links from a fix to its culprit | declared | precision | recall | F1 |\n|---|---|---|---|---|")
    _print_row("all", declared, found)
    to_source = {link for link in declared if link[0].id in of_source}
    _print_row("where the fix changes source", to_source, found)
    _print_row("those within two years", _within_two_years(to_source), _within_two_years(found))
    _print_row(
        "those, with no trailer to mark the fix",
        to_source,
        {one for one in found if purpose_of(one[0].subject, "") is Purpose.BUG_FIX},
    )
    named, blamed = ({culprit for _, culprit in links} for links in (declared, mined))
    print(f"\nAll fixes blame {len(blamed):,} commits, among them {len(blamed & named):,} of the {len(named):,} named.")


def _within_two_years(links: set[Link]) -> set[Link]:
    return {(fix, culprit) for fix, culprit in links if fix.time - culprit.time <= 730 * DAY}


def _print_row(name: str, declared: set[Link], found: set[Link]) -> None:
    right = len(declared & found)
    figures = (right / len(found), right / len(declared), 2 * right / (len(found) + len(declared)))
    print(f"| {name} | {len(declared):,} | {' | '.join(f'{figure:.3f}' for figure in figures)} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
