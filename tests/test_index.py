"""The index as a cache: how it is made, kept, lost and made again."""

import os
import shutil
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from conftest import Folder, new_repository, numbered
from histories import (
    FIX_SUBJECT,
    GUARDED,
    UNGUARDED,
    index_file,
    indexed_commits,
    long_history,
    undone,
    wait_for_indexer,
    wait_until,
    with_a_fix,
)

from ccbert_hook.history import database


def contents(repo):
    with closing(sqlite3.connect(index_file(repo))) as connection:
        return list(connection.iterdump())


def test_first_commit_leaves_an_indexer_running(tmp_path):
    repo, fix = long_history(tmp_path / "repo", 60)
    repo.ccbert("install", check=True)
    repo.write({"other_1.py": numbered(41)})
    assert "history not used (still indexing)" in repo.run("git", "commit", "-am", "Edit", check=True).stderr
    wait_until(lambda: indexed_commits(repo) == 62)
    repo.write({"cart.py": UNGUARDED})
    report = repo.run("git", "commit", "-am", "Simplify", check=True).stderr
    assert fix[:9] in report
    assert "istory" not in report


def test_commit_without_source_starts_the_indexer_too(tmp_path):
    repo, _ = long_history(tmp_path / "repo", 30)
    repo.stage({"README.md": "Hello\n"})
    repo.ccbert("check", check=True)
    wait_for_indexer(repo)


def test_commit_does_not_wait_for_an_indexer_but_a_gate_does(tmp_path):
    repo, fix = long_history(tmp_path / "repo", 30)
    repo.ccbert("learn", "--index-only", check=True)
    repo.commit({"new.py": "x = 1\n"})
    repo.stage({"cart.py": UNGUARDED})
    with ThreadPoolExecutor() as pool:
        with database.writers_lock(index_file(repo), seconds=60):
            gate = pool.submit(repo.changes, "check", "--fail-on=high")
            behind = repo.staged()
            assert (undone(behind), behind["history_caveat"]) == ([fix], "1 commit not yet indexed")
            assert not gate.done()
        assert gate.result()[0]["history_caveat"] is None


def test_large_pull_is_left_to_the_background(repo):
    fix = with_a_fix(repo)
    repo.ccbert("learn", check=True)
    repo.commit({f"new_{n}.py": numbered(n) for n in range(1, 40)})
    repo.stage({"cart.py": UNGUARDED})
    assert "History limited (1 commit not yet indexed)" in repo.ccbert("check").stdout
    wait_for_indexer(repo)
    assert (undone(staged := repo.staged()), staged["history_caveat"]) == ([fix], None)


def test_worktrees_share_it_and_commit_at_once(repo, tmp_path):
    fix = with_a_fix(repo)
    repo.ccbert("learn", "--index-only", check=True)
    repo.ccbert("install", check=True)
    trees = []
    for number in range(4):
        repo.git("worktree", "add", "-q", tmp_path / f"tree{number}")
        trees.append(tree := Folder(tmp_path / f"tree{number}"))
        tree.stage({"own.py": f"x = {number}\n"})
        tree.git("commit", "--no-verify", "-m", "Own")
        tree.write({"cart.py": UNGUARDED})
    with ThreadPoolExecutor(4) as pool:
        reports = list(pool.map(lambda tree: tree.run("git", "commit", "-am", "Undo", check=True).stderr, trees))
    assert all(fix[:9] in report for report in reports)
    assert all(undone(tree.changes("scan", "HEAD")[0]) == [fix] for tree in trees)
    assert list(tmp_path.rglob("history-*.sqlite")) == [index_file(repo)]


def test_rebase_then_collection_of_the_old_commits(repo):
    base = repo.commit({"cart.py": UNGUARDED})
    repo.git("checkout", "-qb", "topic")
    old_fix = repo.commit({"cart.py": GUARDED}, FIX_SUBJECT)
    repo.ccbert("learn", "--index-only", check=True)
    repo.git("checkout", "-q", "main")
    repo.commit({"b.py": numbered()})
    repo.git("rebase", "main", "topic")
    repo.git("reflog", "expire", "--expire=now", "--all")
    repo.git("gc", "-q", "--prune=now")
    repo.stage({"cart.py": UNGUARDED})
    assert undone(repo.staged()) == [repo.git("rev-parse", "HEAD")] != [old_fix]
    repo.git("reset", "-q", "--hard", base)
    repo.commit({"cart.py": GUARDED}, "Handle an empty cart")
    repo.stage({"cart.py": UNGUARDED})
    assert undone(repo.staged()) == []


def test_killed_and_resumed_is_the_same_as_never_killed(tmp_path):
    repo, _ = long_history(tmp_path / "repo", 4000)
    # Several processes read a history this long, and none may import the repository's modules.
    repo.write({"multiprocessing.py": "raise SystemExit(1)\n", "pickle.py": "raise SystemExit(1)\n"})
    with subprocess.Popen(["ccbert-hook", "learn", "--index-only"], cwd=repo.path, stdout=subprocess.PIPE) as learning:
        wait_until(lambda: indexed_commits(repo) > 0)
        learning.kill()
        assert learning.communicate(timeout=30)[0] == b""  # so its workers, which hold the pipe, have gone too
    assert indexed_commits(repo) < 4002
    repo.ccbert("learn", "--index-only", check=True)
    resumed = contents(repo)
    shutil.rmtree(index_file(repo).parent)
    repo.stage({"cart.py": UNGUARDED})
    repo.staged()
    wait_for_indexer(repo)
    assert contents(repo) == resumed


def run_sql(statement):
    def damage(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(statement)

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: [file.write_bytes(b"garbage" * 999) for file in path.parent.iterdir()],
        lambda path: path.write_bytes(b""),
        lambda path: path.write_bytes(path.read_bytes()[:9000]),
        lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size, b"\xff")),
        run_sql("PRAGMA user_version = 99; DELETE FROM edits"),
        run_sql("DROP TABLE edit_keys"),
        run_sql("UPDATE versions SET origins = x'00'"),
        run_sql("UPDATE commits SET ancestry = x'00'"),
        run_sql("UPDATE edits SET hunk = '['"),
    ],
    ids=["garbage", "empty", "cut short", "overwritten", "other format", "no table", "origins", "ancestry", "hunk"],
)
def test_damaged_index_is_rebuilt(repo, damage):
    fix = with_a_fix(repo)
    repo.stage({"cart.py": UNGUARDED})
    repo.staged()
    damage(index_file(repo))
    assert undone(repo.staged()) == [fix]
    repo.commit()
    damage(index_file(repo))
    assert undone(repo.changes("scan", "HEAD")[0]) == [fix]


@pytest.mark.parametrize("function", ["findings.undoes_fix.undone_fixes", "history.lookup.facts_of"])
def test_slip_in_our_own_code_is_not_taken_for_damage(repo, function):
    with_a_fix(repo)
    repo.ccbert("learn", "--index-only", check=True)
    run_sql("CREATE TABLE mark (x)")(index_file(repo))
    repo.stage({"cart.py": UNGUARDED})
    module, _, name = f"ccbert_hook.{function}".rpartition(".")
    slip = f"import {module} as module; module.{name} = lambda *_: {{}}['slip']; import ccbert_hook.__main__"
    done = repo.run("python", "-c", slip, "check", env={"CCBERT_DEBUG": "1"})
    assert (done.returncode, "Traceback" in done.stderr, "KeyError: 'slip'" in done.stderr) == (2, True, True)
    assert "CREATE TABLE mark (x);" in contents(repo)


@pytest.mark.parametrize("way", ["replace", "file"])
def test_index_follows_a_graft_and_its_removal(repo, way):
    fix = with_a_fix(repo)
    later = repo.commit({"b.py": "x = 1\n"})
    repo.stage({"cart.py": UNGUARDED})
    assert undone(repo.staged()) == [fix]
    repo.git("replace", "--graft", later) if way == "replace" else repo.write({".git/info/grafts": later + "\n"})
    assert undone(repo.staged()) == []
    repo.git("replace", "-d", later) if way == "replace" else (repo.path / ".git/info/grafts").unlink()
    assert undone(repo.staged()) == [fix]


def test_unused_files_are_removed_and_what_users_stored_is_not(repo):
    with_a_fix(repo)
    repo.ccbert("learn", check=True)
    state = index_file(repo).parent
    unused = ["history-1.sqlite", "history-1.sqlite-wal", "history-1.lock", "history-4-0123abcd.failed"]
    Folder(state).write(dict.fromkeys([*unused, "history-2.sqlite", "history-2.lock", "dismissed"], ""))
    for path in state.iterdir():
        os.utime(path, (0, 0))
    (state / "history-2.sqlite").touch()  # another release still writes it
    before = {path.name for path in state.iterdir()}
    repo.commit({"b.py": "x = 1\n"})
    repo.stage({"b.py": "x = 2\n"})
    repo.staged()
    assert {path.name for path in state.iterdir()} == before - set(unused)


def test_clone_as_deep_as_its_history_is_not_shallow(repo, tmp_path):
    with_a_fix(repo)
    repo.git("clone", "-q", "--depth=2", repo.path.as_uri(), tmp_path / "whole")
    whole = Folder(tmp_path / "whole")
    assert whole.git("rev-parse", "--is-shallow-repository") == "true"
    assert whole.changes("scan", "HEAD~9..HEAD") == repo.changes("scan", "HEAD~9..HEAD")


def test_place_that_cannot_be_written(repo):
    with_a_fix(repo)
    (repo.path / ".git/ccbert").touch()
    repo.stage({"cart.py": UNGUARDED})
    for command in (["check"], ["scan", "HEAD"]):
        (change,) = repo.changes(*command)
        assert (change["history"], change["risk"] > 0) == (False, True)
        assert "istory not used (its index is unusable" in repo.ccbert(*command).stdout
    refused = repo.ccbert("learn")
    assert (refused.returncode, refused.stderr.count("\n")) == (2, 1)


def test_failure_in_the_background_reaches_the_next_report(tmp_path):
    repo, _ = long_history(tmp_path / "repo", 30)
    repo.commit({"b.py": "x = 1\n"}, "a" * 60 + "!")
    repo.stage({"a.py": "x = 1\n", ".ccbert.toml": "fix_pattern = '^(a|aa)+(a|aa)+$'\n"})
    wait_until(lambda: "fix_pattern takes too long" in repo.staged()["history_caveat"])


def test_shallow_clone_uses_what_it_has_and_then_the_rest(repo, tmp_path):
    old_fix = with_a_fix(repo)
    repo.commit({"b.py": UNGUARDED})
    new_fix = repo.commit({"b.py": GUARDED}, FIX_SUBJECT)
    repo.git("clone", "-q", "--depth=3", repo.path.as_uri(), tmp_path / "shallow")
    shallow = Folder(tmp_path / "shallow")
    shallow.stage({"cart.py": UNGUARDED, "b.py": UNGUARDED})
    assert (undone(staged := shallow.staged()), staged["history_caveat"]) == ([new_fix], "shallow clone")
    assert "git fetch --unshallow" in shallow.ccbert("learn", check=True).stdout
    shallow.git("fetch", "-q", "--unshallow")
    assert (undone(staged := shallow.staged()), staged["history_caveat"]) == ([new_fix, old_fix], None)


@pytest.mark.parametrize("kind", ["blob:none", "tree:0"])
def test_partial_clone_uses_what_it_has_and_fetches_nothing(tmp_path, kind):
    repo, old_fix = long_history(tmp_path / "repo", 60)
    repo.git("config", "uploadpack.allowFilter", "true")
    may_fetch = {"GIT_NO_LAZY_FETCH": "0"}
    repo.git("clone", "-q", f"--filter={kind}", repo.path.as_uri(), tmp_path / "partial", env=may_fetch)
    partial = Folder(tmp_path / "partial")
    partial.commit({"b.py": "one = 1\n" + UNGUARDED})
    new_fix = partial.commit({"b.py": "one = 1\n" + GUARDED}, FIX_SUBJECT)
    packs = set((partial.path / ".git/objects/pack").iterdir())
    assert "partial clone" in partial.ccbert("learn", "--index-only", check=True).stdout
    partial.stage({"b.py": "one = 1\n" + UNGUARDED, "cart.py": UNGUARDED + "more = 1\n"})
    assert (undone(staged := partial.staged()), staged["history_caveat"]) == ([new_fix], "partial clone")
    assert set((partial.path / ".git/objects/pack").iterdir()) == packs

    partial.git("log", "-p", env=may_fetch)
    partial.ccbert("learn", "--index-only", check=True)
    assert (undone(staged := partial.staged()), staged["history_caveat"]) == ([new_fix, old_fix], None)


def test_sha256_and_a_name_that_is_not_utf8(tmp_path):
    repo = new_repository(tmp_path / "repo", "--object-format=sha256")
    name = os.fsdecode(b"caf\xe9.py")
    repo.commit({name: UNGUARDED})
    fix = repo.commit({name: GUARDED}, FIX_SUBJECT)
    repo.stage({name: UNGUARDED})
    assert undone(repo.staged()) == [fix]
