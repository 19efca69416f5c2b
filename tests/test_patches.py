import re
from codecs import BOM_UTF8
from contextlib import suppress

import pytest
from conftest import Folder, numbered, scored_paths, scores, skip_reasons
from hypothesis import given
from hypothesis import strategies as st

from ccbert_hook.errors import CcbertError
from ccbert_hook.git.patches import read_patch

BEFORE = numbered(40, {8: "", 29: ""})
AFTER = numbered(40, {8: "", 10: "value_10 = other(10)", 29: "", 30: "if ready:\n    value_30 = 0"})


@pytest.fixture
def edited(repo):
    repo.commit({"src/a.py": BEFORE, "old.py": numbered(9), "gone.py": "x = 1\n", "logo.png": b"\0a"})
    repo.git("mv", "old.py", "new name.py")
    repo.git("rm", "-q", "gone.py")
    files = {"src/a.py": AFTER, "é b.py": "y = 2", "empty.py": "", "logo.png": b"\0b", "NEWS.md": "Hi\n"}
    repo.commit(files, message="Handle the café\n\n--- not a header\n- a list")
    return repo


@pytest.mark.parametrize(
    "command",
    [
        ["diff", "HEAD~1"],
        ["diff", "-U12", "HEAD~1"],
        ["diff", "--no-prefix", "HEAD~1"],
        ["diff", "--color=always", "HEAD~1"],
        ["-c", "diff.mnemonicPrefix=true", "diff", "HEAD~1"],
        ["show"],
        ["format-patch", "-1", "--stdout"],
    ],
    ids=" ".join,
)
def test_patch_scores_as_its_commit_does(edited, tmp_path, command):
    (commit,) = edited.changes("scan", "HEAD")
    (patch,) = Folder(tmp_path / "no repository").changes("patch", "-", stdin=edited.run("git", *command).stdout)
    assert scores(patch) == scores(commit)
    assert skip_reasons(patch) == skip_reasons(commit)
    assert patch["subject"] == ("Handle the café" if "format-patch" in command else "")


UNTIDY = {
    "crlf": lambda patch: patch.replace(b"\n", b"\r\n"),
    "bom": lambda patch: BOM_UTF8 + patch,
    "no final newline": lambda patch: patch.rstrip(b"\n"),
    "blank lines after": lambda patch: patch + b"\n\n",
    "trailing spaces stripped": lambda patch: re.sub(rb" +\n", b"\n", patch),
    "no --- lines": lambda patch: re.sub(rb"(?m)^--- .*\n", b"", patch),
    "counts too small": lambda patch: patch.replace(b"@@ -7,7 +7,7 @@", b"@@ -7,5 +7,5 @@"),
    "counts too large": lambda patch: patch.replace(b"@@ -7,7 +7,7 @@", b"@@ -7,9 +7,9 @@"),
}


@pytest.mark.parametrize("spoil", UNTIDY.values(), ids=UNTIDY)
def test_untidy_patch_reads_as_the_clean_one(edited, spoil):
    clean = edited.run("git", "diff", "HEAD~1", "--", "src").stdout.encode()
    assert spoil(clean) != clean
    assert read_patch("p", spoil(clean)) == read_patch("p", clean)


def test_diff_u_and_several_files(tmp_path):
    folder = Folder(tmp_path)
    folder.write({"one/a.py": BEFORE, "two/a.py": AFTER, "one/b.py": "x = 1\n", "two/b.py": "x = 2\n", "a.py": AFTER})
    folder.write({"a.py.orig": BEFORE})
    folder.write({"tree.diff": folder.run("diff", "-ru", "one", "two").stdout})
    folder.write({"file.diff": folder.run("diff", "-u", "a.py.orig", "a.py").stdout})
    changes = folder.changes("patch", "tree.diff", "./file.diff")
    assert [(change["id"], scored_paths(change)) for change in changes] == [
        ("tree.diff", ["a.py", "b.py"]),
        ("./file.diff", ["a.py"]),
    ]


def test_line_ends_alone_are_no_change(repo):
    repo.commit({"a.py": BEFORE, "b.py": BEFORE})
    repo.stage({"a.py": BEFORE.replace("\n", "\r\n"), "b.py": AFTER.replace("\n", "\r\n")})
    repo.git("diff", "--cached", "--output=../p.diff")
    (patch,) = repo.changes("patch", "../p.diff")
    assert skip_reasons(patch) == {"a.py": "unchanged"}
    assert scores(patch) == scores(repo.staged())


def test_removed_sql_comment_is_not_a_file_header():
    patch = b"--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,2 @@\n select 1;\n--- old\n+++ new\n@@ -9 +9 @@\n-a\n+b\n"
    (file,) = read_patch("p", patch).files
    assert [line.text for line in file.hunks[0].lines] == ["select 1;", "-- old", "++ new"]
    assert len(file.hunks) == 2


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no unified diff"),
        (b"just words\n--- and a rule\n", "no unified diff"),
        ("--- a\n+++ b\n".encode("utf-16"), "UTF-16"),
        (b"@@ -1 +1 @@\n-a\n+b\n", "which file"),
        (b"diff --cc a.py\n@@@ -1 -1 +1 @@@\n", "combined diff"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1,3 +1,3 @@\n x = 1\n", "cut short"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n x = 1\n-y = 2\n", "cut short"),
        (b"--- a/a.py\n+++ b/a.py\n@@ -1,2 +1,2 @@\n-y = f(a,\nb)\n+y = 3\n x = 1\n", "line 5"),
    ],
)
def test_what_is_no_patch_is_named(content, cause):
    with pytest.raises(CcbertError, match=cause):
        read_patch("p", content)


FRAGMENTS = [
    *(b"diff --git a/a.py b/a.py", b'diff --git "a/\\303" "b/\\', b"--- a/a.py", b"+++ b/a.py", b"+++ /dev/null"),
    *(b"@@ -1,2 +1,2 @@", b"@@ -0,0 +1 @@", b"+x = 1", b"-y", b" z", b"", b"-- ", b"\\ No newline", b"rename to b.py"),
    *(b"Binary files a and b differ", b"From abc", b"Subject: =?x?q?=ff?=", b"new file mode 100755"),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.binary(max_size=12), max_size=14))
def test_any_bytes_give_a_change_or_a_clear_error(lines):
    with suppress(CcbertError):
        change = read_patch("p", b"\n".join(lines))
        assert change.files or change.skipped
        assert all(hunk.changed_lines for file in change.files for hunk in file.hunks)
