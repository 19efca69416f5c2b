import pytest
from conftest import numbered

from ccbert_hook.history.fixes import Purpose, purpose_of
from model_training.corpus.mining import mine_clone

BUG = "limit = size + 1"


def commit_on(repo, day, files=None, message="Change"):
    date = f"@{1_500_000_000 + day * 86400} +0000"
    return repo.commit(files, message, env={"GIT_COMMITTER_DATE": date, "GIT_AUTHOR_DATE": date})


def blamed_lines(repo):
    """Commit -> the text of its lines that were blamed; None when it is unlabelled."""
    blamed = {}
    for example in mine_clone(repo.path, "unseen"):
        if not example.is_backwards:
            hunks = [hunk for file in example.files for hunk in file.hunks]
            pairs = zip(hunks, example.blamed or (), strict=False)
            texts = [hunk.lines[index].text for hunk, indexes in pairs for index in indexes]
            blamed[example.commit] = None if example.blamed is None else texts
    return blamed


def test_blame_follows_a_line_through_merge_rename_and_reformatting(repo):
    start = commit_on(repo, 0, {"a.py": numbered()})
    repo.git("checkout", "-qb", "side")
    guilty = commit_on(repo, 1, {"a.py": numbered(edits={20: BUG, 5: "fine = 1"})})
    repo.git("checkout", "-q", "main")
    bystander = commit_on(repo, 2, {"a.py": "first = 0\n" + numbered()})
    repo.git("merge", "--no-commit", "side")
    commit_on(repo, 3)
    text = (repo.path / "a.py").read_text()
    repo.git("mv", "a.py", "b.py")
    tidy = commit_on(repo, 4, {"b.py": text.replace(BUG, "limit = size+1  # inclusive")})
    fix = commit_on(repo, 5, {"b.py": text.replace(BUG, "limit = size")}, "Fix an overflow")
    recent = commit_on(repo, 900, {"c.py": "x = 1\n"})
    assert blamed_lines(repo) == {start: [], guilty: [BUG], bystander: [], tidy: [], fix: [], recent: None}


@pytest.mark.parametrize(
    ("day", "message"), [(800, "Fix an overflow"), (5, "Tune the limit"), (5, "Fix a typo"), (5, "Fix the build")]
)
def test_late_fixes_and_other_edits_blame_nobody(repo, day, message):
    start = commit_on(repo, 0, {"a.py": numbered(edits={20: BUG})})
    commit_on(repo, day, {"a.py": numbered()}, message)
    commit_on(repo, 2000, {"c.py": "x = 1\n"})
    assert blamed_lines(repo)[start] == []


@pytest.mark.parametrize("day", [30_000, -17_361], ids=["2099", "1970"])
def test_commit_with_a_wrong_date_shifts_no_label(repo, day):
    old = commit_on(repo, 0, {"a.py": numbered(edits={20: BUG})})
    commit_on(repo, day, {"a.py": numbered()}, "Fix an overflow")
    recent = commit_on(repo, 900, {"b.py": "x = 1\n"})
    newest = commit_on(repo, day, {"c.py": "x = 1\n"})
    assert [blamed_lines(repo)[commit] for commit in (old, recent, newest)] == [[BUG], None, None]


def test_a_fix_blames_one_commit(repo):
    start = commit_on(repo, 0, {"a.py": numbered(60)})
    edits = {20: BUG, 21: "step = 2"}
    most = commit_on(repo, 1, {"a.py": numbered(60, edits)})
    least = commit_on(repo, 2, {"a.py": numbered(60, edits | {22: "other = 3"})})
    unguarded = commit_on(repo, 3, {"a.py": numbered(60, edits | {22: "other = 3"}), "b.py": "use(x)\n"})
    commit_on(repo, 4, {"a.py": numbered(60)}, "Fix an overflow")
    commit_on(repo, 5, {"b.py": "check(x)\nuse(x)\n"}, "Fix a crash")
    commit_on(repo, 900, {"c.py": "x = 1\n"})
    blamed = blamed_lines(repo)
    assert [blamed[commit] for commit in (start, most, least, unguarded)] == [[], [BUG, "step = 2"], [], ["use(x)"]]


def test_trailers_and_reverts_name_the_culprit(repo):
    start = commit_on(repo, 0, {"a.py": numbered()})
    named = commit_on(repo, 1, {"b.py": "mode = 1\n"})
    commit_on(repo, 2, {"a.py": numbered(edits={20: BUG})}, f'Allow for the mode\n\nFixes: {named[:12]} ("Change")')
    reverted = commit_on(repo, 3, {"a.py": numbered(edits={20: BUG}) + "extra = 1\n"})
    repo.git("revert", "--no-commit", reverted)
    commit_on(repo, 4, None, (repo.path / ".git/MERGE_MSG").read_text())
    commit_on(repo, 900, {"c.py": "x = 1\n"})
    blamed = blamed_lines(repo)
    assert [blamed[commit] for commit in (start, named, reverted)] == [[], ["mode = 1"], ["extra = 1"]]


def test_blame_passes_over_ignored_revisions_and_fixes_to_tests(repo):
    guilty = commit_on(repo, 0, {"a.py": numbered(edits={20: BUG}), "tests/test_a.py": "assert a\n"})
    sweep = commit_on(repo, 1, {"a.py": numbered(edits={20: BUG.replace("size", "length")})})
    commit_on(repo, 2, {"a.py": numbered()}, "Fix an overflow")
    commit_on(repo, 3, {"tests/test_a.py": "assert b\n"}, f"Fix a crash\n\nFixes: {sweep}")
    commit_on(repo, 900, {".git-blame-ignore-revs": sweep})
    assert [blamed_lines(repo)[commit] for commit in (guilty, sweep)] == [[BUG], []]


def test_small_fix_is_also_stored_backwards(repo):
    commit_on(repo, 0, {"a.py": numbered(edits={20: BUG})})
    commit_on(repo, 1, {"a.py": numbered()}, "Fix an overflow")
    (undone,) = [example for example in mine_clone(repo.path, "unseen") if example.is_backwards]
    assert undone.is_fix
    assert [line.text for line in undone.files[0].hunks[0].lines if line.origin == "+"] == [BUG]


@pytest.mark.parametrize(
    ("subject", "body", "expected"),
    [
        ("fix(parser): handle empty input", "", True),
        ("Stop leaking a socket", 'Fixes: 0123456789ab ("Add sockets")', True),
        ("Avoid a crash on exit", "", True),
        ("Fix an overflow, and add tests", "", True),
        ("Fix the parsing of comments", "", True),
        ('Revert "Add sockets"', "", True),
        ('Revert "Revert "Add sockets""', "This reverts commit 0123456789ab.", False),
        ('Reapply "Fix a leak"', "", True),
        ("fix(docs): a dead link", "", False),
        ("Fix lint errors", "", False),
        ("Fix the flaky socket test", "", False),
        ("net: fix build with clang", "Fixes: 0123456789ab", False),
        ("Add fixed-width columns", "", False),
        ("fixup! Add sockets", "", False),
        ("Add a prefix option", "", False),
        ("Fix the docs", "", False),
        ("feat: report bugs by mail", "", False),
    ],
)
def test_fix_recognition(subject, body, expected):
    assert (purpose_of(subject, body) is Purpose.BUG_FIX) == expected
