"""`dismiss`, and the file that a team shares."""

import pytest
from conftest import Folder, long_source, numbered
from histories import UNGUARDED, undone, with_a_fix


@pytest.fixture
def warned(repo):
    with_a_fix(repo)
    repo.stage({"cart.py": UNGUARDED})
    (hunk,) = repo.staged()["hunks"]
    repo.warning = hunk["id"]
    return repo


def test_dismissing_and_bringing_back(warned):
    before = warned.staged()
    assert f"id {warned.warning}" in warned.ccbert("check").stdout
    status = warned.git("status", "--porcelain")
    assert (
        "in cart.py" in warned.ccbert("dismiss", warned.warning.upper(), "--reason", "Never empty", check=True).stdout
    )
    after = warned.staged()
    assert (after["level"], after["risk"], after["hunks"][0]["dismissed"]) == ("low", before["risk"], True)
    assert warned.ccbert("check", "--fail-on=elevated", check=True).stdout.endswith("1 hunk scored, 1 dismissed\n")
    assert warned.git("status", "--porcelain") == status
    assert "Never empty" in warned.ccbert("dismiss", "--list").stdout
    warned.ccbert("dismiss", "--undo", warned.warning, check=True)
    assert warned.staged() == before


def test_it_survives_moved_lines_and_a_squash_with_its_neighbours(warned):
    warned.ccbert("dismiss", warned.warning, check=True)
    warned.commit()
    warned.commit({"cart.py": "import os\n" * 20 + UNGUARDED.replace("last = True", "last = False")})
    (squashed,) = warned.changes("scan", "HEAD~2..HEAD", "--squash")
    assert warned.warning not in [hunk["id"] for hunk in squashed["hunks"]]  # it is now part of a larger hunk
    assert (squashed["level"], undone(squashed)) == ("low", [])
    warned.ccbert("dismiss", "--undo", warned.warning, check=True)
    assert undone(warned.changes("scan", "HEAD~2..HEAD", "--squash")[0])


def test_a_findings_own_id_silences_it_alone_even_in_a_squash(warned):
    (finding,) = warned.staged()["hunks"][0]["findings"]
    assert "in cart.py" in warned.ccbert("dismiss", finding["id"], check=True).stdout
    (hunk,) = warned.staged()["hunks"]
    assert (hunk["findings"], hunk["dismissed"]) == ([], False)
    warned.ccbert("check", "--fail-on=finding", check=True)
    warned.commit()
    warned.commit({"cart.py": UNGUARDED.replace("last = True", "last = False")})
    warned.ccbert("scan", "HEAD~2..HEAD", "--squash", "--fail-on=finding", check=True)


def test_other_code_is_still_warned_of(repo):
    repo.stage(long_source())
    ids = [hunk["id"] for hunk in repo.staged()["hunks"]]
    repo.ccbert("dismiss", ids[0], check=True)
    assert (repo.staged()["level"], ids[0] in repo.ccbert("check").stdout) == ("high", False)
    repo.ccbert("dismiss", *ids, check=True)
    assert repo.staged()["level"] == "low"
    repo.stage({name: text + numbered(1) for name, text in long_source().items()})
    assert repo.staged()["level"] == "low"
    repo.stage({name: text.replace("return", "yield") for name, text in long_source().items()})
    assert repo.staged()["level"] == "high"


def test_sharing_with_the_team(warned, tmp_path):
    warned.write({".ccbert-dismissed": "# Ask before adding to this"})
    warned.ccbert("dismiss", "--shared", warned.warning, "--reason", "two\nlines", check=True)
    assert (warned.path / ".ccbert-dismissed").read_text().startswith(f"# Ask before adding to this\n{warned.warning} ")
    warned.commit()
    warned.git("clone", "-q", ".", tmp_path / "theirs")
    assert Folder(tmp_path / "theirs").changes("scan", "HEAD")[0]["level"] == "low"


@pytest.mark.parametrize("form", ["{}\n", "\ufeff# Ours\r\n\r\n  {}  # it is never empty\r\n", "{}\tnever empty"])
def test_file_typed_by_hand(warned, form):
    warned.write({".ccbert-dismissed": form.format(warned.warning)})
    assert warned.staged()["level"] == "low"


def test_bad_ids_and_files_are_named_and_nothing_is_lost(warned, tmp_path):
    assert "not a warning's id" in warned.ccbert("dismiss", "cart.py:12").stderr
    assert "is not dismissed" in warned.ccbert("dismiss", "--undo", warned.warning).stderr
    assert "no staged or recent hunk" in warned.ccbert("dismiss", "0" * 12, check=True).stdout
    shared = warned.path / ".ccbert-dismissed"
    for content, cause in (
        ("\n<<<<<<< HEAD\n", "line 2"),
        ("# Warnings that ccbert-hook leaves out. Format 2\n", "upgrade"),
    ):
        shared.write_text(content)
        assert all(
            cause in warned.ccbert(*command).stderr for command in (["check"], ["dismiss", "--shared", "0" * 12])
        )
        assert shared.read_text() == content
    shared.unlink()
    shared.symlink_to(tmp_path / "elsewhere")
    assert "is a link" in warned.ccbert("dismiss", "--shared", warned.warning).stderr
    assert not (tmp_path / "elsewhere").exists()
