"""SARIF and Markdown."""

import json
import os
import re
from urllib.parse import unquote_to_bytes

from conftest import long_source, numbered
from histories import GUARDED, UNGUARDED, with_a_fix
from markdown_it import MarkdownIt

HOSTILE = "<img src=x> [a](b) @team #1 **b** `` ``` {0} \\ | \x1b[2J"


def sarif_run(repo, *command):
    report = json.loads(repo.ccbert(*command, "--format=sarif", check=True).stdout)
    assert report["version"] == "2.1.0"
    (run,) = report["runs"]
    return run


def place(result):
    location = result["locations"][0]["physicalLocation"]
    return os.fsdecode(unquote_to_bytes(location["artifactLocation"]["uri"])), location["region"]["startLine"]


def test_sarif_fingerprints_outlast_moved_lines_and_a_squash(repo):
    fix = with_a_fix(repo)
    repo.stage({"cart.py": UNGUARDED})
    run = sarif_run(repo, "check")
    (staged,) = run["results"]
    assert (staged["ruleId"], staged["level"], place(staged)) == ("undoes-fix", "warning", ("cart.py", 12))
    assert run["tool"]["driver"]["rules"][staged["ruleIndex"]]["id"] == "undoes-fix"
    assert fix[:9] in staged["message"]["text"]
    repo.commit()
    repo.commit({"cart.py": "import os\n" * 5 + UNGUARDED})
    (squashed,) = sarif_run(repo, "scan", "HEAD~2..HEAD", "--squash")["results"]
    assert (squashed["partialFingerprints"], place(squashed)) == (staged["partialFingerprints"], ("cart.py", 17))


def test_sarif_of_quiet_risky_and_unread_changes(repo):
    repo.stage({"a.py": "x = 1\n"})
    assert sarif_run(repo, "check")["results"] == []
    repo.stage(long_source() | {"big.py": numbered(20_001)})
    run = sarif_run(repo, "check")
    assert [result["ruleId"] for result in run["results"]] == ["risky-change"] * 3
    assert "big.py" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def hostile_history(repo):
    name = os.fsdecode(f"a:{HOSTILE}\n% ".encode() + b"\xe9.py")
    repo.commit({name: UNGUARDED.replace("def", f"# {HOSTILE}\n```\ndef")})
    repo.commit({name: GUARDED.replace("def", f"# {HOSTILE}\n```\ndef")}, f'Fix " {HOSTILE} https://example.invalid')
    repo.commit({name: UNGUARDED.replace("def", f"# {HOSTILE}\n```\ndef"), f"{HOSTILE}.py": numbered(20_001)}, HOSTILE)
    return name


def test_users_text_stays_text_in_sarif(repo):
    name = hostile_history(repo)
    (result,) = sarif_run(repo, "scan", "HEAD")["results"]
    assert place(result)[0] == name
    assert re.fullmatch(r"[\w%.~-]+", result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"])
    assert r"\[a\](b) @team #1 **b** `` ``` {{0}} \\ | \\x1b\[2J" in result["message"]["text"]


def test_users_text_stays_text_in_markdown(repo):
    hostile_history(repo)
    report = repo.ccbert("scan", "HEAD", "--format=markdown", check=True).stdout
    blocks = MarkdownIt().parse(report)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    assert not {"link_open", "html_inline", "html_block", "image"} & {token.type for token in tokens}
    assert not re.search("@team|#1|https:|img", "".join(token.content for token in tokens if token.type == "text"))
    assert sum("@team" in token.content for token in tokens if token.type == "code_inline") == 4
    (code,) = [token.content for token in tokens if token.type == "fence"]
    assert " ```\n def average(items):\n-    if not items:" in code
    assert "\x1b" not in report


def test_markdown_summary(repo):
    repo.commit({"a.py": "x = 1\n"})
    assert re.fullmatch(r"\*\*ccbert:\*\* low risk .*\n", repo.ccbert("scan", "HEAD", "--format=markdown").stdout)
    repo.commit(long_source(), "Grow")
    report = repo.ccbert("scan", "HEAD~5..HEAD", "--format=markdown").stdout
    assert report.startswith("**ccbert:** 2 changes: 1 high, 1 low\n")
    assert (report.count("### "), report.count("**Check:**")) == (1, 3)
