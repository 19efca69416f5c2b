"""What history tells the model, and when the model does without it."""

import shutil
from contextlib import closing

import pytest
from conftest import PROJECT, Folder, numbered, scores
from histories import import_commits

from ccbert_hook.git.repository import Repository
from ccbert_hook.history import Need
from ccbert_hook.history.access import History
from ccbert_hook.history.facts import FACTS, facts_of

EDIT = {12: "value_12 = compute(12) if ready(12) else fall_back(12)"}


@pytest.fixture
def project(tmp_path):
    """`app/hot.py` is fixed every third day, and `lib/cold.py` ends up the same, though never touched."""
    fixed = {n: f"value_{n} = checked({n})" for n in range(1, 21)}
    commits = [(0, "Start", {"app/hot.py": numbered(), "lib/cold.py": numbered(30, fixed)})]
    for day in range(1, 61):
        if day % 3:
            commits.append((300 + day, "Add", {f"other/file_{day}.py": numbered(5)}))
        else:
            commits.append(
                (300 + day, "Fix a crash", {"app/hot.py": numbered(30, dict(list(fixed.items())[: day // 3]))})
            )
    return import_commits(tmp_path / "repo", commits)


def edit(repo, *paths):
    texts = {path: (repo.path / path).read_text() for path in paths}
    repo.stage({path: text.replace("value_12 = checked(12)", EDIT[12]) for path, text in texts.items()})


def test_facts_count_the_past_of_lines_files_and_folders(project):
    edit(project, "app/hot.py", "lib/cold.py")
    project.stage({"app/new.py": "x = 1\n"})
    with closing(Repository(project.path)) as repository:
        change = repository.staged()
        with closing(History(repository, "", change.parents, Need.CURRENT)) as history:
            rows = facts_of(change, history.past(change.parents))
    hot, new, cold = (dict(zip(FACTS, row, strict=True)) for row in rows)
    expected = {
        "removed_fixes": (1, 0, 0),
        "removed_youngest": (24, 5000, 360),
        "old_commits": (7, 0, 1),
        "near_fix_lines": (20, 0, 0),
        "file_lines": (30, 0, 30),
        "file_changes": (21, 0, 1),
        "file_fixes_in_30": (11, 0, 0),
        "folder_fixes": (20, 20, 0),
        "repository_fixes": (20, 20, 20),
    }
    assert {name: (hot[name], new[name], cold[name]) for name in expected} == expected


def test_often_fixed_code_is_riskier_with_history_and_the_same_without(project):
    project.ccbert("learn", "--index-only", check=True)
    edit(project, "app/hot.py", "lib/cold.py")
    known, (unknown,) = project.staged(), project.changes("check", "--no-history")
    assert (known["risk_reads_history"], unknown["risk_reads_history"]) == (True, False)
    assert known["hunks"][0]["risk"] > 1.5 * known["hunks"][1]["risk"]
    assert unknown["hunks"][0]["risk"] == pytest.approx(unknown["hunks"][1]["risk"], rel=1e-5)


def test_risk_is_the_same_staged_committed_and_after_later_fixes(project):
    project.ccbert("learn", "--index-only", check=True)
    edit(project, "app/hot.py")
    staged, commit = project.staged(), project.commit()
    project.commit({"app/hot.py": numbered()}, "Fix a crash")
    shutil.rmtree(project.path / ".git/ccbert")
    later = project.changes("scan", "HEAD~2..HEAD")[1]
    assert (later["id"], later["risk_reads_history"], scores(later)) == (commit, True, scores(staged))


@pytest.mark.parametrize("options", [["--depth=40"], ["--filter=blob:none"]])
def test_clone_that_lacks_its_past_is_scored_without_it(project, tmp_path, options):
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", *options, project.path.as_uri(), tmp_path / "clone")
    clone = Folder(tmp_path / "clone")
    clone.commit({"app/new.py": numbered(4)})
    (change,), (without,) = clone.changes("scan", "HEAD"), clone.changes("scan", "HEAD", "--no-history")
    assert (change["history"], change["risk_reads_history"], change["risk"]) == (True, False, without["risk"])


def test_new_repository_is_scored_without_history(repo):
    repo.commit({"a.py": numbered()})
    repo.stage({"a.py": numbered(30, EDIT)})
    assert repo.staged()["risk"] == repo.changes("check", "--no-history")[0]["risk"]


def test_new_inputs_leave_a_bundle_as_it_was(project):
    """As in a later release, which measures one more thing and knows one more fact."""
    later = shutil.copytree(PROJECT / "ccbert_hook", project.path.parent / "later/ccbert_hook")
    for name, old, new in (
        ("model/measures.py", "for size in _SUBSTANCE),\n", "for size in _SUBSTANCE), 'new'\n"),
        ("model/measures.py", "own), counts]", "own), counts, [7]]"),
        ("history/facts.py", '"repository_depth"', '"repository_depth", "new"'),
        ("history/facts.py", "*of_repository]", "*of_repository, 7]"),
    ):
        source = (later / name).read_text()
        assert old in source
        (later / name).write_text(source.replace(old, new))
    in_later = {"PYTHONPATH": str(later.parent)}
    assert (
        project.run("python", "-c", "import ccbert_hook.history.facts as f; print(f.FACTS[-1])", env=in_later).stdout
        == "new\n"
    )
    for flags in ([], ["--no-history"]):
        assert project.changes("scan", "HEAD", *flags, env=in_later) == project.changes("scan", "HEAD", *flags)


def test_recorded_scores_of_the_history_head(project):
    """Fails if history's counts drift from what the weights were trained on. Record afresh only with a new model."""
    project.ccbert("learn", "--index-only", check=True)
    edit(project, "app/hot.py", "lib/cold.py")
    project.stage({"app/new.py": numbered(5)})
    staged, (fix,) = project.staged(), project.changes("scan", "HEAD")
    risks = [staged["risk"], *(hunk["risk"] for hunk in staged["hunks"]), fix["risk"]]
    assert staged["risk_reads_history"] and fix["risk_reads_history"]
    assert risks == pytest.approx([0.157611, 0.0980997, 0.0334111, 0.0336987, 0.0598714], rel=1e-4)
