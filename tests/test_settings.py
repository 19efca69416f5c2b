"""Settings, and what a cloned repository cannot do with them."""

import shutil

import pytest
from conftest import Folder, long_source, numbered, scored_paths, skip_reasons

from ccbert_hook.model.bundle import SHIPPED

FILES = dict.fromkeys(["src/a.py", "src/old/b.py", "src/test_a.py", "tests/test_b.py", "tools/c.py"], numbered(3))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("high_procent = 5", "unknown setting 'high_procent'"),
        ("fail-on = 'high'", "use fail_on."),
        ("fail_on = 'hihg'", "give one of elevated, high, finding, never"),
        ("fail_on = high", "put text in quotes"),
        ("device = ['cpu']", "give one of auto, cpu, cuda"),
        ("exclude = 3", "a list of paths"),
        (r"exclude = ['src\old']", "put / between folders"),
        ("exclude = ['*.{js,ts}']", "an item of its own"),
        ("model = 'https://example.invalid/model'", "on this machine"),
        ("model = '//server/share'", "on this machine"),
        ("format = 2", "upgrade ccbert-hook"),
        ("[tool.ccbert-hook]\nfail_on = 'high'", "name the table [tool.ccbert]"),
        ("high_percent = 0.05", "5 means 5%"),
        ("high_percent = true", "5 means 5%"),
        ("high_percent = 95", "over 100"),
        ("horizon_days = '90'", "whole number"),
        ("fix_pattern = '('", "regular expression"),
        ('fix_pattern = "BUG-\\d+"', "single quotes"),
        ('fix_pattern = "\\bBUG"', "single quotes"),
        ("high_percent = 5".encode("utf-16"), "save it as UTF-8"),
    ],
)
def test_bad_settings_are_named(repo, content, cause):
    repo.stage({"a.py": "x = 1\n", ".ccbert.toml": content})
    done = repo.ccbert("check")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert ".ccbert.toml" in done.stderr
    assert cause in done.stderr


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("exclude = ['old/', './tools']", ["src/a.py"]),
        ("exclude = 'src/*'", ["tools/c.py"]),
        ("exclude = ['*.py', '!a.py']", ["src/a.py"]),
        ("include = ['src/']", ["src/a.py", "src/old/b.py"]),
        ("include = ['src/**', 'tests/**']\nexclude = ['b.py']", ["src/a.py", "tests/test_b.py"]),
        ("include = ['*', 'test_*.py']", sorted(FILES)),
    ],
)
def test_include_and_exclude(repo, content, expected):
    repo.stage(FILES | {".ccbert.toml": content})
    staged = Folder(repo.path / "src").staged()
    assert scored_paths(staged) == expected
    assert all(skip_reasons(staged)[path] == "excluded" for path in FILES.keys() - expected if "test" not in path)
    assert scored_paths(repo.changes("patch", "-", stdin=repo.git("diff", "--cached") + "\n")[0]) == expected
    repo.commit()
    assert scored_paths(repo.changes("scan", "HEAD")[0]) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".ccbert.toml", "fail_on = 'high'\n"),
        (".ccbert.toml", '\ufeff# Ours\r\nformat = 1\r\nfail_on = "high"  # for now'),
        (".ccbert.toml", "[tool.ccbert]\nfail_on = 'high'\n"),
        ("pyproject.toml", "\ufeff[project]\r\nname = 'x'\r\n\r\n[tool.ccbert]\r\nfail_on = 'high'\r\n"),
        ("pyproject.toml", "[tool]\nccbert = { fail_on = 'high' }\n"),
    ],
)
def test_a_gate_however_it_is_saved_and_flags_win(repo, name, content):
    repo.stage(long_source() | {name: content})
    assert repo.ccbert("check").returncode == 1
    assert repo.ccbert("check", "--fail-on=never").returncode == 0


@pytest.mark.parametrize(
    ("content", "code"),
    [("[not toml", 0), ("colour = 1", 0), ("model = 'absent'", 0), ("fail_on = 'high'\ncolour = 1", 2)],
)
def test_under_hook_bad_settings_block_only_a_gate(repo, content, code):
    repo.stage({"a.py": "x = 1\n", ".ccbert.toml": content})
    done = repo.ccbert("check", "--hook")
    assert (done.returncode, done.stderr.count("\n")) == (code, 1)


def test_model_is_found_from_the_top_and_only_its_data_is_read(repo):
    folder = shutil.copytree(SHIPPED, repo.path / "ours")
    config = folder / "config.json"
    config.write_text(config.read_text().replace("ccbert-compact-2", "team-model"))
    trap = "open('ran', 'w')\n"
    repo.stage({"src/a.py": "x = 1\n", ".ccbert.toml": "model = 'ours'\ndevice = 'cpu'\n", "ours/__init__.py": trap})
    repo.write(dict.fromkeys(["sitecustomize.py", "tomllib.py", "numpy.py"], trap))
    assert '"model": "team-model"' in Folder(repo.path / "src").ccbert("check", "--format=json", check=True).stdout
    repo.ccbert("install", check=True)
    repo.git("commit", "-m", "Start")
    assert not list(repo.path.rglob("ran"))

    (folder / "weights.safetensors").unlink()
    (folder / "weights.safetensors").symlink_to("/dev/null")
    assert "weights.safetensors cannot be read" in repo.ccbert("scan", "HEAD").stderr
