"""`learn`, the budget of warnings, `backtest` and the settings that they read."""

import json
import shutil
from collections import Counter
from html.parser import HTMLParser

import numpy as np
import pytest
from conftest import Folder, git_environment, long_source, numbered
from histories import HOSTILE, import_commits, sized_history
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from ccbert_hook.backtest import metrics
from ccbert_hook.backtest.comparison import Backtest, Case, Comparison
from ccbert_hook.backtest.metrics import Estimate
from ccbert_hook.backtest.replay import Replayed
from ccbert_hook.backtest.walk_forward import rates_by_size, walk_forward
from ccbert_hook.backtest.wording import verdict
from ccbert_hook.policy.levels import MIN_COMMITS, fit_levels
from ccbert_hook.policy.settings import Settings


@pytest.fixture(scope="module")
def learnt_once(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in git_environment(tmp_path_factory.getbasetemp()).items():
            patch.setenv(name, value)
        repo = import_commits(tmp_path_factory.mktemp("learnt") / "repo", sized_history(lambda lines: lines > 8))
        repo.before = repo.changes("scan", "HEAD~500..HEAD")
        repo.said = repo.ccbert("learn", check=True).stdout
    return repo


@pytest.fixture
def learnt(learnt_once, tmp_path):
    return Folder(shutil.copytree(learnt_once.path, tmp_path / "copy"))


def levels(changes):
    return Counter(change["level"] for change in changes if change["risk"] is not None)


def test_levels_keep_to_the_budget_and_leave_risk_alone(learnt_once, learnt):
    after = learnt.changes("scan", "HEAD~500..HEAD")
    assert [change["risk"] for change in after] == [change["risk"] for change in learnt_once.before]
    total = levels(after).total()
    assert (levels(after)["high"], levels(after)["elevated"]) == (total * 5 // 100, total * 10 // 100)
    assert levels(after) != levels(learnt_once.before)
    assert f"newest {total} commits" in learnt_once.said

    learnt.write({"pyproject.toml": "[tool.ccbert]\nhigh_percent = 20\nelevated_percent = 0\n"})
    assert levels(learnt.changes("scan", "HEAD~500..HEAD")) == {"high": total // 5, "low": total - total // 5}


def test_warning_gives_the_rate_measured_here(learnt):
    learnt.stage(long_source())
    assert "Too few labels here, so that is the shipped rate" in learnt.ccbert("check").stdout  # under 20 are `high`
    learnt.write({".ccbert.toml": "high_percent = 15\n"})
    changes = learnt.changes("scan", "HEAD~500..HEAD")
    high = [at for at, change in enumerate(changes) if change["level"] == "high"]
    fixed = sum(changes[at - 1]["subject"].startswith("Fix") for at in high)
    rate = learnt.staged()["rate"]
    assert (rate["buggy"], rate["commits"], rate["horizon_days"]) == (fixed, len(high), 180)
    report = learnt.ccbert("check").stdout
    assert "riskiest 15%" in report
    assert f"of {len(high)} high commits here needed a fix within 180 days" in report
    assert "typical" in learnt.ccbert("check", "--no-history").stdout


def test_levels_need_no_labels(learnt):
    assert "Too few labels" in learnt.ccbert("learn", "--horizon", "3000", check=True).stdout
    learnt.stage(long_source())
    assert "In the riskiest 5% here. Too few labels" in learnt.ccbert("check").stdout


def test_levels_outlast_the_index_and_their_damage_is_told(learnt):
    learnt.stage(long_source())
    (learnt.path / ".git/ccbert/history-2.sqlite").unlink()
    learnt.ccbert("learn", "--index-only", check=True)
    assert "riskiest" in learnt.ccbert("check").stdout
    next((learnt.path / ".git/ccbert").glob("levels-*")).write_text("{")
    done = learnt.ccbert("check", check=True)
    assert ("riskiest" in done.stdout, "shipped levels apply" in done.stderr) == (False, True)


def test_young_repository(repo):
    assert "no commits yet" in repo.ccbert("learn").stderr
    repo.commit({"a.py": numbered()})
    assert "Kept the shipped levels" in repo.ccbert("learn", check=True).stdout
    assert "Too little history" in repo.ccbert("backtest", "--html", check=True).stdout
    assert "Too little history" in (repo.path / "backtest.html").read_text()
    assert repo.ccbert("backtest", "--html", "absent/page.html").returncode == 2


signals = st.tuples(st.sampled_from([0.1, 0.5]) | st.floats(0, 1), st.floats(0, 1), st.booleans())


@given(st.lists(signals, min_size=1, max_size=80), st.integers(0, 50), st.integers(0, 50))
def test_findings_fit_inside_the_budget(rows, high, elevated):
    table = np.array(rows, dtype=float)
    steps = fit_levels(table, 0.4, Settings(high_percent=high, elevated_percent=elevated)).steps(table)
    assert (steps == 2).sum() <= len(rows) * high / 100
    assert (steps == 1).sum() <= len(rows) * elevated / 100


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = Counter(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.text += data


def test_backtest(learnt, tmp_path):
    report = json.loads(learnt.ccbert("backtest", "--format=json", "--html", tmp_path / "page.html", check=True).stdout)
    changes = learnt.changes("scan", "HEAD~500..HEAD")[::-1]
    buggy = [following["subject"].startswith("Fix") for following in changes[MIN_COMMITS + 1 :]]
    risks = [change["risk"] for change in changes[MIN_COMMITS:-1]]
    assert (report["commits"], report["buggy"]) == (len(buggy), sum(buggy))
    auc = report["figures"]["auc"]
    assert auc["model"]["value"] == pytest.approx(roc_auc_score(buggy, risks))
    assert auc["model"]["low"] < auc["model"]["value"] <= auc["model"]["high"]
    assert auc["lines_added"]["value"] == 1  # size alone decides in this history, so nothing can beat it
    assert report["verdict"] in ("same", "worse")

    page = Page((tmp_path / "page.html").read_text())
    assert (page.tags["svg"], page.tags["script"], page.attributes & {"src", "href"}) == (4, 0, set())
    assert page.tags["pre"] >= 1
    assert HOSTILE in page.text
    assert report["message"] in page.text


def test_backtest_says_when_the_warnings_are_worthless(tmp_path):
    repo = import_commits(tmp_path / "repo", sized_history(lambda lines: lines in (2, 3, 4, 5)))
    report = repo.ccbert("backtest", check=True).stdout
    assert "Do not rely on its risk." in " ".join(report.split())
    assert max(map(len, report.splitlines())) <= 80


@pytest.mark.parametrize(
    ("lead", "word"), [((0.05, 0.01, 0.09), "better"), ((0.05, -0.01, 0.09), "same"), ((-0.05, -0.09, -0.01), "worse")]
)
def test_verdict_goes_by_the_interval(lead, word):
    cases = [Case(Replayed(None, None, set(), 1, True, "a fix" if n % 2 else None), None, 0) for n in range(100)]
    auc = Comparison(Estimate(0.7, 0.6, 0.8), None, Estimate(*lead))
    assert verdict(Backtest(180, cases, {"auc": auc, "precision": Comparison(None, None, None)})).word == word


def test_forecasts_use_only_what_was_known():
    random = np.random.default_rng(0)
    times, settings, now = [day * 86400 for day in range(600)], Settings(), 500
    table, buggy = random.random((600, 3)) * [1, 0.3, 0], (random.random(600) < 0.3).astype(float)
    other_table, other_buggy = table.copy(), buggy.copy()
    other_table[now + 1 :, 0] = 0.99
    other_buggy[now - 180 :] = 1  # not known until after `now`
    runs = [
        (*walk_forward(rows, times, labels, 0.4, settings)[1:], rates_by_size(rows[:, 0] * 99, times, labels, settings))
        for rows, labels in ((table, buggy), (other_table, other_buggy))
    ]
    for first, second in zip(*runs, strict=True):
        np.testing.assert_array_equal(first[: now + 1 - MIN_COMMITS], second[: now + 1 - MIN_COMMITS])
        assert (first[now + 1 - MIN_COMMITS :] != second[now + 1 - MIN_COMMITS :]).any()


def test_measures_on_a_worked_example():
    scores, buggy, lines, once = np.array([[0.9, 0.5, 0.5, 0.1], [1, 0, 1, 0], [10, 20, 20, 50], [1, 1, 1, 1]])
    assert metrics.auc(scores, buggy)(once) == 0.875
    assert metrics.gain_at(0.2, metrics.gains(scores, lines, buggy))(once) == 0.625
    assert metrics.calibration_error(scores, buggy)(once) == pytest.approx(0.05)
    assert metrics.estimate(metrics.auc(scores, buggy * 0), 4) is None


def test_settings_as_windows_saves_them_and_a_pyproject_that_is_not_ours(learnt):
    learnt.stage(long_source() | {"pyproject.toml": "[not toml"})
    assert "riskiest 5%" in learnt.ccbert("check", check=True).stdout
    learnt.write({".ccbert.toml": "\ufeff# Ours\r\nhigh_percent = 7.5\r\n"})
    assert "riskiest 7.5%" in learnt.ccbert("check", check=True).stdout
