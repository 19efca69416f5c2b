"""Slips, through the real commands and the shipped ranker."""

import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace

import pytest
from conftest import numbered
from slipping import CASES, LANGUAGES

from ccbert_hook.codebase import word_index
from ccbert_hook.git.repository import Repository
from ccbert_hook.model.bundle import SHIPPED, load_bundle


def found(change):
    return [finding for holder in (change, *change["hunks"]) for finding in holder["findings"]]


def stage_slip(repo, kind):
    repo.commit(CASES[kind].before)
    repo.stage(CASES[kind].mistaken)
    return CASES[kind]


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_is_named_and_its_repair_mends_it(repo, kind):
    case = stage_slip(repo, kind)
    staged = repo.staged()
    (finding,) = found(staged)
    assert (finding["kind"], finding["at"]["path"], staged["level"]) == (kind, case.path, "elevated")
    assert finding["related"]
    repair, lines = finding["repair"], case.mistaken[case.path].split("\n")
    assert lines[repair["line"] - 1 :][: len(repair["old"])] == repair["old"]
    lines[repair["line"] - 1 : repair["line"] - 1 + len(repair["old"])] = repair["new"]
    assert "\n".join(lines) == case.after[case.path]
    repo.stage(case.after)
    assert found(repo.staged()) == []


@pytest.mark.parametrize("ending", LANGUAGES)
def test_each_language_finds_definitions_and_uses_in_other_files(repo, ending):
    definition, caller, parameters = LANGUAGES[ending]
    sigil = "$" * (ending == "php")
    window, app = f"ui/window.{ending}", f"ui/app.{ending}"
    repo.commit({window: definition % parameters})
    repo.stage({app: caller % f"{sigil}height, {sigil}width"})
    assert [(one["kind"], one["related"][0]["path"]) for one in found(repo.staged())] == [("swapped-arguments", window)]
    repo.commit({app: caller % f"{sigil}width, {sigil}height"})
    repo.stage({window: (definition % parameters).replace("fit_window", "resize_window")})
    assert [(one["kind"], one["at"]["path"]) for one in repo.staged()["findings"]] == [("stale-use", app)]


def test_a_call_that_a_new_parameter_breaks(repo):
    case = CASES["swapped-arguments"]
    repo.commit(case.before | case.after)
    repo.stage({"images.py": case.before["images.py"].replace("height)", "height, quality)")})
    (finding,) = repo.staged()["findings"]
    assert finding["at"] == {"path": "thumbs.py", "line": 6}
    assert finding["repair"]["new"] == ["    return resize(image, width, height, quality)"]


def test_reports_show_both_places_and_the_repair(repo):
    stage_slip(repo, "stale-use")
    (finding,) = repo.staged()["findings"]
    for format in ("text", "markdown"):
        report = repo.ccbert("check", f"--format={format}", check=True).stdout
        for part in ("reader.py:6", "buffer.py:5", "def peek_size(self):", "buffer.peek_size()", finding["id"]):
            assert part in report
    assert max(map(len, repo.ccbert("check").stdout.splitlines())) <= 80
    (result,) = json.loads(repo.ccbert("check", "--format=sarif").stdout)["runs"][0]["results"]
    assert (result["ruleId"], len(result["relatedLocations"])) == ("stale-use", 1)
    assert "buffer.peek_size()" in result["message"]["text"]
    assert repo.ccbert("check", "--fail-on=finding").returncode == 1


def test_code_in_a_message_stays_text(repo):
    case = CASES["lost-in-move"]
    hostile = '    server.say("`<b>@all\x1b[2J")\n'
    repo.commit({"app.py": case.before["app.py"].replace(case.right, hostile)})
    repo.stage(case.mistaken)
    text, markdown = (repo.ccbert("check", f"--format={format}").stdout for format in ("text", "markdown"))
    assert "\x1b" not in text + markdown
    (why,) = (line for line in markdown.splitlines() if line.startswith("**Why:**"))
    assert "<b>@all" in why.split("`")[1]


@pytest.mark.parametrize("kind", ["stale-use", "paste-slip"])
def test_a_slip_is_the_same_amid_other_edits_in_a_squash_and_once_dismissed(repo, kind):
    others = [f"other_{n}.py" for n in range(15)]
    repo.commit(dict.fromkeys(others, numbered()))
    stage_slip(repo, kind)
    (alone,) = found(repo.staged())
    repo.commit()
    repo.commit({name: numbered(edits={5: f"{name[:-3]} = {name!r}", 25: "pass"}) for name in others})
    assert found(repo.changes("scan", "HEAD~")[0]) == [alone]
    assert found(repo.changes("scan", "HEAD~2..HEAD", "--squash")[0]) == [alone]
    assert f"in {alone['at']['path']}" in repo.ccbert("dismiss", alone["id"], check=True).stdout
    assert found(repo.changes("scan", "HEAD~2..HEAD", "--squash")[0]) == []


def test_it_reads_the_index_and_not_the_work_tree(repo):
    case = stage_slip(repo, "stale-use")
    repo.write(case.after)
    assert len(found(repo.staged())) == 1
    repo.git("add", "-A")
    repo.write(case.mistaken)
    assert found(repo.staged()) == []


def test_files_as_people_save_them(repo):
    case = CASES["stale-use"]

    def saved(files):
        return {
            name: ("\ufeff" + text.replace("data)", "data)  # größe 长度", 1)).replace("\n", "\r\n")
            for name, text in files.items()
        }

    repo.commit(saved(case.before))
    repo.stage(saved(case.mistaken))
    assert [one["repair"]["new"] for one in found(repo.staged())] == [["    length = buffer.peek_size()"]]


def test_patches_other_languages_and_broken_syntax_get_what_can_be_had(repo, tmp_path):
    case = CASES["paste-slip"]
    repo.commit({"pool.py": case.before["pool.py"], "pool.lua": case.before["pool.py"], "broken.py": "def (:\n"})
    repo.stage(
        {"pool.py": case.mistaken["pool.py"], "pool.lua": case.mistaken["pool.py"], "broken.py": "def (:\n]] x(\n"}
    )
    repo.git("diff", "--cached", f"--output={tmp_path / 'change.diff'}")
    for change in (repo.staged(), *repo.changes("patch", tmp_path / "change.diff")):
        assert sorted(one["at"]["path"] for one in found(change)) == ["pool.lua", "pool.py"]


def test_a_bundle_with_no_ranker_uses_the_shipped_one(repo, tmp_path):
    stage_slip(repo, "swapped-arguments")
    replace(load_bundle(), ranker=None).save(tmp_path / "old")
    assert len(found(repo.changes("check", "--model", tmp_path / "old")[0])) == 1
    damaged = shutil.copytree(SHIPPED, tmp_path / "damaged")
    (damaged / "ranker.safetensors").write_bytes(b"")
    assert "ranker.safetensors fails its checksum" in repo.ccbert("check", "--model", damaged).stderr


def test_the_index_of_words_is_only_a_cache(repo):
    stage_slip(repo, "stale-use")
    state = repo.path / ".git/ccbert"
    assert len(found(repo.changes("check", "--no-history")[0])) == 1
    assert not state.exists()
    expected = found(repo.staged())
    (state / word_index.FILE_NAME).write_bytes(b"not a database" * 999)
    assert found(repo.staged()) == expected
    (state / word_index.FILE_NAME).unlink()
    (state / word_index.FILE_NAME).mkdir()
    assert found(repo.staged()) == expected != []
    repo.write({".ccbert.toml": "exclude = ['reader.py']\n"})
    assert found(repo.staged()) == []


def test_a_large_repository_is_indexed_nearest_first_and_finished_in_the_background(repo, monkeypatch):
    head = repo.commit({f"{folder}/part{n}.py": "shared = 1\n" for folder in ("far", "near") for n in range(5)})
    monkeypatch.setattr(word_index, "_BYTES_READ_QUICKLY", 5 * word_index._BYTES_PER_FILE)
    with closing(Repository(repo.path)) as repository:
        path = repository.state_folder / word_index.FILE_NAME
        with closing(word_index.WordIndex(repository, False, path)) as index:
            assert index.paths([head], "near/new.py", ["shared"]) == [f"near/part{n}.py" for n in range(5)]
    deadline = time.monotonic() + 60
    with closing(sqlite3.connect(path)) as database:
        while not database.execute("SELECT * FROM covered").fetchall() and time.monotonic() < deadline:
            time.sleep(0.1)
        assert database.execute("SELECT commit_id, versions FROM covered").fetchall() == [(head, 10)]
