"""The project as users get it: a built wheel, and a git URL under the real pre-commit framework."""

import json
import shutil
import sys

import pytest
from conftest import PROJECT, Folder, long_source, new_repository
from histories import UNGUARDED, with_a_fix

SHIPPED_FILES = ("ccbert_hook", "model_training", "hooks", "pyproject.toml", "README.md", "LICENSE")


@pytest.fixture
def published(tmp_path):
    """A repository of the working tree as it stands, committed or not."""
    project = new_repository(tmp_path / "published")
    for name in (*SHIPPED_FILES, ".pre-commit-hooks.yaml", ".gitignore", ".gitattributes"):
        (shutil.copytree if (PROJECT / name).is_dir() else shutil.copy)(PROJECT / name, project.path / name)
    project.commit()
    return project


def test_wheel_works_alone_without_torch(published, repo, tmp_path):
    published.run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", check=True)
    shutil.rmtree(published.path)
    outside = Folder(tmp_path)
    outside.run(sys.executable, "-m", "venv", "env", check=True)
    scripts = tmp_path / "env/bin"
    outside.run(scripts / "pip", "install", "--no-compile", *(tmp_path / "dist").glob("*.whl"), check=True)
    assert outside.run(scripts / "python", "-c", "import torch").returncode

    repo.run(scripts / "ccbert-hook", "install", check=True)
    repo.stage(long_source())
    assert repo.run("git", "commit", "-m", "Start", check=True).stderr.startswith("ccbert: high risk")
    from_wheel = repo.run(scripts / "ccbert-hook", "scan", "HEAD", "--format", "json", check=True).stdout
    assert json.loads(from_wheel)["changes"][0]["risk"] == pytest.approx(repo.changes("scan", "HEAD")[0]["risk"])
    repo.run(scripts / "ccbert-hook", "backtest", "--html", tmp_path / "page.html", check=True)
    for command, remedy in (
        (("ccbert-hook", "check", "--device", "cuda"), "`gpu` extra"),
        (("ccbert-train", "evaluate"), "[train]"),
    ):
        refused = repo.run(scripts / command[0], *command[1:])
        assert refused.returncode == 2
        assert remedy in refused.stderr


def test_pre_commit_framework(published, repo, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "cache"))
    published.run("pre-commit", "validate-manifest", ".pre-commit-hooks.yaml", check=True)
    hooks = [{"id": "ccbert"}, {"id": "ccbert-learn"}, {"id": "ccbert-push"}]
    entry = {"repo": published.path.as_uri(), "rev": published.git("rev-parse", "HEAD"), "hooks": hooks}
    start = repo.commit({".pre-commit-config.yaml": json.dumps({"repos": [entry]}), "a.py": "x = 1\n"})
    repo.run("pre-commit", "install", check=True)

    repo.write({"a.py": "x = 2\n"})
    quiet = repo.run("git", "commit", "-am", "Edit", check=True).stderr
    assert "Passed" in quiet
    assert quiet.count("ccbert: low risk") == 1
    repo.stage(long_source())
    warned = repo.run("git", "commit", "-m", "Grow", check=True).stderr
    assert "Passed" in warned
    assert "Check:" in warned
    assert "ccbert-hook dismiss" not in warned  # these users have no such command

    ranged = repo.run("pre-commit", "run", "--from-ref", start, "--to-ref", "HEAD", check=True).stdout
    assert "2 commits: 1 high, 1 low" in ranged
    assert "nothing to score" in repo.run("pre-commit", "run", "--all-files", check=True).stdout

    fix = with_a_fix(repo)
    repo.write({"cart.py": UNGUARDED})
    assert fix[:9] in repo.run("git", "commit", "-am", "Simplify", check=True).stderr
    assert "1 bug fix" in repo.run("pre-commit", "run", "ccbert-learn", "--hook-stage=manual", check=True).stdout

    repo.run("pre-commit", "install", "-t", "pre-push", check=True)
    repo.git("init", "-q", "--bare", tmp_path / "remote")
    repo.git("remote", "add", "origin", tmp_path / "remote")
    assert "ccbert: 6 commits" in repo.run("git", "push", "origin", "main", check=True).stdout  # it names no range
    repo.git("checkout", "-qb", "topic")
    repo.commit({"a.py": "x = 3\n"})
    assert "ccbert: 1 commit" in repo.run("git", "push", "origin", "topic", check=True).stdout
    repo.git("push", "origin", ":topic")
