"""Findings from history, through the real commands."""

import json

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
    assert len(set(ids)) == len(ids) > 4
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
    repo.commit({"a.py": numbered(9), "header.py": READER})
    repo.commit({"a.py": numbered(9) + "close(handle)\n"}, "Fix a leak")
    repo.commit({"header.py": READER.replace(" + 1", "")}, "Fix reading past the header")
    repo.git("mv", "header.py", "head.py")
    repo.stage({"a.py": numbered(9), "head.py": "import os\n" + READER.replace(" + 1", ""), "footer.py": READER})
    staged = repo.staged()
    assert findings(staged, "undoes-fix")[0]["at"] == {"path": "a.py", "line": 9}  # its last
    assert findings(staged, "similar-bug")[0]["related"] == [{"path": "head.py", "line": 4}]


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


READER = """def read_header(stream, limit):
    size = stream.read_int(4)
    data = stream.read_bytes(min(size, limit) + 1)
    verify(data)
    return decode(data)
"""


@pytest.mark.parametrize(
    ("written", "is_found"),
    [
        (READER.replace("read_header", "read_footer"), True),
        (READER.replace("read_header", "read_footer").replace("data", "body"), True),
        (READER.replace("read_header", "read_footer").replace(" + 1", ""), False),
        ("class Tape:\n    speed = 'slow'\n    data = stream.read_bytes(min(size, limit) + 1)\n    pass\n", False),
    ],
    ids=["copied", "renamed", "copied with the fix", "the line alone"],
)
def test_similar_bug(repo, written, is_found):
    repo.commit({"header.py": READER})
    fix = repo.commit({"header.py": READER.replace(" + 1", "")}, "Fix reading past the header")
    repo.stage({"footer.py": written})
    staged = repo.staged()
    assert [(one["commit"], one["path"]) for one in findings(staged, "similar-bug")] == [(fix, "header.py")] * is_found
    assert (staged["level"], staged["risk_level"]) == ("elevated" if is_found else "low", "low")
    assert [one["related"] for one in findings(staged, "similar-bug")] == [
        [{"path": "header.py", "line": 3}]
    ] * is_found
    assert ("| +" in repo.ccbert("check").stdout) == is_found


def test_copy_of_code_that_needed_a_guard(repo):
    fix = with_a_fix(repo)
    repo.stage({"stats.py": UNGUARDED.replace("average", "mean")})
    assert [one["commit"] for one in findings(repo.staged(), "similar-bug")] == [fix]
    repo.stage({"stats.py": GUARDED.replace("average", "mean")})
    assert findings(repo.staged(), "similar-bug") == []


def test_missing_companion(tmp_path):
    def fields(n):
        return {"model.py": numbered(n), "schema.json": f"{n}\n", **({"other.py": numbered(n)} if n % 2 else {})}

    repo = import_commits(tmp_path / "repo", [(n, f"Add field {n}", fields(n)) for n in range(20, 30)])
    last = repo.git("rev-parse", "HEAD")
    repo.stage({"model.py": numbered(30)})
    staged = repo.staged()
    assert [(one["path"], one["commit"], one["subject"]) for one in staged["findings"]] == [
        ("schema.json", last, "Add field 29")
    ]
    assert (staged["level"], staged["risk_level"]) == ("elevated", "low")
    assert staged["findings"][0]["at"] == {"path": "schema.json", "line": 1}
    assert staged["findings"][0]["related"] == [{"path": "model.py", "line": 30}]
    assert "schema.json did not change, as it did in 10 of the last 10" in repo.ccbert("check").stdout

    repo.ccbert("dismiss", staged["findings"][0]["id"], check=True)
    assert repo.staged()["findings"] == []
    repo.ccbert("dismiss", "--undo", staged["findings"][0]["id"], check=True)
    (result,) = json.loads(repo.ccbert("check", "--format=sarif").stdout)["runs"][0]["results"]
    assert (result["ruleId"], result["level"]) == ("missing-companion", "warning")
    assert "`schema.json` did not change" in repo.ccbert("check", "--format=markdown").stdout

    repo.stage({"schema.json": "30\n"})
    assert repo.staged()["findings"] == []
    repo.git("commit", "-m", "The schema first", "schema.json")
    assert repo.staged()["findings"] == []
    repo.git("reset", "-q", "--hard", last)
    repo.stage({"model.py": "# A comment\n" + numbered(29)})
    assert repo.staged()["findings"] == []


def test_companions_through_a_rename_and_a_split(tmp_path):
    commits = [(n, "Add a field", {"model.py": numbered(n), "views.py": numbered(n + 20)}) for n in range(20, 30)]
    repo = import_commits(tmp_path / "repo", commits)
    for branch, name in (("one", "pages.py"), ("two", "forms.py")):  # the way to split a file and keep its blame
        repo.git("checkout", "-qb", branch, "main")
        repo.git("mv", "views.py", name)
        repo.commit()
    repo.git("merge", "-sours", "--no-commit", "one")
    repo.git("checkout", "one", "--", "pages.py")
    repo.commit()
    repo.commit({"pages.py": numbered(3), "forms.py": numbered(4), "model.py": numbered(30)})
    repo.git("mv", "model.py", "records.py")
    repo.commit()
    repo.stage({"records.py": numbered(31)})
    (finding,) = repo.staged()["findings"]
    assert finding["path"] in ("pages.py", "forms.py")
    assert "11 of the last 12 commits to records.py" in finding["message"]


def test_an_amend_is_not_held_against_the_commit_that_it_replaces(tmp_path):
    commits = [(n, "Add a field", {"cart.py": UNGUARDED + numbered(n), "schema.json": f"{n}\n"}) for n in range(10)]
    repo = import_commits(tmp_path / "repo", commits)
    fix = repo.commit({"cart.py": GUARDED + numbered(9), "schema.json": "fixed\n"}, FIX_SUBJECT)
    repo.ccbert("install", check=True)
    for options, times_named in ((["--amend"], 0), ([], 3)):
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
