"""Ranges, exit codes and errors."""

import shutil
import sys

import pytest
from conftest import Folder, long_source, numbered, scored_paths, scores

from ccbert_hook.model.bundle import SHIPPED


def ids(changes):
    return [change["id"] for change in changes]


def assert_one_sentence(done, remedy, code=2):
    assert (done.returncode, done.stdout) == (code, "")
    assert done.stderr.count("\n") == 1
    assert remedy in done.stderr


def test_ranges(repo):
    root = repo.commit({"a.py": numbered()})
    repo.git("checkout", "-qb", "side")
    side = repo.commit({"side.py": "x = 1\n"})
    repo.git("checkout", "-q", "main")
    prose = repo.commit({"README.md": "Hello\n"})
    tip = repo.commit({"b.py": "y = 2\n"}, "Add b")
    changes = repo.changes("scan", "HEAD~2..HEAD")
    assert [(one["id"], one["subject"], one["level"]) for one in changes] == [
        (tip, "Add b", "low"),
        (prose, "Change", "unscored"),
    ]
    assert changes[1]["risk"] is None
    assert repo.changes("scan", "HEAD") == changes[:1]
    assert ids(repo.changes("scan", "side..")) == [tip, prose]
    assert set(ids(repo.changes("scan", "side...main"))) == {tip, prose, side}
    assert ids(repo.changes("scan", "HEAD~10..HEAD")) == [tip, prose, root]
    assert repo.changes("scan", "HEAD..HEAD") == []
    assert repo.changes("check", env={"PRE_COMMIT_FROM_REF": "side", "PRE_COMMIT_TO_REF": "main"}) == changes


def test_squash_scores_the_range_as_one_change(repo):
    repo.commit({"a.py": numbered()})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"b.py": "y = 2\n"})
    repo.commit({"c.py": "z = 3\n"})
    repo.git("checkout", "-q", "main")
    repo.commit({"a.py": numbered(5)})
    (squashed,) = repo.changes("scan", "main..topic", "--squash")
    assert scored_paths(squashed) == ["b.py", "c.py"]
    repo.git("merge", "--squash", "topic")
    assert scores(repo.staged()) == scores(squashed)


def test_bare_repository(repo, tmp_path):
    repo.commit({"a.py": numbered(), "b.py": numbered(), ".gitattributes": "b.py linguist-generated\n"})
    repo.git("clone", "-q", "--bare", ".", tmp_path / "bare")
    bare = Folder(tmp_path / "bare")
    assert bare.changes("scan", "HEAD") == repo.changes("scan", "HEAD")
    assert_one_sentence(bare.ccbert("check"), "ccbert-hook scan")


def test_fail_on(repo):
    repo.stage({"a.py": "x = 1\n"})
    assert repo.ccbert("check", "--fail-on", "elevated").returncode == 0
    repo.stage(long_source())
    assert repo.ccbert("check").returncode == 0
    assert repo.ccbert("check", "--fail-on", "elevated", "--format", "json").returncode == 1
    repo.commit()
    assert repo.ccbert("scan", "HEAD", "--fail-on", "high").returncode == 1


@pytest.mark.parametrize("command", [["check"], ["scan", "HEAD"], ["install"]])
def test_outside_a_repository(tmp_path, command):
    assert_one_sentence(Folder(tmp_path).ccbert(*command), "run the command inside one")


@pytest.mark.parametrize("revisions", ["nope", "nope..HEAD", "HEAD...nope", "^HEAD", "--output=x", "HEAD:a.py"])
def test_unknown_revision(repo, revisions):
    repo.commit({"a.py": "x = 1\n"})
    assert_one_sentence(repo.ccbert("scan", "--", revisions), "unknown revision")


def test_shallow_checkout_gets_the_remedy(repo, tmp_path):
    repo.commit({"a.py": numbered()})
    repo.git("checkout", "-qb", "topic")
    repo.commit({"b.py": numbered()})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", repo.path.as_uri(), tmp_path / "ci")
    checkout = Folder(tmp_path / "ci")
    for arguments in (["HEAD~10..HEAD"], ["origin/main..HEAD", "--squash"], ["origin/main..HEAD", "--fail-on=high"]):
        done = checkout.ccbert("scan", *arguments)
        assert (done.returncode, "git fetch --unshallow" in done.stderr) == (2, True)


def test_range_from_the_environment_cannot_be_an_option(repo):
    repo.commit({"a.py": numbered()})
    done = repo.ccbert("check", env={"PRE_COMMIT_FROM_REF": "--output=written", "PRE_COMMIT_TO_REF": "HEAD"})
    assert_one_sentence(done, "unknown revision")
    assert not list(repo.path.glob("written*"))


def test_version_and_completion(repo):
    assert repo.ccbert("--version", check=True).stdout.startswith("ccbert-hook, version ")
    script = 'eval "$(_CCBERT_HOOK_COMPLETE=bash_source ccbert-hook)"; COMP_WORDS=(ccbert-hook scan --format s)'
    completed = repo.run("bash", "-c", f"{script}; COMP_CWORD=3; _ccbert_hook_completion ccbert-hook; echo $COMPREPLY")
    assert completed.stdout == "sarif\n"


def test_patch_that_is_not_there(tmp_path):
    assert_one_sentence(Folder(tmp_path).ccbert("patch", "absent.diff"), "absent.diff: No such file")


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("weights.safetensors", lambda content: content[: len(content) // 2]),
        ("weights.safetensors", lambda content: content[:-9] + bytes([content[-9] ^ 64]) + content[-8:]),
        ("vocabulary.json", lambda content: b"{}"),
        ("config.json", lambda content: content[:40]),
        ("config.json", lambda content: content.replace(b'"layers": 4', b'"layers": 5')),
        ("config.json", lambda content: content.replace(b'"layers": 4', b'"layers": 3')),
        ("config.json", None),
    ],
)
def test_damaged_bundle(repo, tmp_path, name, damage):
    file = shutil.copytree(SHIPPED, tmp_path / "model") / name
    file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    repo.stage({"a.py": "x = 1\n"})
    assert_one_sentence(repo.ccbert("check", "--model", file.parent), "point --model at a whole bundle")


@pytest.mark.parametrize("fault", [["--model", "absent"], ["--no-such-option"]])
def test_under_hook_a_failure_blocks_only_a_gate(repo, fault):
    repo.stage({"a.py": "x = 1\n"})
    assert_one_sentence(repo.ccbert("check", "--hook", *fault), fault[-1], code=0)
    assert_one_sentence(repo.ccbert("check", "--hook", "--fail-on=high", *fault), fault[-1], code=2)


def test_under_hook_a_crash_is_one_line(repo):
    repo.stage({"a.py": "x = 1\n", "../broken/numpy.py": "raise ImportError('broken')\n"})
    done = repo.ccbert("check", "--hook", env={"PYTHONPATH": str(repo.path.parent / "broken")})
    assert_one_sentence(done, "internal error", code=0)


@pytest.mark.parametrize(
    ("files", "unwanted"),
    [({"README.md": "Hello\n"}, {"numpy", "pygit2", "rich", "torch"}), (long_source(), {"torch", "model_training"})],
)
def test_imports_only_what_it_needs(repo, files, unwanted):
    repo.stage(files)
    log = repo.run(sys.executable, "-X", "importtime", "-m", "ccbert_hook", "check", "--device=cpu", check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not unwanted & imported
