"""How often `undoes-fix` names a real small fix that is applied backwards, and how often it fires on ordinary commits.

Usage: python benchmarks/undone_fixes.py CLONE...
"""

import re
import subprocess
import sys
from pathlib import Path

from clones import indexed

from ccbert_hook.findings.undoes_fix import undone_fixes
from ccbert_hook.git.change import Change
from ccbert_hook.git.repository import Repository
from ccbert_hook.history.keys import net_edit
from ccbert_hook.history.labels import is_usual_size
from ccbert_hook.history.lookup import look_up
from ccbert_hook.history.past import Past
from ccbert_hook.syntax.code_lines import code_lines

COMMITS = 5000
MAX_CHANGED_LINES = 24
# A plain rule of its own, so that fixes which the index fails to recognise count as misses.
FIX = re.compile(r"(?i)\b(fix(e[sd])?|bug|crash|regression|leak)\b")
NO_DEFECT = re.compile(r"(?i)\b(typos?|docs?|documentation|lint\w*|tests?|types?|build)\b")
COLUMNS = ("named, at once", "those that change code", "and undone at `HEAD`", "fired, ordinary", "fired, all")


def main(sources: list[Path]) -> None:
    print(f"| repository | {' | '.join(COLUMNS)} |\n{'|---' * (len(COLUMNS) + 1)}|")
    pooled: list[list[bool]] = [[] for _ in COLUMNS]
    for source in sources:
        with indexed(source) as (repository, past):
            outcomes = _outcomes(repository, past)
        pooled = [earlier + more for earlier, more in zip(pooled, outcomes, strict=True)]
        print(f"| {source.name} | {' | '.join(map(_share, outcomes))} |", flush=True)
    print(f"| all | {' | '.join(map(_share, pooled))} |")


def _outcomes(repository: Repository, past: Past) -> list[list[bool]]:
    commit_ids = repository.git.lines("rev-list", "--no-merges", f"--max-count={COMMITS}", "HEAD")
    changes = [change for change in repository.commits(commit_ids) if is_usual_size(change.files)]
    fixes = list(filter(_is_small_fix, changes))
    of_code = list(filter(_changes_code, fixes))
    at_once = {fix.id: fix.id in _named(repository.between(fix.id, fix.parents[0], ""), past) for fix in fixes}
    fired = {change.id: bool(_named(change, past)) for change in changes}
    return [
        list(at_once.values()),
        [at_once[fix.id] for fix in of_code],
        [fix.id in _named(change, past) for fix in of_code if (change := _undone_at_head(repository, fix))],
        [fired[one.id] for one in changes if not FIX.search(one.subject) and "revert" not in one.subject.lower()],
        list(fired.values()),
    ]


def _changes_code(fix: Change) -> bool:
    """As opposed to comments and white space alone."""
    (file,) = fix.files
    return not net_edit(file.hunks[0], code_lines(file.hunks[0], file.language), file.language).is_empty


def _is_small_fix(change: Change) -> bool:
    (hunk, *more) = (hunk for file in change.files for hunk in file.hunks)
    is_small = not more and hunk.changed_lines <= MAX_CHANGED_LINES and hunk.old_start > 0
    return is_small and bool(FIX.search(change.subject)) and not NO_DEFECT.search(change.subject)


def _undone_at_head(repository: Repository, fix: Change) -> Change | None:
    """None where its patch no longer applies."""
    git = repository.git
    git.run("read-tree", "HEAD")
    patch = git.run("diff-tree", "-p", fix.id, fix.parents[0], "--", f":(literal){fix.files[0].path}")
    applied = subprocess.run(["git", "apply", "--cached"], cwd=git.directory, input=patch, capture_output=True)
    return None if applied.returncode else repository.staged()


def _named(change: Change, head: Past) -> set[str]:
    past = head.index.past(change.parents)
    code = [code_lines(hunk, file.language) for file in change.files for hunk in file.hunks]
    return {undoing.edit.commit.id for undoing in undone_fixes(look_up(change, code, past).sites).values()}


def _share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes) / len(outcomes):.1%} of {len(outcomes):,}" if outcomes else "-"


if __name__ == "__main__":
    main([Path(argument).resolve() for argument in sys.argv[1:]])
