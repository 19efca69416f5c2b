"""Histories with fixes in them."""

import random
import sqlite3
import time
from contextlib import closing

from conftest import new_repository, numbered

GUARD = "    if not items:\n        return 0\n"
UNGUARDED = numbered(8) + "\n\ndef average(items):\n    return sum(prices(items)) / len(items)\n" + "\n\nlast = True\n"
GUARDED = UNGUARDED.replace("    return sum", GUARD + "    return sum")
FIX_SUBJECT = "Fix a crash on an empty cart"
HOSTILE = "<script>alert(1)</script>"
START = 1_500_000_000


def with_a_fix(repo):
    repo.commit({"cart.py": UNGUARDED})
    return repo.commit({"cart.py": GUARDED}, FIX_SUBJECT)


def import_commits(path, commits):
    """Each commit is (day, message, the files that it writes)."""
    stream = ""
    for day, message, files in commits:
        stream += f"commit refs/heads/main\ncommitter test <test> {START + 86400 * day} +0000\n"
        stream += f"data {len(message.encode())}\n{message}\n"
        for name, text in files.items():
            stream += f"M 100644 inline {name}\ndata {len(text.encode())}\n{text}\n"
    repository = new_repository(path)
    repository.git("fast-import", "--quiet", stdin=stream)
    repository.git("reset", "-q", "--hard")
    return repository


def long_history(path, commits):
    """A fix, and then too many commits for a hook to index as it runs."""
    others = [(2, "Add", {f"other_{n % 50}.py": numbered(40, {9: f"x = {n}"})}) for n in range(commits)]
    repo = import_commits(path, [(0, "Start", {"cart.py": UNGUARDED}), (1, FIX_SUBJECT, {"cart.py": GUARDED}), *others])
    return repo, repo.git("rev-parse", f"HEAD~{commits}")


def sized_history(is_buggy):
    """Each commit adds a file of 1 to 12 lines. `is_buggy` says, of that size, whether a fix follows."""
    chooser = random.Random(0)
    commits = []
    for number in range(130):
        lines = [f"v{n} = step({chooser.randrange(99)}, {n})  # {HOSTILE}\n" for n in range(chooser.randint(1, 12))]
        commits.append((number * 4, f"Add {HOSTILE}", {f"m{number}.py": "".join(lines)}))
        if is_buggy(len(lines)):
            commits.append((number * 4 + 1, f"Fix {HOSTILE}", {f"m{number}.py": "".join(["v0 = None\n", *lines[1:]])}))
    return [*commits, (900, "Much later", {"README.md": "Hello\n"})]


def findings(change, kind):
    found = [finding for holder in (change, *change["hunks"]) for finding in holder["findings"]]
    return [finding for finding in found if finding["kind"] == kind]


def undone(change):
    return [finding["commit"] for finding in findings(change, "undoes-fix")]


def index_file(repo):
    return repo.path / ".git/ccbert/history-4.sqlite"


def indexed_commits(repo):
    try:
        with closing(sqlite3.connect(f"{index_file(repo).as_uri()}?mode=rw", uri=True)) as database:
            return database.execute("SELECT count(*) FROM commits").fetchone()[0]
    except sqlite3.Error:
        return 0


def wait_until(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def wait_for_indexer(repo):
    wait_until(lambda: indexed_commits(repo) >= int(repo.git("rev-list", "--count", "HEAD")))
