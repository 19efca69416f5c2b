"""The plain pre-push hook, fired by a real `git push`."""

import pytest
from conftest import Folder, long_source, numbered
from histories import UNGUARDED, long_history, with_a_fix


def with_remote(repo, *install_options):
    repo.git("init", "-q", "--bare", "-b", "main", repo.path.parent / "remote")
    repo.git("remote", "add", "origin", repo.path.parent / "remote")
    repo.ccbert("install", "-t", "pre-push", *install_options, check=True)
    return repo


def push(repo, *args, code=0, **options):
    done = repo.run("git", "push", "-q", "origin", *args, **options)
    assert done.returncode == code, done.stderr
    return done.stdout + done.stderr


def test_first_push_new_branch_tag_and_deletion(repo):
    fix = with_a_fix(with_remote(repo))
    assert push(repo, "main") == "ccbert: 2 commits: 2 low\n"
    repo.git("checkout", "-qb", "topic")
    repo.commit({"cart.py": UNGUARDED})
    repo.git("checkout", "-qb", "other", "main")
    repo.commit({"b.py": "x = 1\n"})
    both = push(repo, "topic", "other")
    assert fix[:9] in both
    assert "2 commits: 1 elevated, 1 low" in both
    repo.git("tag", "-am", "Release", "v1")
    repo.git("tag", "blob", "HEAD:b.py")
    for refs in (["--tags"], [":topic"]):
        assert "nothing to score" in push(repo, *refs)


def test_other_peoples_commits_are_left_out(repo, tmp_path):
    with_remote(repo).commit({"a.py": numbered(3)})
    push(repo, "main", "main:topic")
    repo.git("clone", "-q", tmp_path / "remote", tmp_path / "theirs")
    theirs = Folder(tmp_path / "theirs")
    theirs.commit(long_source())
    push(theirs, "main")
    repo.git("checkout", "-q", "topic")
    repo.commit({"b.py": "x = 1\n"})
    repo.git("pull", "--no-rebase", "origin", "main")
    assert push(repo, "topic") == "ccbert: 2 commits: 1 low, 1 unscored\n"

    theirs.commit({"never_fetched.py": "x = 1\n"})
    push(theirs, "--force", "main:topic")
    repo.commit({"b.py": "x = 2\n"})
    assert push(repo, "--force", "topic") == "ccbert: 1 commit: 1 low\n"


@pytest.mark.parametrize("shebang", ["#!/bin/sh", "#!/bin/bash"])
def test_gate_and_an_earlier_hook_that_reads_the_refs(repo, shebang):
    hook = repo.path / ".git/hooks/pre-push"
    hook.write_text(script := f'{shebang}\nread ref rest\necho "theirs saw $1 $ref"\n')
    hook.chmod(0o755)
    with_remote(repo, "--fail-on=high").commit(long_source())
    assert push(repo, "main", code=1).startswith("theirs saw origin refs/heads/main\n")
    assert repo.git("ls-remote", "origin") == ""
    push(repo, "main", env={"SKIP": "ccbert"})
    repo.ccbert("uninstall", check=True)
    assert hook.read_text() == script


def test_long_first_push_is_cut_short_unless_there_is_a_gate(tmp_path):
    repo, _ = long_history(tmp_path / "repo", 110)
    assert "the newest 100 of 112 commits" in push(with_remote(repo), "main")
    refs = f"refs/heads/main {repo.git('rev-parse', 'HEAD')} refs/heads/main {'0' * 40}\n"
    repo.git("remote", "remove", "origin")
    assert "ccbert: 112 commits" in repo.ccbert("check", "--push", "--fail-on=high", stdin=refs).stdout
