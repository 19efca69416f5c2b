"""The plain hook, fired by a real `git commit`."""

import re
import shutil

import pytest
from conftest import Folder, long_source, numbered


def try_commit(repo, files=None, **options):
    repo.stage(files or {"a.py": "x = 1\n"})
    return repo.run("git", "commit", "-m", "Change", **options)


def add_hook(repo, script, name=".git/hooks/pre-commit"):
    repo.write({name: script})
    (repo.path / name).chmod(0o755)
    return repo.path / name


def test_commit_shows_the_report_and_goes_through(repo):
    repo.ccbert("install", check=True)
    quiet = try_commit(repo, env={"PATH": "/usr/local/bin:/usr/bin:/bin"})  # as from a GUI client
    assert quiet.returncode == 0
    assert re.fullmatch(r"ccbert: low risk \(<?\d+%\), 1 hunk scored\n", quiet.stderr)
    warned = try_commit(repo, long_source())
    assert warned.returncode == 0
    assert warned.stderr.startswith("ccbert: high risk")
    repo.ccbert("uninstall", check=True)
    assert try_commit(repo, {"b.py": numbered()}).stderr == ""


def test_gate_blocks_only_at_its_level(repo):
    repo.ccbert("install", "--fail-on", "high", check=True)
    assert try_commit(repo).returncode == 0
    blocked = try_commit(repo, long_source())
    assert blocked.returncode == 1
    assert "--no-verify" in blocked.stderr
    assert repo.git("rev-list", "--count", "HEAD") == "1"


@pytest.mark.parametrize("shebang", ["#!/bin/sh", "#!/usr/bin/env bash"])
def test_existing_hook_keeps_working_and_is_restored(repo, shebang):
    script = f'{shebang}\necho "theirs ran"\ntest ! -e stop\n'
    hook = add_hook(repo, script)
    for _ in range(2):
        repo.ccbert("install", check=True)
    assert try_commit(repo).stderr.startswith("theirs ran\nccbert: ")
    assert try_commit(repo, {"stop": ""}).returncode == 1
    for _ in range(2):
        repo.ccbert("uninstall", check=True)
        assert hook.read_text() == script


@pytest.mark.parametrize("shebang", ["#!/usr/bin/env sh", "#!/bin/bash", "a link"])
def test_hook_that_goes_by_its_own_path(repo, shebang):
    script = '\nhere=$(dirname "$0")\necho "ran as $(basename "$0") $(cat "$here/beside" "$here/../../above")"\n'
    repo.write({".git/hooks/beside": "1", "above": "2"})
    if shebang == "a link":
        add_hook(repo, "#!/bin/sh" + script, "dispatch")
        (repo.path / ".git/hooks/pre-commit").symlink_to("../../dispatch")
    else:
        add_hook(repo, shebang + script)
    before = sorted((repo.path / ".git").glob("*")), sorted((repo.path / ".git/hooks").glob("*"))
    repo.ccbert("install", check=True)
    repo.ccbert("uninstall", check=True)
    assert (sorted((repo.path / ".git").glob("*")), sorted((repo.path / ".git/hooks").glob("*"))) == before
    repo.ccbert("install", check=True)
    assert "ran as pre-commit 12\nccbert: " in try_commit(repo).stderr


def test_path_with_nothing_but_git(repo, tmp_path):
    add_hook(repo, "#!/bin/sh\necho theirs ran\n")
    repo.ccbert("install", check=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    done = try_commit(repo, long_source(), env={"PATH": str(tmp_path / "bin")})
    assert done.stderr.startswith("theirs ran\nccbert: high risk")
    assert done.stderr.endswith(".ccbert-dismissed and stage that.\n")  # advice that needs no program


def test_installing_from_a_worktree_serves_them_all(repo, tmp_path):
    repo.commit()
    repo.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Folder(tmp_path / "linked")
    linked.ccbert("install", check=True)
    assert all("ccbert: " in try_commit(tree).stderr for tree in (repo, linked))


def test_gate_in_the_settings_and_skipping_once(repo):
    repo.ccbert("install", check=True)
    risky = long_source() | {".ccbert.toml": "fail_on = 'high'\n"}
    assert try_commit(repo, risky).returncode == 1
    assert try_commit(repo, risky, env={"SKIP": "ccbert-learn"}).returncode == 1
    skipped = try_commit(repo, risky, env={"SKIP": "flake8,ccbert"})
    assert (skipped.returncode, skipped.stderr) == (0, "ccbert: skipped, as SKIP asks\n")


def test_beside_a_manager_that_writes_its_hooks_again(repo):
    repo.git("config", "core.hooksPath", ".husky/_")
    repo.write({".husky/_/h": "", ".husky/_/husky.sh": ""})
    for _ in range(2):
        add_hook(repo, "#!/usr/bin/env sh\necho husky ran\n", ".husky/_/pre-commit")
        assert "to .husky/pre-commit" in repo.ccbert("install", check=True).stdout
    assert try_commit(repo).stderr.startswith("husky ran\nccbert: ")


def test_doctor(repo, tmp_path):
    assert "not a git repository" in Folder(tmp_path).ccbert("doctor", check=True).stdout
    repo.commit({"a.py": numbered(), ".ccbert.toml": "high_percent = 2\n"})
    before = repo.ccbert("doctor", check=True).stdout
    assert re.search(r"pre-commit +not installed.*high_percent = 2.*history +not indexed", before, re.DOTALL)
    assert not (repo.path / ".git/ccbert").exists()
    repo.ccbert("install", "--fail-on=high", check=True)
    repo.ccbert("learn", check=True)
    assert re.search(r"with --fail-on high.*1 commit indexed", repo.ccbert("doctor", check=True).stdout, re.DOTALL)

    (repo.path / ".git/hooks/pre-commit").chmod(0o644)
    repo.write({".ccbert.toml": "colour = 1\n", ".pre-commit-config.yaml": "      - id: ccbert-push\n"})
    done = repo.ccbert("doctor")
    assert done.returncode == 2
    assert [row.split()[0] for row in done.stdout.splitlines() if "PROBLEM" in row] == [
        "pre-commit",
        "pre-push",
        "settings",
    ]


def test_never_overwrites_a_second_foreign_hook(repo):
    add_hook(repo, "#!/bin/sh\necho first\n")
    repo.ccbert("install", check=True)
    hook = add_hook(repo, "#!/bin/sh\necho second\n")
    assert repo.ccbert("install").returncode == 2
    assert "second" in hook.read_text()
    assert "first" in hook.with_name("pre-commit.before-ccbert").read_text()


def test_beside_the_pre_commit_framework(repo, tmp_path):
    repo.write({".pre-commit-config.yaml": "repos: []\n"})
    home = {"PRE_COMMIT_HOME": str(tmp_path / "cache")}
    repo.run("pre-commit", "install", env=home, check=True)
    repo.ccbert("install", check=True)
    done = try_commit(repo, env=home)
    assert (done.returncode, done.stderr.count("ccbert: ")) == (0, 1)
    repo.ccbert("uninstall", check=True)
    assert "ccbert" not in try_commit(repo, {"b.py": "y = 2\n"}, env=home).stderr


def test_hooks_path(repo, tmp_path):
    repo.git("config", "core.hooksPath", tmp_path / "shared hooks")
    repo.ccbert("install", check=True)
    assert "ccbert: " in try_commit(repo).stderr


def test_commit_goes_through_when_the_environment_is_gone(repo):
    repo.ccbert("install", check=True)
    hook = repo.path / ".git/hooks/pre-commit"
    hook.write_text(re.sub(r"(?m)^python=.*", "python=/gone/python", hook.read_text()))
    done = try_commit(repo)
    assert done.returncode == 0
    assert "environment is gone" in done.stderr


def test_commit_goes_through_when_the_environment_is_broken(repo):
    repo.ccbert("install", check=True)
    repo.write({"../broken/click.py": "raise ImportError\n"})
    assert try_commit(repo, env={"PYTHONPATH": str(repo.path.parent / "broken")}).returncode == 0


def test_repository_modules_are_never_imported(repo):
    repo.ccbert("install", check=True)
    done = try_commit(repo, {"click.py": "raise SystemExit('imported')\n"})
    assert done.stderr.startswith("ccbert: low risk")
