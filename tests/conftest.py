import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from hypothesis import settings

PROJECT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=150, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated_environment(monkeypatch, tmp_path_factory):
    for name in list(os.environ):
        if name.startswith(("GIT_", "PRE_COMMIT", "SKIP", "COLUMNS", "FORCE_COLOR", "NO_COLOR")):
            monkeypatch.delenv(name)
    for name, value in git_environment(tmp_path_factory.getbasetemp()).items():
        monkeypatch.setenv(name, value)


@contextmanager
def isolated_git(ceiling):
    """For a fixture that outlives one test, and so runs before `isolated_environment`."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in git_environment(ceiling).items():
            patch.setenv(name, value)
        yield


def git_environment(ceiling):
    identity = {f"GIT_{who}_{what}": "test" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")}
    return identity | {
        "GIT_CONFIG_GLOBAL": os.devnull,
        "GIT_CONFIG_NOSYSTEM": "1",
        "GIT_CEILING_DIRECTORIES": str(ceiling),
        "GIT_EDITOR": "true",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


class Folder:
    """A place to run real programs in, usually a repository."""

    def __init__(self, path):
        self.path = path
        path.mkdir(parents=True, exist_ok=True)

    def run(self, *args, env=None, stdin=None, check=False):
        done = subprocess.run(
            list(map(str, args)),
            cwd=self.path,
            env=os.environ | (env or {}),
            input=stdin or "",
            capture_output=True,
            encoding="utf-8",
            errors="surrogateescape",
        )
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def git(self, *args, **options):
        return self.run("git", *args, check=True, **options).stdout.strip()

    def write(self, files):
        for name, content in files.items():
            path = self.path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def stage(self, files):
        self.write(files)
        self.git("add", "-A")

    def commit(self, files=None, message="Change", **options):
        self.stage(files or {})
        self.git("commit", "-q", "--allow-empty", "-m", message, **options)
        return self.git("rev-parse", "HEAD")

    def ccbert(self, *args, **options):
        return self.run("ccbert-hook", *args, **options)

    def changes(self, *args, **options):
        return json.loads(self.ccbert(*args, "--format", "json", check=True, **options).stdout)["changes"]

    def staged(self, **options):
        (change,) = self.changes("check", **options)
        return change


def new_repository(path, *init_options):
    folder = Folder(path)
    folder.git("init", "-q", "-b", "main", *init_options)
    return folder


@pytest.fixture
def repo(tmp_path):
    return new_repository(tmp_path / "repo")


def numbered(count=30, edits=None):
    """Python source of distinct lines. `edits` replaces lines by their number."""
    return "".join((edits or {}).get(n, f"value_{n} = compute({n})") + "\n" for n in range(1, count + 1))


def scored_paths(change):
    return sorted({hunk["path"] for hunk in change["hunks"]})


def skip_reasons(change):
    return {file["path"]: file["reason"] for file in change["skipped"]}


def scores(change):
    return change["risk"], change["level"], change["hunks"]


def long_source():
    """Real code of the kind that earns a warning when added all at once."""
    return {
        f"app/{name}.py": (PROJECT / "ccbert_hook/git" / f"{name}.py").read_text()
        for name in ("patch_parser", "patches", "listing", "hunks", "files", "repository")
    }
