"""Without a gate, nothing stops or stalls a commit. With one, nothing passes unchecked, and ordinary work passes."""

import os
import random
import shutil
import signal
import sqlite3
import subprocess
from contextlib import ExitStack, closing

import pytest
from conftest import Folder, numbered, scored_paths, skip_reasons
from histories import UNGUARDED, index_file, undone, wait_for_indexer, with_a_fix

from ccbert_hook.history import database

GATE = ("check", "--hook", "--fail-on=finding")
# Root would ignore permissions.
UNPRIVILEGED = ("setpriv", "--inh-caps=-all", "--bounding-set=-all") if os.geteuid() == 0 else ()


def net(timeout, retries=3):
    """Only history can tell that a shorter timeout undoes a fix."""
    return (
        f"RETRIES = {retries}\n{numbered(9)}\n\ndef connect(host):\n    return open_socket(host, timeout={timeout})\n"
    )


@pytest.fixture
def fixed(repo):
    repo.start = repo.commit({"src/net.py": net(30)})
    repo.fix = repo.commit({"src/net.py": net(300)}, "Fix a crash on slow hosts")
    return repo


def commit(repo, *before, **options):
    return repo.run(*before, "git", "commit", "-am", "Edit", **options)


def breaking(repo, module, code):
    """An environment in which importing that module runs this code."""
    repo.write({f"../broken/{module}.py": f"import os, signal\n{code}\n"})
    return {"PYTHONPATH": str(repo.path.parent / "broken")}


@pytest.mark.parametrize("trouble", ["locked", "indexer hangs", "read-only", "full disk", "not a folder"])
def test_gate_checks_without_an_index_that_it_cannot_use(fixed, trouble):
    fixed.ccbert("scan", fixed.start, check=True)  # so the fix is not in it
    state, before = index_file(fixed).parent, UNPRIVILEGED
    with ExitStack() as held:
        if trouble == "locked":
            other = held.enter_context(closing(sqlite3.connect(index_file(fixed))))
            other.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE")
        elif trouble == "indexer hangs":
            held.enter_context(database.writers_lock(index_file(fixed), 0))
        elif trouble == "read-only":
            fixed.run("chmod", "-R", "a-w", state, check=True)
        elif trouble == "full disk":
            before = ("sh", "-c", 'ulimit -f 1; exec "$@"', "sh")
        else:
            shutil.rmtree(state)
            state.touch()
        fixed.stage({"src/net.py": net(30)})
        refused = fixed.run(*before, "ccbert-hook", *GATE)
        assert (refused.returncode, fixed.fix[:9] in refused.stdout) == (1, True)
        assert "history is being read without it" in refused.stderr
        assert "istory" in fixed.run(*before, "ccbert-hook", "check", "--hook", check=True).stdout
        fixed.stage({"src/net.py": net(300, retries=4)})
        fixed.run(*before, "ccbert-hook", *GATE, check=True)


def test_gate_does_not_fall_back_on_other_levels(fixed):
    fixed.ccbert("learn", check=True)
    next(index_file(fixed).parent.glob("levels-*")).write_text("{")
    fixed.stage({"a.py": "x = 1\n"})
    assert [fixed.ccbert("check", "--hook", *flags).returncode for flags in ([], ["--fail-on=high"])] == [0, 2]


def test_shared_repository_shares_the_index(fixed):
    fixed.git("init", "-q", "--shared=group")
    fixed.run("chmod", "-R", "g+w", ".git", check=True)
    state = index_file(fixed).parent
    for command in ("learn", "dismiss 0123456789ab"):
        fixed.run("sh", "-c", f"umask 077; ccbert-hook {command}", check=True)
    assert {path.stat().st_mode & 0o060 for path in (state, *state.iterdir())} == {0o060}
    if UNPRIVILEGED:  # only root can make the files another user's
        fixed.run("chown", "-R", "60001", state, check=True)
    fixed.commit({"b.py": "x = 1\n"})
    fixed.stage({"src/net.py": net(30)})
    second = fixed.run(*UNPRIVILEGED, "ccbert-hook", *GATE)
    assert (second.returncode, "without it" in second.stderr) == (1, False)


def test_private_repository_stays_private(fixed):
    fixed.run("chmod", "755", ".git/objects", check=True)
    fixed.run("sh", "-c", "umask 077; ccbert-hook learn", check=True)
    assert index_file(fixed).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("name", "content", "code"),
    [
        (".ccbert.toml", 'fail_on = "elevated"\nfix_pattern = "BUG-\\d+"\n', 2),
        (".ccbert.toml", b'# caf\xe9\nfail_on = "elevated"\n', 2),
        (".ccbert.toml", 'fail_on = "high"\r\n'.encode("utf-16"), 2),
        (".ccbert.toml", 'fail_on = "Elevated"', 2),
        (".ccbert.toml", 'fail-on = "elevated"', 2),
        (".ccbert.toml", "fial_on = 'high'  # for now", 2),
        (".ccbert.toml", "fail_on: \u201chigh\u201d", 2),
        (".ccbert.toml", "fail_on = true", 2),
        (".ccbert.toml", "<<<<<<< HEAD\nfail_on = 'high'\n=======\nfail_on = 'never'\n>>>>>>> theirs\n", 2),
        ("pyproject.toml", '[project]\nname = "a"\nname = "b"\n[tool.ccbert]\nfail_on = "elevated"\n', 2),
        ("pyproject.toml", "[tool.ccbrt]\nfail_on = 'high'\n", 2),
        ("pyproject.toml", "[tools.ccbert]\nfail_on = 'high'\n", 2),
        ("pyproject.toml", "[ccbert]\nfail_on = 'high'\n", 2),
        ("pyproject.toml", "[tool.ccbert\nfail_on = 'high'\n", 2),
        ("pyproject.toml", "[tool]\nccbert.fail_on = high\n", 2),
        ("pyproject.toml", "[tool.ccbert]\ndevice = cpu\n[tool.pylint]\nfail-on = 'high'\n", 0),
        (".ccbert.toml", "# fail_on = 'high'\nhigh_percent = five\n", 0),
        (".ccbert.toml", "fail_on = never\n", 0),
        (".ccbert.toml", "fail_on = false\n", 0),
    ],
)
def test_slip_in_the_settings_leaves_a_gate_shut_and_makes_none(repo, name, content, code):
    repo.stage({"a.py": "x = 1\n", name: content})
    done = repo.ccbert("check", "--hook")
    assert (done.returncode, name in done.stderr) == (code, True)


def test_gate_holds_after_a_slip_in_its_flag_and_without_git(repo, tmp_path):
    repo.stage({"a.py": "x = 1\n"})
    assert repo.ccbert("check", "--hook", "--fail_on=high").returncode == 2
    hook, no_git = (shutil.which("ccbert-hook"), "check", "--hook"), {"PATH": str(tmp_path)}
    assert repo.run(*hook, env=no_git).returncode == 0
    repo.write({".ccbert.toml": "fail_on = 'high'\n"})
    assert repo.run(*hook, env=no_git).returncode == 2
    assert Folder(repo.path / "src").run(*hook, env={"GIT_DIR": ".git"}).returncode == 2  # as after a hook's `cd`


@pytest.mark.parametrize(
    ("module", "death"),
    [
        ("numpy", "os._exit(1)"),  # as OpenBLAS does when it is short of memory
        ("numpy", "os.kill(os.getpid(), signal.SIGKILL)"),
        ("numpy", "os.kill(os.getppid(), signal.SIGKILL); os._exit(0)"),
        ("click", "raise ImportError"),
        ("sitecustomize", "os._exit(1)"),
    ],
)
def test_death_of_the_process_stops_only_a_gate(fixed, module, death):
    fixed.ccbert("install", check=True)
    broken = breaking(fixed, module, death)
    for retries, (settings, is_gate) in enumerate(
        [
            ({"pyproject.toml": "[tool.ccbert]\n# fail_on = 'high'\n[tool.pylint]\nfail-on = 'E'\n"}, False),
            ({"pyproject.toml": "[project]\nname = 'a'\n[tool.ccbert]\nfail_on = 'high'"}, True),
            ({".ccbert.toml": "fail_on = 'never'\r\n"}, False),
            ({".ccbert.toml": "fail_on = 'finding'  # never mind the risk\n"}, True),
        ],
        start=4,
    ):
        fixed.write(settings | {"src/net.py": net(300, retries)})
        if module == "numpy" and "getppid" not in death:  # as other hook managers run it, with no script around it
            fixed.git("add", "-A")
            assert fixed.ccbert("check", "--hook", env=broken).returncode == 2 * is_gate
        done = commit(fixed, env=broken)
        assert (done.returncode != 0, "ccbert-hook: " in done.stderr) == (is_gate, True)
    commit(fixed, env=broken | {"SKIP": "ccbert"}, check=True)


def test_commit_goes_through_under_any_memory_cap(fixed):
    fixed.ccbert("install", check=True)
    for megabytes in range(76, 200, 12):
        fixed.write({"src/net.py": net(300, megabytes)})
        commit(fixed, "sh", "-c", f'ulimit -v {megabytes}000; exec "$@"', "sh", check=True)


@pytest.mark.parametrize("gate", ["never", "finding"])
def test_output_that_cannot_be_written_decides_nothing(fixed, gate):
    fixed.ccbert("install", f"--fail-on={gate}", check=True)
    to_full_disk = ("sh", "-c", 'exec "$@" 2>/dev/full', "sh")
    fixed.write({"src/net.py": net(300, retries=4)})
    commit(fixed, *to_full_disk, check=True)
    fixed.write({"src/net.py": net(30, retries=4)})
    assert commit(fixed, *to_full_disk).returncode == (gate == "finding")


@pytest.mark.parametrize("arguments", [["check", "--hook"], ["scan", "HEAD"]])
@pytest.mark.parametrize("module", ["click", "numpy"])
def test_ctrl_c_while_starting(fixed, arguments, module):
    fixed.stage({"a.py": "x = 1\n"})
    done = subprocess.run(
        ["ccbert-hook", *arguments],
        cwd=fixed.path,
        env=os.environ | breaking(fixed, module, "os.killpg(0, signal.SIGINT); signal.pause()"),
        capture_output=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert (done.returncode, done.stderr.strip()) == (130, b"")


@pytest.fixture
def squashing(fixed):
    """Another person's branch, from before the fix."""
    fixed.git("checkout", "-qb", "theirs", fixed.start)
    fixed.ccbert("install", "--fail-on=finding", check=True)

    def begin(files, *command):
        fixed.commit(files, env={"GIT_AUTHOR_EMAIL": "other", "SKIP": "ccbert"})
        fixed.git("checkout", "-q", "main")
        return fixed.run("git", *(command or ("merge", "--squash")), "theirs")

    return begin


@pytest.mark.parametrize(
    "theirs", [{"b.py": "x = 1\n"}, {"src/net.py": net(30, retries=5)}], ids=["apart", "same file"]
)
@pytest.mark.parametrize("is_given_up", [False, True], ids=["during", "after"])
def test_own_edit_beside_a_squash_is_checked(fixed, squashing, theirs, is_given_up):
    assert squashing(theirs).returncode == 0
    assert (fixed.staged()["level"], set(skip_reasons(fixed.staged()).values())) == ("unscored", {"merged"})
    if is_given_up:
        fixed.git("restore", "--staged", "--worktree", ".")  # which leaves git's note of the squash
    fixed.write({"src/net.py": (fixed.path / "src/net.py").read_text().replace("300", "30")})
    done = commit(fixed)
    assert (done.returncode, fixed.fix[:9] in done.stderr) == (1, True)


def test_guard_dropped_among_other_edits_in_a_file_that_the_squash_renames(repo):
    fix = with_a_fix(repo)
    repo.git("checkout", "-qb", "theirs", "HEAD~1")
    repo.git("mv", "cart.py", "basket.py")
    repo.commit({"basket.py": "top = 1\nmore = 2\n" + UNGUARDED}, env={"GIT_AUTHOR_EMAIL": "other"})
    repo.git("checkout", "-q", "main")
    repo.git("merge", "--squash", "theirs")
    assert repo.staged()["level"] == "unscored"
    repo.stage({"basket.py": "top = 1\nmore = 2\n" + UNGUARDED.replace("def average", "rate = 3\n\n\ndef average")})
    assert undone(repo.staged()) == [fix]


def test_own_edit_beside_a_cherry_pick_is_checked(fixed, squashing):
    fixed.git("checkout", "-q", "main")
    fixed.commit({"b.py": "x = 2\n"})
    fixed.git("checkout", "-q", "theirs")
    assert squashing({"b.py": "x = 1\n"}, "cherry-pick").returncode
    fixed.stage({"b.py": "x = 2\n", "src/net.py": net(30)})
    assert undone(fixed.staged()) == [fixed.fix]


def test_sparse_index_with_a_change_in_a_folder_that_is_left_out(fixed):
    fixed.commit({"src/deep/a.py": "x = 1\n"})
    fixed.commit({"src/deep/a.py": "x = 2\n"})
    fixed.git("sparse-checkout", "set", "--sparse-index", "nothing")
    fixed.git("reset", "-q", "--soft", "HEAD~1")
    assert scored_paths(fixed.staged()) == ["src/deep/a.py"]


@pytest.mark.parametrize("folder", ["src", "/"])
def test_hook_that_changes_folder_in_a_linked_worktree(fixed, tmp_path, folder):
    fixed.commit({".ccbert.toml": "fail_on = 'finding'\n"})
    fixed.write({".git/hooks/pre-commit": f"#!/bin/sh\ncd {folder} && exec ccbert-hook check --hook\n"})
    (fixed.path / ".git/hooks/pre-commit").chmod(0o755)
    fixed.git("worktree", "add", "-q", tmp_path / "linked")
    linked = Folder(tmp_path / "linked")
    linked.write({"src/net.py": net(300, retries=4)})
    assert "1 hunk scored" in commit(linked, check=True).stderr
    linked.write({"src/net.py": net(30, retries=4)})
    done = commit(linked)
    assert (done.returncode, "src/net.py:14" in done.stderr) == (1, True)


def test_large_file_of_data_passes_a_gate_but_a_large_script_does_not(fixed):
    fixed.stage({"map.geojson": '{"type": "Point"},\n' * 150_000, "dump": "1 2 3\n" * 400_000, "a.py": "x = 1\n"})
    (change,) = fixed.changes(*GATE)
    assert (scored_paths(change), set(skip_reasons(change).values())) == (["a.py"], {"not-source"})
    fixed.stage({"run": "#!/bin/sh\n" + "echo 1\n" * 400_000})
    assert fixed.ccbert(*GATE).returncode == 2


@pytest.mark.parametrize(("tables", "lines"), [(1, 9_000), (3, 200_000)], ids=["changed lines", "bytes"])
def test_regenerated_tables_are_left_to_the_background(fixed, tables, lines):
    def table(seed):
        text = "".join(f"{number},\n" for number in random.Random(seed).choices(range(256), k=lines))
        return {f"font{n}.c": text for n in range(tables)}

    fixed.commit(table(1))
    fixed.ccbert("learn", "--index-only", check=True)
    fixed.commit(table(2))
    fixed.stage({"src/net.py": net(30)})
    assert (undone(staged := fixed.staged()), staged["history_caveat"]) == ([fixed.fix], "1 commit not yet indexed")
    wait_for_indexer(fixed)


def test_line_of_escaped_quotes_is_not_searched_for_comments(fixed):
    """Each quote would start a search to the end of the line."""
    fixed.commit({"packed.js": "x = " + '\\"a' * 200_000})
    fixed.stage({"src/net.py": net(30)})
    assert undone(fixed.staged()) == [fixed.fix]


def test_no_certificate_store(fixed):
    fixed.stage({"src/net.py": net(30)})
    assert undone(fixed.staged(env={"SSL_CERT_FILE": "/absent", "SSL_CERT_DIR": "/absent"})) == [fixed.fix]


def test_doctor_scores_a_change_and_knows_an_old_git(fixed):
    assert "scoring     works" in fixed.ccbert("doctor", check=True).stdout
    done = fixed.ccbert("doctor", env=breaking(fixed, "pygit2", "raise ImportError('gone')"))
    assert (done.returncode, "scoring     PROBLEM" in done.stdout) == (2, True)
    script = f'case $1 in version) echo git version 2.20.1 ;; diff-*) exit 129 ;; *) {shutil.which("git")} "$@" ;; esac'
    fixed.write({"../old/git": f"#!/bin/sh\n{script}\n"})
    (fixed.path.parent / "old/git").chmod(0o755)
    for command in ("doctor", "check"):
        done = fixed.ccbert(command, env={"PATH": f"{fixed.path.parent / 'old'}:{os.environ['PATH']}"})
        assert (done.returncode, "too old; install 2.26" in done.stdout + done.stderr) == (2, True)
