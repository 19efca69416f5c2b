"""The text report, in a pipe and on a terminal."""

import os
import pty
import re
import subprocess
import sys

import pytest
from conftest import long_source, numbered
from rich.cells import cell_len

from ccbert_hook.git.hunks import diff
from ccbert_hook.report.excerpt import excerpt

ERASE_LINE = "\x1b[2K"
STYLE = re.compile(r"\x1b\[[0-9;]*m")


def on_terminal(repo, *command, stdout=None, **environment):
    reader, writer = pty.openpty()
    env = os.environ | {"TERM": "xterm"} | environment
    with subprocess.Popen(command, cwd=repo.path, env=env, stdout=stdout or writer, stderr=writer):
        os.close(writer)
        shown = b""
        try:
            while chunk := os.read(reader, 65536):
                shown += chunk
        except OSError:  # how Linux says that the program closed its end
            pass
    os.close(reader)
    return shown.decode()


@pytest.mark.parametrize("columns", [80, 120])
def test_warning_fits_a_screen(repo, columns):
    repo.stage(long_source())
    shown = on_terminal(repo, "ccbert-hook", "check", COLUMNS=str(columns))
    assert STYLE.search(shown)
    rows = STYLE.sub("", shown).splitlines()
    assert len(rows) <= 24
    assert max(map(cell_len, rows)) <= columns
    places = [match for row in rows if (match := re.match(r"(app/\w+\.py):(\d+)", row))]
    marked = [row for row in rows if row.startswith(">")]
    assert 1 <= len(places) == len(marked) <= 3
    for place, row in zip(places, marked, strict=True):
        assert long_source()[place[1]].splitlines()[int(place[2]) - 1].strip()[:30] in row


def test_no_color(repo):
    repo.stage(long_source())
    assert not re.search(r"\x1b\[(\d+;)*3\dm", on_terminal(repo, "ccbert-hook", "check", NO_COLOR="1"))


def test_skipped_files_are_named(repo):
    repo.stage({"README.md": "Hello\n", "logo.png": b"\0"})
    assert repo.ccbert("check").stdout == "ccbert: nothing to score; skipped README.md (prose), logo.png (binary)\n"
    repo.stage({"a.py": "x = 1\n"})
    assert "skipped logo.png (binary)" in repo.ccbert("check", "--verbose").stdout


def test_users_text_stays_text(repo):
    hostile = "[bold]\x1b[2J\u202e"
    files = {f"{hostile}{name}": text.replace("\n", f" # {hostile}\n") for name, text in long_source().items()}
    repo.commit(files, message=hostile)
    report = repo.ccbert("scan", "HEAD", "--verbose", check=True).stdout
    assert "Check:" in report
    assert not {"\x1b", "\u202e"} & set(report)
    assert report.splitlines()[0].endswith(r"[bold]\x1b[2J\u202e")


def test_changed_tokens_are_highlighted_even_far_along_a_line():
    start = "    if " + " and ".join(f"check_{n}()" for n in range(12))
    (hunk,) = diff(f"{start} and a < b:\n".encode(), f"{start} and a <= b:\n".encode())
    old, new = excerpt(hunk, focus=1, rows=3, width=80, use_carets=False)
    for row, token in ((old, "<"), (new, "<=")):
        assert [row.plain[span.start : span.end] for span in row.spans if "reverse" in span.style] == [token]
    _, new, carets = excerpt(hunk, focus=1, rows=3, width=80, use_carets=True)
    assert carets.plain == " " * new.plain.index("<=") + "^^"


def test_progress_bar_stays_out_of_the_report(repo, tmp_path):
    for files in ({"a.py": numbered(1)}, long_source(), {"a.py": numbered(2)}, {"a.py": numbered(3)}):
        repo.commit(files)
    at_once = "from ccbert_hook import progress as p; p._SECONDS_BEFORE_SHOWING = 0; import ccbert_hook.__main__"
    scan = (sys.executable, "-c", at_once, "scan", "HEAD~3..HEAD")
    with (tmp_path / "report").open("w") as report:
        assert "Scoring" in on_terminal(repo, *scan, stdout=report)
    assert (tmp_path / "report").read_text() == repo.ccbert("scan", "HEAD~3..HEAD").stdout

    rows_left_on_screen = [row.rpartition(ERASE_LINE)[2] for row in on_terminal(repo, *scan).split("\n")]
    assert any(STYLE.sub("", row).startswith("high risk: ") for row in rows_left_on_screen)


def test_escaping_does_not_depend_on_the_locale(repo):
    repo.commit({"a.py": "x = 1\n"}, message="caf\u00e9 \x1b[2J")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert r"caf\xe9 \x1b[2J" in repo.ccbert("scan", "HEAD", env=ascii_only, check=True).stdout
