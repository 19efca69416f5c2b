"""What the hook sees, in each way of committing and each layout of repository. Every test runs `git commit`."""

import json
import sys

import pytest
from conftest import Folder, long_source, new_repository, numbered, scored_paths, scores, skip_reasons

EDITED = numbered(edits={10: "value_10 = compute(10) or fallback()"})


def watch(repo):
    """Installs a hook that reports in JSON, and returns a function that runs git and gives that report."""
    hook = repo.path / repo.git("rev-parse", "--git-path", "hooks") / "pre-commit"
    report = repo.path.parent / "report.json"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\nexec ccbert-hook check --format json > '{report}'\n")
    hook.chmod(0o755)

    def run_git(*args, where=repo, **options):
        report.unlink(missing_ok=True)
        where.git(*args, **options)
        (change,) = json.loads(report.read_text())["changes"]
        return change

    return run_git


@pytest.fixture
def started(repo):
    repo.commit({"a.py": numbered(), "b.py": numbered(), "lib/c.py": numbered()})
    return repo


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ([], ["a.py"]),
        (["-a"], ["a.py", "b.py"]),
        (["b.py"], ["b.py"]),
        (["--include", "b.py"], ["a.py", "b.py"]),
        (["-p"], ["a.py", "b.py"]),
    ],
)
def test_scores_what_the_commit_will_hold(started, arguments, expected):
    started.stage({"a.py": EDITED})
    started.write({"b.py": EDITED})
    seen = watch(started)("commit", "-m", "Edit", *arguments, stdin="y\n")
    assert scored_paths(seen) == expected
    assert scores(seen) == scores(started.changes("scan", "HEAD")[0])


def test_first_commit(repo):
    repo.stage({"a.py": numbered(5)})
    seen = watch(repo)("commit", "-m", "Start")
    assert [(hunk["start"], hunk["lines"]) for hunk in seen["hunks"]] == [(1, 5)]
    assert scores(seen) == scores(repo.changes("scan", "HEAD")[0])


def test_amend_scores_what_is_new_since_head(started):
    git = watch(started)
    assert git("commit", "--amend", "-m", "Reword")["level"] == "unscored"
    started.stage({"b.py": EDITED})
    assert scored_paths(git("commit", "--amend", "--no-edit")) == ["b.py"]


def test_intent_to_add_is_not_a_change(started):
    started.stage({"a.py": EDITED})
    started.write({"later.py": numbered()})
    started.git("add", "-N", "later.py")
    seen = watch(started)("commit", "-m", "Edit")
    assert (scored_paths(seen), seen["skipped"]) == (["a.py"], [])


def test_from_a_subdirectory(started):
    started.stage({"a.py": EDITED, "b.py": EDITED, ".gitattributes": "/b.py linguist-generated\n"})
    below = Folder(started.path / "lib")
    by_hand = below.staged()
    assert scored_paths(by_hand) == ["a.py"]
    assert below.staged(env={"GIT_DIR": "../.git", "GIT_WORK_TREE": ".."}) == by_hand
    assert watch(started)("commit", "-m", "Edit", where=below) == by_hand
    assert scores(below.changes("scan", "HEAD")[0]) == scores(by_hand)


def test_linked_worktree(started, tmp_path):
    started.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Folder(tmp_path / "linked")
    linked.write({"b.py": EDITED})
    assert scored_paths(watch(started)("commit", "-am", "Edit", where=linked)) == ["b.py"]


def test_git_directory_kept_elsewhere(started, tmp_path):
    git = watch(started)
    (started.path / ".git").rename(tmp_path / "store")
    started.write({"a.py": EDITED})
    located = {"GIT_DIR": str(tmp_path / "store"), "GIT_WORK_TREE": str(started.path)}
    assert scored_paths(git("commit", "-am", "Edit", env=located)) == ["a.py"]


def test_submodule_and_its_pointer(started, tmp_path):
    library = new_repository(tmp_path / "library")
    library.commit({"x.py": numbered()})
    started.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library.path, "library")
    started.commit()
    inside = Folder(started.path / "library")
    inside.write({"x.py": EDITED})
    assert scored_paths(watch(inside)("commit", "-am", "Edit")) == ["x.py"]
    assert skip_reasons(watch(started)("commit", "-am", "Bump")) == {"library": "submodule"}


@pytest.mark.parametrize(
    "set_up",
    [
        ["update-index", "--split-index"],
        ["update-index", "--index-version", "4"],
        ["config", "feature.manyFiles", "true"],
        ["sparse-checkout", "set", "--sparse-index", "nothing"],
        ["sparse-checkout", "set", "--no-sparse-index", "nothing"],
        ["config", "core.hooksPath", ".git/elsewhere"],
        ["config", "diff.external", "false"],
        ["config", "diff.noprefix", "true"],
        ["config", "diff.context", "9"],
        ["config", "color.ui", "always"],
        ["config", "log.showSignature", "true"],
    ],
    ids=" ".join,
)
def test_index_layouts_and_settings(started, set_up):
    started.git(*set_up)
    started.write({"a.py": EDITED})
    seen = watch(started)("commit", "-am", "Edit")
    assert [(hunk["path"], hunk["start"], hunk["lines"]) for hunk in seen["hunks"]] == [("a.py", 7, 7)]
    assert scores(started.changes("scan", "HEAD")[0]) == scores(seen)


@pytest.mark.parametrize("option", ["--object-format=sha256", "--ref-format=reftable"])
def test_repository_formats(tmp_path, option):
    repo = Folder(tmp_path / "repo")
    if repo.run("git", "init", option).returncode:
        pytest.skip(f"this git has no {option}")
    git = watch(repo)
    repo.stage({"a.py": numbered()})
    assert scored_paths(git("commit", "-m", "Start")) == ["a.py"]
    repo.write({"a.py": EDITED})
    assert scores(git("commit", "-am", "Edit")) == scores(repo.changes("scan", "HEAD")[0])


@pytest.mark.skipif(sys.platform == "win32", reason="needs git's ownership check")
def test_other_owner(started):
    started.stage({"a.py": EDITED})
    foreign = {"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1"}
    refused = started.ccbert("check", env=foreign)
    assert refused.returncode == 2
    assert "dubious ownership" in refused.stderr
    started.write({"../gitconfig": "[safe]\ndirectory = *\n"})
    allowed = foreign | {"GIT_CONFIG_GLOBAL": str(started.path.parent / "gitconfig")}
    assert scored_paths(started.staged(env=allowed)) == ["a.py"]


@pytest.fixture
def diverged(started):
    started.git("checkout", "-qb", "theirs")
    started.commit({"a.py": numbered(edits={10: "value_10 = theirs()", 25: "value_25 = theirs()"}), "b.py": EDITED})
    started.git("checkout", "-q", "main")
    started.commit({"a.py": numbered(edits={10: "value_10 = ours()"})})
    return started


def test_merge_scores_only_the_resolution(diverged):
    assert diverged.run("git", "merge", "theirs").returncode
    assert skip_reasons(diverged.staged()) == {"a.py": "conflicted", "b.py": "merged"}
    diverged.stage({"a.py": numbered(edits={10: "value_10 = ours() + theirs()", 25: "value_25 = theirs()"})})
    seen = watch(diverged)("commit", "--no-edit")
    assert [(hunk["path"], hunk["line"]) for hunk in seen["hunks"]] == [("a.py", 10)]
    assert scores(seen) == scores(diverged.changes("scan", "HEAD")[0])


def test_merge_that_picks_a_side_has_nothing_to_score(diverged):
    diverged.git("merge", "-Xours", "--no-commit", "theirs")
    assert watch(diverged)("commit", "--no-edit")["level"] == "unscored"
    assert diverged.changes("scan", "HEAD")[0]["level"] == "unscored"


@pytest.mark.parametrize(
    ("begin", "finish"),
    [
        (["cherry-pick", "theirs"], ["cherry-pick", "--continue"]),
        (["checkout", "-q", "theirs"], ["commit", "--no-edit"]),
        (["-c", "merge.conflictStyle=diff3", "merge", "--squash", "theirs"], ["commit", "--no-edit"]),
    ],
    ids=["cherry-pick", "rebase", "squash"],
)
def test_concluding_a_conflict_scores_only_the_resolution(diverged, begin, finish, monkeypatch):
    monkeypatch.setenv("GIT_AUTHOR_EMAIL", "maintainer")
    assert diverged.run("git", *begin).returncode or diverged.run("git", "rebase", "main").returncode
    diverged.stage({"a.py": numbered(edits={10: "value_10 = resolved()", 25: "value_25 = theirs()"})})
    seen = watch(diverged)(*finish)
    assert [(hunk["path"], hunk["line"]) for hunk in seen["hunks"]] == [("a.py", 10)]
    assert skip_reasons(seen) == {"b.py": "merged"}


def test_work_after_a_rebase_is_the_users_again(diverged):
    assert diverged.run("git", "rebase", "theirs").returncode
    diverged.stage({"a.py": numbered(edits={10: "value_10 = resolved()"})})
    replayed = diverged.git("rev-parse", "REBASE_HEAD")
    diverged.git("rebase", "--continue")
    diverged.git("update-ref", "REBASE_HEAD", replayed)  # some gits leave it behind
    diverged.git("checkout", replayed, "--", "a.py")
    assert scored_paths(diverged.staged()) == ["a.py"]


def test_amending_another_persons_commit_scores_only_the_amendment(started):
    started.commit(long_source(), env={"GIT_AUTHOR_EMAIL": "other"})
    started.stage({"a.py": EDITED})
    seen = watch(started)("commit", "--amend", "--no-edit")
    assert (scored_paths(seen), seen["level"]) == (["a.py"], "low")


def test_what_is_staged_counts_and_not_the_working_copy(started):
    started.stage(long_source())
    started.write(dict.fromkeys(long_source(), "x = 1\n"))
    assert watch(started)("commit", "-m", "Grow")["level"] == "high"


def test_shallow_clone(started, tmp_path):
    started.commit({"a.py": EDITED})
    started.git("clone", "-q", "--depth=1", started.path.as_uri(), tmp_path / "shallow")
    shallow = Folder(tmp_path / "shallow")
    (oldest,) = shallow.changes("scan", "HEAD")
    assert (oldest["risk"], set(skip_reasons(oldest).values())) == (None, {"shallow"})
    assert "git fetch --unshallow" in shallow.ccbert("scan", "HEAD~10..HEAD").stderr
    shallow.write({"b.py": EDITED})
    assert scored_paths(watch(shallow)("commit", "-am", "Edit")) == ["b.py"]


def test_partial_clone_never_fetches(repo, tmp_path):
    repo.commit({"a.py": numbered(), "old.py": numbered(40)})
    (repo.path / "old.py").unlink()
    repo.commit({"a.py": EDITED, "new.py": numbered(41)})
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git(
        "clone", "-q", "--filter=blob:none", repo.path.as_uri(), tmp_path / "partial", env={"GIT_NO_LAZY_FETCH": "0"}
    )
    partial = Folder(tmp_path / "partial")
    packs = set((partial.path / ".git/objects/pack").iterdir())
    (committed,) = partial.changes("scan", "HEAD")
    partial.git("reset", "--soft", "HEAD~1")
    for change in (committed, partial.staged()):
        assert skip_reasons(change) == {"a.py": "missing", "old.py": "deleted"}
        assert scored_paths(change) == ["new.py"]
    assert set((partial.path / ".git/objects/pack").iterdir()) == packs


def test_scoring_writes_nothing_but_its_own_folder(started):
    started.git("config", "core.splitIndex", "true")
    started.commit({".gitattributes": "*.dat -diff\n"})
    started.commit({"b.py": EDITED})
    started.stage({"a.py": EDITED})
    started.write({"a.py": numbered(3), "b.py": EDITED})  # stale timestamps tempt git to refresh the index

    def snapshot():
        files = [path for path in started.path.rglob("*") if path.is_file() and path.parent.name != "ccbert"]
        # Any read of a split index renews the timestamp of its shared part.
        return {path: (path.read_bytes(), "sharedindex" in path.name or path.stat().st_mtime_ns) for path in files}

    before = snapshot()
    assert started.staged()["hunks"]
    assert started.changes("scan", "HEAD~2..HEAD")[0]["hunks"]
    assert snapshot() == before
