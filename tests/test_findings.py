"""Findings from history, through the real commands."""

import pytest
from conftest import long_source, numbered, scores
from histories import FIX_SUBJECT, GUARD, GUARDED, UNGUARDED, findings, import_commits, undone, with_a_fix


def test_undoing_a_fix_names_it(repo):
    fix = with_a_fix(repo)
    repo.stage({"cart.py": UNGUARDED})
    staged = repo.staged()
    (finding,) = findings(staged, "undoes-fix")
    assert (finding["commit"], finding["subject"], staged["history"]) == (fix, FIX_SUBJECT, True)
    assert staged["level"] == "elevated"
    report = repo.ccbert("check").stdout
    assert f'takes out what {fix[:9]} "{FIX_SUBJECT}" put in' in report
    assert "cart.py:12" in report
    assert repo.ccbert("check", "--fail-on=elevated").returncode == 1

    without = repo.changes("check", "--no-history")[0]
    assert (without["history"], undone(without), without["risk"]) == (False, [], staged["risk"])
    assert "istory not used" in repo.ccbert("check", "--no-history").stdout


def test_findings_and_risk_are_separate_signals(repo):
    files = ("a.py", "b.py")
    repo.commit(dict.fromkeys(files, UNGUARDED))
    repo.commit(dict.fromkeys(files, GUARDED), FIX_SUBJECT)
    repo.stage(long_source())
    assert [repo.ccbert("check", f"--fail-on={gate}").returncode for gate in ("finding", "high")] == [0, 1]

    repo.git("reset", "-q", "--hard")
    repo.stage(dict.fromkeys(files, UNGUARDED))
    assert [repo.ccbert("check", f"--fail-on={gate}").returncode for gate in ("finding", "high")] == [1, 0]
    assert repo.ccbert("check").stdout.startswith("ccbert: elevated: it undoes an earlier fix (risk <1%)\n")
    staged = repo.staged()
    assert (staged["level"], staged["risk_level"]) == ("elevated", "low")
    first, second = findings(staged, "undoes-fix")
    assert [first["at"]] == second["related"] == [{"path": "a.py", "line": 12}]
    ids = [holder["id"] for hunk in staged["hunks"] for holder in (hunk, *hunk["findings"])]
    assert len(set(ids)) == len(ids) == 4
    repo.write({".ccbert.toml": "fail_on = 'finding'\n"})
    assert repo.ccbert("check", "--hook").returncode == 1


def test_every_finding_is_in_every_report(repo):
    files = [f"part{n}.py" for n in range(9)]
    repo.commit(dict.fromkeys(files, UNGUARDED))
    repo.commit(dict.fromkeys(files, GUARDED), FIX_SUBJECT)
    repo.stage(dict.fromkeys(files, UNGUARDED))
    for format in ("text", "markdown", "sarif"):
        report = repo.ccbert("check", f"--format={format}").stdout
        assert all(name in report for name in files)
        assert report.count("It takes out what") == len(files)


def test_places_are_on_the_new_side(repo):
    repo.commit({"a.py": numbered(9)})
    repo.commit({"a.py": numbered(9) + "close(handle)\n"}, "Fix a leak")
    repo.stage({"a.py": numbered(9)})
    (finding,) = findings(repo.staged(), "undoes-fix")
    assert finding["at"] == {"path": "a.py", "line": 9}  # its last
    assert finding["repair"] == {"path": "a.py", "line": 10, "old": [], "new": ["close(handle)"]}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("if size < limit:", "if size <= limit:"),
        ("close(handle)\nclose(handle)", "close(handle)"),
        ("use(handle)\nopen(handle)", "open(handle)\nuse(handle)"),
        ("for x in xs:\n    add(x)\n    done()", "for x in xs:\n    add(x)\ndone()"),
        ("import json", "import json\nimport os"),
        ('log("ab")', 'log("a b", end="")'),
    ],
    ids=["changed", "removed", "reordered", "dedented", "imported", "argument"],
)
def test_each_sort_of_fix_backwards(repo, before, after):
    repo.commit({"a.py": numbered(edits={15: before})})
    fix = repo.commit({"a.py": numbered(edits={15: after})}, "fix: stop the crash")
    repo.commit({"a.py": numbered(edits={2: "top = 1\nmore = 2", 15: after, 13: "near = 1"})})
    repo.stage({"a.py": numbered(edits={2: "top = 1\nmore = 2", 15: before, 13: "near = 1"})})
    assert undone(repo.staged()) == [fix]


@pytest.mark.parametrize(
    "edited",
    [
        GUARDED.replace("if not items:", "if not items or items.is_closed:"),
        GUARDED.replace("return 0", "return 0  # nothing to add up"),
        GUARDED.replace("len(items)", "max(len(items), 1)"),
        numbered(8) + "\n\nlast = True\n",
        "def checked(items):\n" + GUARD + UNGUARDED,
    ],
    ids=["extended", "commented", "neighbour", "whole function gone", "moved"],
)
def test_other_edits_near_a_fix_do_not_undo_it(repo, edited):
    longer = "def average(items):\n    first()\n    second()\n"
    repo.commit({"cart.py": UNGUARDED.replace("def average(items):\n", longer)})
    repo.commit({"cart.py": GUARDED.replace("def average(items):\n", longer)}, FIX_SUBJECT)
    repo.stage({"cart.py": edited.replace("def average(items):\n", longer)})
    assert undone(repo.staged()) == []


def test_guard_dropped_among_other_edits(repo):
    fix = with_a_fix(repo)
    repo.stage({"cart.py": UNGUARDED.replace("def average", "rate = 3\n\n\ndef average"), "b.py": numbered()})
    assert undone(repo.staged()) == [fix]


@pytest.mark.parametrize("message", ["Handle an empty cart", "Fix a typo", "docs: fix the example", "Fix lint"])
def test_undoing_what_was_no_fix(repo, message):
    repo.commit({"cart.py": UNGUARDED})
    repo.commit({"cart.py": GUARDED}, message)
    repo.stage({"cart.py": UNGUARDED})
    assert undone(repo.staged()) == []


def test_undoing_a_repair_of_the_build(repo):
    repo.commit({"a.c": "int size = length(text);\n"})
    repair = repo.commit({"a.c": "int size = (int) length(text);\n"}, "Fix the build on Windows")
    repo.stage({"a.c": "int size = length(text);\n"})
    assert undone(repo.staged()) == [repair]


def test_the_teams_own_pattern(repo):
    repo.commit({"cart.py": UNGUARDED})
    fix = repo.commit({"cart.py": GUARDED}, "Handle an empty cart\n\nTicket: DEFECT-12")
    repo.stage({"cart.py": UNGUARDED})
    assert undone(repo.staged()) == []
    repo.write({".ccbert.toml": r"fix_pattern = '^Ticket: DEFECT-\d+'"})
    assert undone(repo.staged()) == [fix]


def test_through_a_merge_a_rename_and_a_formatter(repo):
    repo.commit({"cart.py": UNGUARDED})
    repo.git("checkout", "-qb", "side")
    guard = "    if not items or mode(items, 1) == 'off':\n        return 0\n"
    fix = repo.commit({"cart.py": GUARDED.replace(GUARD, guard)}, FIX_SUBJECT)
    repo.git("checkout", "-q", "main")
    repo.commit({"cart.py": "first = 0\n" + UNGUARDED})
    repo.git("merge", "side")
    repo.git("mv", "cart.py", "basket.py")
    repo.commit()
    wrapped = '    if (\n        not items\n        or mode(items, 1) == "off"\n    ):\n        return 0\n'
    repo.commit({"basket.py": "first = 0\n" + GUARDED.replace(GUARD, wrapped)}, "Run the formatter")
    repo.stage({"basket.py": "first = 0\n" + UNGUARDED})
    assert undone(repo.staged()) == [fix]


def test_ignored_revisions_count_from_when_they_are_listed(repo):
    repo.commit({"cart.py": UNGUARDED})
    fix = repo.commit({"cart.py": GUARDED.replace("return 0", "return items")}, FIX_SUBJECT)
    guarded, unguarded = (
        text.replace("return 0", "return items").replace("items", "goods") for text in (GUARDED, UNGUARDED)
    )
    sweep = repo.commit({"cart.py": guarded}, "Rename everything")
    repo.git("checkout", "-qb", "before-the-list")
    earlier = repo.commit({"cart.py": unguarded})
    repo.git("checkout", "-q", "main")
    repo.commit({".git-blame-ignore-revs": f"\ufeff# Renaming\r\n{sweep}\r\n"})
    repo.commit({"cart.py": unguarded})
    assert undone(repo.changes("scan", "HEAD")[0]) == [fix]
    assert undone(repo.changes("scan", earlier)[0]) == []


def test_a_commit_is_judged_by_its_ancestors_alone(repo):
    fix = with_a_fix(repo)
    repo.stage({"cart.py": UNGUARDED})
    staged = repo.staged()
    undoing = repo.commit()
    refix = repo.commit({"cart.py": GUARDED}, "Fix the crash again")
    again = repo.commit({"cart.py": UNGUARDED})
    repo.git("checkout", "-qb", "unaware", f"{fix}~1")
    repo.commit({"cart.py": GUARDED}, "Handle an empty cart")
    unaware = repo.commit({"cart.py": UNGUARDED})
    scanned = {change["id"]: change for change in repo.changes("scan", f"main...{unaware}")}
    assert scores(scanned[undoing]) == scores(staged)
    assert [undone(scanned[commit]) for commit in (undoing, again, unaware)] == [[fix], [refix], []]


@pytest.mark.parametrize(("dropped", "kept"), [("--theirs", "--ours"), ("--ours", "--theirs")])
def test_a_fix_lost_in_resolving_a_conflict(repo, dropped, kept):
    fix = with_a_fix(repo)
    repo.git("checkout", "-qb", "other", "HEAD~")
    repo.commit({"cart.py": UNGUARDED.replace("prices(items)", "costs(items)")})
    repo.git("checkout", "-q", "main" if dropped == "--theirs" else "other")
    assert repo.run("git", "merge", "other" if dropped == "--theirs" else "main").returncode
    for side, expected in ((kept, []), (dropped, [fix])):
        repo.git("checkout", "-m", "cart.py")
        repo.git("checkout", side, "cart.py")
        repo.git("add", "cart.py")
        assert undone(repo.staged()) == expected
        assert repo.ccbert("check", "--fail-on=elevated").returncode == len(expected)
    for format in ("text", "markdown", "sarif"):
        assert "if not items:" in repo.ccbert("check", f"--format={format}", check=True).stdout
    repo.git("commit", "-qm", "Merge")
    (merge,) = repo.changes("scan", "HEAD")
    (finding,) = merge["findings"]
    assert (finding["commit"], finding["repair"]["new"][:2]) == (fix, GUARD.splitlines())
    repo.ccbert("dismiss", finding["id"], check=True)
    assert repo.ccbert("scan", "HEAD", "--fail-on=finding").returncode == 0


def test_a_merge_is_not_blamed_for_a_fix_that_one_side_undid(repo):
    with_a_fix(repo)
    repo.git("checkout", "-qb", "other")
    repo.commit({"cart.py": UNGUARDED})
    repo.git("checkout", "-q", "main")
    repo.commit({"cart.py": GUARDED.replace("prices(items)", "costs(items)")})
    assert repo.run("git", "merge", "other").returncode
    repo.git("checkout", "--theirs", "cart.py")
    repo.git("add", "cart.py")
    assert undone(repo.staged()) == []


@pytest.mark.parametrize("is_moved", [True, False], ids=["moved", "copied"])
def test_a_fix_is_followed_to_another_file(repo, is_moved):
    fix = with_a_fix(repo)
    function = GUARDED[GUARDED.index("def average") : GUARDED.index("\n\nlast")]
    repo.commit({"cart.py": GUARDED.replace(function, "", is_moved), "stats.py": "import math\n\n\n" + function})
    repo.stage({"stats.py": "import math\n\n\n" + function.replace(GUARD, "")})
    assert undone(repo.staged()) == [fix] * is_moved


def test_unrelated_edits_do_not_hide_an_undone_fix(repo):
    repo.commit({f"other_{n}.py": numbered() for n in range(12)})
    fix = with_a_fix(repo)
    others = {f"other_{n}.py": numbered(edits={9: f"x = {n}"}) for n in range(12)}
    repo.stage({"cart.py": UNGUARDED.replace("def average", "rate = 3\n\n\ndef average"), **others})
    assert undone(repo.staged()) == [fix]


def test_an_amend_is_not_held_against_the_commit_that_it_replaces(tmp_path):
    commits = [(n, "Add a field", {"cart.py": UNGUARDED + numbered(n), "schema.json": f"{n}\n"}) for n in range(10)]
    repo = import_commits(tmp_path / "repo", commits)
    fix = repo.commit({"cart.py": GUARDED + numbered(9), "schema.json": "fixed\n"}, FIX_SUBJECT)
    repo.ccbert("install", check=True)
    for options, times_named in ((["--amend"], 0), ([], 2)):
        repo.git("reset", "-q", "--hard", fix)
        repo.write({"cart.py": UNGUARDED + numbered(9)})
        assert repo.run("git", "commit", "-am", "Edit", *options, check=True).stderr.count(fix[:9]) == times_named


def test_recent_fixes_are_context_and_no_warning(repo):
    fix = with_a_fix(repo)
    repo.stage({"cart.py": GUARDED.replace("last = True", "last = False")})
    assert repo.ccbert("check").stdout.count("\n") == 1
    repo.stage({"cart.py": GUARDED.replace(GUARD, GUARD + "".join(long_source().values()))})
    (hunk,) = repo.staged()["hunks"]
    assert hunk["recent_fixes"] == [{"commit": fix, "subject": FIX_SUBJECT, "same_lines": True}]
    assert f"These lines had a recent fix: {fix[:9]}" in repo.ccbert("check").stdout


def test_a_report_full_of_findings_fits_a_screen_and_stays_text(repo):
    names = [f"[red]{n}\x1b[2J.py" for n in range(4)]
    repo.commit(dict.fromkeys(names, UNGUARDED))
    repo.commit(dict.fromkeys(names, GUARDED), "Fix [bold]\x1b[2J {commit} " + "a long story " * 20)
    repo.stage(dict.fromkeys(names, UNGUARDED))
    report = repo.ccbert("check", check=True).stdout
    assert r"Fix [bold]\x1b[2J {commit}" in report
    assert "\x1b" not in report
    assert all(f"[red]{n}" in report for n in range(4))
    assert len(report.splitlines()) <= 24
    assert max(map(len, report.splitlines())) <= 80
