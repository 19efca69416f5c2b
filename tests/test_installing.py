"""The plain hook, fired by a real `git commit`."""

import re

import pytest
from conftest import long_source, numbered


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


def test_hook_that_dispatches_on_its_name(repo):
    add_hook(repo, '#!/usr/bin/env sh\necho "ran as $(basename "$0")"\n')
    repo.ccbert("install", check=True)
    assert "ran as pre-commit\n" in try_commit(repo).stderr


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


def test_repository_modules_are_never_imported(repo):
    repo.ccbert("install", check=True)
    done = try_commit(repo, {"click.py": "raise SystemExit('imported')\n"})
    assert done.stderr.startswith("ccbert: low risk")
